"""Follow an address back to a global, a parameter or a stack slot.

A value is a list of alternatives, each a root plus a constant plus unknown multiples of strides.
An integer is the same without a root, so index arithmetic needs no code of its own.
"""

import re
from math import gcd
from typing import NamedTuple

from ..ir.expressions import ARITHMETIC, CASTS, Expression, read_expression
from ..ir.layout import Layout, Shape
from ..ir.symbols import Function, Symbols, read_alignment
from ..ir.syntax import address_space, by_value_type, hidden, plain_name, read_integer
from .conversions import converted

_MOST_ALTERNATIVES = 32
_MOST_STEPS = 200
_DEEPEST = 40
_ALL_BITS = 1 << 64
_LARGEST_ELEMENT = 16
"""Up to this many bytes a stride is that of an element, and says nothing about the index's values."""
_FOLLOWED = *CASTS, *ARITHMETIC, "alloca", "select", "phi", "getelementptr"
_GRID_CONSTANT = f'"{hidden("nvvm.grid_constant")}"'


class Root(NamedTuple):
    kind: str
    """global, parameter, byval, stack, or loop for a phi that is still being followed."""
    name: str
    function: Function | None
    space: int = 0
    align: int = 1
    is_copied: bool = False
    """Whether LLVM copies a by-value parameter to local memory."""


class Stride(NamedTuple):
    bytes: int
    is_shown: bool
    """Whether the IR gives reason to think that single steps are taken."""


class Place(NamedTuple):
    root: Root | None
    offset: int = 0
    strides: frozenset[Stride] = frozenset()

    def is_constant(self) -> bool:
        return not self.root and not self.strides

    def scaled(self, factor: int) -> "Place":
        if self.root or abs(factor) >> 64:
            return self if factor == 1 else _multiple_of(factor)
        steps = ((stride.bytes * abs(factor), stride.is_shown) for stride in self.strides if factor)
        strides = frozenset(Stride(size, is_shown or size > _LARGEST_ELEMENT) for size, is_shown in steps)
        return Place(None, self.offset * factor, strides)

    def plus(self, other: "Place") -> "Place":
        if self.root and other.root:
            return _multiple_of(1)
        return Place(self.root or other.root, self.offset + other.offset, self.strides | other.strides)


def _multiple_of(size: int) -> Place:
    return Place(None, 0, frozenset([Stride(size & -size or 1, False)]))


Value = tuple[Place, ...]
_UNKNOWN: Value = (_multiple_of(1),)


def _either(places: list[Place]) -> Value:
    distinct = tuple(dict.fromkeys(places))
    is_tame = all(len(p.strides) < 16 and p.offset.bit_length() < 128 for p in distinct)
    return distinct if 0 < len(distinct) <= _MOST_ALTERNATIVES and is_tame else _UNKNOWN


def _sum(left: Value, right: Value) -> Value:
    return _either([a.plus(b) for a in left for b in right])


class Tracer:
    def __init__(self, symbols: Symbols, layout: Layout) -> None:
        self._symbols = symbols
        self._layout = layout
        self._known: dict[tuple[Function | None, str], Value] = {}
        self._open: list[str] = []
        self._steps = 0

    def trace(self, function: Function | None, type_: str, value: str) -> Value:
        self._steps = 0
        return self._value(function, type_, value)

    def _value(self, function: Function | None, type_: str, value: str) -> Value:
        key = function if value.startswith("%") else None, value
        if key in self._known:
            return self._known[key]
        if (number := read_integer(type_, value)) is not None:
            return (Place(None, number),)
        if value in self._open:
            return (Place(Root("loop", value, function)),)
        self._steps += 1
        if self._steps > _MOST_STEPS or len(self._open) > _DEEPEST or type_.startswith("<"):
            return _UNKNOWN
        self._open.append(value)
        found = _close_loop(self._follow(function, value), value, is_pointer=type_.startswith("ptr"))
        self._open.pop()
        if not any(place.root and place.root.kind == "loop" for place in found):
            self._known[key] = found
        return found

    def _follow(self, function: Function | None, value: str) -> Value:
        if value.startswith("@"):
            variable = self._symbols.variable(plain_name(value))
            if not variable:
                return _UNKNOWN
            align = variable.align or self._natural_alignment(variable.type)
            return (Place(Root("global", variable.name, None, variable.space, align)),) if align else _UNKNOWN
        if not value.startswith("%"):
            return self._evaluate(function, value, read_expression(value))
        name = plain_name(value)
        if function and name in function.parameters:
            return self._parameter(function, name)
        return self._evaluate(function, name, function.expression(value)) if function else _UNKNOWN

    def _natural_alignment(self, type_: str) -> int | None:
        shape = self._layout.shape(type_)
        return shape.align if shape else None

    def _parameter(self, function: Function, name: str) -> Value:
        position, parameter = function.parameters[name]
        space, attributes = address_space(parameter.type), parameter.attributes
        if space is None:
            return _UNKNOWN
        align = read_alignment(attributes) if attributes else None
        by_value = by_value_type(parameter) if attributes else None
        if not by_value:
            return (Place(Root("parameter", name, function, space, align or 1)),)
        is_constant = _GRID_CONSTANT in attributes or position in function.annotation("grid_constant")
        is_only_read = re.search(r"\bread(only|none)\b", attributes) and re.search(
            r"\bnocapture\b|\bcaptures\s*\(\s*none\s*\)", attributes
        )
        is_copied = not (function.is_kernel and (is_constant or is_only_read))
        natural = self._natural_alignment(by_value)
        return (Place(Root("byval", name, function, space, max(align or 1, natural or 1), is_copied)),)

    def _evaluate(self, function: Function | None, name: str, expression: Expression | None) -> Value:
        if not expression:
            return _UNKNOWN
        opcode, flags, type_, operands = expression[:4]
        if given := converted(expression):
            return self._value(function, given.type, given.value)
        if opcode not in _FOLLOWED:
            return _UNKNOWN
        if opcode == "alloca":
            align = read_alignment(expression.tail) or self._natural_alignment(type_) or 1
            return (Place(Root("stack", name, function, 5, align)),)
        values = [self._value(function, *one) for one in (operands[1:] if opcode == "select" else operands)]
        if opcode in ("select", "phi"):
            return _either([place for value in values for place in value])
        if opcode in CASTS:
            keeps_low_bits = not {type_, operands[0][0]} & {f"i{bits}" for bits in range(1, 8)}
            return values[0] if keeps_low_bits else _UNKNOWN
        if opcode in ARITHMETIC:
            return _arithmetic(opcode, "disjoint" in flags, *values)
        return _indexed(self._layout.shape(type_), values) if values else _UNKNOWN


