"""Follow values through the registers of a function. Only a suspected race or an uninitialised value asks."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from ..base.addresses import Space
from ..checks.accesses import DataFlow
from ..instructions.arithmetic.floats import FLOATS, scalar
from ..instructions.decoding.steps import Step, Virtual
from .control_flow import Block

_COPIED_WITH_PADDING = Space.LOCAL, Space.PARAM, Space.GLOBAL, Space.GENERIC, Space.CONST


def _computes(step: Step) -> bool:
    return step.is_pure or step.crosses_lanes


class DefUse:
    def __init__(self, blocks: list[Block]) -> None:
        self._blocks = blocks

    @cached_property
    def _positions(self) -> dict[Step, tuple[Block, int]]:
        return {step: (block, index) for block in self._blocks for index, step in enumerate(block.steps)}

    @cached_property
    def _statements(self) -> dict[int, Step]:
        """The step of each that accesses memory."""
        return {step.site.number: step for step in self._positions if step.places}

    @cached_property
    def _readers(self) -> dict[Virtual, list[Step]]:
        return self._index(lambda step: step.uses)

    @cached_property
    def _writers(self) -> dict[Virtual, list[Step]]:
        return self._index(lambda step: step.writes)

    def _index(self, registers: Callable[[Step], list[Virtual]]) -> dict[Virtual, list[Step]]:
        index = defaultdict[Virtual, list[Step]](list)
        for step in self._positions:
            for register in registers(step):
                index[register].append(step)
        return index

    def _users(self, writer: Step, register: Virtual) -> Iterator[Step]:
        """The steps that may read what one step has put in a register."""
        if len(self._writers[register]) == 1:
            yield from self._readers[register]
            return
        block, index = self._positions[writer]
        waiting = [(block, index + 1)]
        seen: set[Block] = set()
        while waiting:
            block, index = waiting.pop()
            for step in block.steps[index:]:
                if register in step.uses:
                    yield step
                if register in step.kills:
                    break
            else:
                following = [
                    other for other in block.successors if register in other.live_in and other not in seen
                ]
                seen.update(following)
                waiting += [(other, 0) for other in following]

    def reached(self, start: Step) -> set[Step]:
        """The steps that use what one gives, directly or through mere computations."""
        reached: set[Step] = set()
        waiting = [start]
        while waiting:
            step = waiting.pop()
            new = {user for register in step.writes for user in self._users(step, register)} - reached
            reached |= new
            waiting += filter(_computes, new)
        return reached

    def sources(self, registers: list[Virtual], passes: Callable[[Step], bool] = _computes) -> list[Step]:
        """The steps that some registers may come from, the nearest first."""
        found = dict.fromkeys(step for register in registers for step in self._writers[register])
        waiting = list(found)
        for step in waiting:
            for register in step.reads if passes(step) else ():
                new = [writer for writer in self._writers[register] if writer not in found]
                found.update(dict.fromkeys(new))
                waiting += new
        return waiting

    def only_seeds_a_swap(self, load: Step) -> bool:
        """Whether its value reaches a `cas`, and nothing else but branches.

        A stale value then only costs a lap.
        """
        effects = [step for step in self.reached(load) if not step.is_pure and step.mnemonic != "bra"]
        swaps = [step for step in effects if "cas" in step.site.statement.words]
        return (
            bool(swaps)
            and swaps == effects
            and all(step.places[0].space == load.places[0].space for step in swaps)
        )

    def data_flow(self, number: int) -> DataFlow:
        """Of the instruction that is a function's statement of some number."""
        step = self._statements.get(number)
        if not step:
            return DataFlow(None, False, False, "", 0)
        reached = self.reached(step)
        effects = [one for one in reached if not _computes(one)]
        uses: list[int] | None = [one.effect for one in effects]
        if step.mnemonic != "ld" or any(not one.continues for one in effects):
            uses = [] if step.mnemonic == "ld" and self.only_seeds_a_swap(step) else None
        sources = self.sources(_stored(step))
        is_constant = step.mnemonic == "st" and all(
            one.is_pure and one.mnemonic == "mov" and one.is_first for one in sources
        )
        crosses_lanes = any(one.crosses_lanes for one in reached)
        return DataFlow(uses, crosses_lanes, is_constant, _sum_format(sources), step.effect)

    def copied_from(self, store: Step) -> set[Space] | None:
        """The spaces of the loads whose bytes a store passes on unchanged. None if it does more than that."""
        if store.mnemonic != "st":
            return None
        sources = self.sources(_stored(store), lambda step: step.mnemonic == "mov")
        if any(step.mnemonic not in ("mov", "ld") for step in sources):
            return None
        return {place.space for step in sources for place in step.places}

    def is_padding(self, store: Step, is_partial: bool) -> bool:
        """Whether the uninitialised bytes that a store copies may be those between the fields of a struct."""
        spaces = self.copied_from(store)
        return spaces is not None and (is_partial or (bool(spaces) and spaces.issubset(_COPIED_WITH_PADDING)))


def _stored(step: Step) -> list[Virtual]:
    return [source for source in step.fields.get("sources", ()) if isinstance(source, Virtual)]


def _sum_format(sources: list[Step]) -> str:
    """That of a value which comes from a butterfly of shuffles."""
    if not any("bfly" in step.site.statement.words for step in sources):
        return ""
    words = (word for step in sources for word in step.site.statement.words if step.is_pure)
    return scalar(next((word for word in words if word in FLOATS), ""))
