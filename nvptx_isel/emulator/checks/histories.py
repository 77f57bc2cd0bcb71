"""The history of a word: a list of the accesses that a later one may race with."""

from ..native import inlined, native, seldom
from ..native.primitives import (
    address_of,
    fill_bytes,
    temporary_array,
)
from .accesses import Access, Scope, distance
from .conflicts import judge, judge_ordered, unordered_lanes
from .state import (
    Accessor,
    Checker,
    History,
)

WHOLE_WORD = 15
_SHORTEST_PRUNED = 12
_SEEN_SLOTS = 64


@inlined
def new_entry(checker: Checker, access: Access, lanes: int, bytes_: int, earlier: History | None) -> History:
    entry = checker.arena.new(History)
    entry.access = access
    entry.earlier = earlier
    entry.lanes = lanes
    entry.bytes = bytes_
    entry.until_pruned = max(earlier.until_pruned - 1, 0) if earlier else _SHORTEST_PRUNED
    return entry


@native
def summarised(entry: History) -> History:
    """Fill in what an entry of a strong history says of the whole list."""
    scope = entry.access.kind.scope
    earlier = entry.earlier
    entry.least_scope = min(scope, earlier.least_scope) if earlier else scope
    entry.spread = max(earlier.spread, distance(entry.access, earlier.access)) if earlier else Scope.CTA
    return entry


@inlined
def with_access(accessor: Accessor, old: History | None, bytes_: int) -> History:
    """A history with this access added. The entry of the same lane's last run of the instruction goes."""
    access = accessor.access
    if old and old.bytes == bytes_:
        last = old.access
        if last is access:
            old.lanes |= accessor.lanes
            return old
        is_repeated = (
            last.kind is access.kind and last.agent == access.agent and not old.lanes & ~accessor.lanes
        )
        if is_repeated and not (access.kind.observes and old.earlier):
            old = old.earlier
    if old and not old.until_pruned:
        old = _pruned(accessor, old, bytes_)
    return new_entry(accessor.checker, access, accessor.lanes, bytes_, old)


@seldom
def _pruned(accessor: Accessor, history: History | None, bytes_: int) -> History | None:
    """Without the entries that a later run of the same instruction stands for, and those of past launches."""
    checker = accessor.checker
    kind = accessor.kind
    seen = temporary_array(History | None, _SEEN_SLOTS)
    fill_bytes(address_of(seen), 0, 8 * _SEEN_SLOTS)
    reverse: History | None = None
    while history:
        earlier = history.access
        slot = (earlier.agent >> 4 ^ earlier.agent >> 24 ^ address_of(earlier.kind) >> 4) % _SEEN_SLOTS
        later = seen[slot]
        is_needed = not later or not _stands_for(later, history)
        is_replaceable = earlier.kind is kind or (earlier.time <= checker.launch_start and not kind.scope)
        if is_replaceable and not history.bytes & ~bytes_ and kind.scope in (Scope.WEAK, Scope.GPU):
            is_needed &= unordered_lanes(accessor, history) != 0
        if is_needed or earlier.kind.observes:
            seen[slot] = history
            reverse = new_entry(checker, earlier, history.lanes, history.bytes, reverse)
        history = history.earlier
    length = 0
    kept: History | None = None
    while reverse:
        entry = reverse
        reverse = entry.earlier
        entry.earlier = kept
        length += 1
        entry.until_pruned = max(length, _SHORTEST_PRUNED)
        kept = summarised(entry)
    return kept


@inlined
def _stands_for(later: History, earlier: History) -> bool:
    is_same_source = later.access.kind is earlier.access.kind and later.access.agent == earlier.access.agent
    return is_same_source and not earlier.lanes & ~later.lanes and not earlier.bytes & ~later.bytes


@inlined
def is_ordered(accessor: Accessor, entry: History, word: int, bytes_: int, writes: History | None) -> bool:
    """Judge one earlier access that conflicts with this one."""
    if entry.access.time <= accessor.checker.settled:
        return True
    lanes = unordered_lanes(accessor, entry)
    if lanes and not judge(accessor, entry, lanes, word, bytes_, writes):
        accessor.has_result = False
        return False
    judge_ordered(accessor, entry, word)
    return True


@native
def compare(
    accessor: Accessor, history: History | None, word: int, bytes_: int, writes: History | None
) -> None:
    while history:
        if history.bytes & bytes_:
            is_ordered(accessor, history, word, bytes_, writes)
        history = history.earlier


@seldom
def compare_strong(accessor: Accessor, history: History | None, word: int, bytes_: int) -> None:
    """A write that a strong read has observed comes before all that follows the read, and so does each write
    that a chain of updates leads back to.
    """
    is_observed = False
    while history:
        kind = history.access.kind
        if history.bytes & bytes_:
            is_conflict = kind.writes or accessor.kind.writes
            if is_conflict and not (is_observed and kind.writes):
                is_ordered(accessor, history, word, bytes_, None)
            if kind.observes and not is_observed and history.least_scope >= history.spread:
                is_observed = unordered_lanes(accessor, history) != history.lanes
            if kind.writes and not kind.is_update:
                is_observed = False
        history = history.earlier


@native
def survivors(
    accessor: Accessor, history: History | None, word: int, bytes_: int, writes: History | None
) -> History | None:
    """Compare a weak write with a history. Gives the entries that it does not stand for."""
    kept: History | None = None
    while history:
        left = history.bytes
        if left & bytes_ and is_ordered(accessor, history, word, bytes_, writes):
            left &= ~bytes_
        if left:
            kept = new_entry(accessor.checker, history.access, history.lanes, left, kept)
        history = history.earlier
    return kept


@seldom
def other_bytes(checker: Checker, history: History | None, bytes_: int) -> History | None:
    """The strong accesses that a weak write of some bytes does not replace."""
    if bytes_ == WHOLE_WORD:
        return None
    kept: History | None = None
    while history:
        if history.bytes & ~bytes_:
            kept = summarised(
                new_entry(checker, history.access, history.lanes, history.bytes & ~bytes_, kept)
            )
        history = history.earlier
    return kept
