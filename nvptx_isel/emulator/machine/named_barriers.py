"""The 16 barriers of a CTA, and the barrier of a cluster."""

from ..base.faults import Fault
from ..base.threads import WARP
from ..checks.barriers import (
    arrive_at_cluster_barrier,
    arrive_at_named_barrier,
    count_exited,
    end_generation,
    new_barrier,
    reset_barrier,
)
from ..checks.clocks import joined_sets
from ..checks.practices import Practice
from ..checks.threads import acquire
from ..native import native
from ..native.primitives import bits_of, count_ones, lowest_bit, temporary
from .faults import lane_fault
from .state import NAMED_BARRIERS, Cluster, Cta, Moment, NamedBarrier, Warp, is_same_site


def _counts_differ(warp: Warp, lane: int, number: int, count: int, barrier: NamedBarrier) -> Fault:
    line = warp.launch.host.line(barrier.site)
    message = (
        f"this gives barrier {number} a count of {count or 'all'}, "
        f"and {line} gave it {barrier.count or 'all'}"
    )
    return lane_fault(warp, lane, "run-barrier", message)


@native
def reset_named_barriers(cta: Cta) -> None:
    reset_barrier(cta.exited, 0)
    for number in range(NAMED_BARRIERS):
        barrier = cta.barriers[number]
        if barrier:
            _clear(cta, barrier)
            barrier.last_waiters = -1
            reset_barrier(barrier.order, 0)


@native
def _clear(cta: Cta, barrier: NamedBarrier) -> None:
    barrier.is_open = False
    barrier.whole_warps = barrier.count_of_warps = barrier.votes = barrier.voters = 0
    for index in range(len(cta.warps)):
        barrier.arrived[index] = barrier.waiting[index] = 0


@native
def _barrier(warp: Warp, lane: int, number: int) -> NamedBarrier:
    if not 0 <= number < NAMED_BARRIERS:
        raise lane_fault(warp, lane, "run-barrier", f"a CTA has barriers 0 to 15, and this names {number}")
    cta = warp.cta
    barrier = cta.barriers[number]
    if not barrier:
        barrier = warp.launch.heap.new(NamedBarrier, "barriers")
        barrier.order = new_barrier(warp.launch.checker, cta.order)
        barrier.last_waiters = -1
        cta.barriers[number] = barrier
    return barrier


@native
def arrive(
    warp: Warp, lanes: int, number: int, count: int, is_aligned: bool, waits: bool, votes: int
) -> None:
    """A count of 0 is the whole CTA. `votes` has the lanes whose predicate is true."""
    lane = lowest_bit(lanes)
    barrier = _barrier(warp, lane, number)
    everyone = WARP * len(warp.cta.warps)
    site = warp.op.site
    if not barrier.is_open:
        barrier.is_open = True
        barrier.count = count
        barrier.site = site
        barrier.is_aligned = is_aligned and waits
    elif (count if count else everyone) != (barrier.count if barrier.count else everyone):
        raise _counts_differ(warp, lane, number, count, barrier)
    elif is_aligned and waits and barrier.is_aligned and not count and not is_same_site(site, barrier.site):
        warp.report_practice(lane, Practice.TWO_SITES, barrier.site)
    arrive_at_named_barrier(
        warp.order, lanes, barrier.order, site, barrier.last_waiters >> warp.index & 1 != 0
    )
    barrier.arrived[warp.index] |= lanes
    barrier.votes += count_ones(votes)
    barrier.voters += count_ones(lanes)
    if waits:
        barrier.waiting[warp.index] |= lanes
        warp.barred |= lanes
    warp.launch.changes += 1
    warp.launch.barrier_changes += 1
    if warp.launch.has_timeline:
        warp.launch.host.mark(warp, "", "arrival", f"barrier {number}")
        if waits:
            warp.launch.host.begin_wait(warp)
    _settle(warp, barrier)


@native
def _settle(warp: Warp, barrier: NamedBarrier) -> None:
    """A warp counts as 32 threads, once all its living lanes have arrived."""
    cta = warp.cta
    arrived = barrier.arrived[warp.index]
    if arrived and not warp.alive & ~arrived:
        barrier.whole_warps |= 1 << warp.index
        barrier.arrived[warp.index] = 0
        barrier.count_of_warps += 1
    if barrier.count and WARP * barrier.count_of_warps < barrier.count:
        return
    if not barrier.count and cta.alive_warps & ~barrier.whole_warps:
        return
    order = barrier.order
    order.near = joined_sets(
        warp.launch.checker.arena, order.near, cta.exited.near if not barrier.count else None
    )
    end_generation(order)
    cause = temporary(Moment)
    warp.note_moment(cause, "")
    barrier.last_waiters = 0
    for other in cta.warps:
        lanes = barrier.waiting[other.index]
        if not lanes:
            continue
        barrier.last_waiters |= 1 << other.index
        other.barred &= ~lanes
        acquire(other.order, lanes, order.ended_near)
        for lane in bits_of(lanes if warp.launch.has_votes else 0):
            other.votes[lane] = barrier.votes
            other.voters[lane] = barrier.voters
        if warp.launch.has_timeline:
            warp.launch.host.end_wait(other, cause)
    _clear(cta, barrier)


# The barrier of a cluster.


@native
def arrive_in_cluster(warp: Warp, lanes: int, is_relaxed: bool) -> None:
    if lanes & warp.cluster_pending:
        message = "this arrives on the cluster's barrier a second time, with no barrier.cluster.wait between"
        raise lane_fault(warp, lowest_bit(lanes & warp.cluster_pending), "run-barrier", message)
    cluster = warp.cta.cluster
    warp.launch.checker.tick()
    arrive_at_cluster_barrier(warp.order, lanes, cluster.barrier, is_relaxed)
    warp.cluster_arrived |= lanes
    warp.cluster_pending |= lanes
    warp.launch.changes += 1
    warp.launch.barrier_changes += 1
    warp.note_moment(cluster.last_arrival, "")
    if warp.launch.has_timeline:
        warp.launch.host.mark(warp, "", "arrival", "")
    _count_in_cluster(cluster, count_ones(lanes))


@native
def _count_in_cluster(cluster: Cluster, threads: int) -> None:
    cluster.missing_threads -= threads
    if cluster.missing_threads:
        return
    end_generation(cluster.barrier)
    cluster.missing_threads = cluster.alive_threads
    for warp in cluster.warps:
        warp.cluster_arrived = 0


@native
def pass_cluster_barrier(warp: Warp, lanes: int) -> int:
    """Gives those of some lanes that pass."""
    cluster = warp.cta.cluster
    passing = lanes & warp.cluster_pending & ~warp.cluster_arrived
    acquire(warp.order, passing, cluster.barrier.ended_near)
    warp.cluster_pending &= ~passing
    if warp.launch.has_timeline:
        warp.launch.host.begin_wait(warp)
        if passing:
            warp.launch.host.end_wait(warp, cluster.last_arrival)
    return passing


@native
def stop_waiting_for(warp: Warp, lanes: int) -> None:
    """Some lanes have exited."""
    cta = warp.cta
    count_exited(warp.order, lanes, cta.exited)
    for number in range(NAMED_BARRIERS):
        barrier = cta.barriers[number]
        if barrier and barrier.is_open:
            _settle(warp, barrier)
    awaited = lanes & ~warp.cluster_arrived
    if warp.launch.has_cluster_barrier and awaited:
        count_exited(warp.order, awaited, cta.cluster.barrier)
        _count_in_cluster(cta.cluster, count_ones(awaited))
