"""Which registers are still needed at each point, so that the machine can let the others go."""

from collections import defaultdict

from ..machine.code import Block, Loop, Op
from .flow import successors


def _uses(op: Op) -> tuple[int, ...]:
    return op.reads if op.guard is None else (*op.reads, op.guard)


def _step_back(op: Op, live: set[int]) -> None:
    if op.guard is None:
        live.difference_update(op.writes)
    live.update(_uses(op))


def _live_after(block: Block, live_before: dict[Block, set[int]]) -> set[int]:
    return set[int]().union(*(live_before[other] for other in successors(block)))


def find_live(blocks: list[Block]) -> dict[Block, set[int]]:
    """At the start of each block."""
    used, written = dict[Block, set[int]](), dict[Block, set[int]]()
    for block in blocks:
        used[block] = set()
        written[block] = {number for op in block.ops if op.guard is None for number in op.writes}
        for op in reversed(block.ops):
            _step_back(op, used[block])
    live_before, has_grown = dict(used), True
    while has_grown:
        has_grown = False
        for block in reversed(blocks):
            live = _live_after(block, live_before) - written[block] | used[block]
            has_grown |= len(live) > len(live_before[block])
            live_before[block] = live
    return live_before


def mark_dead(blocks: list[Block], live_before: dict[Block, set[int]]) -> int:
    """Gives the most registers that are live at once."""
    most = 0
    for block in blocks:
        live = _live_after(block, live_before)
        for op in reversed(block.ops):
            op.dead = tuple({*_uses(op), *op.writes} - live)
            _step_back(op, live)
            most = max(most, len(live))
    return most


def describe_loop(blocks: list[Block], live_at_head: set[int]) -> Loop:
    """A register that only counts the rounds does not steer."""
    ops = [op for block in blocks for op in block.ops]
    sources = defaultdict[int, list[int]](list)
    for op in ops:
        for number in op.writes if op.is_pure else ():
            sources[number] += _uses(op)
    steering, waiting = set[int](), [number for op in ops if not op.is_pure for number in _uses(op)]
    while waiting:
        number = waiting.pop()
        if number not in steering:
            steering.add(number)
            waiting += sources[number]
    polls = frozenset(op.polls for op in ops if op.polls)
    return Loop(tuple(steering & live_at_head), polls, frozenset(op.site for op in ops))
