"""Order through barriers, and the two rules on their phases.

A phase is known only by its parity. So an arrival must be ordered after the end of the phase before its own,
or it may count for that one. And a wait must be ordered before the end of the phase after its own, or it may
miss it.
"""

from ..base.faults import Site
from ..base.threads import WHOLE_WARP
from ..native import Inline, List, native
from .accesses import CTA_SHIFT, Agent, Scope
from .clocks import Clock, ClockKind, ClockSet, from_kind, joined_sets, known_lanes, set_with_entry
from .state import BarrierOrder, Checker, CtaOrder, Event, WarpOrder
from .threads import acquire, fenced, observe, published, released, warpgroup_key


@native
def new_barrier(checker: Checker, cta: CtaOrder) -> BarrierOrder:
    barrier = checker.launch_heap.new(BarrierOrder, "barriers")
    cta.barriers.append(checker.launch_heap, barrier)
    return barrier


@native
def reset_barrier(barrier: BarrierOrder, key: int) -> None:
    barrier.key = key
    barrier.near = barrier.far = barrier.ended_near = barrier.ended_far = None
    barrier.ended_at = 0
    barrier.waits.truncate(0)
    for parity in range(2):
        barrier.phases[parity].arrivals.truncate(0)
        barrier.phases[parity].has_copies = False


@native
def _note(warp: WarpOrder, events: List[Inline[Event]], site: Site) -> None:
    """A warp's later event stands for its earlier one."""
    checker = warp.checker
    for event in events:
        if event.warp == warp.key:
            event.site = site
            event.time = checker.time
            return
    event = events.add(checker.launch_heap)
    event.site = site
    event.warp = warp.key
    event.time = checker.time


@native
def has_executed(clock: Clock | None, event: Event) -> bool:
    """A `wgmma` is issued by four warps at once, so its end tells what all of them had executed before it."""
    if known_lanes(clock, event.warp, event.time):
        return True
    return known_lanes(clock, warpgroup_key(event.warp) + Agent.ASSUMED_WGMMA, event.time) != 0


@native
def _check_not_early(warp: WarpOrder, barrier: BarrierOrder, site: Site, passed: ClockSet) -> None:
    executed = passed.of[ClockKind.EXECUTED]
    if barrier.key and known_lanes(executed, barrier.key, barrier.ended_at):
        return
    last = barrier.phases[barrier.parity ^ 1]
    for event in last.arrivals:
        if last.has_copies or not has_executed(executed, event):
            warp.checker.reporter.early_arrival(site, warp.key, event.site, event.warp, barrier.key != 0)
            return


# Named barriers, and the barrier of a cluster.


@native
def arrive_at_named_barrier(
    warp: WarpOrder, lanes: int, barrier: BarrierOrder, site: Site, is_known: bool
) -> None:
    """`is_known` is whether the warp has waited for the generation before."""
    checker = warp.checker
    checker.tick()
    passed = published(warp, lanes)
    if not is_known:
        _check_not_early(warp, barrier, site, published(warp, WHOLE_WARP))
    _note(warp, barrier.phases[barrier.parity].arrivals, site)
    barrier.near = joined_sets(checker.arena, barrier.near, passed)


@native
def arrive_at_cluster_barrier(warp: WarpOrder, lanes: int, barrier: BarrierOrder, is_relaxed: bool) -> None:
    arena = warp.checker.arena
    passed: ClockSet | None = published(warp, lanes)
    if is_relaxed:
        passed = joined_sets(
            arena, fenced(warp, lanes, Scope.CLUSTER), from_kind(arena, passed, ClockKind.EXECUTED)
        )
    barrier.near = joined_sets(arena, barrier.near, passed)


@native
def count_exited(warp: WarpOrder, lanes: int, barrier: BarrierOrder) -> None:
    """A barrier does not wait for threads that have exited. In practice it orders what they did."""
    arena = warp.checker.arena
    barrier.near = joined_sets(
        arena, barrier.near, from_kind(arena, published(warp, lanes), ClockKind.LANE_FOR_WARP)
    )


