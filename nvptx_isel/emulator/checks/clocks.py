"""Vector clocks.

A grid has millions of agents, and a lock passes what is known of all of them from one CTA to the next. So a
clock is an immutable Patricia tree (Okasaki and Gill, 1998) over the keys of agents, and a join gives back
the subtrees that it does not change. Its cost is then that of the difference between the two clocks.

The 32 lanes of a warp share a key. A leaf is a list of times, the latest first, each with its lanes.
"""

from __future__ import annotations

from enum import IntEnum

from ..native import Pointer, inline, inlined, native
from ..native.primitives import bit_length
from .arena import Arena, Collected


class Clock(Collected):
    key: int
    """Of a branch: the bits above `bit` that all its keys share."""
    bit: int
    """The bit that chooses between `low` and `high`, or 0 in a leaf."""
    low: Clock | None
    """Of a leaf: the entry with the next earlier time."""
    high: Clock | None
    time: int
    lanes: int


@native
def known_lanes(clock: Clock | None, key: int, time: int) -> int:
    """The lanes of an agent whose accesses at some time the clock knows of."""
    while clock and clock.bit:
        clock = clock.high if key & clock.bit else clock.low
    lanes = 0
    while clock and clock.key == key and clock.time >= time:
        lanes |= clock.lanes
        clock = clock.low
    return lanes


@native
def with_entry(arena: Arena, clock: Clock | None, key: int, lanes: int, time: int) -> Clock | None:
    """The clock that also knows some lanes of an agent up to a time."""
    if not lanes & ~known_lanes(clock, key, time):
        return clock
    return joined(arena, clock, _leaf(arena, key, lanes, time, None))


@native
def joined(arena: Arena, first: Clock | None, second: Clock | None) -> Clock | None:
    """The later time for each agent. Where the two are equal it keeps the second, so that they converge."""
    if not first or first is second:
        return second
    if not second:
        return first
    if first.bit == second.bit and first.key == second.key:
        if not first.bit:
            return _joined_leaves(arena, first, second)
        low = joined(arena, first.low, second.low)
        high = joined(arena, first.high, second.high)
        return _rebuilt(arena, second if low is second.low and high is second.high else first, low, high)
    if first.bit > second.bit and _holds(first, second.key):
        if second.key & first.bit:
            return _rebuilt(arena, first, first.low, joined(arena, first.high, second))
        return _rebuilt(arena, first, joined(arena, first.low, second), first.high)
    if second.bit > first.bit and _holds(second, first.key):
        if first.key & second.bit:
            return _rebuilt(arena, second, second.low, joined(arena, first, second.high))
        return _rebuilt(arena, second, joined(arena, first, second.low), second.high)
    branch = arena.new(Clock)
    branch.bit = 1 << bit_length(first.key ^ second.key) - 1
    branch.key = first.key & -2 * branch.bit
    branch.low = second if first.key & branch.bit else first
    branch.high = first if first.key & branch.bit else second
    return branch


@inlined
def _holds(branch: Clock, key: int) -> bool:
    return key & -2 * branch.bit == branch.key


@native
def _rebuilt(arena: Arena, branch: Clock, low: Clock | None, high: Clock | None) -> Clock:
    if low is branch.low and high is branch.high:
        return branch
    new = arena.copy(Clock, branch)
    new.low = low
    new.high = high
    return new


@native
def _leaf(arena: Arena, key: int, lanes: int, time: int, earlier: Clock | None) -> Clock:
    leaf = arena.new(Clock)
    leaf.key = key
    leaf.lanes = lanes
    leaf.time = time
    leaf.low = earlier
    return leaf


@native
def _covers(leaf: Clock, other: Clock | None) -> bool:
    while other:
        if other.lanes & ~known_lanes(leaf, leaf.key, other.time):
            return False
        other = other.low
    return True


@native
def _joined_leaves(arena: Arena, first: Clock, second: Clock) -> Clock | None:
    if _covers(second, first):
        return second
    if _covers(first, second):
        return first
    return _merged(arena, first, second, 0)


@native
def _merged(arena: Arena, first: Clock | None, second: Clock | None, done: int) -> Clock | None:
    """The entries of two leaves for the lanes that are not done."""
    while first or second:
        time = max(first.time if first else 0, second.time if second else 0)
        key = lanes = 0
        if first and first.time == time:
            key = first.key
            lanes = first.lanes
            first = first.low
        if second and second.time == time:
            key = second.key
            lanes |= second.lanes
            second = second.low
        if lanes & ~done:
            return _leaf(arena, key, lanes & ~done, time, _merged(arena, first, second, done | lanes))
    return None


class ClockKind(IntEnum):
    """The kinds of vector clock that a thread carries. A release passes on all of them.

    Up to `EXECUTED` each knows all that the one before it does. So the first that orders two accesses names
    the practice which they rely on.
    """

    MODEL = 0
    """Happens-before, as the ISA defines it."""
    LANE_FOR_WARP = 1
    """As if a release by one lane were its whole warp's."""
    ANY_SCOPE = 2
    """As if an mbarrier's arrivals and waits all had the cluster's scope."""
    TICKET = 3
    """As if every atomic update acquired."""
    SHARED_ONLY = 4
    """What fences with `.sync_restrict` order too, which holds only for shared memory."""
    EXECUTED = 5
    """What has merely been executed, which relaxed barriers tell too."""
    SHARED_PROXY = 6
    GLOBAL_PROXY = 7
    """What a `fence.proxy.async` has covered."""
    MAP_RELEASED = 8
    MAP_ACQUIRED = 9
    """What each half of `fence.proxy.tensormap` has covered."""


CLOCK_KINDS = len(ClockKind)


class ClockSet(Collected):
    """A clock of each kind. Most of them are one and the same."""

    of: Pointer[Clock | None] = inline(CLOCK_KINDS)


@native
def joined_sets(arena: Arena, first: ClockSet | None, second: ClockSet | None) -> ClockSet | None:
    if not first or first is second:
        return second
    if not second:
        return first
    new = arena.new(ClockSet)
    is_first = is_second = True
    for kind in range(CLOCK_KINDS):
        if kind and first.of[kind] is first.of[kind - 1] and second.of[kind] is second.of[kind - 1]:
            new.of[kind] = new.of[kind - 1]
        elif first.of[kind] is second.of[kind]:
            new.of[kind] = first.of[kind]
        else:
            new.of[kind] = joined(arena, first.of[kind], second.of[kind])
        is_first &= new.of[kind] is first.of[kind]
        is_second &= new.of[kind] is second.of[kind]
    if is_second:
        return second
    return first if is_first else new


@native
def set_with_entry(arena: Arena, old: ClockSet, first_kind: int, key: int, lanes: int, time: int) -> ClockSet:
    """The entry goes in the clocks from one kind up to `EXECUTED`."""
    new = arena.copy(ClockSet, old)
    for kind in range(first_kind, ClockKind.EXECUTED + 1):
        if kind > first_kind and old.of[kind] is old.of[kind - 1]:
            new.of[kind] = new.of[kind - 1]
        else:
            new.of[kind] = with_entry(arena, old.of[kind], key, lanes, time)
    return new


@native
def from_kind(arena: Arena, old: ClockSet | None, first_kind: int) -> ClockSet | None:
    """Without the clocks before some kind: what passes through a weaker synchronisation."""
    if not old:
        return None
    new = arena.copy(ClockSet, old)
    for kind in range(first_kind):
        new.of[kind] = None
    return new
