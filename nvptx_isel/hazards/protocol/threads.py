"""Which threads of a block can run a step. A set of threads is an integer with a bit for each `tid.x`."""

from __future__ import annotations

from functools import cache, cached_property
from math import prod

from ...ir.constants import folder
from ...ir.symbols import Function
from ...ir.syntax import read_integer
from ..special import WARP, broadcast_lane, of_thread, special_register
from .flow import Block, Flow, common_dominator
from .steps import Step

_MOST_THREADS = 1024
_DEEPEST = 60


@cache
def _in_each_thread(register: str, count: int) -> list[int]:
    return [of_thread(register, thread) or 0 for thread in range(count)]


class Threads:
    def __init__(self, function: Function, flow: Flow, text: str) -> None:
        self._function = function
        self._flow = flow
        self._text = text
        self.required = function.dimensions("nvvm.reqntid", "reqntid")
        bound = self.required[:1] or function.dimensions("nvvm.maxntid", "maxntid") or [_MOST_THREADS]
        self._count = min(max(prod(bound), 1), _MOST_THREADS)
        self._all = (1 << self._count) - 1
        self._numbers: dict[str, list[int] | None] = {}
        self._outcomes: dict[tuple[str, int], tuple[int, int]] = {}
        self._entering = [self._all]

    def running(self, step: Step) -> int:
        """Those that may run it."""
        threads, guard = self._in_block(self._flow.block_of(step)), step.guard()
        if guard and guard.operand.value:
            equal, unequal = self._compared(guard.operand.type, guard.operand.value, guard.number, 0)
            threads &= equal if guard.is_equal else unequal
        return threads

    def first(self, step: Step) -> int | None:
        if self.all_run(step):
            return 0
        threads = self.running(step)
        return (threads & -threads).bit_length() - 1 if threads else None

    def most(self, step: Step) -> int | None:
        """A bound on how many run it.

        A kernel that never reads `tid.y` or `tid.z` is taken to have one row.
        """
        threads = self.running(step)
        if self.required:
            return threads.bit_count() * prod(self.required[1:])
        reads_rows = any(self._text.find(name, *self._function.body) >= 0 for name in ("tid.y", "tid.z"))
        return None if reads_rows or threads == self._all else threads.bit_count()

    def all_run(self, step: Step) -> bool:
        return not step.guard() and self._flow.block_of(step) in self._unavoidable

    @cached_property
    def _unavoidable(self) -> set[Block]:
        """The blocks that dominate every return."""
        returning = [block for block in self._flow.blocks if block.returns]
        if not returning:
            return set()
        last, found = returning[0], set()
        for block in returning:
            last = common_dominator(last, block)
        found.add(last)
        while last.dominator:
            last = last.dominator
            found.add(last)
        return found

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
                equal, unequal = self._compared(*block.condition, number, 0)
                rest &= unequal
                chosen |= equal if target is successor else 0
        return chosen | rest if (None, successor) in block.cases else chosen

    def _compared(self, type_: str, value: str, number: int, depth: int) -> tuple[int, int]:
        """The threads in which a value may equal a number, and those in which it may not."""
        if (value, number) not in self._outcomes:
            self._outcomes[value, number] = self._all, self._all
            if (numbers := self._for_each(type_, value, depth)) is not None:
                equal = int("".join(["1" if each == number else "0" for each in reversed(numbers)]), 2)
                self._outcomes[value, number] = equal, self._all & ~equal
            elif (
                depth < _DEEPEST
                and number in (0, 1)
                and (truth := self._partly_known(type_, value, depth + 1))
            ):
                self._outcomes[value, number] = truth if number else truth[::-1]
        return self._outcomes[value, number]

    def _partly_known(self, type_: str, value: str, depth: int) -> tuple[int, int] | None:
        """Where a condition that also depends on something unknown may be true, and where false."""
        expression = self._function.expression(value)
        if not expression or any(other != "i1" for other, _ in expression.operands):
            return None
        parts = [self._compared(*operand, 1, depth) for operand in expression.operands]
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

    def _for_each(self, type_: str, value: str, depth: int) -> list[int] | None:
        """The value in each thread, if it depends on nothing else."""
        if not value.startswith("%"):
            number = read_integer(type_, value)
            return None if number is None else [number] * self._count
        if value not in self._numbers:
            self._numbers[value] = None
            if depth < _DEEPEST and not type_.startswith("<"):
                self._numbers[value] = self._evaluate(value, depth + 1)
        return self._numbers[value]

    def _evaluate(self, value: str, depth: int) -> list[int] | None:
        expression = self._function.expression(value)
        if not expression:
            return None
        if expression.opcode in ("call", "asm", "extractvalue"):
            register = special_register(self._function, expression)
            if register and of_thread(register, 0) is not None:
                return _in_each_thread(register, self._count)
            lane = broadcast_lane(expression)
            given = (
                None if lane is None or self._count % WARP else self._for_each(*expression.operands[1], depth)
            )
            return (
                [given[thread - thread % WARP + (lane or 0)] for thread in range(self._count)]
                if given
                else None
            )
        fold, columns = folder(expression), []
        if not fold:
            return None
        for operand in expression.operands:
            column = self._for_each(*operand, depth)
            if column is None:
                return None
            columns.append(column)
        rows = list(zip(*columns, strict=True))
        results = {row: result for row in set(rows) if (result := fold(*row)) is not None}
        return [results[row] for row in rows] if len(results) == len(set(rows)) else None
