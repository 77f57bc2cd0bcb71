"""Follow a store through the commits and group waits that come after it."""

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

    def surely_covered(self, store: Step) -> int:
        """Steps for which `may_cover` holds. These are found for all stores at once, and are nearly all."""
        forward, round_a_loop = self._covered_steps
        return forward[store] | round_a_loop[store] & ~self._flow.ahead_of(store)

    @cached_property
    def _covered_steps(self) -> tuple[dict[Step, int], dict[Step, int]]:
        at_entry, forward = self._past_a_covering_wait({})
        return forward, self._past_a_covering_wait(at_entry)[1]

    def _past_a_covering_wait(
        self, after_a_back_edge: dict[Block, list[int]]
    ) -> tuple[dict[Block, list[int]], dict[Step, int]]:
        """What each block and each store reaches past such a wait.

        A list has that for each number of commits that a store has had, and then for one that is covered.
        """
        nothing = [0] * (self._most_needed + 2)
        at_entry, of_stores = dict[Block, list[int]](), dict[Step, int]()
        for block in reversed(self._flow.blocks):
            reached = nothing
            for other in block.successors:
                later = (
                    at_entry[other] if other.order > block.order else after_a_back_edge.get(other, nothing)
                )
                reached = [a | b for a, b in zip(reached, later, strict=True)]
            *by_commits, covered = reached
            for step in reversed(block.steps):
                if needed := self._needed.get(step):
                    by_commits = by_commits[:needed] + [covered] * (len(by_commits) - needed)
                elif "commit" in step.kinds:
                    by_commits = by_commits[1:] + by_commits[-1:]
                elif "store" in step.kinds:
                    of_stores[step] = by_commits[0]
                covered |= step.bit
            at_entry[block] = [*by_commits, covered]
        return at_entry, of_stores

    def may_cover(self, store: Step, later: Step) -> bool:
        """Whether some path from a store to a step passes a covering wait, and neither of the two again."""
        flow, waits, commits = self._flow, self._kernel.of("group-wait"), self._kernel.of("commit")
        home, ends = flow.block_of(store), store.bit | later.bit
        waiting = [(home, home.own & ~(2 * store.bit - 1), 0, False)]
        seen: set[tuple[Block, int, bool]] = set()
        while waiting:
            block, rest, count, is_covered = waiting.pop()
            matter = ends if is_covered else ends | waits | (commits if count < self._most_needed else 0)
            step = next(flow.each(rest & matter), None)
            if not step:
                states = {(other, count, is_covered) for other in block.successors} - seen
                seen |= states
                waiting += ((other, other.own, count, is_covered) for other, _, _ in states)
            elif step is later and is_covered:
                return True
            elif not step.bit & ends:
                is_covered = is_covered or self._needed.get(step, _NEVER) <= count
                waiting.append(
                    (block, rest & ~(2 * step.bit - 1), count + ("commit" in step.kinds), is_covered)
                )
        return False

    @cached_property
    def _most_needed(self) -> int:
        return max(self._needed.values(), default=0)
