"""Find a loop that goes through a phase of a barrier on every trip, and takes more than one trip."""

from functools import cached_property, reduce
from operator import and_, or_

from ....ir.instructions import Instruction
from ....ir.values import Value
from ...analysis.calls import broadcast_lane, special_register
from ...analysis.folding import CASTS, FOLDED
from ...analysis.values import Linear, Values
from .flow import Block
from .kernel import Kernel
from .steps import Step
from .waits import Waits


class Loops:
    def __init__(self, kernel: Kernel, waits: Waits) -> None:
        self._kernel = kernel
        self._waits = waits
        self._loops = {header: _Loop(kernel, header) for header in kernel.flow.loops}

    def stuck_wait(self, own: int, possible: int) -> Step | None:
        """The first wait of such a loop. `own` names the barrier, and `possible` may."""
        kernel, flow = self._kernel, self._kernel.flow
        for wait in flow.each(own & kernel.of("wait")):
            if not self._waits.blocks(wait):
                continue
            for header in flow.block_of(wait).loops - self._waits.retries(wait):
                loop = self._loops[header]
                arrivals = own & kernel.of("arrive") & loop.steps
                if not arrivals or possible & kernel.of("init") & loop.steps or not loop.always_runs(wait):
                    continue
                if (
                    any(map(loop.always_runs, flow.each(arrivals)))
                    and flow.block_of(wait) in loop.second_trip
                ):
                    return wait
        return None


class _Loop:
    def __init__(self, kernel: Kernel, header: Block) -> None:
        self._kernel = kernel
        self._header = header
        self._blocks = kernel.flow.loops[header]
        self.steps = sum(block.own for block in self._blocks)

    def always_runs(self, step: Step) -> bool:
        """Whether a thread that runs a step on one trip runs it on all."""
        guard = step.guard
        if guard and not (guard.operand.value.text and self._is_invariant(guard.operand.value)):
            return False
        return bool(self._unavoidable & step.bit)

    @cached_property
    def _unavoidable(self) -> int:
        """The steps that no branch which the loop changes can avoid."""
        passed: dict[Block, int] = {}
        for block in reversed(self._blocks):
            ahead = [
                passed.get(other, 0)
                for other in block.successors
                if other is self._header or (self._header in other.loops and other.order > block.order)
            ]
            if len(ahead) > 1 and block.condition and self._is_invariant(block.condition):
                passed[block] = reduce(or_, ahead, block.own)
            else:
                passed[block] = block.own | reduce(and_, ahead, self.steps)
        return passed[self._header]

    def _is_invariant(self, value: Value) -> bool:
        body, waiting, seen = self._kernel.frame.body, [value], {value}
        while waiting:
            definition = body.definition(waiting.pop())
            if not definition or self._header not in self._kernel.flow.home(definition).loops:
                continue
            if special_register(body, definition):
                continue
            if definition.opcode not in FOLDED | CASTS and broadcast_lane(definition) is None:
                return False
            waiting += {*definition.operands} - seen
            seen.update(definition.operands)
        return True

    @cached_property
    def second_trip(self) -> set[Block]:
        """The blocks that may run on it, as far as constants show."""
        kernel, header = self._kernel, self._header
        first = kernel.on_first_trip(None, frozenset([header]))

        def choose(_: Values, phi: Instruction) -> Linear | None:
            value = (
                kernel.incoming(header, phi, from_inside=True) if kernel.flow.home(phi) is header else None
            )
            number = first.of(value).constant if value else None
            return None if number is None else Linear(number)

        second = Values(kernel.frame, None, choose)
        goes_round = any(header in block.targets(first) for block in self._visited(first))
        return self._visited(second) if goes_round else set()

    def _visited(self, values: Values) -> set[Block]:
        visited = {self._header}
        for block in self._blocks:
            if block in visited:
                visited.update(other for other in block.targets(values) if self._header in other.loops)
        return visited
