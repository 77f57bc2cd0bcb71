"""Where a value may point, and what is known of its low bits.

`Values` leaves a `phi`, a `select` or a mask unknown. This looks into those unknowns. The answer is a list of
alternatives, each a root plus a constant plus unknown multiples of strides. An integer has no root.
"""

from math import gcd
from typing import NamedTuple

from ...ir.entities import Function
from ...ir.instructions import Instruction
from ...ir.types import LOCAL, Type
from ...ir.values import Value
from .folding import ARITHMETIC, CASTS
from .values import REMOTE, Linear, Unknown, Values

_MOST_ALTERNATIVES = 32
_MOST_STEPS = 200
_DEEPEST = 40
_ALL_BITS = 1 << 64
_LARGEST_ELEMENT = 16
"""Up to this many bytes a stride is that of an element, and says nothing about the index's values."""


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

    def scaled(self, factor: int) -> "Place":
        if factor == 1:
            return self
        if self.root or abs(factor) >> 64:
            return _multiple_of(factor)
        steps = ((stride.bytes * abs(factor), stride.is_shown) for stride in self.strides)
        strides = frozenset(Stride(size, is_shown or size > _LARGEST_ELEMENT) for size, is_shown in steps)
        return Place(None, self.offset * factor, strides)

    def plus(self, other: "Place") -> "Place":
        if self.root and other.root:
            return _multiple_of(1)
        return Place(self.root or other.root, self.offset + other.offset, self.strides | other.strides)


def _multiple_of(size: int) -> Place:
    return Place(None, 0, frozenset([Stride(size & -size or 1, False)]))


Alternatives = tuple[Place, ...]
_ANYWHERE: Alternatives = (_multiple_of(1),)


def _either(places: list[Place]) -> Alternatives:
    distinct = tuple(dict.fromkeys(places))
    is_tame = all(len(place.strides) < 16 and place.offset.bit_length() < 128 for place in distinct)
    return distinct if 0 < len(distinct) <= _MOST_ALTERNATIVES and is_tame else _ANYWHERE


def _sum(left: Alternatives, right: Alternatives) -> Alternatives:
    return _either([a.plus(b) for a in left for b in right])


class Places:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._frame = values.frame
        self._known: dict[Unknown, Alternatives] = {REMOTE: (Place(None),)}
        self._open: list[Unknown] = []
        self._steps = 0

    def of(self, value: Linear) -> Alternatives:
        if not self._open:
            self._steps = 0
        if not value.offset and len(value.terms) == 1:
            ((unknown, factor),) = value.terms
            if factor == 1:
                return self._of_unknown(unknown)
        found: Alternatives = (Place(None, value.offset),)
        for unknown, factor in sorted(value.terms, key=lambda term: term[0].value.text):
            found = _sum(found, tuple(place.scaled(factor) for place in self._of_unknown(unknown)))
        return found

    def _of_unknown(self, unknown: Unknown) -> Alternatives:
        if unknown in self._known:
            return self._known[unknown]
        if not unknown.operation:
            root = (
                self._global(unknown.value)
                if unknown.value.kind == "global"
                else self._parameter(unknown.value)
            )
            return self._known.setdefault(unknown, (Place(root),) if root else _ANYWHERE)
        loop = Root("loop", unknown.value.text, None)
        if unknown in self._open:
            return (Place(loop),)
        self._steps += 1
        if self._steps > _MOST_STEPS or len(self._open) > _DEEPEST or unknown.value.type.lanes:
            return _ANYWHERE
        self._open.append(unknown)
        found = _close_loop(self._follow(unknown), loop, is_pointer=unknown.value.type.space is not None)
        self._open.pop()
        if not any(place.root and place.root.kind == "loop" for place in found):
            self._known[unknown] = found
        return found

    def _natural_alignment(self, type_: Type) -> int | None:
        shape = self._frame.layout.shape(type_)
        return shape.align if shape else None

    def _global(self, value: Value) -> Root | None:
        variable = self._frame.module.variables.get(value.text)
        align = variable and (variable.align or self._natural_alignment(variable.type))
        return Root("global", variable.name, None, variable.space, align) if variable and align else None

    def _parameter(self, value: Value) -> Root | None:
        module, function = self._frame.module, self._frame.function
        argument, space = function.argument(value), value.type.space
        if not argument or space is None:
            return None
        if not argument.by_value:
            return Root("parameter", value.text, function, space, argument.align or 1)
        attributes, position = argument.attributes, function.positions[value.text] + 1
        is_constant = '"nvvm.grid_constant"' in attributes or position in module.annotation(
            function, "grid_constant"
        )
        is_kept_inside = "nocapture" in attributes or attributes.get("captures") == "none"
        is_only_read = is_kept_inside and ("readonly" in attributes or "readnone" in attributes)
        is_copied = not (module.is_kernel(function) and (is_constant or is_only_read))
        align = max(argument.align or 1, self._natural_alignment(argument.by_value) or 1)
        return Root("byval", value.text, function, space, align, is_copied)

    def _follow(self, unknown: Unknown) -> Alternatives:
        operation = unknown.operation
        assert operation, "any other unknown is a global or a parameter"
        opcode = operation.opcode
        if isinstance(operation, Instruction) and opcode == "alloca":
            align = operation.align or self._natural_alignment(operation.element) or 1
            return (Place(Root("stack", operation.name, self._frame.function, LOCAL, align)),)
        if opcode in ("phi", "select"):
            choices = operation.operands[1:] if opcode == "select" else operation.operands
            return _either([place for choice in choices for place in self.of(self._values.of(choice))])
        operands = [self.of(operand) for operand in unknown.operands]
        if opcode in CASTS and operands:
            types = operation.type, operation.operands[0].type
            return operands[0] if all(type_.integer_bits >= 8 for type_ in types) else _ANYWHERE
        if opcode in ARITHMETIC and len(operands) == 2:
            return _arithmetic(opcode, *operands)
        return _sum(operands[0], _ANYWHERE) if opcode == "getelementptr" and operands else _ANYWHERE


