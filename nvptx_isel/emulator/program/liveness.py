"""Which registers are still needed at each point, so that they can share places in a frame."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import heappop, heappush
from typing import NamedTuple

from ..instructions.decoding.steps import Step, Virtual
from ..machine.code import Polls
from .control_flow import Block


def find_live(blocks: list[Block]) -> None:
    """Fill in what is live at the start of each."""
    killed: dict[Block, set[Virtual]] = {}
    for block in blocks:
        killed[block] = set()
        for step in reversed(block.steps):
            kills = step.kills
            killed[block].update(kills)
            block.live_in.difference_update(kills)
            block.live_in.update(step.uses)
    has_grown = True
    while has_grown:
        has_grown = False
        for block in reversed(blocks):
            before = len(block.live_in)
            block.live_in |= block.live_out - killed[block]
            has_grown |= len(block.live_in) > before


def assign_slots(blocks: list[Block]) -> dict[Virtual, int]:
    """By a linear scan (Poletto and Sarkar, 1999). Slot 0 is left for results that go nowhere."""
    first: dict[Virtual, int] = {}
    last: dict[Virtual, int] = {}
    position = 0

    def note(registers: Iterable[Virtual]) -> None:
        for register in registers:
            first.setdefault(register, position)
            last[register] = position

    for block in blocks:
        note(block.live_in)
        for step in block.steps:
            position += 1
            note(step.uses)
            note(step.writes)
        note(block.live_out)
        position += 1
    slots: dict[Virtual, int] = {}
    taken: list[tuple[int, int]] = []
    free: list[int] = []
    for register, start in first.items():
        while taken and taken[0][0] < start:
            free.append(heappop(taken)[1])
        slots[register] = free.pop() if free else len(taken) + 1
        heappush(taken, (last[register], slots[register]))
    return slots


class Loop(NamedTuple):
    steering: list[Virtual]
    """The registers at its head that decide what it does. One that only counts the laps does not."""
    polls: int
    has_barrier: bool
    is_eager: bool
    """Whether it ends on what another thread or a clock changes."""


def describe_loop(blocks: list[Block]) -> Loop:
    steps = [step for block in blocks for step in block.steps]
    writers = defaultdict[Virtual, list[Step]](list)
    for step in steps:
        for register in step.writes:
            writers[register].append(step)
    inside = set(blocks)
    exits = [block.steps[-1] for block in blocks if block.steps and not inside.issuperset(block.successors)]
    deciding = [step for register in _sources(exits, writers) for step in writers[register]]
    steering = _sources([step for step in steps if not step.is_pure], writers)
    polls = int(Polls.LOOP)
    for step in steps:
        polls |= step.polls
    has_barrier = any(step.mnemonic in ("bar", "barrier") and not step.crosses_lanes for step in steps)
    is_eager = any(step.is_strong or step.polls == Polls.CLOCK for step in deciding)
    return Loop(list(steering & blocks[0].live_in), polls, has_barrier, is_eager)


def _sources(steps: list[Step], writers: dict[Virtual, list[Step]]) -> set[Virtual]:
    """The registers that some steps use, and those that they are computed from."""
    found: set[Virtual] = set()
    waiting = [register for step in steps for register in step.uses]
    while waiting:
        register = waiting.pop()
        if register not in found:
            found.add(register)
            for step in writers[register]:
                if step.is_pure or step.crosses_lanes:
                    waiting += step.uses
    return found
