"""Compare each access with those that its memory has had."""

import numpy as np

from ..base.arrays import Array, Index, by_value, run_starts, within
from ..base.faults import Account
from ..base.store import Store
from ..base.threads import WARP, Lanes, Roster
from . import wording
from .acts import (
    WHO,
    Act,
    Agent,
    Plane,
    Proxy,
    Queue,
    Scope,
    column_of,
    fence_plane,
    lane_of,
    proxy_of,
    scope_of,
    tick_of,
)
from .copies_of_work import CopiesOfWork
from .flags import Acquire, Horizon, Releases, distance
from .history import History
from .order import Order
from .shadow import Shadow
from .wording import Conflict

_PROXY_PLANES = {"shared": Plane.SHARED_PROXY, "global": Plane.GLOBAL_PROXY}
_TENSOR_CORES = Queue.WGMMA, Queue.MMA, Queue.CP


class Checker(Order):
    def __init__(self, history: History, roster: Roster, account: Account) -> None:
        super().__init__(history, roster, account)
        self._shadows: dict[Store, Shadow] = {}
        self._heads: dict[Store, Array] = {}
        self._horizons: dict[tuple[str, int, Plane], Horizon] = {}
        self._visits = np.zeros((roster.ctas, 0), np.int64)
        """For each CTA and column, the last access to its shared memory by a peer or by asynchronous work."""
        self._copies_of_work = CopiesOfWork(history, roster)
        self._has_ended = np.zeros(roster.ctas, bool)

    def _shadow(self, store: Store) -> Shadow:
        is_global = store.space == "global"
        shadows = self.history.shadows if is_global else self._shadows
        if store not in shadows:
            shadows[store] = Shadow(len(store.data), self.history.account if is_global else self.account)
        return shadows[store]

    def read(self, store: Store, offsets: Array, size: int, agent: Agent) -> None:
        if store.space == "local" or not store.may_be_written:
            return
        self._visit(store, offsets, agent)
        shadow = self._shadow(store)
        cells, owners = shadow.cells(offsets, size, shadow.reads)
        reader, places = (agent, offsets) if owners is None else (agent.at(owners), offsets[owners])
        for earlier, index in shadow.writes.at(cells):
            conflict = Conflict(store, places[index], earlier, reader.at(index), "writes", "reads")
            self._judge(conflict, self._unordered(conflict))
            self._need_proxy_fences(conflict)
        if self.history.wanted.races:
            last = shadow.reads.last(cells)
            if last.any():
                kept = self._unknown(store, last, reader, Plane.ORDER)
                kept = kept[(last[kept] ^ reader.stamps[kept]) & WHO != 0]
                shadow.reads.spill(cells[kept], last[kept])
            displaced = shadow.reads.record(cells, reader.stamps)
            shadow.reads.spill(cells[displaced], reader.stamps[displaced])
        if agent.act.scope and (heads := self._heads_of(store).get(store)) is not None:
            self._note_acquires(agent, heads[offsets >> 2])

    def wrote(self, store: Store, offsets: Array, size: int, agent: Agent, old: Array, new: Array) -> None:
        if store.space == "local":
            return
        self._visit(store, offsets, agent)
        shadow, act = self._shadow(store), agent.act
        if store.space == "global":
            self._copies_of_work.note_store(agent)
        cells, owners = shadow.cells(offsets, size, shadow.writes)
        writer, places = (agent, offsets) if owners is None else (agent.at(owners), offsets[owners])
        if owners is None:
            owners = np.arange(len(cells))
        if act.scope and act.queue is Queue.THREAD:
            self._link(store, offsets, agent)
        kept_writes, kept_reads = [], []
        for earlier, index in shadow.writes.at(cells):
            conflict = Conflict(store, places[index], earlier, writer.at(index), "writes", "writes")
            unordered = self._unordered(conflict)
            accesses = owners[within(index, unordered)]
            is_alike = (old[accesses] == new[accesses]).all(axis=1) & (not act.is_update)
            self._judge(conflict, unordered[~is_alike])
            self._doubt(conflict)
            if act.is_update and act.scope:  # Those who update it later must follow an ordinary write too.
                weak = ((scope_of(earlier) == Scope.WEAK) & (earlier != 0)).nonzero()[0]
                unordered = weak if act.observes else np.concatenate([unordered, weak])
            kept_writes.append((cells[within(index, unordered)], earlier[unordered]))
        for earlier, index in shadow.reads.at(cells):
            conflict = Conflict(store, places[index], earlier, writer.at(index), "reads", "writes")
            unordered = self._unordered(conflict)
            self._judge(conflict, unordered)
            self._doubt(conflict)
            kept_reads.append((cells[within(index, unordered)], earlier[unordered]))
        if kept_reads:
            shadow.reads.clear(cells)
        shadow.writes.clear_spills(cells)
        for trail, kept in (shadow.reads, kept_reads), (shadow.writes, kept_writes):
            for some, stamps in kept:
                trail.spill(some, stamps)
        displaced = shadow.writes.record(cells, writer.stamps)
        if len(displaced):
            last = shadow.writes.last(cells[displaced])
            conflict = Conflict(store, places[displaced], last, writer.at(displaced), "writes", "writes")
            is_lost = (store.peek(places[displaced], size) != new[owners[displaced]]).any(axis=1)
            self._judge(conflict, is_lost.nonzero()[0])
            if not act.observes:
                shadow.writes.spill(cells[displaced], writer.stamps[displaced])

    def _threads(self, agent: Agent) -> Array:
        return self.roster.serial * self.history.wave_span + agent.lanes

    def _unknown(self, store: Store, earlier: Array, agent: Agent, plane: Plane) -> Array:
        """The positions of the stamps that the clocks do not cover."""
        width, columns = agent.clock.shape[2], np.minimum(column_of(earlier), agent.clock.shape[2] - 1)
        is_unknown = agent.clock[plane].take(agent.rows * width + columns) < tick_of(earlier)
        if agent.act.queue is Queue.THREAD and plane <= Plane.ALIVE:
            is_unknown &= (earlier ^ agent.stamps) & WHO != 0
        if store.space == "global":
            each = self.shape.cluster_lanes
            is_unknown |= (self.history.threads(earlier) // each != self._threads(agent) // each) & (
                earlier != 0
            )
        return is_unknown.nonzero()[0]

    def _unordered(self, conflict: Conflict) -> Array:
        return self._unknown(conflict.store, conflict.earlier, conflict.agent, conflict.agent.plane)

    def _judge(self, conflict: Conflict, suspects: Array) -> None:
        """Raise the race, unless each of the suspects is atomic to its access or is ordered by a flag."""
        if not len(suspects) or not self.history.wanted.races:
            return
        conflict = conflict.at(suspects)
        if scope := conflict.agent.act.scope:
            needed = distance(
                self.shape, self.history.threads(conflict.earlier), self._threads(conflict.agent)
            )
            conflict = conflict.at((np.minimum(scope_of(conflict.earlier), scope) < needed).nonzero()[0])
        conflict = self._beyond_flags(conflict, conflict.agent.plane)
        if len(conflict.earlier):
            self._copies_of_work.judge(conflict)

    def _uncovered(self, conflict: Conflict, plane: Plane) -> Conflict:
        unknown = self._unknown(conflict.store, conflict.earlier, conflict.agent, plane)
        return self._beyond_flags(conflict.at(unknown), plane)

    def _need_proxy_fences(self, conflict: Conflict) -> None:
        act, wanted = conflict.agent.act, self.history.wanted
        self._doubt(conflict)
        if act.proxy is not Proxy.ASYNC or not wanted.proxy_fences or conflict.store.space == "tensor":
            return
        highest = Proxy.GENERIC if act.queue in _TENSOR_CORES else Proxy.COPY
        generic = ((proxy_of(conflict.earlier) <= highest) & (conflict.earlier != 0)).nonzero()[0]
        planes = [_PROXY_PLANES[conflict.store.space]]
        if act.queue is Queue.MAP:
            planes = [Plane.MAP_RELEASED, Plane.MAP_ACQUIRED]
        for plane in planes if len(generic) else ():
            unfenced = self._uncovered(conflict.at(generic), plane)
            if len(unfenced.earlier):
                raise wording.missing_fence(self.history, unfenced, plane)

    def _doubt(self, conflict: Conflict) -> None:
        """Warn of what is ordered only by the practice of real kernels."""
        if not self.history.wanted.strict or not conflict.earlier.any():
            return
        conflict = conflict.at(conflict.earlier.nonzero()[0])
        earlier, agent, space = conflict.earlier, conflict.agent, conflict.store.space
        if space == "tensor":
            theirs, mine, ticks = lane_of(earlier) // WARP, agent.lanes // WARP, tick_of(earlier)
            is_moved = self._is_in(Queue.LD, earlier) | self._is_in(Queue.ST, earlier)
            after, before = self.tcgen05_fences
            is_unfenced = (after[mine] < ticks) | is_moved & (before[theirs] < ticks)
            self._warn(conflict, (is_unfenced & (theirs != mine)).nonzero()[0], wording.NO_TCGEN05_FENCE)
            return
        if agent.act.proxy is Proxy.ASYNC and agent.act.queue is not Queue.MAP:
            proxies = proxy_of(earlier)
            doubted = proxies <= Proxy.COPY if conflict.does == "writes" else proxies == Proxy.COPY
            if doubted.any() and space == "shared":
                unfenced = self._uncovered(conflict.at(doubted.nonzero()[0]), Plane.SHARED_PROXY)
                self._warn(unfenced, np.arange(len(unfenced.earlier)), wording.NO_PROXY_FENCE)
        if space == "shared" and (Queue.OWN_WGMMA, 0) in self.clocks.blocks:
            read = self._is_in(Queue.WGMMA, earlier).nonzero()[0]
            shift = self.clocks.block(Queue.OWN_WGMMA).start - self.clocks.block(Queue.WGMMA).start
            columns = column_of(earlier[read])[:, None] + shift + np.arange(4)
            waited = agent.clock[Plane.ORDER][agent.rows[read, None], columns].min(axis=1, initial=1 << 30)
            self._warn(conflict, read[waited < tick_of(earlier[read])], wording.ONE_WARP_WAITED)

    def _is_in(self, queue: Queue, stamps: Array) -> Array:
        columns = self.clocks.blocks.get((queue, 0), slice(0, 0))
        return (column_of(stamps) >= columns.start) & (column_of(stamps) < columns.stop)

    def _warn(self, conflict: Conflict, index: Index, practice: wording.Practice) -> None:
        conflict = conflict.at(index)
        if len(conflict.earlier) and (conflict.agent.act.site, practice.advice) not in self.history.warnings:
            self.history.warn(wording.doubt(self.history, conflict, practice))

    def _heads_of(self, store: Store) -> dict[Store, Array]:
        return self.history.heads if store.space == "global" else self._heads

    def _link(self, store: Store, offsets: Array, agent: Agent) -> None:
        """A strong write starts a sequence of releases, and an update continues one."""
        act, flags, all_heads, words = agent.act, self.history.flags, self._heads_of(store), offsets >> 2
        warps, rows = np.unique(agent.lanes // WARP, return_inverse=True)
        clock = self.clocks.published(warps, self.history.tick)
        if act.releases:
            clock[Plane.CTA_FENCE : fence_plane(act.scope) + 1] = clock[Plane.ORDER]
        is_release = bool(clock[Plane.CTA_FENCE].any())
        if store not in all_heads and not is_release:
            return
        if store not in all_heads:
            account = self.history.account if store.space == "global" else self.account
            account.take(len(store.data), "the record of releases that finds races")
            all_heads[store] = np.zeros(len(store.data) // 4 + 1, np.int32)
        heads = all_heads[store]
        previous = heads[words] if act.is_update else np.zeros(len(words), np.int32)
        if is_release:
            nodes = flags.reserve(len(words))
            if act.is_update:
                order = words.argsort(kind="stable")
                follows = np.ones(len(words), bool)
                follows[run_starts(words[order])] = False
                previous[order[follows]] = nodes[order[follows.nonzero()[0] - 1]]
            flags.add(Releases(previous, agent.stamps, self._threads(agent), clock, rows))
            heads[words] = nodes
        elif not act.is_update:
            heads[words] = 0
        if act.observes or act.acquires:
            self._note_acquires(agent, previous)

    def _note_acquires(self, agent: Agent, nodes: Array) -> None:
        seeing, act = nodes.nonzero()[0], agent.act
        for warp, index in by_value(self._threads(agent)[seeing] // WARP):
            seen = np.unique(nodes[seeing[index]]).tolist()
            acquire = Acquire(self.history.tick, warp * WARP, seen, act.scope, not act.acquires)
            self.history.flags.acquires[warp // self.shape.cluster_warps].append(acquire)

    def _beyond_flags(self, conflict: Conflict, plane: Plane) -> Conflict:
        """The part that no flag orders."""
        if not len(conflict.earlier) or not self.history.flags.acquires:
            return conflict
        agent, each = conflict.agent, self.shape.cluster_lanes
        clusters, is_known = self.history.threads(conflict.earlier) // each, np.zeros(len(agent.rows), bool)
        # A fence may stand before the release, or after the acquire.
        ways = [(Plane.ORDER, plane), (plane, Plane.ORDER)] if plane > Plane.ALIVE else [(Plane.ORDER, plane)]
        threads, shape = self._threads(agent), self.shape
        for mine, theirs in ways:
            # What all warps of a CTA know is worked out once, and mostly does.
            for cta, index in by_value(threads // shape.cta_lanes):
                first = int(agent.lanes[index[0]]) // shape.cta_lanes * shape.cta_warps
                ticks = self.clocks.table[mine, first : first + shape.cta_warps].min(axis=0)
                horizon = self._horizon(("CTA", cta, mine), cta // shape.cluster_ctas, ticks)
                is_known[index] |= horizon.covers(conflict.earlier[index], clusters[index], theirs)
            rest = (~is_known).nonzero()[0]
            for warp, some in by_value(threads[rest] // WARP):
                index = rest[some]
                ticks = agent.clock[mine, agent.rows[index[0]]].copy()
                if mine is Plane.ORDER:
                    ticks[warp % shape.cluster_warps] = self.history.tick
                horizon = self._horizon(("warp", warp, mine), warp // shape.cluster_warps, ticks)
                is_known[index] |= horizon.covers(conflict.earlier[index], clusters[index], theirs)
        return conflict.at((~is_known).nonzero()[0])

    def _horizon(self, key: tuple[str, int, Plane], cluster: int, ticks: Array) -> Horizon:
        if key not in self._horizons:
            self._horizons[key] = Horizon(self.history.flags, self.shape)
        self._horizons[key].learn(cluster, ticks)
        return self._horizons[key]

    def _visit(self, store: Store, offsets: Array, agent: Agent) -> None:
        is_own = agent.act.queue is Queue.THREAD and self.shape.cluster_ctas == 1
        if store.space != "shared" or is_own or not self.history.wanted.races:
            return
        ctas, stamps = offsets // (len(store.data) // self.roster.ctas), agent.stamps
        if self._has_ended[ctas].any():
            first = self._has_ended[ctas].argmax()
            raise wording.after_the_end(
                self.history, store, int(offsets[first]), agent.at(slice(first, first + 1))
            )
        width = self.clocks.table.shape[2]
        if self._visits.shape[1] < width:
            self._visits = np.pad(self._visits, ((0, 0), (0, width - self._visits.shape[1])))
        self._visits.reshape(-1)[ctas * width + column_of(stamps)] = stamps

    def ended(self, ctas: Array, shared: Store, act: Act) -> None:
        self._has_ended[ctas] = True
        if not self._visits[ctas].any():
            return
        self.meet_in_ctas(ctas)
        rows, columns = self._visits[ctas].nonzero()
        agent = self.agent(act, Lanes(ctas * self.shape.cta_lanes, self.shape)).at(rows)
        conflict = Conflict(shared, rows, self._visits[ctas[rows], columns], agent, "uses", "ends")
        unfinished = self._uncovered(conflict, Plane.ALIVE)
        if len(unfinished.earlier):
            raise wording.early_end(self.history, unfinished)
