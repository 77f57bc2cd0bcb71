"""Find a loop that goes through a phase of a barrier on every trip, and takes more than one trip."""

from __future__ import annotations

from ...ir.constants import FOLDED
from ...ir.expressions import CASTS, Expression
from ..special import broadcast_lane, special_register
from ..values import Linear, Values
from .flow import Block
from .kernel import Kernel
from .steps import Step


def stuck_wait(kernel: Kernel, own: int, possible: int) -> Step | None:
    """The first wait of such a loop.

    `own` has the steps that name the barrier, and `possible` those that may.
    """
    flow = kernel.flow
    for wait in flow.each(own & kernel.of("wait")):
        for header in flow.block_of(wait).loops:
            inside = sum(block.own for block in flow.loops[header])
            arrivals = own & kernel.of("arrive") & inside
            if not arrivals or possible & kernel.of("init") & inside:
                continue
            loop = _Loop(kernel, header)
            if (
                loop.always_runs(wait)
                and any(map(loop.always_runs, flow.each(arrivals)))
                and loop.repeats(wait)
            ):
                return wait
    return None


class _Loop:
    def __init__(self, kernel: Kernel, header: Block) -> None:
        self._kernel = kernel
        self._header = header
        self._blocks = kernel.flow.loops[header]

    def always_runs(self, step: Step) -> bool:
        """Whether a thread that runs a step on one trip runs it on all: no branch that the
        loop changes avoids it."""
        guard, home = step.guard(), self._kernel.flow.block_of(step)
        if guard and not (guard.operand.value and self._is_invariant(guard.operand.value)):
            return False
        passes: dict[Block, bool] = {}
        for block in reversed(self._blocks):
            outcomes = [
                passes.get(other, False)
                for other in block.successors
                if other is self._header or (self._header in other.loops and other.order > block.order)
            ]
            is_free = len(outcomes) > 1 and block.condition and self._is_invariant(block.condition[1])
            passes[block] = block is home or (any(outcomes) if is_free else all(outcomes))
        return passes[self._header]

    def _is_invariant(self, value: str) -> bool:
        function, waiting, seen = self._kernel.frame.function, [value], {value}
        while waiting:
            name = waiting.pop()
            home = self._kernel.home(name) if name.startswith("%") else None
            if not home or self._header not in home.loops:
                continue
            expression = function.expression(name)
            if not expression:
                return False
            if expression.opcode in ("call", "asm", "extractvalue") and special_register(
                function, expression
            ):
                continue
            if expression.opcode not in (*FOLDED, *CASTS) and broadcast_lane(expression) is None:
                return False
            operands = {operand for _, operand in expression.operands}
            waiting += operands - seen
            seen |= operands
        return True

    def repeats(self, wait: Step) -> bool:
        """False if constants show that the first trip is the last to wait."""
        kernel, header = self._kernel, self._header
        first = kernel.on_first_trip(None, frozenset([header]))

        def choose(_: Values, name: str, phi: Expression) -> Linear | None:
            value = kernel.incoming(header, phi, from_inside=True) if kernel.home(name) is header else None
            number = first.of(*value).constant if value else None
            return None if number is None else Linear(number)

        second = Values(kernel.frame, None, choose)
        goes_round = any(header in block.targets(first) for block in self._visited(first))
        return goes_round and kernel.flow.block_of(wait) in self._visited(second)

    def _visited(self, values: Values) -> set[Block]:
        visited = {self._header}
        for block in self._blocks:
            if block in visited:
                visited.update(other for other in block.targets(values) if self._header in other.loops)
        return visited
