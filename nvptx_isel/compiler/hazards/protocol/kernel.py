"""One kernel, and the questions that the rules ask about its steps."""

from collections import defaultdict
from functools import cached_property

from ....ir.instructions import Instruction
from ....ir.values import Value
from ...analysis.addresses import Address
from ...analysis.module import Known
from ...analysis.values import Linear, Values
from .flow import Block, Flow
from .steps import Step
from .threads import Threads


class Kernel:
    def __init__(self, known: Known, steps: list[Step]) -> None:
        self.known = known
        self.values = known.values
        self.frame = known.values.frame
        self.flow = Flow(self.values, [step for step in steps if self._may_run(step)])
        self.threads = Threads(self.frame, self.flow)
        self._first_trips: dict[tuple[int | None, frozenset[Block]], Values] = {}
        self._kinds: dict[str, int] = defaultdict(int)
        for step in self.flow.steps:
            for kind in step.kinds:
                self._kinds[kind] |= step.bit

    def _may_run(self, step: Step) -> bool:
        """Accesses are many, and their guards are looked at only when one might hit a buffer."""
        return bool(step.kinds & {"read", "write"}) or not step.is_disabled(self.values)

    def of(self, *kinds: str) -> int:
        steps = 0
        for kind in kinds:
            steps |= self._kinds.get(kind, 0)
        return steps

    def constant(self, step: Step, role: str) -> int | None:
        return self.values.constant(step.operand(role))

    def address(self, step: Step, role: str) -> Address:
        return self.known.addresses.of(step.operand(role))

    def first_in_text(self, steps: int) -> Step:
        return min(self.flow.each(steps), key=lambda step: step.position)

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

    def home(self, value: Value) -> Block | None:
        """The block that defines a value."""
        definition = self.frame.body.definition(value)
        return self.flow.home(definition) if definition else None

    def moves(self, step: Step, role: str) -> bool:
        """Whether a back edge may change an address."""
        homes = (self.home(unknown.value) for unknown, _ in self.address(step, role).value.terms)
        return any(home and home.loops for home in homes)

    def incoming(self, header: Block, phi: Instruction, from_inside: bool) -> Value | None:
        """What a `phi` of a loop gets from inside the loop, or from outside, if that is one value."""
        blocks = (self.flow.labels.get(label, self.flow.blocks[0]) for label in phi.labels)
        pairs = zip(phi.operands, blocks, strict=True)
        values = {
            value for value, block in pairs if (header in block.loops) == from_inside and block.order >= 0
        }
        return values.pop() if len(values) == 1 else None

    def on_first_trip(self, thread: int | None, loops: frozenset[Block]) -> Values:
        def choose(values: Values, phi: Instruction) -> Linear | None:
            header = self.flow.home(phi)
            start = self.incoming(header, phi, from_inside=False) if header in loops else None
            return values.of(start) if start else None

        if (thread, loops) not in self._first_trips:
            self._first_trips[thread, loops] = Values(self.frame, thread, choose)
        return self._first_trips[thread, loops]