def _close_loop(value: Value, name: str, is_pointer: bool) -> Value:
    """An alternative that is the value itself plus something is a step of a loop."""
    steps = [place for place in value if place.root and place.root.kind == "loop" and place.root.name == name]
    if not steps:
        return value
    strides = {stride for step in steps for stride in step.strides}
    strides |= {Stride(abs(step.offset), is_pointer) for step in steps if step.offset}
    return _sum(
        _either([place for place in value if place not in steps]), (Place(None, 0, frozenset(strides)),)
    )


def _constant(value: Value) -> int | None:
    return value[0].offset if len(value) == 1 and value[0].is_constant() else None


def _period(place: Place) -> int:
    """The largest power of two modulo which the offset is all there is to an integer."""
    size = gcd(_ALL_BITS, *(stride.bytes for stride in place.strides))
    return 1 if place.root else size


def _lowest_bit(value: Value) -> int:
    return gcd(*(gcd(_period(place), place.offset) for place in value))


def _low_bits(opcode: str, a: Place, b: Place) -> Place:
    """What is known of the low bits of the operands says what those of the result are."""
    if opcode in ("or", "xor") and bool(a.root) != bool(b.root):
        address, bits = (a, b) if a.root else (b, a)
        return address.plus(_multiple_of(_lowest_bit((bits,))))
    if opcode == "and":
        period = max(min(_period(a), _period(b)), _lowest_bit((a,)), _lowest_bit((b,)))
        return _residue(a.offset & b.offset, period)
    if opcode in ("or", "xor"):
        return _residue(
            a.offset | b.offset if opcode == "or" else a.offset ^ b.offset, min(_period(a), _period(b))
        )
    return _residue(a.offset, min(_period(a), _lowest_bit((b,))))


def _residue(offset: int, period: int) -> Place:
    return (
        Place(None, offset)
        if period == _ALL_BITS
        else Place(None, offset % period).plus(_multiple_of(period))
    )


def _arithmetic(opcode: str, is_disjoint: bool, left: Value, right: Value) -> Value:
    if opcode == "add" or (opcode == "or" and is_disjoint):
        return _sum(left, right)
    if opcode == "sub":
        return _sum(left, _either([place.scaled(-1) for place in right]))
    if opcode in ("and", "or", "xor", "urem", "srem"):
        return _either([_low_bits(opcode, a, b) for a in left for b in right])
    if opcode == "mul" and _constant(right) is None:
        left, right = right, left
    number = _constant(right)
    if opcode in ("mul", "shl") and number is None:
        factor = _lowest_bit(right) if opcode == "mul" else 1
        return (_multiple_of(_lowest_bit(left) * factor),)
    if number is None or (opcode != "mul" and number not in range(64)):
        return _UNKNOWN
    if opcode not in ("mul", "shl"):
        divisor = 1 << number if opcode.endswith("shr") else number
        return (
            _multiple_of(_lowest_bit(left) // divisor if divisor and not _lowest_bit(left) % divisor else 1),
        )
    return _either([place.scaled(1 << number if opcode == "shl" else number) for place in left])


def _indexed(shape: Shape | None, values: list[Value]) -> Value:
    address, *indices = values
    shape = shape and Shape(0, 1, shape)  # The first index steps over whole objects.
    for index in indices:
        member = _constant(index)
        if shape and shape.element:
            shape = shape.element
            address = _sum(address, _either([place.scaled(shape.size) for place in index]))
        elif shape and member is not None and member in range(len(shape.members)):
            offset, shape = shape.members[member]
            address = _sum(address, (Place(None, offset),))
        else:
            return _sum(address, _UNKNOWN)
    return address