@native
def end_generation(barrier: BarrierOrder) -> None:
    barrier.ended_near = barrier.near
    barrier.near = None
    barrier.parity ^= 1
    barrier.phases[barrier.parity].arrivals.truncate(0)


# mbarriers.


@native
def _pass_on(checker: Checker, barrier: BarrierOrder, near: ClockSet | None, far: ClockSet | None) -> None:
    is_alike = barrier.near is barrier.far and near is far
    barrier.near = joined_sets(checker.arena, barrier.near, near)
    barrier.far = barrier.near if is_alike else joined_sets(checker.arena, barrier.far, far)


@native
def arrive_at_mbarrier(
    warp: WarpOrder, lanes: int, barrier: BarrierOrder, site: Site, scope: int, is_relaxed: bool
) -> None:
    checker = warp.checker
    arena = checker.arena
    everything = released(warp, lanes)
    _check_not_early(warp, barrier, site, everything)
    _note(warp, barrier.phases[barrier.parity].arrivals, site)
    near: ClockSet | None = everything
    far = near
    if is_relaxed:
        executed = from_kind(arena, everything, ClockKind.EXECUTED)
        near = joined_sets(arena, fenced(warp, lanes, Scope.CTA), executed)
        far = near
    if checker.is_strict and barrier.key >> CTA_SHIFT != warp.cta.serial:
        near = from_kind(arena, near, ClockKind.ANY_SCOPE)
        if scope < Scope.CLUSTER:
            far = near
        elif is_relaxed:
            far = joined_sets(arena, near, fenced(warp, lanes, Scope.CLUSTER))
    _pass_on(checker, barrier, near, far)


@native
def complete_on_mbarrier(
    warp: WarpOrder, barrier: BarrierOrder, site: Site, passed: ClockSet, is_copy: bool
) -> None:
    """Asynchronous work arrives, or brings its bytes. A wait of any scope sees it."""
    _check_not_early(warp, barrier, site, passed)
    phase = barrier.phases[barrier.parity]
    _note(warp, phase.arrivals, site)
    phase.has_copies |= is_copy
    _pass_on(warp.checker, barrier, passed, passed)


@native
def end_phase(checker: Checker, barrier: BarrierOrder, site: Site) -> None:
    """`site` is the arrival or the copy that ends it."""
    assert barrier.near and barrier.far
    for wait in barrier.waits:
        if not has_executed(barrier.far.of[ClockKind.EXECUTED], wait):
            checker.reporter.missed_parity(wait.site, wait.warp, site)
            break
    barrier.waits.truncate(0)
    time = barrier.ended_at = checker.tick()
    near = set_with_entry(checker.arena, barrier.near, checker.first_kind, barrier.key, WHOLE_WARP, time)
    barrier.ended_near = barrier.ended_far = near
    if barrier.far is not barrier.near:
        barrier.ended_far = set_with_entry(
            checker.arena, barrier.far, checker.first_kind, barrier.key, WHOLE_WARP, time
        )
    barrier.parity ^= 1
    barrier.phases[barrier.parity].arrivals.truncate(0)
    barrier.phases[barrier.parity].has_copies = False


@native
def pass_mbarrier(
    warp: WarpOrder, lanes: int, barrier: BarrierOrder, site: Site, scope: int, is_relaxed: bool
) -> None:
    """A wait has found its phase complete."""
    _note(warp, barrier.waits, site)
    passed = barrier.ended_far if scope >= Scope.CLUSTER else barrier.ended_near
    if not is_relaxed:
        acquire(warp, lanes, passed)
        return
    acquire(warp, lanes, from_kind(warp.checker.arena, passed, ClockKind.EXECUTED))
    observe(warp, lanes, Scope.CTA, barrier.ended_near)
    observe(warp, lanes, Scope.CLUSTER, passed)
    observe(warp, lanes, Scope.GPU, passed)
