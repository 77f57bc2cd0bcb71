"""Sizes, alignments and offsets, under a data layout."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ..limits import MAX_NESTING
from .module import Module
from .types import SHARED, ArrayType, FloatType, IntegerType, NamedType, StructType, Type, VectorType

_POINTERS = {False: "p6:32:32", True: "p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32"}
_DEFAULTS = "p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128-a:0"
_ENTRY = re.compile(r"([pifva])(\d{0,8}):(\d{1,8})(?::(\d{1,8}))?(?::\d+)*", re.A)


def target_layout(short_ptr: bool) -> str:
    """The one that LLVM 22 compiles with."""
    return f"e-{_POINTERS[short_ptr]}-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"


class Rules(NamedTuple):
    """What a `target datalayout` says. Alignments are in bytes, and by the width in bits."""

    is_big_endian: bool
    pointer_bits: dict[int, int]
    """This and the next are by the address space."""
    pointer_aligns: dict[int, int]
    aligns: dict[str, dict[int, int]]
    """For `i`, `f`, `v`, and `a`, which has the one width 0."""

    @property
    def has_short_pointers(self) -> bool:
        return self.pointer_bits.get(SHARED) == 32

    def without_space(self, space: int) -> "Rules":
        bits = {key: value for key, value in self.pointer_bits.items() if key != space}
        return self._replace(
            pointer_bits=bits, pointer_aligns={key: self.pointer_aligns[key] for key in bits}
        )


@cache
def read_rules(text: str) -> Rules:
    entries = [*_DEFAULTS.split("-"), *text.split("-")]
    rules = Rules("E" in entries, {}, {}, {letter: {} for letter in "ifva"})
    for entry in filter(None, map(_ENTRY.fullmatch, entries)):
        letter, key, first, second = entry[1], int(entry[2] or 0), int(entry[3]), int(entry[4] or 0)
        if letter == "p":
            rules.pointer_bits[key], rules.pointer_aligns[key] = first, max(second // 8, 1)
        else:
            rules.aligns[letter][key] = max(first // 8, 1)
    return rules


class Shape(NamedTuple):
    size: int
    """The distance between two in an array."""
    align: int
    offsets: tuple[int, ...] = ()
    """Of the members of a struct."""


class Layout:
    def __init__(self, module: Module, text: str) -> None:
        self._module = module
        self._rules = read_rules(text)
        self._shapes: dict[Type, Shape | None] = {}

    def bits(self, type_: Type) -> int:
        """Of a scalar, a pointer or a vector. Otherwise 0."""
        scalar, widths = type_.scalar, self._rules.pointer_bits
        return (type_.lanes or 1) * (
            scalar.bits if scalar.space is None else widths.get(scalar.space, widths[0])
        )

    def size(self, type_: Type) -> int:
        """0 for a type that has no shape."""
        shape = self.shape(type_)
        return shape.size if shape else 0

    def shape(self, type_: Type) -> Shape | None:
        """None for a type that is opaque or recursive, or that is no data."""
        if type_ in self._shapes:
            return self._shapes[type_]
        waiting, opened = [type_], set()
        while waiting:  # Named types can nest deeper than Python's stack.
            last = waiting[-1]
            missing = [part for part in self.parts(last) if part not in self._shapes and part not in opened]
            if missing and last not in opened:
                opened.add(last)
                waiting += missing
            else:
                self._shapes[waiting.pop()] = self._measure(last)
        return self._shapes[type_]

    def parts(self, type_: Type) -> Sequence[Type]:
        """The members of a struct, the element of an array, or the body of a named type."""
        if isinstance(type_, NamedType):
            body = self._module.body_of(type_)
            return [body] if body else []
        if isinstance(type_, ArrayType):
            return [type_.element]
        return type_.members if isinstance(type_, StructType) else []

    def leaves(self, type_: Type) -> set[Type]:
        """The scalars, pointers and vectors that a type is made of."""
        seen, waiting = {type_}, [type_]
        while waiting:
            new = set(self.parts(waiting.pop())) - seen
            seen |= new
            waiting += new
        return {one for one in seen if self.bits(one)}

    def _measure(self, type_: Type) -> Shape | None:
        if bits := self.bits(type_):
            align = self._alignment(type_, bits)
            return Shape(round_up(-(-bits // 8), align), align)
        parts = [self._shapes.get(part) for part in self.parts(type_)]
        known = [part for part in parts if part]
        if len(known) < len(parts):
            return None
        if isinstance(type_, ArrayType):
            return Shape(type_.length * known[0].size, known[0].align)
        if not isinstance(type_, StructType):
            return known[0] if known else None
        offsets, size, align = [], 0, 1 if type_.is_packed else self._rules.aligns["a"][0]
        for member in known:
            step = 1 if type_.is_packed else member.align
            offsets.append(round_up(size, step))
            size, align = offsets[-1] + member.size, max(align, step)
        return Shape(round_up(size, align), align, tuple(offsets))

    def _alignment(self, type_: Type, bits: int) -> int:
        rules = self._rules
        if type_.space is not None:
            return rules.pointer_aligns.get(type_.space, rules.pointer_aligns[0])
        if isinstance(type_, IntegerType):
            widths = rules.aligns["i"]
            return widths[min((width for width in widths if width >= bits), default=max(widths))]
        whole_bytes = 1 << max(0, (bits - 1).bit_length() - 3)
        return rules.aligns["f" if isinstance(type_, FloatType) else "v"].get(bits, whole_bytes)

    def steps(self, element: Type, indices: Sequence[int | None]) -> tuple[int, list[int]] | None:
        """For a `getelementptr`: the offset of its fields, and the bytes that each index is multiplied by.

        An index is None if it is no constant. The result is None if the type does not allow them.
        """
        offset, strides, current = 0, [], Type("")
        for position, index in enumerate(indices):
            body = self.resolved(current)
            shape = self.shape(current)
            if (
                isinstance(body, StructType)
                and shape
                and index is not None
                and 0 <= index < len(body.members)
            ):
                offset, current = offset + shape.offsets[index], body.members[index]
                strides.append(0)
                continue
            if position and not isinstance(body, ArrayType | VectorType):
                return None
            current = body.element if isinstance(body, ArrayType | VectorType) else element
            if not self.shape(current):
                return None
            strides.append(self.size(current))
        return offset, strides

    def resolved(self, type_: Type) -> Type | None:
        """Through any names. None for an opaque type."""
        body: Type | None = type_
        for _ in range(MAX_NESTING):
            if not isinstance(body, NamedType):
                return body
            body = self._module.body_of(body)
        return None


def round_up(size: int, align: int) -> int:
    return -(-size // align) * align
