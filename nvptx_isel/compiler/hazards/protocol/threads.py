"""Which threads of a block can run a step. A set of threads is an integer with a bit for each."""

from collections.abc import Iterable
from functools import cache, cached_property
from math import prod

from ....ir.values import Value
from ....ptx.asm import read_asm
from ...analysis.calls import WARP, broadcast_lane, called_name, of_thread, special_register
from ...analysis.folding import folder
from ...analysis.values import Frame
from .flow import Block, Flow
from .steps import Step

_MOST_THREADS = 1024
_DEEPEST = 60
_ROWS = "tid.y", "tid.z"


@cache
def _in_each_thread(register: str, count: int, block: tuple[int, ...]) -> list[int]:
    return [of_thread(register, thread, block) or 0 for thread in range(count)]


class Threads:
    def __init__(self, frame: Frame, flow: Flow) -> None:
        self._frame = frame
        self._flow = flow
        bound = frame.block or frame.module.dimensions(frame.function, "maxntid") or [_MOST_THREADS]
        self._count = min(max(prod(bound), 1), _MOST_THREADS)
        self._all = (1 << self._count) - 1
        self._numbers: dict[str, list[int] | None] = {}
        self._outcomes: dict[tuple[str, int], tuple[int, int]] = {}
        self._entering = [self._all]
        self._avoiders: dict[Block, int] = {}

    def _guarded(self, step: Step) -> tuple[int, int]:
        """Those that its guard may let pass, and those that it may not."""
        guard = step.guard
        if not guard:
            return self._all, 0
        if not guard.operand.value.text or guard.operand.offset:
            return self._all, self._all
        equal, unequal = self._compared(guard.operand.value, guard.number, 0)
        return (equal, unequal) if guard.is_equal else (unequal, equal)

    def running(self, step: Step) -> int:
        """Those that may run it."""
        return self._in_block(self._flow.block_of(step)) & self._guarded(step)[0]

    def surely_running(self, step: Step) -> int:
        return self.running(step) & ~self._guarded(step)[1] & ~self._avoiding(self._flow.block_of(step))

    def first(self, step: Step) -> int | None:
        threads = self.running(step)
        return (threads & -threads).bit_length() - 1 if threads else None

    def most(self, step: Step) -> int | None:
        """A bound on how many run it. A kernel that never reads `tid.y` or `tid.z` has one row."""
        threads = self.running(step)
        if not self._frame.block and (threads == self._all or self._reads_rows):
            return None
        return threads.bit_count()

    def warps_of(self, steps: Iterable[Step]) -> int:
        """The threads of the first warp that runs each."""
        threads = 0
        for step in steps:
            threads |= (1 << WARP) - 1 << (self.first(step) or 0) // WARP * WARP
        return threads

    @cached_property
    def _reads_rows(self) -> bool:
        for callee in self._frame.body.callees:
            if isinstance(callee, str):
                names = [called_name(callee)]
            else:
                names = [value for one in read_asm(*callee).statements for value in one.operands.values]
            if any(name.endswith((*_ROWS, "%tid")) for name in names):
                return True
        return False

    def _avoiding(self, wanted: Block) -> int:
        """Those that may return, or go round a loop that holds a block, without passing it."""
        if wanted not in self._avoiders:
            from_block = {wanted: 0}
            for block in reversed(self._flow.blocks):
                threads = self._all if block.returns else 0
                for other in block.successors:
                    round_the_loop = self._all if other in wanted.loops else 0
                    later = from_block[other] if other.order > block.order else round_the_loop
                    threads |= later & self._taking(block, other)
                from_block.setdefault(block, threads)
            self._avoiders[wanted] = from_block[self._flow.blocks[0]]
        return self._avoiders[wanted]

    def _in_block(self, wanted: Block) -> int:
        for block in self._flow.blocks[len(self._entering) : wanted.order + 1]:
            threads = 0
            for other in block.predecessors:
                if other.order < block.order:
                    threads |= self._entering[other.order] & self._taking(other, block)
            self._entering.append(threads)
        return self._entering[wanted.order]

    def _taking(self, block: Block, successor: Block) -> int:
        if not block.condition:
            return self._all
        chosen, rest = 0, self._all
        for number, target in block.cases:
            if number is not None:
                equal, unequal = self._compared(block.condition, number, 0)
                rest &= unequal
                chosen |= equal if target is successor else 0
        return chosen | rest if (None, successor) in block.cases else chosen

    def _compared(self, value: Value, number: int, depth: int) -> tuple[int, int]:
        """The threads in which a value may equal a number, and those in which it may not."""
        key = value.text, number
        if key not in self._outcomes:
            self._outcomes[key] = self._all, self._all
            if (numbers := self._for_each(value, depth)) is not None:
                equal = int("".join(["1" if each == number else "0" for each in reversed(numbers)]), 2)
                self._outcomes[key] = equal, self._all & ~equal
            elif depth < _DEEPEST and number in (0, 1) and (truth := self._partly_known(value, depth + 1)):
                self._outcomes[key] = truth if number else truth[::-1]
        return self._outcomes[key]

    def _partly_known(self, value: Value, depth: int) -> tuple[int, int] | None:
        """Where a condition that also depends on something unknown may be true, and where false."""
        expression = self._frame.body.definition(value)
        if not expression or any(operand.type != "i1" for operand in expression.operands):
            return None
        parts = [self._compared(operand, 1, depth) for operand in expression.operands]
        match expression.opcode, parts:
            case "and", [a, b]:
                return a[0] & b[0], a[1] | b[1]
            case "or", [a, b]:
                return a[0] | b[0], a[1] & b[1]
            case "xor", [a, b]:
                return a[0] & b[1] | a[1] & b[0], a[0] & b[0] | a[1] & b[1]
            case "select", [condition, a, b]:
                return condition[0] & a[0] | condition[1] & b[0], condition[0] & a[1] | condition[1] & b[1]
            case "zext" | "freeze", [a]:
                return a
        return None

    def _for_each(self, value: Value, depth: int) -> list[int] | None:
        """The value in each thread, if it depends on nothing else."""
        if value.kind != "local":
            return None if value.integer is None else [value.integer] * self._count
        if value.text not in self._numbers:
            self._numbers[value.text] = None
            if depth < _DEEPEST and not value.type.lanes:
                self._numbers[value.text] = self._evaluate(value, depth + 1)
        return self._numbers[value.text]

    def _evaluate(self, value: Value, depth: int) -> list[int] | None:
        body, block = self._frame.body, self._frame.block
        expression = body.definition(value)
        if not expression:
            return None
        register = special_register(body, expression)
        if register and of_thread(register, 0, block) is not None:
            return _in_each_thread(register, self._count, block)
        if (lane := broadcast_lane(expression)) is not None and not self._count % WARP:
            given = self._for_each(expression.operands[1], depth)
            return [given[thread - thread % WARP + lane] for thread in range(self._count)] if given else None
        fold, columns = folder(expression), []
        if not fold:
            return None
        for operand in expression.operands:
            column = self._for_each(operand, depth)
            if column is None:
                return None
            columns.append(column)
        rows = list(zip(*columns, strict=True))
        results = {row: result for row in set(rows) if (result := fold(*row)) is not None}
        return [results[row] for row in rows] if len(results) == len(set(rows)) else None
