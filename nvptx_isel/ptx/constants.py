"""Literals, constant expressions, and the items of an initialiser."""

import operator
import re
import struct
from collections.abc import Callable
from typing import NamedTuple

from .operands import integer

_FLOAT_BITS = re.compile(r"([-+]?)0(?:[fF]([0-9a-fA-F]{8})|[dD]([0-9a-fA-F]{16}))")
_DECIMAL = re.compile(r"[-+]?(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)", re.A)
_TOKEN = re.compile(r"<<|>>|\w+|.", re.A | re.S)
_BASE = re.compile(r"([a-zA-Z_$%][\w$.]*)([-+].*)?", re.A | re.S)
_MASKED = re.compile(r"0[xX][fF]{2}((?:00){0,7})\((.*)\)", re.S)
_GENERIC = re.compile(r"generic\(([^()]*)\)(.*)", re.S)
_LONGEST = 120
_BITS = 1 << 64


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_LEVELS: list[dict[str, Callable[[int, int], int]]] = [
    {"^": operator.xor},
    {"&": operator.and_},
    {"<<": lambda a, b: a << b % 64, ">>": lambda a, b: a >> b % 64},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _quotient},
]
_SIGNS: dict[str, Callable[[int], int]] = {"-": operator.neg, "+": operator.pos, "~": operator.invert}


class FloatBits(NamedTuple):
    bits: int
    size: int

    @property
    def value(self) -> float:
        return float(
            struct.unpack("<f" if self.size == 4 else "<d", self.bits.to_bytes(self.size, "little"))[0]
        )


def float_literal(text: str) -> FloatBits | None:
    if _DECIMAL.fullmatch(text):
        return FloatBits(int.from_bytes(struct.pack("<d", float(text)), "little"), 8)
    found = _FLOAT_BITS.fullmatch(text)
    if not found:
        return None
    digits = found[2] or found[3]
    sign = (found[1] == "-") << 4 * len(digits) - 1
    return FloatBits(int(digits, 16) ^ sign, len(digits) // 2)


def constant(text: str) -> int | None:
    """The value of an expression of integers, such as `(4*32)+16`."""
    if (number := integer(text)) is not None or len(text) > _LONGEST:
        return number
    tokens = _TOKEN.findall(text)[::-1]
    try:
        number = _expression(tokens, 0)
    except (ValueError, IndexError, ZeroDivisionError):
        return None
    return None if tokens else number


def _expression(tokens: list[str], level: int) -> int:
    if level < len(_LEVELS):
        value = _expression(tokens, level + 1)
        while tokens and tokens[-1] in _LEVELS[level]:
            value = _LEVELS[level][tokens.pop()](value, _expression(tokens, level + 1))
            value = (value + _BITS // 2) % _BITS - _BITS // 2
        return value
    token = tokens.pop()
    if token in _SIGNS:
        return _SIGNS[token](_expression(tokens, level))
    number = _expression(tokens, 0) if token == "(" else integer(token)
    if number is None or (token == "(" and tokens.pop() != ")"):
        raise ValueError(token)
    return number


def based(text: str) -> tuple[str, int] | None:
    """The name and the offset of an address such as `%r1+4`. A constant has no name."""
    found = _BASE.fullmatch(text)
    offset = constant(found[2] or "0") if found else constant(text)
    return None if offset is None else (found[1] if found else "", offset)


class Reference(NamedTuple):
    """An address in an initialiser."""

    name: str
    offset: int
    is_generic: bool
    shift: int | None
    """Where its byte starts, if only one is wanted."""


def reference(text: str) -> Reference | None:
    masked = _MASKED.fullmatch(text)
    text = masked[2] if masked else text
    generic = _GENERIC.fullmatch(text)
    address = based(generic[1] + generic[2] if generic else text)
    return address and Reference(*address, bool(generic), 4 * len(masked[1]) if masked else None)
