"""How the clocks of a warp's lanes change: by release, acquire, fences, and waits for asynchronous work."""

from ..base.threads import WARPGROUP, WHOLE_WARP
from ..native import inlined, native
from ..native.primitives import address_of, bits_of, fill_words, lowest_bit, pointer, words_equal_to
from .accesses import Agent, Scope
from .clocks import Clock, ClockKind, ClockSet, from_kind, joined, joined_sets, set_with_entry, with_entry
from .state import Fence, GroupKind, ThreadClocks, WarpOrder


@inlined
def first_class(warp: WarpOrder, lanes: int) -> tuple[ThreadClocks, int]:
    """The clocks of the lowest of some lanes, and those among the lanes that share them."""
    clocks = warp.clocks[lowest_bit(lanes)]
    return clocks, words_equal_to(pointer(int, address_of(warp.clocks)), address_of(clocks)) & lanes


@native
def give_clocks(warp: WarpOrder, clocks: ThreadClocks, lanes: int) -> None:
    fill_words(pointer(int, address_of(warp.clocks)), address_of(clocks), lanes)


@native
def changed_clocks(warp: WarpOrder, lanes: int) -> tuple[ThreadClocks, int]:
    """As `first_class`, but those lanes get a copy of their clocks, which may be changed."""
    old, sharing = first_class(warp, lanes)
    new = warp.checker.arena.copy(ThreadClocks, old)
    give_clocks(warp, new, sharing)
    return new, sharing


@native
def known_by(warp: WarpOrder, lanes: int) -> ClockSet:
    """All that any of some lanes knows."""
    arena = warp.checker.arena
    known: ClockSet | None = None
    while lanes:
        clocks, sharing = first_class(warp, lanes)
        lanes &= ~sharing
        own = clocks.known
        if clocks.copied_at:
            key = warp.key + Agent.CP_ASYNC
            own = set_with_entry(arena, own, warp.checker.first_kind, key, sharing, clocks.copied_at)
        known = joined_sets(arena, known, own)
    assert known
    return known


@native
def published(warp: WarpOrder, lanes: int) -> ClockSet:
    """All that some lanes know, and all that they have done."""
    checker = warp.checker
    return set_with_entry(
        checker.arena, known_by(warp, lanes), checker.first_kind, warp.key, lanes, checker.time
    )


@native
def released(warp: WarpOrder, lanes: int) -> ClockSet:
    """What a release by some lanes passes on. Outside the model itself, they stand for their whole warp."""
    clocks = published(warp, WHOLE_WARP)
    if warp.checker.is_strict and lanes != WHOLE_WARP:
        clocks.of[ClockKind.MODEL] = published(warp, lanes).of[ClockKind.MODEL]
    return clocks


@native
def fenced(warp: WarpOrder, lanes: int, scope: int) -> ClockSet | None:
    """What a relaxed write by some lanes passes on: what their last fences of a scope covered."""
    checker = warp.checker
    passed: ClockSet | None = None
    while lanes:
        clocks, sharing = first_class(warp, lanes)
        lanes &= ~sharing
        fence = clocks.fences[scope]
        if not fence or not fence.by_warp:
            continue
        covered = fence.by_warp
        if checker.is_strict:
            covered = checker.arena.copy(ClockSet, covered)
            covered.of[ClockKind.MODEL] = _fenced_in_model(warp, fence, sharing)
        passed = joined_sets(checker.arena, passed, covered)
    return passed


@native
def _fenced_in_model(warp: WarpOrder, fence: Fence, lanes: int) -> Clock | None:
    arena = warp.checker.arena
    clock = fence.model
    if fence.time:
        clock = with_entry(arena, clock, warp.key, lanes, fence.time)
    if fence.copied_at:
        clock = with_entry(arena, clock, warp.key + Agent.CP_ASYNC, lanes, fence.copied_at)
    return clock


@native
def acquire(warp: WarpOrder, lanes: int, passed: ClockSet | None) -> None:
    while passed and lanes:
        old, sharing = first_class(warp, lanes)
        known = joined_sets(warp.checker.arena, old.known, passed)
        if known and known is not old.known:
            new, sharing = changed_clocks(warp, lanes)
            new.known = known
        lanes &= ~sharing


@native
def observe(warp: WarpOrder, lanes: int, scope: int, passed: ClockSet | None) -> None:
    """A relaxed read has seen what a later fence of that scope acquires."""
    while passed and lanes:
        old, sharing = first_class(warp, lanes)
        seen = joined_sets(warp.checker.arena, old.observed[scope], passed)
        if seen is not old.observed[scope]:
            new, sharing = changed_clocks(warp, lanes)
            new.observed[scope] = seen
        lanes &= ~sharing


@native
def synchronise_lanes(warp: WarpOrder, lanes: int) -> None:
    """`bar.warp.sync`"""
    known = published(warp, lanes)
    while lanes:
        clocks, sharing = changed_clocks(warp, lanes)
        clocks.known = known
        lanes &= ~sharing


# Fences.


@native
def acquire_fence(warp: WarpOrder, lanes: int, scope: int, is_restricted: bool) -> None:
    while lanes:
        clocks, sharing = first_class(warp, lanes)
        lanes &= ~sharing
        seen = clocks.observed[scope]
        acquire(
            warp,
            sharing,
            from_kind(warp.checker.arena, seen, ClockKind.SHARED_ONLY) if is_restricted else seen,
        )


