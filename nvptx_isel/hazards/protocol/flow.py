"""A kernel's blocks: what reaches what, what dominates what, and its loops.

A set of steps is an integer with a bit for each, so that a question about all of them is one operation.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator

from ...ir.expressions import read_value
from ...ir.symbols import Function
from ...ir.syntax import END, NAME, START, plain_name, read_integer, read_type
from ...regexes import regex
from ..values import Values
from .steps import Step

_LABEL = regex(rf"(?<![-\w.$])({NAME}):\Z", re.A)
_TARGET = regex(rf"label(?<={START}label)\s+(%{NAME})", re.A)
_BRANCH = regex(rf"br(?<={START}br)\s+(?=i1{END})", re.A)
_SWITCH = regex(rf"switch(?<={START}switch)\s+", re.A)
_CASE = regex(r"(i\d+)\s+([-\w]+)\s*,\s*label\b")
_RETURN = regex(rf"ret(?<={START}ret){END}", re.A)


class Unfollowable(Exception):
    """The argument is a position where the control flow cannot be followed."""


class Block:
    def __init__(self, start: int) -> None:
        self.start = start
        self.condition: tuple[str, str] | None = None
        self.cases: list[tuple[int | None, Block]] = []
        """Where each value of the condition leads. None is any other value, or no condition."""
        self.successors: list[Block] = []
        self.predecessors: list[Block] = []
        self.returns = False
        self.order = -1
        """Its place in reverse postorder."""
        self.dominator: Block | None = None
        self.loops: frozenset[Block] = frozenset()
        """The headers of the loops that hold it."""
        self.steps: list[Step] = []
        self.own = self.later = self.earlier = self.ahead = self.behind = self.dominated = 0
        """Its steps, and those of the blocks after and before it; the same without back
        edges; those it dominates."""

    def targets(self, values: Values) -> list[Block]:
        """Its successors, or the one that a constant condition chooses."""
        number = values.of(*self.condition).constant if self.condition else None
        if number is None:
            return list(dict.fromkeys(block for _, block in self.cases))
        cases = dict(reversed(self.cases))
        return [cases[number] if number in cases else cases[None]]


class Flow:
    def __init__(self, text: str, function: Function, values: Values, steps: list[Step]) -> None:
        self.labels: dict[str, Block] = {}
        self._in_text = _read_blocks(text, function, self.labels)
        self._starts = [block.start for block in self._in_text]
        self.blocks = _reverse_postorder(self._in_text[0], values)
        self.loops: dict[Block, list[Block]] = {}
        """The blocks of each loop in reverse postorder, by its header."""
        self._find_dominators()
        self._find_loops()
        for step in steps:
            self.block_at(step.span[0]).steps.append(step)
        self.steps = [step for block in self.blocks for step in block.steps]
        self._homes = [block for block in self.blocks for _ in block.steps]
        for number, step in enumerate(self.steps):
            step.number = number
        self._find_reach()

    def block_at(self, offset: int) -> Block:
        return self._in_text[max(0, bisect_right(self._starts, offset) - 1)]

    def block_of(self, step: Step) -> Block:
        return self._homes[step.number]

    def each(self, steps: int) -> Iterator[Step]:
        """In an order that respects every edge but the back edges."""
        while steps:
            lowest = steps & -steps
            yield self.steps[lowest.bit_length() - 1]
            steps ^= lowest

    def _rest(self, step: Step) -> int:
        return self.block_of(step).own >> step.number + 1 << step.number + 1

    def _so_far(self, step: Step) -> int:
        return self.block_of(step).own & step.bit - 1

    def reached_from(self, step: Step) -> int:
        return self._rest(step) | self.block_of(step).later

    def reaching(self, step: Step) -> int:
        return self._so_far(step) | self.block_of(step).earlier

    def after(self, step: Step) -> int:
        """Those that it reaches, and that do not reach it."""
        return self.reached_from(step) & ~self.reaching(step)

    def before(self, step: Step) -> int:
        return self.reaching(step) & ~self.reached_from(step)

    def ahead_of(self, step: Step) -> int:
        """Those that it reaches without a back edge."""
        return self._rest(step) | self.block_of(step).ahead

    def behind(self, step: Step) -> int:
        return self._so_far(step) | self.block_of(step).behind

    def dominated_by(self, step: Step) -> int:
        return self._rest(step) | self.block_of(step).dominated

    def _find_dominators(self) -> None:
        for block in self.blocks[1:]:
            block.dominator, *others = [other for other in block.predecessors if other.order < block.order]
            for other in others:
                block.dominator = common_dominator(block.dominator, other)

    def _find_loops(self) -> None:
        for header in self.blocks:
            waiting = [latch for latch in header.predecessors if latch.order >= header.order]
            if not waiting:
                continue
            body = {header}
            while waiting:
                block = waiting.pop()
                if block.order < header.order:  # The loop has a second entry.
                    raise Unfollowable(header.start)
                if block not in body:
                    body.add(block)
                    waiting += block.predecessors
            self.loops[header] = sorted(body, key=lambda block: block.order)
            for block in body:
                block.loops |= {header}

    def _find_reach(self) -> None:
        for block in self.blocks:
            if block.steps:
                block.own = (block.steps[-1].bit << 1) - block.steps[0].bit
            for other in block.predecessors:
                if other.order < block.order:
                    block.behind |= other.own | other.behind
        for block in reversed(self.blocks):
            for other in block.successors:
                if other.order > block.order:
                    block.ahead |= other.own | other.ahead
            if block.dominator:
                block.dominator.dominated |= block.own | block.dominated
        # Every block of a loop reaches every other, so the outermost loop stands for them all.
        outermost = [header for header in self.loops if len(header.loops) == 1]
        groups = sorted(
            [*(self.loops[header] for header in outermost), *([b] for b in self.blocks if not b.loops)],
            key=lambda group: group[0].order,
        )
        for group in groups:
            earlier = _union(other.own | other.earlier for block in group for other in block.predecessors)
            for block in group:
                block.earlier = earlier
        for group in reversed(groups):
            later = _union(other.own | other.later for block in group for other in block.successors)
            for block in group:
                block.later = later


def _union(sets: Iterator[int]) -> int:
    union = 0
    for steps in sets:
        union |= steps
    return union


def common_dominator(a: Block, b: Block) -> Block:
    while a is not b:
        if a.order < b.order:
            a, b = b, a
        assert a.dominator, "only the entry has none, and it comes first"
        a = a.dominator
    return a


def _read_blocks(text: str, function: Function, labels: dict[str, Block]) -> list[Block]:
    start, end = function.body
    blocks = [Block(start)]
    for colon in re.compile(":").finditer(text, start, end):
        label = _LABEL.search(text, max(start, text.rfind("\n", start, colon.start())), colon.end())
        if not label or text.rfind("(", start, label.start()) > text.rfind(")", start, label.start()):
            continue
        if len(blocks) > 1 or labels or text[start : label.start()].strip():
            blocks.append(Block(label.start()))
        labels[plain_name("%" + label[1])] = blocks[-1]
    for block, stop in zip(blocks, [*(block.start for block in blocks[1:]), end], strict=True):
        _read_terminator(text, block, stop, labels)
    return blocks


def _read_terminator(text: str, block: Block, end: int, labels: dict[str, Block]) -> None:
    targets = []
    for found in _TARGET.finditer(text, block.start, end):
        if plain_name(found[1]) not in labels:  # The block has a number that the text leaves out.
            raise Unfollowable(found.start())
        targets.append(labels[plain_name(found[1])])
    block.returns = not targets and bool(_RETURN.search(text, block.start, end))
    numbers: list[int | None] = [None for _ in targets]
    choice = (
        (_BRANCH.search(text, block.start, end) or _SWITCH.search(text, block.start, end))
        if len(targets) > 1
        else None
    )
    if choice:
        type_, after = read_type(text, choice.end())
        first, last = read_value(text, after)
        numbers = [1, None]
        if choice[0].startswith("switch"):
            numbers = [None, *(read_integer(*case) for case in _CASE.findall(text, last, end))]
        if len(numbers) != len(targets):
            raise Unfollowable(choice.start())
        block.condition = type_, text[first:last]
    block.cases = list(zip(numbers, targets, strict=True))


def _reverse_postorder(entry: Block, values: Values) -> list[Block]:
    finished, seen = [], {entry}
    entry.successors = entry.targets(values)
    path = [(entry, reversed(entry.successors))]
    while path:
        block, rest = path[-1]
        other = next(rest, None)
        if not other:
            finished.append(path.pop()[0])
            continue
        other.predecessors.append(block)
        if other not in seen:
            seen.add(other)
            other.successors = other.targets(values)
            path.append((other, reversed(other.successors)))
    finished.reverse()
    for order, block in enumerate(finished):
        block.order = order
    return finished
