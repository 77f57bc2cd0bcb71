"""Float literals. LLVM 22 takes a decimal only if it is exact, and knows no `f0x`, `inf` or `nan`."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ...ir.source import Edit, Source
from ...ir.syntax import END, START
from ...regexes import regex

if TYPE_CHECKING:
    from ...diagnostics import Diagnostic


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
_LITERAL = (
    rf"{START}(?:f0x[0-9a-fA-F]+|[-+](?:inf|qnan|s?nan\(0x[0-9a-fA-F]+\))"
    rf"|[-+]?(?:0x[0-9a-fA-F]+\.[0-9a-fA-F]*[pP][-+]?\d+|\d+\.\d*(?:[eE][-+]?\d+)?)){END}"
)
# Every literal has one of these. Each starts with a fixed character, which makes the search fast.
_CLUES = (
    rf"\.(?<=[0-9a-fA-F]\.)(?:\d*+(?:[eE][-+]?\d+)?|[0-9a-fA-F]*+[pP][-+]?\d+){END}",
    "f0x",
    r"-(?:inf|[qs]?nan)",
    r"\+(?:inf|[qs]?nan)",
)
_TYPE = regex(rf"{START}({'|'.join(_FORMATS)}){END}", re.A)
_LONGEST = 4000


class _Unfit(Exception):
    """A literal is no value of its type."""


def respell_floats(source: Source) -> Iterator["Edit | Diagnostic"]:
    text, type_, searched = source.masked, "", 0
    for literal in sorted(_literals(text), key=re.Match.start):
        # In every construct of the IR, a literal has the float type that was named last.
        type_, searched = _last_type(text, searched, literal.start()) or type_, literal.start()
        try:
            if type_ and (old := _respelled(type_, literal[0])) != literal[0]:
                yield *literal.span(), old
        except _Unfit as problem:
            yield source.report("syntax", f"this {type_} literal {problem}", literal.span())


def _last_type(text: str, start: int, end: int) -> str | None:
    """It mostly stands on the same line."""
    for first in max(start, text.rfind("\n", start, end)), start:
        if found := _TYPE.findall(text, first, end):
            return str(found[-1])
    return None


def retype_half_globals(source: Source) -> Iterator[Edit]:
    """LLVM 22 aborts on a global that is one `half` or `bfloat`, so it becomes an `i16` with those bits."""
    if not source.may_have("half", "bfloat"):
        return
    for keyword in "global", "constant":
        for found in source.find_word(
            keyword, rf"\s+(half|bfloat)\s+(?:(0x[HR]\w{{4}}|0x\w{{16}}){END}|({_LITERAL}))"
        ):
            with suppress(_Unfit, ValueError):  # The literal has an error of its own.
                old = found[2] or _respelled(found[1], found[3])
                if len(old) == 18 and old.startswith("0x"):  # llvmlite prints the double of the same value.
                    old = _spelled(found[1], _narrowed(_FORMATS[found[1]], int(old, 16)))
                bits = int(old[3:], 16) if "x" in old else _rounded(_FORMATS[found[1]], old)[0]
                yield found.start(1), found.end(), f"i16 {bits}"


def _narrowed(format_: _Format, double: int) -> int:
    if double >> 52 & 2047 == 2047:
        fraction = double % (1 << 52) >> 52 - format_.fraction
        return format_.pack(bool(double >> 63), (1 << format_.exponent) - 1, fraction)
    return _rounded(format_, struct.unpack(">d", double.to_bytes(8))[0].hex())[0]


def _literals(text: str) -> Iterator[re.Match[str]]:
    for clue in _CLUES:
        for found in re.finditer(clue, text, re.A):
            start = found.start()
            while found[0][0] == "." and start and text[start - 1] in "0123456789abcdefABCDEFx+-":
                start -= 1
            if literal := re.compile(_LITERAL, re.A).match(text, start):
                yield literal


@lru_cache(maxsize=4096)
def _respelled(type_: str, literal: str) -> str:
    format_ = _FORMATS[type_]
    if len(literal) > _LONGEST:
        raise _Unfit(f"is longer than {_LONGEST} characters")
    if literal.startswith("f0x"):
        bits = int(literal[3:], 16)
        if bits >> (128 if type_ == "ppc_fp128" else format_.width):
            raise _Unfit("has too many bits")
    elif "n" in literal:
        bits = _special(format_, literal)
    elif type_ == "double" and "x" not in literal:
        return literal
    else:
        bits, is_exact = _rounded(format_, literal)
        if is_exact and format_.width <= 32 and "x" not in literal:
            return literal
        if type_ == "ppc_fp128" and not is_exact:
            raise _Unfit("needs rounding; write its bits with f0x")
    return _spelled(type_, bits)


def _special(format_: _Format, literal: str) -> int:
    quiet = 1 << format_.fraction - 1
    kind, _, rest = literal[1:].partition("(")
    payload = int(rest[:-1] or "0", 16)
    if payload >= quiet or (kind == "snan" and not payload):
        raise _Unfit("has a payload that does not fit")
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
        raise _Unfit("is too large" if shift > 0 else "is too small")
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
        raise _Unfit("is too large" if significand else "is too small")
    return format_.pack(negative, field, fraction), not rest


def _spelled(type_: str, bits: int) -> str:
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
