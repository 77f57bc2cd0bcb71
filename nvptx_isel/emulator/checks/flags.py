"""Order through flags: the release and acquire patterns of ISA 8.8, on any word that is accessed atomically.

A strong write starts a release sequence, and an update continues one. The word keeps what the sequence has
passed on, for acquirers at each distance.
"""

from ..native import native
from .accesses import CTA_SHIFT, Scope
from .clocks import ClockKind, ClockSet, from_kind, joined_sets
from .state import Accessor, Release, WarpOrder
from .threads import acquire, acquire_fence, fenced, observe, released


@native
def _visible(warp: WarpOrder, sequence: Release, scope: int) -> ClockSet | None:
    """What a thread acquires from a sequence at some scope."""
    seen = sequence.within[Scope.GPU] if scope == Scope.GPU else None
    release: Release | None = sequence
    while release and release.time >= warp.cta.started_at:
        if release.warp >> CTA_SHIFT == warp.cta.serial:
            seen = joined_sets(warp.checker.arena, seen, release.within[Scope.CTA])
        elif release.cluster == warp.cta.cluster and scope >= Scope.CLUSTER:
            seen = joined_sets(warp.checker.arena, seen, release.within[Scope.CLUSTER])
        release = release.earlier
    return seen


@native
def read_flag(accessor: Accessor, lane: int, sequence: Release, address: int) -> None:
    """A lane's strong read, or its update, finds a value of a release sequence."""
    warp = accessor.warp
    kind = accessor.kind
    before = warp.clocks[lane]
    if sequence is accessor.acquired and before is accessor.acquirer_before:
        warp.clocks[lane] = accessor.acquirer_after
        return
    if kind.acquires:
        acquire(warp, 1 << lane, _visible(warp, sequence, kind.scope))
    else:
        warp.last_relaxed_read = address
        for scope in range(Scope.CTA, Scope.GPU + 1):
            observe(warp, 1 << lane, scope, _visible(warp, sequence, min(scope, kind.scope)))
        first_kind = ClockKind.TICKET if kind.takes_a_ticket else ClockKind.EXECUTED
        acquire(
            warp, 1 << lane, from_kind(warp.checker.arena, _visible(warp, sequence, kind.scope), first_kind)
        )
    accessor.acquired = sequence
    accessor.acquirer_before = before
    accessor.acquirer_after = warp.clocks[lane]


@native
def finish_acquire_pattern(accessor: Accessor, address: int) -> None:
    """An acquire of a word also acquires what an earlier relaxed read of it saw."""
    if accessor.kind.acquires and address == accessor.warp.last_relaxed_read:
        acquire_fence(accessor.warp, accessor.lanes, accessor.kind.scope, False)


@native
def written_flag(accessor: Accessor, lane: int, sequence: Release | None) -> Release | None:
    """The sequence of a word after a lane's strong write."""
    warp = accessor.warp
    kind = accessor.kind
    if (
        sequence
        and not kind.is_update
        and not (sequence.warp == warp.key and sequence.releasing_lanes >> lane & 1)
    ):
        sequence = None
    clocks = warp.clocks[lane]
    if not kind.releases and not clocks.fences[Scope.CTA]:
        return sequence
    if clocks is accessor.releaser and sequence is accessor.old_release and not warp.checker.is_strict:
        return accessor.new_release
    accessor.releaser = clocks
    accessor.old_release = sequence
    accessor.new_release = _continued(accessor, lane, sequence)
    return accessor.new_release


@native
def _continued(accessor: Accessor, lane: int, sequence: Release | None) -> Release:
    warp = accessor.warp
    kind = accessor.kind
    arena = warp.checker.arena
    new = arena.new(Release)
    new.time = warp.checker.time
    new.warp = warp.key
    new.cluster = warp.cta.cluster
    if kind.releases or (sequence and not kind.is_update):
        new.releasing_lanes = 1 << lane if warp.checker.is_strict else accessor.all_lanes
    everything = released(warp, 1 << lane) if kind.releases else None
    for scope in range(Scope.CTA, kind.scope + 1):
        new.within[scope] = everything if everything else fenced(warp, 1 << lane, scope)
    if sequence:
        new.within[Scope.GPU] = joined_sets(arena, sequence.within[Scope.GPU], new.within[Scope.GPU])
    last = new
    while sequence and sequence.time >= warp.checker.oldest_start:  # Older CTAs have no acquirer near them.
        if sequence.warp >> CTA_SHIFT == warp.cta.serial:
            for scope in range(Scope.CTA, Scope.GPU):
                new.within[scope] = joined_sets(arena, sequence.within[scope], new.within[scope])
            last.earlier = sequence.earlier
            break
        copy = arena.copy(Release, sequence)
        copy.earlier = None
        last.earlier = copy
        last = copy
        sequence = sequence.earlier
    return new