def _close_loop(value: Alternatives, loop: Root, is_pointer: bool) -> Alternatives:
    """An alternative that is the value itself plus something is a step of a loop."""
    steps = [place for place in value if place.root == loop]
    if not steps:
        return value
    strides = {stride for step in steps for stride in step.strides}
    strides |= {Stride(abs(step.offset), is_pointer) for step in steps if step.offset}
    return _sum(
        _either([place for place in value if place not in steps]), (Place(None, 0, frozenset(strides)),)
    )


def _period(place: Place) -> int:
    """The largest power of two modulo which the offset is all there is to an integer."""
    return 1 if place.root else gcd(_ALL_BITS, *(stride.bytes for stride in place.strides))


def _lowest_bit(*places: Place) -> int:
    return gcd(*(gcd(_period(place), place.offset) for place in places))


def _residue(offset: int, period: int) -> Place:
    return (
        Place(None, offset)
        if period == _ALL_BITS
        else Place(None, offset % period).plus(_multiple_of(period))
    )


def _low_bits(opcode: str, a: Place, b: Place) -> Place:
    """What is known of the low bits of the operands says what those of the result are."""
    period = min(_period(a), _period(b))
    if opcode in ("or", "xor") and bool(a.root) != bool(b.root):
        address, bits = (a, b) if a.root else (b, a)
        return address.plus(_multiple_of(_lowest_bit(bits)))
    if opcode == "and":
        return _residue(a.offset & b.offset, max(period, _lowest_bit(a), _lowest_bit(b)))
    if opcode in ("or", "xor"):
        return _residue(a.offset | b.offset if opcode == "or" else a.offset ^ b.offset, period)
    return _residue(a.offset, min(_period(a), _lowest_bit(b)))


def _arithmetic(opcode: str, left: Alternatives, right: Alternatives) -> Alternatives:
    """Sums, and products with a constant, are no unknowns."""
    if opcode in ("and", "or", "xor", "urem", "srem"):
        return _either([_low_bits(opcode, a, b) for a in left for b in right])
    if opcode in ("mul", "shl"):
        return (_multiple_of(_lowest_bit(*left) * (_lowest_bit(*right) if opcode == "mul" else 1)),)
    number = right[0].offset if right == (Place(None, right[0].offset),) else None
    if number is None or number not in range(64):
        return _ANYWHERE
    divisor = 1 << number if opcode.endswith("shr") else number
    is_exact = divisor and not _lowest_bit(*left) % divisor
    return (_multiple_of(_lowest_bit(*left) // divisor if is_exact else 1),)
