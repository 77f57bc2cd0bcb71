"""Follow a store through the commits and group waits that come after it."""

from __future__ import annotations

from functools import cached_property

from .flow import Block
from .kernel import Kernel
from .steps import Step

_NEVER = 1 << 30
_MOST_PENDING = 64
"""A wait that leaves more groups pending than this is taken to leave this many."""


class Groups:
    """`cp.async.bulk.wait_group N` covers a store once N + 1 commits have followed the store."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._flow = kernel.flow
        waits = kernel.flow.each(kernel.of("group-wait"))
        self._needed = {wait: min(kernel.constant(wait, "pending") or 0, _MOST_PENDING) + 1 for wait in waits}

    @cached_property
    def never_covered(self) -> int:
        """The stores from which no path passes a covering wait."""
        at_entry = dict.fromkeys(self._flow.blocks, _NEVER)
        stores, has_changed = 0, True
        while has_changed:
            stores, has_changed = 0, False
            for block in reversed(self._flow.blocks):
                # How many commits must already have followed a store, for some path from here to cover it.
                missing = min((at_entry[other] for other in block.successors), default=_NEVER)
                for step in reversed(block.steps):
                    if step in self._needed:
                        missing = min(missing, self._needed[step])
                    elif "commit" in step.kinds and 0 < missing < _NEVER:
                        missing -= 1
                    elif "store" in step.kinds and missing > 0:
                        stores |= step.bit
                has_changed |= missing != at_entry[block]
                at_entry[block] = missing
        return stores

    def while_pending(self, store: Step) -> int:
        """The steps that some path from a store meets before a covering wait, and before the store again."""
        return self._walk(store, None)

    def may_cover(self, store: Step, later: Step) -> bool:
        """Whether some path from a store to a step passes a covering wait, and neither of the two again."""
        return bool(self._walk(store, later) & later.bit)

    def _walk(self, store: Step, goal: Step | None) -> int:
        """Without a goal, the steps met before a covering wait.

        With one, that step if it is met after one.
        """
        home, met, covered = self._flow.block_of(store), 0, -1
        waiting = [(home, store.number - home.steps[0].number + 1, 0)]
        seen: set[tuple[Block, int]] = set()
        while waiting:
            block, first, commits = waiting.pop()
            for index in range(first, len(block.steps)):
                step = block.steps[index]
                if step is goal and commits == covered:
                    return step.bit
                if step is store or step is goal:
                    break
                if commits != covered and self._needed.get(step, _NEVER) <= commits:
                    commits = covered
                    if not goal:
                        break
                if commits != covered and "commit" in step.kinds:
                    commits = min(commits + 1, self._most_needed)
                if not goal:
                    met |= step.bit
            else:
                for other in block.successors:
                    if (other, commits) not in seen:
                        seen.add((other, commits))
                        waiting.append((other, 0, commits))
        return met

    @cached_property
    def _most_needed(self) -> int:
        return max(self._needed.values(), default=0)
