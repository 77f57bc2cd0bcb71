"""Keep the clocks of a wave as its threads synchronise."""

import numpy as np

from ..base.arrays import Array, by_value
from ..base.faults import Account
from ..base.threads import Lanes, Roster
from .acts import Act, Agent, Plane, Queue, Scope, fence_plane, stamped
from .clocks import DONE, Clocks, Groups, Row, joined
from .history import History
from .observer import Observer

_FAMILIES = {Queue.BULK_WRITE: Queue.BULK_READ, Queue.MAP: Queue.BULK_READ}
"""Queues that are committed together."""
_ISSUES = {Queue.MMA: Queue.ISSUED_MMA, Queue.CP: Queue.ISSUED_CP}
"""A `tcgen05.mma` follows each of these once it has been issued."""
_ALSO_WAITED = {
    Queue.BULK_READ: (Queue.MAP,),
    Queue.BULK_WRITE: (Queue.BULK_READ, Queue.MAP),
    Queue.WGMMA: (Queue.OWN_WGMMA,),
}


class Order(Observer):
    def __init__(self, history: History, roster: Roster, account: Account) -> None:
        self.history = history
        self.roster = roster
        self.shape = roster.shape
        self.account = account
        self.clocks = Clocks(roster, account)
        self.tcgen05_fences = np.zeros((2, roster.warps), np.int64)
        """When each warp last ran the one that goes after a barrier, and the one that goes before."""
        self._groups: dict[Queue, Groups] = {}
        self._observed: dict[int, Row] = {}
        """What relaxed waits have seen, by warp. A fence acquires it."""

    def agent(self, act: Act, lanes: Lanes) -> Agent:
        tick, clocks, queue = self.history.advance(act, self.roster), self.clocks, act.queue
        owners = self._warpgroups(lanes.warps) if queue is Queue.WGMMA else lanes.warps
        stamps = stamped(tick, act, clocks.columns(queue, owners), lanes.ids)
        if queue is Queue.THREAD and not act.is_collective:
            return Agent(act, stamps, lanes.warps, clocks.table)
        if queue is not Queue.THREAD:
            self._family(queue).issued[lanes.ids] = tick
        if queue in _ISSUES:
            clocks.enter(_ISSUES[queue], lanes.warp_ids, tick)
        return Agent(act, stamps, lanes.slots, self._view(queue, lanes.warp_ids))

    def _family(self, queue: Queue) -> Groups:
        family = _FAMILIES.get(queue, queue)
        if family not in self._groups:
            self._groups[family] = Groups(self.roster.lanes)
        return self._groups[family]

    def _warpgroups(self, warps: Array) -> Array:
        return warps - warps % self.shape.cta_warps % 4

    def _view(self, queue: Queue, warps: Array) -> Array:
        """What work is ordered after when some warps issue it."""
        clocks, tick = self.clocks, self.history.tick
        if queue is Queue.MMA:
            pipelined = [(clocks.block(done), clocks.block(issued)) for done, issued in _ISSUES.items()]
            clock = clocks.published(warps, tick)
            for done, issued in pipelined:
                clock[Plane.ORDER, :, done] = np.maximum(
                    clock[Plane.ORDER, :, done], clock[Plane.ORDER, :, issued]
                )
            return clock
        own = [clocks.columns(one, warps) for one in (Queue.LD, Queue.ST) if queue in (Queue.LD, Queue.ST)]
        clock = clocks.published(warps, tick)
        for columns in own:
            clock[Plane.ORDER, np.arange(len(warps)), columns] = tick
        return clock

    def signalling(self, act: Act, lanes: Lanes, ranks: Array, barriers: Array) -> Agent:
        tick, columns = self.history.advance(act, self.roster), ranks.copy()
        for barrier, index in by_value(barriers):
            columns[index] += self.clocks.block(Queue.SIGNAL, barrier).start
        clock = self.clocks.published(lanes.warp_ids, tick)
        return Agent(act, stamped(tick, act, columns, lanes.ids), lanes.slots, clock)

    def warpgroup(self, agent: Agent) -> Agent:
        planes, warps, width = agent.clock.shape
        clock = agent.clock.reshape(planes, warps // 4, 4, width).min(axis=2)
        return Agent(agent.act, agent.stamps[::4], np.arange(warps // 4), clock)

    def commit(self, family: Queue, lanes: Lanes) -> None:
        if family in self._groups:
            self._groups[family].commit(lanes)

    def wait(self, queue: Queue, lanes: Lanes, pending: int | None = None) -> None:
        groups, warps = self._groups.get(_FAMILIES.get(queue, queue)), lanes.warp_ids
        if not groups:
            return
        if pending is None:
            ticks = np.maximum.reduceat(groups.issued[lanes.ids], lanes.starts)
        else:
            ticks = groups.completed(lanes, pending)
        self.clocks.enter(queue, warps, ticks, self._warpgroups(warps) if queue is Queue.WGMMA else None)
        for other in _ALSO_WAITED.get(queue, ()):
            self.clocks.enter(other, warps, ticks)

    def release(self, warps: Array, is_relaxed: bool = False) -> Row | None:
        row: Row = self.clocks.published(warps, self.history.tick).max(axis=1)
        return self.clocks.weakened(row) if is_relaxed else row

    def completion(self, lanes: Lanes, queues: tuple[Queue, ...]) -> list[Row | None]:
        used = [queue for queue in queues if (queue, 0) in self.clocks.blocks]
        clock = self.clocks.published(lanes.warp_ids, self.history.tick)
        for queue in used:
            ticks = np.maximum.reduceat(self._family(queue).issued[lanes.ids], lanes.starts)
            where = DONE, np.arange(len(ticks)), self.clocks.columns(queue, lanes.warp_ids)
            clock[where] = np.maximum(clock[where], ticks)
        rows = [clock[:, slot] for slot in range(clock.shape[1])]
        return [rows[slot] for slot in lanes.slots.tolist()]

    def end_phase(self, row: Row | None, rank: int, barrier: int) -> Row | None:
        columns = self.clocks.blocks.get((Queue.SIGNAL, barrier))
        if not columns:
            return row
        landed = np.zeros((len(Plane), columns.stop + 1), np.int32)
        landed[DONE, columns.start + rank] = self.history.tick
        return joined(row, landed)

    def acquire(self, row: Row | None, warps: Array, is_relaxed: bool = False) -> None:
        if row is None:
            return
        if is_relaxed:
            for warp in warps.tolist():
                self._observed[warp] = joined(self._observed.get(warp), row)
            row = self.clocks.weakened(row)
        self.clocks.join(row, warps)

    def meet_in_warps(self, warps: Array) -> None:
        self.clocks.enter(Queue.THREAD, warps, self.history.tick)

    def meet_in_ctas(self, ctas: Array) -> None:
        each = self.shape.cta_warps
        self.meet_in_warps((ctas[:, None] * each + np.arange(each)).reshape(-1))
        table = self.clocks.table.reshape(len(Plane), self.roster.ctas, each, -1)
        table[:, ctas] = table[:, ctas].max(axis=2, keepdims=True)

    def fence(self, lanes: Lanes, scope: Scope, acquires: bool, releases: bool) -> None:
        flags = self.history.flags
        if acquires:
            for warp in self._observed.keys() & lanes.warp_ids.tolist():
                self.clocks.join(self._observed.pop(warp), warp)
        if acquires and flags.acquires:
            first = self.roster.serial * self.history.wave_span // self.shape.cta_lanes
            for cta in np.unique(lanes.ctas).tolist():
                flags.fences |= {(first + cta, one): self.history.tick for one in range(Scope.CTA, scope + 1)}
        if releases:
            self.proxy_fence(lanes, tuple(map(Plane, range(Plane.CTA_FENCE, fence_plane(scope) + 1))))

    def proxy_fence(self, lanes: Lanes, planes: tuple[Plane, ...]) -> None:
        warps, table = lanes.warp_ids, self.clocks.table
        known = self.clocks.published(warps, self.history.tick)[Plane.ORDER]
        for plane in planes:
            table[plane, warps] = np.maximum(table[plane, warps], known)

    def tcgen05_fence(self, lanes: Lanes, is_before: bool) -> None:
        self.tcgen05_fences[int(is_before), lanes.warp_ids] = self.history.tick
