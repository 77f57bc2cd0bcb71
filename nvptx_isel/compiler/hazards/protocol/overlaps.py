"""Which accesses provably touch the buffer of a copy."""

from collections import defaultdict

from ...analysis.values import Linear, Values
from .flow import Block
from .kernel import Kernel
from .steps import Step

_PAGE = 1024
_MOST_BYTES = 256 << 10
"""No target has more shared memory."""


class _Index:
    """Ranges of bytes by page, so that a buffer is compared only with accesses near it."""

    def __init__(self) -> None:
        self.done = 0
        self._pages: dict[tuple[object, int], dict[tuple[int, int], int]] = defaultdict(
            lambda: defaultdict(int)
        )

    def add(self, step: Step, start: Linear, size: int) -> None:
        for page in _pages(start, size):
            self._pages[page][start.offset, start.offset + size] |= step.bit

    def touching(self, start: Linear, size: int) -> int:
        found = 0
        for page in _pages(start, size):
            for (first, end), steps in self._pages.get(page, {}).items():
                if first < start.offset + size and start.offset < end:
                    found |= steps
        return found


def _pages(start: Linear, size: int) -> list[tuple[object, int]]:
    return [
        (start.terms, page) for page in range(start.offset // _PAGE, (start.offset + size - 1) // _PAGE + 1)
    ]


class Overlaps:
    """`role` is the address of the accesses: `address`, a load's `destination` or a store's `source`."""

    def __init__(self, kernel: Kernel, role: str) -> None:
        self._kernel = kernel
        self._role = role
        self._indexes: dict[frozenset[Block], _Index] = defaultdict(_Index)

    def on(self, copy: Step, role: str, candidates: int, size: int | None = None) -> int:
        """Those of some accesses that touch the first byte of a copy's buffer, or any within a known size."""
        if not candidates:
            return 0
        kernel, loops = self._kernel, self._kernel.flow.block_of(copy).loops
        index = self._indexes[loops]
        for access in kernel.flow.each(candidates & ~index.done):
            for start in self._starts(access, self._role, loops):
                index.add(access, start, self._size(access))
        index.done |= candidates
        found = 0
        for start in self._starts(copy, role, loops):
            found |= index.touching(start, size or self._size(copy))
        return found & candidates

    def _size(self, step: Step) -> int:
        return min(max(self._kernel.constant(step, "size") or 1, 1), _MOST_BYTES)

    def _starts(self, step: Step, role: str, kept_loops: frozenset[Block]) -> set[Linear]:
        """The address as it stands, and in its first thread on the first trip of other loops."""
        kernel, operand = self._kernel, step.operand(role)
        start, thread = kernel.values.given(operand), kernel.threads.first(step)
        if (
            not start
            or thread is None
            or step.is_disabled(kernel.values)
            or kernel.constant(step, "size") == 0
        ):
            return set()
        block = kernel.flow.block_of(step)
        values = kernel.on_first_trip(thread, block.loops - kept_loops)
        if step.is_disabled(values) or (block.loops - kept_loops and _is_skipped(block, values)):
            return {start}
        return {start, values.given(operand) or start}


def _is_skipped(block: Block, values: Values) -> bool:
    """Whether a branch on the way to a block of a loop surely goes elsewhere."""
    while block.dominator and block.loops:
        if block.predecessors == [block.dominator] and block not in block.dominator.targets(values):
            return True
        block = block.dominator
    return False
