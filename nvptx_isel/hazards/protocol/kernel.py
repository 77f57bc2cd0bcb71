"""One kernel, and the questions that the rules ask about its steps."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from ...ir.expressions import Expression
from ..values import Address, Linear, Values
from .flow import Block, Flow
from .steps import Step
from .threads import Threads


class Kernel:
    def __init__(self, values: Values, text: str, masked: str, steps: list[Step]) -> None:
        self.frame = frame = values.frame
        self.values = values
        self.flow = Flow(masked, frame.function, self.values, [step for step in steps if self._may_run(step)])
        self.threads = Threads(frame.function, self.flow, text)
        self._addresses: dict[tuple[Step, str], Address] = {}
        self._first_trips: dict[tuple[int | None, frozenset[Block]], Values] = {}
        self._kinds: dict[str, int] = defaultdict(int)
        for step in self.flow.steps:
            for kind in step.kinds:
                self._kinds[kind] |= step.bit

    def _may_run(self, step: Step) -> bool:
        """Accesses are many, and their guards are looked at only when one might hit a buffer."""
        return bool(step.kinds & {"read", "write"}) or not is_disabled(step, self.values)

    def of(self, *kinds: str) -> int:
        steps = 0
        for kind in kinds:
            steps |= self._kinds.get(kind, 0)
        return steps

    def constant(self, step: Step, role: str) -> int | None:
        return self.values.constant(step.operand(role))

    def address(self, step: Step, role: str) -> Address:
        if (step, role) not in self._addresses:
            self._addresses[step, role] = self.values.address(step.operand(role))
        return self._addresses[step, role]

    def first_in_text(self, steps: int) -> Step:
        return min(self.flow.each(steps), key=lambda step: step.span)

    @cached_property
    def on_barriers(self) -> int:
        return self.of("init", "arrive", "expect", "complete", "wait", "use", "load")

    @cached_property
    def _by_place(self) -> dict[tuple[str | None, int | None], int]:
        """The steps on each global and offset. None is any."""
        places: dict[tuple[str | None, int | None], int] = defaultdict(int)
        for step in self.flow.each(self.on_barriers):
            address = self.address(step, "barrier")
            for variable in address.variables or [None]:
                places[variable, address.offset] |= step.bit
        return dict(places)

    @cached_property
    def _by_variable(self) -> dict[str | None, int]:
        variables: dict[str | None, int] = defaultdict(int)
        for (variable, _), steps in self._by_place.items():
            variables[variable] |= steps
        return dict(variables)

    def may_name(self, variable: str, offset: int | None) -> int:
        """The steps whose barrier may be this one."""
        unknown = self._by_variable.get(None, 0)
        if offset is None:
            return unknown | self._by_variable.get(variable, 0)
        return unknown | self._by_place.get((variable, None), 0) | self._by_place.get((variable, offset), 0)

    def home(self, name: str) -> Block | None:
        """The block that defines a value."""
        at = self.frame.function.definition(name) if name.startswith("%") else None
        return self.flow.block_at(at) if at else None

    def moves(self, step: Step, role: str) -> bool:
        """Whether a back edge may change an address."""
        homes = (self.home(name) for (name, _), _ in self.address(step, role).value.terms)
        return any(home and home.loops for home in homes)

    def incoming(self, header: Block, phi: Expression, from_inside: bool) -> tuple[str, str] | None:
        """What a `phi` of a loop gets from inside the loop, or from outside, if that is one value."""
        blocks = (self.flow.labels.get(label, self.flow.blocks[0]) for label in phi.labels)
        pairs = zip(phi.operands, blocks, strict=True)
        values = {
            value for value, block in pairs if (header in block.loops) == from_inside and block.order >= 0
        }
        return values.pop() if len(values) == 1 else None

    def on_first_trip(self, thread: int | None, loops: frozenset[Block]) -> Values:
        def choose(values: Values, name: str, phi: Expression) -> Linear | None:
            header = self.home(name)
            start = self.incoming(header, phi, from_inside=False) if header and header in loops else None
            return values.of(*start) if start else None

        if (thread, loops) not in self._first_trips:
            self._first_trips[thread, loops] = Values(self.frame, thread, choose)
        return self._first_trips[thread, loops]


def is_disabled(step: Step, values: Values) -> bool:
    guard = step.guard()
    if not guard:
        return False
    number = values.constant(guard.operand)
    return number is not None and (number == guard.number) != guard.is_equal
