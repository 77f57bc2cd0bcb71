"""Values as a constant plus multiples of unknowns, so that two addresses can be subtracted."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..ir.constants import folder
from ..ir.expressions import CASTS, Expression
from ..ir.layout import Layout, Shape
from ..ir.symbols import Function
from ..ir.syntax import Operand, integer_width, plain_name, read_integer
from .conversions import converted
from .shared import SharedMemory
from .special import WARP, broadcast_lane, of_thread, special_register

Unknown = tuple[str, int]
"""The name of a global or of a value. Different results of one instruction have different numbers."""

REMOTE: Unknown = "mapa", 0
_DEEPEST = 80


class Linear(NamedTuple):
    offset: int
    terms: frozenset[tuple[Unknown, int]] = frozenset()

    @property
    def constant(self) -> int | None:
        return None if self.terms else self.offset


def _unknown(unknown: Unknown) -> Linear:
    return Linear(0, frozenset([(unknown, 1)]))


def combined(parts: Iterable[tuple[Linear, int]]) -> Linear:
    """The sum of some values, each times a factor."""
    offset, terms = 0, dict[Unknown, int]()
    for part, factor in parts:
        offset += part.offset * factor
        for unknown, coefficient in part.terms:
            terms[unknown] = terms.get(unknown, 0) + coefficient * factor
    return Linear(offset, frozenset(term for term in terms.items() if term[1]))


class Address(NamedTuple):
    value: Linear
    variables: frozenset[str] | None
    """The globals that it may lie in. None if it may be anything."""
    is_remote: bool

    @property
    def variable(self) -> str | None:
        return min(self.variables) if self.variables and len(self.variables) == 1 else None

    @property
    def offset(self) -> int | None:
        """From the start of its global, if that is a constant."""
        others = [name for (name, _), _ in self.value.terms if name not in (self.variable, REMOTE[0])]
        return self.value.offset if self.variable and not others else None

    def __str__(self) -> str:
        if not self.variable:
            return "an address of unknown origin"
        if self.offset is None:
            return f"{self.variable} at a run-time offset"
        return f"{self.variable}+{self.offset}" if self.offset else self.variable


class Frame:
    """What all evaluations in one function share."""

    def __init__(self, function: Function, layout: Layout, shared: SharedMemory) -> None:
        self.function = function
        self.layout = layout
        self.shared = shared
        self.results: dict[object, Linear] = {}
        """An unknown for each operation on certain values, however often the function repeats it."""


class Values:
    """With a `thread`, `tid.x` is known. `choose` can give a `phi` the value of one trip of its loop."""

    def __init__(
        self,
        frame: Frame,
        thread: int | None = None,
        choose: "Callable[[Values, str, Expression], Linear | None] | None" = None,
    ) -> None:
        self.frame = frame
        self._thread = thread
        self._choose = choose
        self._known: dict[str, Linear] = {}
        self._origins: dict[Linear, frozenset[str] | None] = {}
        self._lanes: dict[int, Values] = {}
        self._depth = 0

    def of(self, type_: str, value: str) -> Linear:
        if not value.startswith("%") and (number := read_integer(type_, value)) is not None:
            return Linear(number)
        if value not in self._known:
            name = plain_name(value)
            if name.startswith("@") and name in self.frame.shared.dynamic:
                name = self.frame.shared.dynamic[0]
            self._known[value] = _unknown((name, 0))
            expression = self.frame.function.expression(value) if self._depth < _DEEPEST else None
            if expression and not type_.startswith("<"):
                self._depth += 1
                result = self._evaluate(name, expression)
                self._depth -= 1
                if result and len(result.terms) < 32 and result.offset.bit_length() < 128:
                    self._known[value] = result
        return self._known[value]

    def operand(self, operand: Operand) -> Linear | None:
        if operand.integer is not None:
            return Linear(operand.integer)
        if not operand.value:
            return None
        value = self.of(operand.type, operand.value)
        if operand.is_mapped:
            value = Linear(value.offset, value.terms | {(REMOTE, 1)})
        return Linear(value.offset + operand.offset, value.terms)

    def constant(self, operand: Operand) -> int | None:
        value = self.operand(operand)
        return value.constant if value else None

    def address(self, operand: Operand) -> Address:
        value = self.operand(operand)
        if not value:
            return Address(_unknown(("", len(self._known))), None, False)
        if value not in self._origins:
            self._origins[value] = self._origin(value, {})
        names = self._origins[value]
        is_remote = (REMOTE, 1) in value.terms or REMOTE[0] in (names or ())
        return Address(value, (names - {REMOTE[0]} or None) if names else None, is_remote)

    def _origin(self, value: Linear, seen: dict[str, frozenset[str] | None]) -> frozenset[str] | None:
        """The globals behind a value, through `phi` and `select`. An index has none."""
        found = None
        for (name, _), coefficient in value.terms:
            if coefficient != 1 or name == REMOTE[0]:
                continue
            if name not in seen:
                seen[name] = frozenset([name]) if name.startswith("@") else self._alternatives(name, seen)
            if (names := seen[name]) is not None:
                found = names | (found or frozenset())
        return found | {REMOTE[0]} if found is not None and (REMOTE, 1) in value.terms else found

    def _alternatives(self, name: str, seen: dict[str, frozenset[str] | None]) -> frozenset[str] | None:
        expression = self.frame.function.expression(name) if name.startswith("%") else None
        if not expression or expression.opcode not in ("phi", "select") or len(seen) > _DEEPEST:
            return None
        seen[name] = found = frozenset[str]()
        for operand in expression.operands[1:] if expression.opcode == "select" else expression.operands:
            if operand[1] in ("undef", "poison"):
                continue
            names = self._origin(self.of(*operand), seen)
            if names is None:
                return None
            found |= names
        return found

    def _evaluate(self, name: str, expression: Expression) -> Linear | None:
        opcode, operands = expression.opcode, expression.operands
        if opcode == "phi":
            incoming = {operand for operand in operands if plain_name(operand[1]) != name}
            if len(incoming) == 1:
                return self.of(*incoming.pop())
            return self._choose(self, name, expression) if self._choose else None
        if opcode in ("call", "asm", "extractvalue"):
            return self._result_of(expression)
        if opcode == "getelementptr":
            return self._indexed(
                self.frame.layout.shape(expression.type), [self.of(*one) for one in operands]
            )
        fold = folder(expression)
        if not fold and opcode not in (*CASTS, "select"):
            return None
        values = [self.of(*operand) for operand in operands]
        numbers = [value.constant for value in values]
        if fold and None not in numbers:
            number = fold(*numbers)
            return None if number is None else Linear(number)
        if linear := _linear(expression, values):
            return linear
        results = self.frame.results
        return results.setdefault((*expression[:3], *values), _unknown((name, len(results) + 1)))

    def _result_of(self, call: Expression) -> Linear | None:
        function = self.frame.function
        if register := special_register(function, call):
            number = None if self._thread is None else of_thread(register, self._thread)
            return _unknown((register, 0)) if number is None else Linear(number)
        if self._thread is not None and (lane := broadcast_lane(call)) is not None:
            thread = self._thread - self._thread % WARP + lane
            if thread != self._thread and thread not in self._lanes:
                self._lanes[thread] = Values(self.frame, thread, self._choose)
            return self._lanes.get(thread, self).of(*call.operands[1])
        if given := converted(call):
            return self.operand(Operand(given.type, given.value, is_mapped=given.is_mapped))
        return None

    @staticmethod
    def _indexed(shape: Shape | None, values: list[Linear]) -> Linear | None:
        parts = [(value, 1) for value in values[:1]]
        shape = shape and Shape(0, 1, shape)  # The first index steps over whole objects.
        for index in values[1:]:
            if shape and shape.element:
                shape = shape.element
                parts.append((index, shape.size))
            elif shape and index.constant in range(len(shape.members)):
                offset, shape = shape.members[index.offset]
                parts.append((Linear(offset), 1))
            else:
                return None
        return combined(parts)


def _linear(expression: Expression, values: list[Linear]) -> Linear | None:
    """An address is taken not to wrap."""
    opcode = expression.opcode
    if opcode in CASTS:
        widths = integer_width(expression.type), integer_width(expression.operands[0][0])
        return values[0] if all(not width or width >= 16 for width in widths) else None
    if opcode == "select":
        condition = values[0].constant
        return None if condition is None else values[1 if condition else 2]
    a, b = values
    if opcode == "add" or (opcode == "or" and "disjoint" in expression.flags):
        return combined([(a, 1), (b, 1)])
    if opcode == "sub":
        return combined([(a, 1), (b, -1)])
    if opcode == "shl":
        return combined([(a, 1 << b.offset)]) if b.constant in range(64) else None
    for value, other in (a, b), (b, a):
        if opcode == "mul" and other.constant is not None:
            return combined([(value, other.offset)])
        if opcode in ("or", "xor") and other.constant == 0:
            return value
        if opcode == "and" and other.constant == 0:
            return other
    return None
