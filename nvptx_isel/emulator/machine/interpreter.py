"""Run the warps of a cluster in turns."""

from enum import IntEnum

from ..checks.collection import collect_if_due
from ..native import entry, inlined, native, seldom
from ..native.primitives import unsigned_shift, words_equal_to
from .clusters import retire_cluster, start_cluster
from .code import IDLE_TURNS, Op, Polls
from .splits import add_split, resume
from .state import Cluster, Launch, Warp
from .watching import watch_registers

_ROUNDS_BETWEEN_OVERTAKING = 8


class Outcome(IntEnum):
    DONE = 0
    """No cluster is left to start."""
    BUSY = 1
    POLLING = 2
    """It spins on global memory, so other clusters should run."""
    STUCK = 3


@seldom
def _run_with_unwritten_guard(warp: Warp, op: Op, lanes: int) -> None:
    """What a mere computation gives is uninitialised too."""
    unwritten = warp.register(op.guard).unwritten_lanes & warp.lanes
    if op.effect:
        warp.report_unwritten(op.guard, warp.lanes, "decides whether this runs")
    if lanes:
        op.run(warp, op, lanes)
    if not op.effect:
        warp.register(op.result).mark_unwritten(-1, unwritten)


@inlined
def _run_lanes(warp: Warp) -> None:
    """Until they stop, or reach others."""
    launch = warp.launch
    trace = warp.order.trace.lanes
    op = warp.next
    while op and op.rank < warp.stop_rank:
        warp.op = op
        warp.next = op.next
        launch.instructions += op.instructions
        lanes = warp.lanes
        is_doubtful = False
        if op.guard:
            guard = warp.register(op.guard)
            is_doubtful = guard.unwritten_lanes & lanes != 0
            lanes &= ~words_equal_to(guard.values, op.skipping_value)
        if op.effect:
            trace[op.effect] |= lanes
        if op.watch and warp.is_watching and lanes:
            watch_registers(warp, op.watch, lanes)
        if is_doubtful:
            _run_with_unwritten_guard(warp, op, lanes)
        elif lanes:
            op.run(warp, op, lanes)
        op = warp.next
    if op:
        add_split(warp, op, warp.frame, warp.lanes)


@native
def _take_turn(warp: Warp, may_overtake: bool) -> bool:
    """Gives whether any lane ran."""
    has_run = False
    warp.is_turn_over = False
    warp.launch.warp = warp
    while not warp.is_turn_over and resume(warp, may_overtake):
        has_run = True
        _run_lanes(warp)
    return has_run


@native
def _next_random(launch: Launch) -> int:
    """It stays 0 without a seed."""
    if launch.random:
        launch.random = (launch.random * 6364136223846793005 + 1442695040888963407) | 1
    return unsigned_shift(launch.random, 33)


@native
def _run_round(cluster: Cluster, may_overtake: bool) -> tuple[bool, bool]:
    """Gives whether any warp ran, and whether any did more than to go round a loop in vain.

    A seed chooses the first warp, and the direction.
    """
    launch = cluster.launch
    count = len(cluster.warps)
    random = _next_random(launch)
    has_run = has_worked = False
    for turn in range(count):
        warp = cluster.warps[((random >> 1) + (-turn if random & 1 else turn)) % count]
        if warp.alive and _take_turn(warp, may_overtake):
            has_run = True
            has_worked |= not warp.idle_turns
            warp.idle_turns = max(0, warp.idle_turns - 1)
            collect_if_due(launch.checker)
    return has_run, has_worked


@native
def _run_cluster(cluster: Cluster) -> int:
    launch = cluster.launch
    rounds = idle_rounds = 0
    may_overtake = cluster.polls != 0
    cluster.polls = 0
    while cluster.alive_threads:
        news = launch.news()
        has_run, has_worked = _run_round(cluster, may_overtake)
        idle_rounds = 0 if has_worked or launch.news() != news else idle_rounds + 1
        if (not has_run and may_overtake) or idle_rounds > 4 * IDLE_TURNS:
            for warp in cluster.warps:
                cluster.polls |= warp.idle_polls if warp.idle_turns else 0
                for split in warp.splits:
                    cluster.polls |= split.polls
            return Outcome.STUCK
        rounds += 1
        may_overtake = not has_run or rounds % _ROUNDS_BETWEEN_OVERTAKING == 0
        if cluster.alive_threads and cluster.polls & Polls.GLOBAL:
            return Outcome.POLLING
        if cluster.alive_threads and launch.instructions >= launch.turn_end:
            cluster.polls |= Polls.LOOP
            return Outcome.BUSY
    retire_cluster(cluster)
    return Outcome.DONE


@entry
def run_clusters(cluster: Cluster) -> int:
    """Run the cluster that is in some room, and after it those that have not started. Gives an `Outcome`."""
    launch = cluster.launch
    while cluster.alive_threads or launch.started < launch.clusters:
        if not cluster.alive_threads:
            if launch.instructions >= launch.turn_end:
                return Outcome.BUSY
            start_cluster(cluster)
        outcome = _run_cluster(cluster)
        if outcome != Outcome.DONE:
            return outcome
    return Outcome.DONE
