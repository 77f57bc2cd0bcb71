"""Sizes, alignments and member offsets under NVPTX's data layout."""

import re
from typing import NamedTuple

from ..regexes import regex
from .asm import pointer_bytes
from .symbols import Symbols
from .syntax import address_space, plain_name, read_type, split

_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "fp128": 128}
_SEQUENCE = regex(r"([\[<])([0-9]{1,18}) ?x ?(.*)[\]>]", re.S)
_DEEPEST = 64


class Shape(NamedTuple):
    size: int
    """The distance between two in an array."""
    align: int
    element: "Shape | None" = None
    members: "tuple[tuple[int, Shape], ...]" = ()
    """The offset and shape of each member of a struct."""


class Layout:
    def __init__(self, symbols: Symbols, short_ptr: bool) -> None:
        self._symbols = symbols
        self._short_ptr = short_ptr
        self._shapes: dict[str, Shape | None] = {}

    def shape(self, type_: str, depth: int = 0) -> Shape | None:
        """None for a type that is opaque, recursive or not understood."""
        if type_ not in self._shapes and depth < _DEEPEST:
            self._shapes[type_] = None
            self._shapes[type_] = self._measure(type_, depth + 1)
        return self._shapes.get(type_)

    def _bits(self, type_: str) -> int | None:
        space = address_space(type_)
        if space is not None:
            return 8 * pointer_bytes(space, self._short_ptr)
        return int(type_[1:]) if re.fullmatch("i[1-9][0-9]{0,6}", type_) else _FLOAT_BITS.get(type_)

    def _measure(self, type_: str, depth: int) -> Shape | None:
        if bits := self._bits(type_):
            align = min(_whole_bytes(bits), 32)
            return Shape(_round_up(-(-bits // 8), align), align)
        if type_.startswith("%"):
            return self.shape(self._symbols.types.get(plain_name(type_), ""), depth)
        if sequence := _SEQUENCE.fullmatch(type_):
            count, inner = int(sequence[2]), read_type(sequence[3])[0]
            element = self.shape(inner, depth)
            if element and sequence[1] == "<":
                size = _whole_bytes(count * (self._bits(inner) or 8))
                return Shape(size, size, element)
            return element and Shape(count * element.size, element.align, element)
        if not type_.startswith(("{", "<{")):
            return None
        members, size, align = [], 0, 1
        for item in split(type_[type_.index("{") + 1 : type_.rfind("}")]):
            member = self.shape(read_type(item)[0], depth)
            if not member:
                return None
            step = 1 if type_[0] == "<" else member.align
            members.append((_round_up(size, step), member))
            size, align = members[-1][0] + member.size, max(align, step)
        return Shape(_round_up(size, align), align, None, tuple(members))


def _whole_bytes(bits: int) -> int:
    """The smallest power of two of bytes that holds them."""
    return 1 << max(0, (bits - 1).bit_length() - 3)


def _round_up(size: int, align: int) -> int:
    return -(-size // align) * align
