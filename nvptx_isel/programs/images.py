"""Find the PTX that a GPU would run, in a fatbin or a cubin.

The layout of a fatbin is known from experiment.
"""

import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

import lz4.block
import zstandard

from ..emulator.machine.chips import generation
from ..ptx.module import Module
from . import elf

WRAPPER_MAGIC = struct.pack("<I", 0x466243B1)
FATBIN_MAGIC = struct.pack("<I", 0xBA55ED50)
_HEADER = struct.Struct("<6xHQ")
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
_PTX = 1
_CUBIN = 2
_LZ4 = 0x2000
_ZSTD = 0x8000
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_MOST_BYTES = 1 << 30


class NoPtx(Exception):
    """It says what the image has instead."""


class _Entry(NamedTuple):
    kind: int
    target: str
    flags: int
    payload: bytes
    size: int
    """When it is unpacked."""

    def unpacked(self) -> bytes:
        if self.size > _MOST_BYTES:
            raise ValueError("an entry is too large")
        try:
            if self.flags & _ZSTD:
                return zstandard.ZstdDecompressor().stream_reader(self.payload).read(self.size)
            if self.flags & _LZ4:
                return bytes(lz4.block.decompress(self.payload, self.size))
        except (zstandard.ZstdError, lz4.block.LZ4BlockError) as error:
            raise ValueError(error) from None
        return self.payload


def binary_size(read: Callable[[int, int], bytes]) -> int | None:
    """Of a fatbin or a cubin in memory. `read` takes an offset and a size. None for anything else."""
    magic = read(0, len(FATBIN_MAGIC))
    if magic == FATBIN_MAGIC:
        return int(sum(_HEADER.unpack(read(0, _HEADER.size))))
    return elf.file_size(read) if elf.MAGIC.startswith(magic) else None


def _entries(fatbin: bytes) -> Iterator[_Entry]:
    position = _HEADER.unpack_from(fatbin)[0]
    while position < len(fatbin):
        kind, header, size, packed, number, flags, unpacked = _ENTRY.unpack_from(fatbin, position)
        if header < _ENTRY.size:
            raise ValueError("an entry has no header")
        suffix = "".join(letter for flag, letter in _SUFFIXES.items() if flags & flag)
        start = position + header
        yield _Entry(kind, f"sm_{number}{suffix}", flags, fatbin[start : start + (packed or size)], unpacked)
        position = start + size


def runs_on(target: str, device: str, is_machine_code: bool = False) -> bool:
    built, own = generation(target), generation(device)
    if target.endswith("a"):
        return built == own
    if target.endswith("f") or is_machine_code:
        return built // 10 == own // 10 and built <= own
    return built <= own


def _preference(entry: _Entry) -> tuple[int, int, bool]:
    return generation(entry.target), "fa".find(entry.target[-1]), entry.kind == _PTX


def _text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _ptx_in_cubin(cubin: bytes) -> str:
    """It is there with `-lineinfo` or `-G`, with a zero for each end of a line, and no `.loc`."""
    return _text(elf.Elf(cubin).section(b".nv_debug_ptx_txt").replace(b"\0", b"\n"))


def _ptx_in_fatbin(fatbin: bytes, device: str) -> str:
    """PTX for an older target will not do, where a GPU would prefer other machine code."""
    entries = [one for one in _entries(fatbin) if one.kind in (_PTX, _CUBIN)]
    usable = [one for one in entries if runs_on(one.target, device, one.kind == _CUBIN)]
    if not usable:
        raise NoPtx(f"it is built for {', '.join(sorted({one.target for one in entries})) or 'no target'}")
    best = max(usable, key=_preference)
    if best.kind == _PTX:
        return _text(best.unpacked().partition(b"\0")[0])
    return _only_in_cubin(best.unpacked(), f"it has only machine code for {best.target}")


def _only_in_cubin(cubin: bytes, complaint: str) -> str:
    ptx = _ptx_in_cubin(cubin)
    if not Module(ptx).target:
        raise NoPtx(complaint)
    return ptx


def ptx_for(image: bytes, device: str) -> str:
    """Raises `NoPtx`."""
    try:
        if image.startswith(FATBIN_MAGIC):
            return _ptx_in_fatbin(image, device)
        if image.startswith(elf.MAGIC):
            return _only_in_cubin(image, "it is a cubin, which has only machine code")
    except (ValueError, struct.error, OverflowError) as error:
        raise NoPtx(f"it cannot be read: {error}") from None
    return _text(image)
