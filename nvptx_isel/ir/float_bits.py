"""The bits that a float literal stands for, and how LLVM 22 writes them."""

import re
import struct
from functools import lru_cache
from typing import NamedTuple

from ..regex import regex


class _Format(NamedTuple):
    exponent: int
    fraction: int
    """Widths in bits."""
    shows_one: bool = False
    """Whether the leading one is stored."""

    @property
    def width(self) -> int:
        return 1 + self.exponent + self.shows_one + self.fraction

    def pack(self, negative: bool, exponent: int, fraction: int) -> int:
        high = negative << self.exponent | exponent
        return ((high << 1 | bool(exponent)) if self.shows_one else high) << self.fraction | fraction


_FORMATS = {
    "half": _Format(5, 10),
    "bfloat": _Format(8, 7),
    "float": _Format(8, 23),
    "double": _Format(11, 52),
    "x86_fp80": _Format(15, 63, shows_one=True),
    "fp128": _Format(15, 112),
    "ppc_fp128": _Format(11, 52),  # A pair of doubles; this is the first.
}
_LONGEST = 4000
_LITERAL = regex(
    r"(?:f0x|0x[HRKLM]?)[0-9a-fA-F]+|[-+](?:inf|[qs]?nan)"
    r"|[-+]?(?:0x[0-9a-fA-F]+\.[0-9a-fA-F]*[pP][-+]?\d+|\d+\.\d*(?:[eE][-+]?\d+)?)",
    re.A,
)


class Unfit(Exception):
    """A literal is no value of its type."""


def is_literal(token: str) -> bool:
    """The payload of a NaN follows its token, in brackets."""
    return bool(_LITERAL.fullmatch(token))


@lru_cache(maxsize=4096)
def read(type_: str, literal: str) -> tuple[int, str]:
    """The bits of a literal, and how to write it for LLVM 22, which takes a decimal only if it is exact."""
    format_ = _FORMATS[type_]
    if len(literal) > _LONGEST:
        raise Unfit(f"is longer than {_LONGEST} characters")
    if literal.startswith("0x") and "." not in literal:
        return _older_bits(type_, literal), literal
    if literal.startswith("f0x"):
        bits = int(literal[3:], 16)
        if bits >> (128 if type_ == "ppc_fp128" else format_.width):
            raise Unfit("has too many bits")
    elif "n" in literal:
        bits = _special(format_, literal)
    elif type_ == "double" and "x" not in literal:
        return int.from_bytes(struct.pack(">d", float(literal))), literal
    else:
        bits, is_exact = _rounded(format_, literal)
        if is_exact and format_.width <= 32 and "x" not in literal:
            return bits, literal
        if type_ == "ppc_fp128" and not is_exact:
            raise Unfit("needs rounding; write its bits with f0x")
    return bits, spelled(type_, bits)


def _older_bits(type_: str, literal: str) -> int:
    """After `0x` stands a letter for the type and its bits, or else the double of the same value."""
    letter, format_ = literal[2], _FORMATS[type_]
    if letter in "LM":  # The lower half comes first.
        return int(literal[3:19], 16) | int(literal[19:] or "0", 16) << 64
    if letter in "HRK":
        return int(literal[3:], 16)
    double = int(literal, 16)
    if double >> 64:
        raise Unfit("has too many bits")
    if format_.fraction >= 52:
        return double
    if double >> 52 & 2047 == 2047:
        fraction = double % (1 << 52) >> 52 - format_.fraction
        return format_.pack(bool(double >> 63), (1 << format_.exponent) - 1, fraction)
    return _rounded(format_, struct.unpack(">d", double.to_bytes(8))[0].hex())[0]


def _special(format_: _Format, literal: str) -> int:
    quiet = 1 << format_.fraction - 1
    kind, _, rest = literal[1:].partition("(")
    if not re.fullmatch(r"(0x[0-9a-fA-F]+\))?", rest):
        raise Unfit("has a payload that is not hexadecimal")
    payload = int(rest[:-1] or "0", 16)
    if payload >= quiet or (kind == "snan" and not payload):
        raise Unfit("has a payload that does not fit")
    fraction = payload | (quiet if kind in ("qnan", "nan") else 0)
    return format_.pack(literal[0] == "-", (1 << format_.exponent) - 1, fraction)


def _rounded(format_: _Format, literal: str) -> tuple[int, bool]:
    """The nearest value, ties to even, and whether it is exact. Rounding twice would be wrong."""
    negative, text = literal[0] == "-", literal.lstrip("+-").lower()
    is_hex = text.startswith("0x")
    digits, _, power = text.removeprefix("0x").partition("p" if is_hex else "e")
    whole, _, part = digits.partition(".")
    top = int(whole + part, 16 if is_hex else 10)
    if not top:
        return format_.pack(negative, 0, 0), True
    shift = int(power or 0) - len(part) * (4 if is_hex else 1)
    if abs(shift) > 10 * _LONGEST:
        raise Unfit("is too large" if shift > 0 else "is too small")
    scale: int = (2 if is_hex else 10) ** abs(shift)
    top, bottom = (top * scale, 1) if shift >= 0 else (top, scale)
    exponent = top.bit_length() - bottom.bit_length()
    if top << max(0, -exponent) < bottom << max(0, exponent):
        exponent -= 1
    bias = (1 << format_.exponent - 1) - 1
    exponent = max(exponent, 1 - bias)
    up = format_.fraction - exponent
    top, bottom = top << max(0, up), bottom << max(0, -up)
    significand, rest = divmod(top, bottom)
    if 2 * rest > bottom or (2 * rest == bottom and significand % 2):
        significand += 1
    # Adding the leading one carries into the exponent, which also covers denormals and round-ups.
    field, fraction = divmod((exponent + bias - 1 << format_.fraction) + significand, 1 << format_.fraction)
    if field > 2 * bias or not significand:
        raise Unfit("is too large" if significand else "is too small")
    return format_.pack(negative, field, fraction), not rest


def spelled(type_: str, bits: int) -> str:
    """Bits as LLVM 22 reads them."""
    if type_ in ("fp128", "ppc_fp128"):
        return f"0x{'L' if type_ == 'fp128' else 'M'}{bits % (1 << 64):016X}{bits >> 64:016X}"
    if type_ == "float":  # It is written as the double with the same value, or the same payload.
        if bits >> 23 & 255 == 255:
            bits = _FORMATS["double"].pack(bool(bits >> 31), 2047, bits % (1 << 23) << 29)
        else:
            bits = int.from_bytes(struct.pack(">d", *struct.unpack(">f", bits.to_bytes(4))))
    prefix, digits = {"half": ("H", 4), "bfloat": ("R", 4), "x86_fp80": ("K", 20)}.get(type_, ("", 16))
    return f"0x{prefix}{bits:0{digits}X}"
