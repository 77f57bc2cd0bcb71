"""The functions that the driver provides: `vprintf` and `__assertfail`."""

import re
import struct
from collections.abc import Callable, Iterator

import numpy as np

from ..base.arrays import Array
from ..base.faults import Fault, Site
from ..checks.acts import Act
from ..machine import access
from ..machine.group import Group

MOST_OUTPUT = 16 << 20
_LONGEST_STRING = 1 << 16
_MOST_DIGITS = 4096
_CONVERSION = re.compile(
    rb"%([-+ #0]*)(\*|\d{0,9})(?:\.(\*|\d{0,9}))?(hh|h|ll|l|z|j|t|)([diouxXcspfFeEgGaA%])"
)
_INTEGER_BYTES = {b"hh": 1, b"h": 2, b"": 4}


class _Memory:
    """As one lane sees it."""

    def __init__(self, group: Group, site: Site, position: int, strings: dict[int, bytes]) -> None:
        self._group = group
        self._agent = group.wave.checker.agent(Act(site), group.lanes.at(np.array([position])))
        self._strings = strings
        """Those in global memory that this call has read."""

    def read(self, address: int, size: int) -> bytes:
        addresses = np.array([address % (1 << 64)], np.uint64).view(np.int64)
        return access.load(self._group, "generic", addresses, size, self._agent).values.tobytes()

    def string(self, address: int) -> bytes:
        region = self._group.wave.launch.regions.holding(address)
        if region and address not in self._strings:
            text, end, _ = (
                region.store.data[address - region.base :][:_LONGEST_STRING].tobytes().partition(b"\0")
            )
            if end:
                self._strings[address] = text
        if address in self._strings:
            return self._strings[address]
        letters = bytearray()
        while len(letters) < _LONGEST_STRING and (byte := self.read(address + len(letters), 1)) != b"\0":
            letters += byte
        return bytes(letters)


def _memories(group: Group, site: Site) -> Iterator[_Memory]:
    strings: dict[int, bytes] = {}
    return (_Memory(group, site, position, strings) for position in range(group.lanes.count))


def _padded(text: bytes, flags: bytes, width: int) -> bytes:
    return text.ljust(abs(width)) if b"-" in flags or width < 0 else text.rjust(width)


def _integer(value: int, kind: bytes, flags: bytes, width: int, precision: int) -> bytes:
    digits = b"" if precision == value == 0 else (b"%" + kind.replace(b"u", b"d")) % abs(value)
    digits, prefix = digits.rjust(precision, b"0"), b""
    if kind in b"di":
        prefix = b"-" if value < 0 else b"+" if b"+" in flags else b" " if b" " in flags else b""
    elif b"#" in flags and kind == b"o":
        digits = digits if digits.startswith(b"0") else b"0" + digits
    elif b"#" in flags and value and kind != b"u":
        prefix = b"0" + kind
    if b"0" in flags and b"-" not in flags and precision < 0:
        digits = digits.rjust(width - len(prefix), b"0")
    return prefix + digits


def _real(value: float, kind: bytes, flags: bytes, width: int, precision: int) -> bytes:
    if kind in b"aA":
        mantissa, letter, exponent = value.hex().encode().partition(b"p")
        text = mantissa.rstrip(b"0").rstrip(b".") + letter + exponent
        return text.upper() if kind == b"A" else text
    flags = flags if np.isfinite(value) else flags.replace(b"0", b"")
    return (b"%" + flags + b"*.*" + kind) % (width, 6 if precision < 0 else precision, value)


def formatted(template: bytes, take: Callable[[int], bytes], string: Callable[[int], bytes]) -> bytes:
    """As C's `printf` does. `take` gives the next argument of a size."""

    def number(digits: bytes) -> int:
        value = int.from_bytes(take(4), "little", signed=True) if digits == b"*" else int(digits or 0)
        return max(-_MOST_DIGITS, min(value, _MOST_DIGITS))

    def convert(found: re.Match[bytes]) -> bytes:
        flags, length, kind = found[1], found[4], found[5]
        if kind == b"%":
            return kind
        width, precision = number(found[2]), -1 if found[3] is None else number(found[3])
        if kind in b"diouxX":
            size = _INTEGER_BYTES.get(length, 8)
            value = int.from_bytes(take(max(4, size))[:size], "little", signed=kind in b"di")
            text = _integer(value, kind, flags, width, precision)
        elif kind == b"c":
            text = take(4)[:1]
        elif kind in b"sp":
            address = int.from_bytes(take(8), "little")
            text = b"%#x" % address if kind == b"p" else string(address) if address else b"(null)"
            text = text[:precision] if precision >= 0 and kind == b"s" else text
        else:
            text = _real(struct.unpack("<d", take(8))[0], kind, flags, width, precision)
        return _padded(text, flags, width)

    return _CONVERSION.sub(convert, template)


def _print_one(memory: _Memory, template: int, arguments: int) -> tuple[bytes, int]:
    count = 0

    def take(size: int) -> bytes:
        nonlocal arguments, count
        arguments += -arguments % size + size
        count += 1
        return memory.read(arguments - size, size)

    return formatted(memory.string(template), take, memory.string), count


def _vprintf(group: Group, site: Site, templates: list[int], buffers: list[int]) -> Array:
    launch, counts = group.wave.launch, []
    for memory, template, arguments in zip(_memories(group, site), templates, buffers, strict=True):
        text, count = _print_one(memory, template, arguments) if template else (b"", -1)
        launch.output += text
        counts.append(count)
        if len(launch.output) > MOST_OUTPUT:
            raise Fault("run-limit", f"the kernel has printed more than the limit of {MOST_OUTPUT >> 20} MiB")
    launch.changes += 1
    return np.array(counts, np.int32)


def _assertion(
    group: Group, site: Site, messages: list[int], files: list[int], lines: list[int], *_: object
) -> Array:
    memory = next(_memories(group, site))
    message, file = (memory.string(addresses[0]).decode(errors="replace") for addresses in (messages, files))
    note = f"the assertion is at {file}:{lines[0]}"
    raise access.lane_fault(
        group.wave, "run-trap", f"an assertion failed: {message}", group.lanes.ids[0], note
    )


BUILT_IN: dict[str, tuple[int, Callable[..., Array]]] = {
    "vprintf": (2, _vprintf),
    "__assertfail": (5, _assertion),
}
"""With the number of their arguments."""
