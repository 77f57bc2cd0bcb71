"""A kernel's blocks: what reaches what, what dominates what, and its loops.

A set of steps is an integer with a bit for each, so that a question about all of them is one operation.
"""

from collections.abc import Iterator

from ....ir.body import Body
from ....ir.instructions import Instruction
from ....ir.values import Value
from ...analysis.values import Values
from .steps import Step


class Unfollowable(Exception):
    """The argument is the branch at which the control flow cannot be followed."""


class Block:
    def __init__(self, terminator: Instruction) -> None:
        self.terminator = terminator
        self.condition: Value | None = None
        self.cases: list[tuple[int | None, Block]] = []
        """Where each value of the condition leads. None is any other value, or no condition."""
        self.successors: list[Block] = []
        self.predecessors: list[Block] = []
        self.returns = terminator.opcode == "ret"
        self.order = -1
        """Its place in reverse postorder."""
        self.dominator: Block | None = None
        self.loops: frozenset[Block] = frozenset()
        """The headers of the loops that hold it."""
        self.steps: list[Step] = []
        self.own = self.later = self.earlier = self.ahead = self.behind = self.dominated = 0
        """Its steps; those after and before it; the same without back edges; those that it dominates."""

    def targets(self, values: Values) -> list["Block"]:
        """Its successors, or the one that a constant condition chooses."""
        number = values.of(self.condition).constant if self.condition else None
        if number is None:
            return list(dict.fromkeys(block for _, block in self.cases))
        cases = dict(reversed(self.cases))
        return [cases[number] if number in cases else cases[None]]


class Flow:
    def __init__(self, values: Values, steps: list[Step]) -> None:
        self._body = body = values.frame.body
        self.labels = _read_blocks(body)
        self._in_text = list(self.labels.values())
        self.blocks = _reverse_postorder(self._in_text[0], values)
        self.loops: dict[Block, list[Block]] = {}
        """The blocks of each loop in reverse postorder, by its header."""
        self._find_dominators()
        self._find_loops()
        for step in steps:
            self.home(step.instruction).steps.append(step)
        self.steps = [step for block in self.blocks for step in block.steps]
        self._homes = [block for block in self.blocks for _ in block.steps]
        for number, step in enumerate(self.steps):
            step.number = number
        self._find_reach()

    def home(self, instruction: Instruction) -> Block:
        return self._in_text[self._body.block_number(instruction)]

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
                    raise Unfollowable(header.terminator)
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


def _read_blocks(body: Body) -> dict[str, Block]:
    """By their names, in the order of the text."""
    blocks: dict[str, Block] = {}
    for number, (name, *_) in enumerate(body.blocks):
        if name in blocks:
            raise Unfollowable(body.terminator(number))
        blocks[name] = Block(body.terminator(number))
    for block in blocks.values():
        branch = block.terminator
        numbers: list[int | None] = [None for _ in branch.labels]
        if branch.opcode in ("br", "switch") and len(branch.labels) > 1 and branch.operands:
            block.condition, *cases = branch.operands
            numbers = [1, None] if branch.opcode == "br" else [None, *(case.integer for case in cases)]
        if branch.is_opaque or len(numbers) != len(branch.labels) or not blocks.keys() >= {*branch.labels}:
            raise Unfollowable(branch)
        block.cases = [(number, blocks[label]) for number, label in zip(numbers, branch.labels, strict=True)]
    return blocks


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