@native
def release_fence(warp: WarpOrder, lanes: int, scope: int, is_restricted: bool) -> None:
    arena = warp.checker.arena
    by_warp = published(warp, WHOLE_WARP)
    while lanes:
        clocks, sharing = changed_clocks(warp, lanes)
        lanes &= ~sharing
        for covered in range(Scope.CTA, scope + 1):
            last = clocks.fences[covered]
            fence = arena.copy(Fence, last) if last else arena.new(Fence)
            clocks.fences[covered] = fence
            if is_restricted:
                fence.by_warp = joined_sets(
                    arena, fence.by_warp, from_kind(arena, by_warp, ClockKind.SHARED_ONLY)
                )
                continue
            fence.by_warp = by_warp
            fence.model = clocks.known.of[ClockKind.MODEL]
            fence.time = warp.checker.time
            fence.copied_at = clocks.copied_at


@native
def proxy_fence(warp: WarpOrder, lanes: int, kinds: int) -> None:
    """`kinds` has a bit for each `ClockKind` that it fills."""
    arena = warp.checker.arena
    covered = published(warp, lanes).of[ClockKind.SHARED_ONLY]
    while lanes:
        clocks, sharing = changed_clocks(warp, lanes)
        lanes &= ~sharing
        clocks.known = arena.copy(ClockSet, clocks.known)
        for kind in bits_of(kinds):
            clocks.known.of[kind] = joined(arena, clocks.known.of[kind], covered)


# Asynchronous work.


@native
def complete(warp: WarpOrder, lanes: int, key: int, owners: int, time: int) -> None:
    """Some lanes learn that the work which some `owners` of an agent issued up to a time is done."""
    checker = warp.checker
    while lanes:
        clocks, sharing = changed_clocks(warp, lanes)
        lanes &= ~sharing
        clocks.known = set_with_entry(checker.arena, clocks.known, checker.first_kind, key, owners, time)


@native
def commit_group(warp: WarpOrder, lanes: int, kind: int) -> None:
    checker = warp.checker
    groups = warp.groups[kind]
    if not groups.times:
        groups.times = checker.launch_heap.new_array(int, 32 * checker.ring_size, "the groups of copies")
    for lane in bits_of(lanes):
        groups.times[(groups.commits[lane] & checker.ring_size - 1) * 32 + lane] = checker.time
        groups.commits[lane] += 1


@native
def committed_at(warp: WarpOrder, lane: int, kind: int, pending: int) -> int:
    """The time of a lane's last commit but some, or 0."""
    groups = warp.groups[kind]
    number = groups.commits[lane] - pending - 1
    if number < 0 or not groups.times or pending >= warp.checker.ring_size:
        return 0
    return groups.times[(number & warp.checker.ring_size - 1) * 32 + lane]


@native
def wait_for_cp_async(warp: WarpOrder, lanes: int, pending: int) -> None:
    lanes &= warp.groups[GroupKind.CP_ASYNC].issuers
    while lanes:
        time = committed_at(warp, lowest_bit(lanes), GroupKind.CP_ASYNC, pending)
        alike = 0
        for lane in bits_of(lanes):
            alike |= (committed_at(warp, lane, GroupKind.CP_ASYNC, pending) == time) << lane
        lanes &= ~alike
        while alike:
            clocks, sharing = changed_clocks(warp, alike)
            alike &= ~sharing
            clocks.copied_at = max(clocks.copied_at, time)


@native
def wait_for_bulk_group(warp: WarpOrder, lanes: int, pending: int, only_reads: bool) -> None:
    for lane in bits_of(lanes & warp.groups[GroupKind.BULK].issuers):
        time = committed_at(warp, lane, GroupKind.BULK, pending)
        if time:
            complete(warp, 1 << lane, warp.key + Agent.BULK_READ, 1 << lane, time)
            complete(warp, 1 << lane, warp.key + Agent.MAP_READ, 1 << lane, time)
        if time and not only_reads:
            complete(warp, 1 << lane, warp.key + Agent.BULK_WRITE, 1 << lane, time)


@native
def wait_for_wgmma(warp: WarpOrder, pending: int) -> None:
    time = committed_at(warp, 0, GroupKind.WGMMA, pending)
    if time:
        complete(warp, WHOLE_WARP, warp.key + Agent.WGMMA, WHOLE_WARP, time)
        complete(warp, WHOLE_WARP, warpgroup_key(warp.key) + Agent.ASSUMED_WGMMA, WHOLE_WARP, time)


@inlined
def warpgroup_key(key: int) -> int:
    """That of the first warp in a warp's group."""
    return key & -WARPGROUP * 16


@native
def completion(warp: WarpOrder, lanes: int, agents: int) -> ClockSet:
    """What is passed on when the work that some lanes have issued is done.

    `agents` has a bit for each kind.
    """
    checker = warp.checker
    passed = released(warp, lanes)
    for agent in bits_of(agents & warp.issued_agents):
        passed = set_with_entry(
            checker.arena, passed, checker.first_kind, warp.key + agent, lanes, checker.time
        )
    return passed
