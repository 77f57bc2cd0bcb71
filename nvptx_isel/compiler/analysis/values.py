"""A value as a constant plus multiples of unknowns. That gives its constant, or its base and its offset."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from ...ir.entities import Function
from ...ir.instructions import Call, Instruction
from ...ir.layout import Layout
from ...ir.module import Module
from ...ir.values import UNKNOWN, Operation, Value, signed
from .calls import WARP, Given, broadcast_lane, converted, of_thread, special_register
from .folding import CASTS, FOLDED, folder
from .shared import SharedMemory

_DEEPEST = 80
_MOST_TERMS = 32


class Unknown:
    """A global, a parameter, a special register, or a result that is no sum of others."""

    def __init__(
        self,
        value: Value,
        operation: Instruction | Operation | None = None,
        operands: tuple["Linear", ...] = (),
    ) -> None:
        self.value = value
        self.operation = operation
        self.operands = operands
        """Of an operation on integers or pointers. Otherwise there are none."""
        self.alone = Linear(0, frozenset([(self, 1)]))


class Linear(NamedTuple):
    offset: int
    terms: frozenset[tuple[Unknown, int]] = frozenset()

    @property
    def constant(self) -> int | None:
        return None if self.terms else self.offset


REMOTE = Unknown(UNKNOWN)
"""What `mapa` adds to an address."""


def combined(parts: Iterable[tuple[Linear, int]]) -> Linear:
    """The sum of some values, each times a factor."""
    offset, terms = 0, dict[Unknown, int]()
    for part, factor in parts:
        offset += part.offset * factor
        for unknown, coefficient in part.terms:
            terms[unknown] = terms.get(unknown, 0) + coefficient * factor
    return Linear(offset, frozenset(term for term in terms.items() if term[1]))


class Frame:
    """What all evaluations in one function share."""

    def __init__(self, module: Module, function: Function, layout: Layout, shared: SharedMemory) -> None:
        self.module = module
        self.function = function
        self.body = function.body
        self.layout = layout
        self.shared = shared
        self.unknowns: dict[object, Unknown] = {}
        """One for each name, and for each operation on certain values, however often it is repeated."""

    @cached_property
    def block(self) -> tuple[int, ...]:
        """The size that the function requires, if it does."""
        return self.module.dimensions(self.function, "reqntid")

    @cached_property
    def _dynamic_array(self) -> str:
        return self.shared.dynamic_array(self.function)

    def unknown(self, value: Value, operation: Instruction | Operation | None = None) -> Unknown:
        if value.text in self.shared.dynamic:
            value = value._replace(text=self._dynamic_array)
        if value.text not in self.unknowns:
            self.unknowns[value.text] = Unknown(value, operation)
        return self.unknowns[value.text]


class Values:
    """With a `thread`, its place in the block is known. `choose` can give a `phi` the value of one trip."""

    def __init__(
        self,
        frame: Frame,
        thread: int | None = None,
        choose: "Callable[[Values, Instruction], Linear | None] | None" = None,
    ) -> None:
        self.frame = frame
        self._thread = thread
        self._choose = choose
        self._known: dict[str, Linear] = {}
        self._lanes: dict[int, Values] = {}
        self._depth = 0

    def of(self, value: Value) -> Linear:
        if value.integer is not None:
            return Linear(value.integer)
        if value.text not in self._known:
            operation = self.frame.body.operation(value)
            self._known[value.text] = self.frame.unknown(value, operation).alone
            if operation and not value.type.lanes and self._depth < _DEEPEST:
                self._depth += 1
                result = self._evaluate(value, operation)
                self._depth -= 1
                if result and not result.terms and value.type.integer_bits:
                    result = Linear(signed(result.offset, value.type.bits))
                if result and len(result.terms) < _MOST_TERMS and result.offset.bit_length() < 128:
                    self._known[value.text] = result
        return self._known[value.text]

    def given(self, given: Given) -> Linear | None:
        """None for an operand that is absent, or that inline asm computes."""
        if not given.value.text:
            return None
        value = self.of(given.value)
        return Linear(
            value.offset + given.offset, value.terms | REMOTE.alone.terms if given.is_mapped else value.terms
        )

    def constant(self, given: Given) -> int | None:
        value = self.given(given)
        return value.constant if value else None

    def lanes(self, value: Value, depth: int = 0) -> list[Value]:
        """The constants that a scalar, or some lanes of a vector, are known to be."""
        if value.kind in ("zero", "splat"):
            return [*value.parts] or [value._replace(type=value.type.scalar, integer=0, bits=0)]
        if value.kind == "aggregate":
            return [lane for part in value.parts for lane in self.lanes(part, depth + 1)]
        if value.kind in ("integer", "float"):
            return [value]
        operation = self.frame.body.operation(value) if depth < _DEEPEST else None
        if not operation:
            return []
        if operation.opcode in ("insertelement", "shufflevector", "freeze"):
            return [lane for operand in operation.operands[:2] for lane in self.lanes(operand, depth + 10)]
        if operation.opcode == "fneg" and value.type.float_bits:
            sign = 1 << value.type.float_bits - 1
            return [
                lane._replace(bits=(lane.bits or 0) ^ sign)
                for lane in self.lanes(operation.operands[0], depth + 1)
            ]
        number = self._in_every_lane(operation, depth) if value.type.lanes else self.of(value).constant
        return [] if number is None else [Value(value.type.scalar, "integer", str(number), number)]

    def _in_every_lane(self, operation: Instruction | Operation, depth: int) -> int | None:
        fold, numbers = folder(operation), list[int]()
        for operand in operation.operands if fold else ():
            known = {lane.integer for lane in self.lanes(operand, depth + 10)}
            if len(known) != 1 or None in known:
                return None
            numbers.append(known.pop() or 0)
        return fold(*numbers) if fold else None

    def _evaluate(self, value: Value, operation: Instruction | Operation) -> Linear | None:
        opcode = operation.opcode
        if isinstance(operation, Instruction) and opcode == "phi":
            incoming = {operand for operand in operation.operands if operand.text != value.text}
            if len(incoming) == 1:
                return self.of(incoming.pop())
            return self._choose(self, operation) if self._choose else None
        if opcode in ("call", "extractvalue"):
            return self._result_of(operation)
        if opcode not in FOLDED and opcode not in CASTS and opcode != "getelementptr":
            return None
        operands = tuple([self.of(operand) for operand in operation.operands])
        numbers = [operand.constant for operand in operands]
        if None not in numbers and (fold := folder(operation)):
            number = fold(*numbers)
            return None if number is None else Linear(number)
        if opcode == "getelementptr":
            steps = self.frame.layout.steps(operation.element, numbers[1:])
            if steps:
                return combined(
                    [(operands[0], 1), (Linear(steps[0]), 1), *zip(operands[1:], steps[1], strict=True)]
                )
        elif linear := _linear(operation, operands):
            return linear
        key = opcode, operation.flags, operation.type, operation.element, operands
        if key not in self.frame.unknowns:
            self.frame.unknowns[key] = Unknown(value, operation, operands)
        return self.frame.unknowns[key].alone

    def _result_of(self, operation: Instruction | Operation) -> Linear | None:
        if register := special_register(self.frame.body, operation):
            number = None if self._thread is None else of_thread(register, self._thread, self.frame.block)
            return (
                self.frame.unknown(UNKNOWN._replace(text=register)).alone
                if number is None
                else Linear(number)
            )
        if self._thread is not None and (lane := broadcast_lane(operation)) is not None:
            thread = self._thread - self._thread % WARP + lane
            if thread != self._thread and thread not in self._lanes:
                self._lanes[thread] = Values(self.frame, thread, self._choose)
            return self._lanes.get(thread, self).of(operation.operands[1])
        address = converted(operation) if isinstance(operation, Call) else None
        return self.given(address) if address else None


def _linear(operation: Instruction | Operation, values: tuple[Linear, ...]) -> Linear | None:
    """An address is taken not to wrap."""
    opcode = operation.opcode
    if opcode in CASTS:
        types = operation.type, operation.operands[0].type
        return (
            values[0] if all(type_.space is not None or type_.integer_bits >= 16 for type_ in types) else None
        )
    if opcode == "select":
        condition = values[0].constant
        return None if condition is None or len(values) < 3 else values[1 if condition else 2]
    if len(values) != 2:
        return None
    a, b = values
    if opcode == "add" or (opcode == "or" and "disjoint" in operation.flags):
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
