"""The operands of an instruction. In inline asm, `$0` stands for an operand of the call."""

import re
from functools import lru_cache
from typing import NamedTuple

from ..regex import regex

_VALUE_OR_MARK = regex(r"[\[\]{},|]|(?:\$\{[\w:]+\}|[^\[\]{},|])+")
_VALUE_OR_MARK_OF_A_CALL = regex(r"[(),]|[^(),]+")
_PLACEHOLDER = regex(r"\$(?:(\d{1,6})|\{(\d{1,6})(?::\w+)?\})")
_INTEGER = regex(r"(-?)(?:0[xX]([0-9a-fA-F]{1,32})|0[bB]([01]{1,64})|0([0-7]{1,32})|(\d{1,40}))U?", re.A)
_DISPLACED = regex(r"(.+?)(?:\+|(?=-))(-?[^-+]+)")
_NAME = regex(r"[\w$%]+", re.A)
_IDENTIFIER = regex(r"(?<![\w$%.:])[a-zA-Z_$%][\w$]*", re.A)
_OPENING, _CLOSING = ("[", "{", "("), ("]", "}", ")")


class Operand(NamedTuple):
    kind: str
    """Its opening bracket, `|` for two results, or nothing for one value."""
    values: tuple[str, ...]
    """All that it holds: `[map, {x, y}]` has three."""


class Operands(NamedTuple):
    shape: str
    """The brackets and commas, with `_` for each value: `[_],[_,{_,_}]`."""
    values: tuple[str, ...]
    items: tuple[Operand, ...]

    def names(self) -> list[str]:
        """Every word in them."""
        return _NAME.findall(" ".join(self.values))

    def identifiers(self) -> list[str]:
        """The names of registers, variables and labels: no number, nor the x of `%tid.x`."""
        return _IDENTIFIER.findall(",".join(self.values))


@lru_cache(maxsize=8192)
def read_operands(text: str, is_call: bool = False) -> Operands:
    """Only a call has lists in round brackets. Elsewhere those belong to a constant."""
    shape, values, items = "", list[str](), list[Operand]()
    kind, first, depth = "", 0, 0
    for token in (_VALUE_OR_MARK_OF_A_CALL if is_call else _VALUE_OR_MARK).findall("".join(text.split())):
        if token in _OPENING or token == "|":
            kind, depth = kind or token, depth + (token != "|")
        elif token in _CLOSING:
            depth -= 1
        elif token != ",":
            values.append(token)
            token = "_"
        elif not depth:
            items.append(Operand(kind, tuple(values[first:])))
            kind, first = "", len(values)
        shape += token
    if shape:
        items.append(Operand(kind, tuple(values[first:])))
    return Operands(shape, tuple(values), tuple(items))


def placeholder(value: str) -> int | None:
    """The number of `$2` or `${2}`."""
    found = _PLACEHOLDER.fullmatch(value)
    return int(found[1] or found[2]) if found else None


def integer(value: str) -> int | None:
    found = _INTEGER.fullmatch(value)
    if not found:
        return None
    sign, *spellings = found.groups()
    return next(
        int(sign + digits, base) for digits, base in zip(spellings, (16, 2, 8, 10), strict=True) if digits
    )


def displaced(value: str) -> tuple[str, str]:
    """The base and the offset of an address such as `$1+0x60`."""
    found = _DISPLACED.fullmatch(value)
    return (found[1], found[2]) if found else (value, "0")
