"""The formats of `printf`."""

import math
import re
import struct
from collections.abc import Callable

_MOST_DIGITS = 4096
_CONVERSION = re.compile(
    rb"%([-+ #0]*)(\*|\d{0,9})(?:\.(\*|\d{0,9}))?(hh|h|ll|l|z|j|t|)([diouxXcspfFeEgGaA%])"
)
_INTEGER_BYTES = {b"hh": 1, b"h": 2, b"": 4}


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
    flags = flags if math.isfinite(value) else flags.replace(b"0", b"")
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
