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
        return self._walk(store, store.bit, stops_when_covered=True)[0]

    def may_cover(self, store: Step, later: Step) -> bool:
        """Whether some path from a store to a step passes a covering wait, and neither of the two again."""
        return bool(self._walk(store, store.bit | later.bit, stops_when_covered=False)[1] & later.bit)

    def _walk(self, store: Step, stops: int, stops_when_covered: bool) -> tuple[int, int]:
        """The steps met before a covering wait, and those met after one.

        A path ends with a step of `stops`.
        """
        flow, waits, commits = self._flow, self._kernel.of("group-wait"), self._kernel.of("commit")
        home, met = flow.block_of(store), [0, 0]
        waiting = [(home, home.own & ~(2 * store.bit - 1), 0, False)]
        seen: set[tuple[Block, int, bool]] = set()
        while waiting:
            block, rest, count, is_covered = waiting.pop()
            matter = stops if is_covered else stops | waits | (commits if count < self._most_needed else 0)
            if not rest & matter:
                met[is_covered] |= rest
                states = {(other, count, is_covered) for other in block.successors} - seen
                seen |= states
                waiting += ((other, other.own, count, is_covered) for other, _, _ in states)
                continue
            step = next(flow.each(rest & matter))
            passed = rest & (2 * step.bit - 1)
            met[is_covered] |= passed
            is_covered = is_covered or self._needed.get(step, _NEVER) <= count
            if not step.bit & stops and not (is_covered and stops_when_covered):
                waiting.append(
                    (block, rest & ~passed, count + 1 if step.bit & commits else count, is_covered)
                )
        return met[0], met[1]

    @cached_property
    def _most_needed(self) -> int:
        return max(self._needed.values(), default=0)
