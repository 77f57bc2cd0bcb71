"""The little that is needed of 64-bit ELF files: programs, libraries and cubins."""

import mmap
import struct
from collections.abc import Callable

MAGIC = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<32x2QI2x5H")
_SECTION = struct.Struct("<2I16x2Q24x")
_DYNAMIC = struct.Struct("<2Q")
_NO_BITS = 8
_NEEDED = 1


def file_size(read: Callable[[int, int], bytes]) -> int:
    """Of one in memory. `read` takes an offset and a size."""
    segments, sections, _, segment_size, segment_count, size, count, _ = _HEADER.unpack(read(0, _HEADER.size))
    return int(max(segments + segment_size * segment_count, sections + size * count))


class Elf:
    """Raises `ValueError` if the bytes are no such file."""

    def __init__(self, data: bytes | mmap.mmap) -> None:
        self._data = data
        self._sections: dict[bytes, slice] = {}
        if data[: len(MAGIC)] != MAGIC:
            raise ValueError("it is no ELF file of 64 bits")
        try:
            _, start, self.flags, _, _, _, count, names_at = _HEADER.unpack_from(data)
            headers = [_SECTION.unpack_from(data, start + _SECTION.size * index) for index in range(count)]
            for name, kind, offset, size in headers:
                if kind != _NO_BITS:
                    self._sections[self._string(headers[names_at][2] + name)] = slice(offset, offset + size)
        except (struct.error, IndexError, OverflowError):
            raise ValueError("it is cut short") from None

    def _string(self, start: int) -> bytes:
        return self._data[start : self._data.find(b"\0", start)]

    def has(self, section: bytes) -> bool:
        return section in self._sections

    def section(self, name: bytes) -> bytes:
        return self._data[self._sections.get(name, slice(0, 0))]

    def needed_libraries(self) -> list[bytes]:
        table = self.section(b".dynamic")
        strings = self.section(b".dynstr")
        entries = _DYNAMIC.iter_unpack(table[: len(table) & -_DYNAMIC.size])
        return [strings[start:].partition(b"\0")[0] for tag, start in entries if tag == _NEEDED]
