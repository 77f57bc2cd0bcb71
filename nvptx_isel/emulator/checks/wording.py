"""The reports of the checker."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, Index
from ..base.faults import Fault
from ..base.store import Store
from ..base.threads import WARP
from .acts import Agent, Plane, Queue
from .history import History


class Conflict(NamedTuple):
    """Some accesses, and for each the stamp of an earlier one to the same place."""

    store: Store
    offsets: Array
    earlier: Array
    agent: Agent
    did: str
    does: str

    def at(self, index: Index) -> "Conflict":
        return self._replace(
            offsets=self.offsets[index], earlier=self.earlier[index], agent=self.agent.at(index)
        )


class Practice(NamedTuple):
    missing: str
    advice: str


NO_TCGEN05_FENCE = Practice(
    "no tcgen05.fence stands around the barrier between them",
    "run tcgen05.fence::before_thread_sync before the barrier, and tcgen05.fence::after_thread_sync after it",
)
ONE_WARP_WAITED = Practice(
    "not all four warps are known to have waited for the wgmma",
    "have the whole warpgroup meet at a barrier after wgmma.wait_group",
)
NO_PROXY_FENCE = Practice(
    "no proxy fence stands between them",
    "run fence.proxy.async after the earlier access and before the barrier",
)

_COMPLETIONS = {
    Queue.COPY: "run cp.async.commit_group and a cp.async.wait_group that covers the copy",
    Queue.BULK_READ: (
        "run cp.async.bulk.commit_group and a cp.async.bulk.wait_group.read that covers the copy"
    ),
    Queue.BULK_WRITE: (
        "run cp.async.bulk.commit_group and a cp.async.bulk.wait_group, without .read, that covers it"
    ),
    Queue.MAP: "wait for the copy, or run cp.async.bulk.commit_group and cp.async.bulk.wait_group.read 0",
    Queue.SIGNAL: "wait for the phase of the mbarrier that the copy completes on",
    Queue.WGMMA: "run wgmma.commit_group and a wgmma.wait_group that covers the product",
    Queue.MMA: "run tcgen05.commit, and wait for its mbarrier",
    Queue.CP: "run tcgen05.commit, and wait for its mbarrier",
    Queue.LD: "run tcgen05.wait::ld",
    Queue.ST: "run tcgen05.wait::st",
}
_FENCES = {
    Plane.SHARED_PROXY: (
        "have the writer run fence.proxy.async.shared::cta before it meets the thread that issues this"
    ),
    Plane.GLOBAL_PROXY: (
        "have the writer run fence.proxy.async.global before it meets the thread that issues this"
    ),
    Plane.MAP_RELEASED: (
        "have the writer run fence.proxy.tensormap::generic.release, or use tensormap.cp_fenceproxy"
    ),
    Plane.MAP_ACQUIRED: "run fence.proxy.tensormap::generic.acquire on the map before this copy",
}


class _Side(NamedTuple):
    queue: Queue
    is_barrier: bool
    line: str
    note: str
    thread: int


def _side(history: History, stamps: Array, verb: str) -> _Side:
    act, roster, lane = history.recall(stamps[:1])
    line = history.places.name(act.site)
    who = roster.warp_name(lane // WARP) if act.is_collective else roster.lane_name(lane)
    how = "in" if act.queue is Queue.THREAD else "asynchronously, for"
    note = f"{line} {'uses' if act.is_barrier else verb} it {how} {who}: {act.site.opcode}"
    return _Side(act.queue, act.is_barrier, line, note, int(history.threads(stamps[:1])[0]))


def _sides(history: History, conflict: Conflict) -> tuple[_Side, _Side, str]:
    """The earlier access, the later, and the start of a message on the two."""
    first = _side(history, conflict.earlier, conflict.did)
    second = _side(history, conflict.agent.stamps, conflict.does)
    place = conflict.store.describe(int(conflict.offsets[0]))
    does = "uses the mbarrier at" if second.is_barrier else conflict.does
    did = "uses as an mbarrier" if first.is_barrier else conflict.did
    return first, second, f"this {does} {place}, which {first.line} {did}"


def _meeting(history: History, conflict: Conflict, first: _Side, second: _Side) -> str:
    shape = history.recall(conflict.earlier[:1])[1].shape
    if first.thread // WARP == second.thread // WARP:
        return "have the lanes meet at bar.warp.sync"
    if first.thread // shape.cta_lanes == second.thread // shape.cta_lanes:
        return (
            "have the warps meet at bar.sync, or at an mbarrier that the first "
            "arrives on and the second waits for"
        )
    if first.thread // shape.cluster_lanes == second.thread // shape.cluster_lanes:
        return "have the CTAs meet at barrier.cluster, or at an mbarrier"
    return "have one CTA release a flag at .gpu scope and the other acquire it, or make both accesses atomic"


def race(history: History, conflict: Conflict) -> Fault:
    """It shows the two threads that are farthest apart, since what orders those orders the rest."""
    gaps = history.threads(conflict.earlier) ^ history.threads(conflict.agent.stamps)
    conflict = conflict.at(np.array([(gaps // WARP).argmax()]))
    first, second, both = _sides(history, conflict)
    advice = f"between the two, {_meeting(history, conflict, first, second)}"
    if first.queue is not Queue.THREAD:
        advice = f"between the two, {_COMPLETIONS[first.queue]}"
        if first.queue is not Queue.SIGNAL and first.thread // WARP != second.thread // WARP:
            advice += f"; then {_meeting(history, conflict, first, second)}"
    message = f"{both}, and nothing orders the two"
    return Fault("run-race", message, first.note, second.note, help=[advice], site=conflict.agent.act.site)


def missing_fence(history: History, conflict: Conflict, plane: Plane) -> Fault:
    first, second, both = _sides(history, conflict)
    message = f"{both}, and no proxy fence stands between them"
    return Fault("run-proxy-fence", message, first.note, second.note, help=[_FENCES[plane]])


def doubt(history: History, conflict: Conflict, practice: Practice) -> Fault:
    first, second, both = _sides(history, conflict)
    message, site = f"{both}, and {practice.missing}", conflict.agent.act.site
    return Fault("run-strict", message, first.note, second.note, help=[practice.advice], site=site)


def after_the_end(history: History, store: Store, offset: int, agent: Agent) -> Fault:
    side = _side(history, agent.stamps, "uses")
    advice = "have the CTAs meet at barrier.cluster after this, so that none ends before it"
    return Fault(
        "run-race", f"this uses {store.describe(offset)}, and that CTA has ended", side.note, help=[advice]
    )


def early_end(history: History, conflict: Conflict) -> Fault:
    side = _side(history, conflict.earlier, "uses")
    _, roster, lane = history.recall(conflict.agent.stamps[:1])
    message = (
        f"{roster.cta_name(lane // roster.shape.cta_lanes)} ends while this may still use its shared memory"
    )
    advice = _COMPLETIONS.get(side.queue, "have the CTAs meet at barrier.cluster")
    ending = f"it ends at {history.places.name(conflict.agent.act.site)}"
    site = history.recall(conflict.earlier[:1])[0].site
    return Fault("run-race", message, side.note, ending, help=[f"before the end, {advice}"], site=site)
