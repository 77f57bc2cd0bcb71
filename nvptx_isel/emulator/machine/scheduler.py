"""Choose which lanes of a wave run next.

The group that is earliest in the program runs, so that lanes which have parted catch up and merge. A group
steps aside when it blocks, or goes round a loop that polls. It sleeps once a whole round of a loop has
changed nothing.
"""

from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array, by_value, spread
from ..base.faults import Fault
from ..base.store import differ
from ..base.threads import Lanes
from .access import FIRST_LOCAL
from .code import Block, Function, Op
from .group import Group
from .stepping import execute, guard_of, perform
from .wave import Wave

Key = tuple[Any, ...]
_PATIENCE = 500
"""Rounds of polling global memory before other clusters get a turn."""


class State(Enum):
    DONE = "done"
    STUCK = "stuck"
    POLLING = "polling"


class _Lap(NamedTuple):
    changes: int
    values: list[Array]


class Scheduler:
    def __init__(self, wave: Wave, kernel: Function) -> None:
        self.wave = wave
        self.waiting: dict[Key, Group] = {}
        self._ready: dict[Key, Group] = {}
        self._asleep: dict[Key, int] = {}
        """The count of changes at which each fell asleep."""
        self._laps: dict[Block, dict[int, _Lap]] = {}
        group = Group(wave, Lanes(wave.is_alive.nonzero()[0], wave.shape), kernel)
        group.enter(kernel, max(FIRST_LOCAL, kernel.frame_align))
        self._queue(group)

    @property
    def polls_global_memory(self) -> bool:
        loops = (group.block.loop for group in self.waiting.values() if group.block)
        return any(loop and "global" in loop.polls for loop in loops)

    def run(self) -> State:
        launch, rounds = self.wave.launch, 0
        self._drain()
        while self.waiting:
            before, turns = launch.steps, sorted(self.waiting)
            if launch.random:
                turns = [turns[position] for position in launch.random.permutation(len(turns))]
            for key in turns:
                if key in self.waiting and self._asleep.get(key) != launch.changes:
                    self._asleep.pop(key, None)
                    self._ready[key] = self.waiting.pop(key)
                    self._drain()
            if launch.steps == before:
                return State.STUCK
            rounds += 1
            if rounds % _PATIENCE == 0 and self.polls_global_memory:
                return State.POLLING
        return State.DONE

    def _drain(self) -> None:
        while self._ready:
            self._step(self._ready.pop(min(self._ready)))

    def _queue(self, group: Group, waits: bool = False) -> None:
        key = group.key
        self._asleep.pop(key, None)
        if other := self._ready.pop(key, None):
            group, waits = other.merged(group), False
        elif other := self.waiting.pop(key, None):
            group = other.merged(group)
        (self.waiting if waits else self._ready)[key] = group

    def _step(self, group: Group) -> None:
        block, launch = group.block, self.wave.launch
        assert block
        op = block.ops[0]
        try:
            passed = self._through_gate(op, group) if op.gate else group
            if not passed:
                return
            group = passed
            launch.instructions += block.instructions * len(group.lanes.starts)
            if launch.instructions > launch.max_instructions:
                message = (
                    f"the run is past its limit of {launch.max_instructions:,} instructions, "
                    "summed over warps"
                )
                raise Fault(
                    "run-limit", message, help=["look for a loop that never ends, or raise max_instructions"]
                )
            for op in block.ops:
                launch.steps += 1
                if op.leaves:
                    self._leave(op, group, block)
                    return
                execute(op, group)
            group.block = block.next
            self._arrive(group, block)
        except Fault as fault:
            fault.site = fault.site or op.site
            raise

    def _through_gate(self, op: Op, group: Group) -> Group | None:
        assert op.gate
        chosen = True if op.guard is None else guard_of(op, group)
        if chosen is False:
            return group
        is_passing = op.gate(group if chosen is True else group.borrow(chosen.nonzero()[0], op.reads))
        if is_passing is None or is_passing.all():
            return group
        if chosen is not True:
            some, is_passing = is_passing, ~chosen
            is_passing[chosen] = some
        if not is_passing.any():
            self._queue(group, waits=True)
            return None
        self._queue(group.split((~is_passing).nonzero()[0]), waits=True)
        return group.split(is_passing.nonzero()[0])

    def _leave(self, op: Op, group: Group, block: Block) -> None:
        chosen = True if op.guard is None else guard_of(op, group)
        if chosen is not True:
            rest = group if chosen is False else group.split((~chosen).nonzero()[0])
            if chosen is not False:
                group = group.split(chosen.nonzero()[0])
            rest.block = block.next
            self._arrive(rest, block)
        if chosen is False:
            return
        parts = list(by_value(spread(op.selector(group), group.lanes.count))) if op.selector else []
        for part in [group.split(index) for _, index in parts] if len(parts) > 1 else [group]:
            depth = len(part.frames)
            perform(op, part)
            self._arrive(part, block if len(part.frames) == depth else None)

    def _arrive(self, group: Group, source: Block | None) -> None:
        """A call or a return has no source."""
        block = group.block
        if not block:
            return
        if not block.loop:
            self._queue(group)
        elif not source or block.rank > source.rank:
            self._laps.pop(block, None)
            self._queue(group)
        elif self._is_idle(group, block):
            is_alone = group.key not in self._ready and (
                group.key in self._asleep or group.key not in self.waiting
            )
            since = self._asleep.get(group.key, self.wave.launch.changes)
            self._queue(group, waits=True)
            if is_alone:
                self._asleep[group.key] = since
        else:
            self._queue(group, waits=bool(block.loop.polls))

    def _is_idle(self, group: Group, block: Block) -> bool:
        """Whether the round that has just ended left everything as it was."""
        assert block.loop
        if block.loop.polls == {"clock"}:
            return False
        values = [group.lanes.ids, *(group.regs[number] for number in block.loop.steering)]
        laps, first, changes = (
            self._laps.setdefault(block, {}),
            int(group.lanes.ids[0]),
            self.wave.launch.changes,
        )
        last, laps[first] = laps.get(first), _Lap(changes, values)
        if not last or last.changes != changes or differ(last.values[0], values[0]):
            return False
        return all(np.all(old == new) for old, new in zip(last.values[1:], values[1:], strict=True))
