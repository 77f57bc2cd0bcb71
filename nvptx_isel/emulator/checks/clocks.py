"""The vector clocks of one wave.

Each warp has a row. Each queue in its cluster has a column, which holds the tick up to which the warp is
ordered after that queue's accesses. A warp's own column says when its lanes last met.
"""

import numpy as np

from ..base.arrays import Array
from ..base.faults import Account, Fault
from ..base.threads import Lanes, Roster
from .acts import MOST_COLUMNS, Plane, Queue

Row = Array
"""Planes by columns. One that was taken before a column was added is shorter."""

DONE = slice(Plane.ORDER, Plane.ALIVE + 1)
"""The planes that a completion enters."""
_MOST_GROUPS = 32


def joined(first: Row | None, second: Row) -> Row:
    if first is None:
        return second
    short, long = sorted((first, second), key=lambda row: row.shape[1])
    row = long.copy()
    np.maximum(short, long[:, : short.shape[1]], out=row[:, : short.shape[1]])
    return row


class Clocks:
    def __init__(self, roster: Roster, account: Account) -> None:
        self._account = account
        self.shape = roster.shape
        self.table = np.zeros((len(Plane), roster.warps, 1), np.int32)
        """The last column stays 0."""
        self.blocks: dict[tuple[Queue, int], slice] = {}
        self.block(Queue.THREAD)

    def block(self, queue: Queue, barrier: int = 0) -> slice:
        """The columns of a queue: one for each warp of a cluster, or for a barrier one for each CTA."""
        if (queue, barrier) not in self.blocks:
            count = self.shape.cluster_ctas if queue is Queue.SIGNAL else self.shape.cluster_warps
            planes, warps, width = self.table.shape
            if width + count > MOST_COLUMNS:
                raise Fault(
                    "run-limit", "a cluster has too many mbarriers to find races", help=["pass -Wno-run"]
                )
            self._account.take(planes * warps * count * 4, "the clocks that find races")
            self.table = np.concatenate([self.table, np.zeros((planes, warps, count), np.int32)], axis=2)
            self.blocks[queue, barrier] = slice(width - 1, width - 1 + count)
        return self.blocks[queue, barrier]

    def columns(self, queue: Queue, warps: Array) -> Array:
        return self.block(queue).start + warps % self.shape.cluster_warps

    def published(self, warps: Array, tick: int) -> Array:
        """Copies of some rows, which also cover all that the warps themselves have done."""
        clock = self.table[:, warps]
        clock[DONE, np.arange(len(warps)), warps % self.shape.cluster_warps] = tick
        return np.ascontiguousarray(clock)

    def enter(self, queue: Queue, warps: Array, ticks: Array | int, owners: Array | None = None) -> None:
        """Order some warps after their own queue, or after that of `owners`, up to a tick."""
        columns = self.columns(queue, warps if owners is None else owners)
        self.table[DONE, warps, columns] = np.maximum(self.table[DONE, warps, columns], ticks)

    def weakened(self, row: Row) -> Row:
        """What a relaxed operation passes on: what was fenced, and which asynchronous work is done."""
        weak = row.copy()
        for (queue, _), columns in self.blocks.items():
            if queue in (Queue.THREAD, Queue.COPY, Queue.SIGNAL):
                weak[Plane.ORDER, columns] = row[Plane.CTA_FENCE, columns]
        return weak

    def join(self, row: Row, warps: Array | int) -> None:
        width = row.shape[1]
        rows = row if isinstance(warps, int) else row[:, None]
        self.table[:, warps, :width] = np.maximum(self.table[:, warps, :width], rows)


class Groups:
    """For each lane, the tick of its last issue, and what that was at each of its commits."""

    def __init__(self, lanes: int) -> None:
        self.issued = np.zeros(lanes, np.int32)
        self._commits = np.zeros(lanes, np.int64)
        self._closed = np.zeros((lanes, _MOST_GROUPS), np.int32)

    def commit(self, lanes: Lanes) -> None:
        self._closed[lanes.ids, self._commits[lanes.ids] % _MOST_GROUPS] = self.issued[lanes.ids]
        self._commits[lanes.ids] += 1

    def completed(self, lanes: Lanes, pending: int) -> Array:
        """For each warp, the tick that a wait covers if it leaves some groups pending."""
        numbers = self._commits[lanes.ids] - min(pending, _MOST_GROUPS - 1) - 1
        ticks = np.where(numbers >= 0, self._closed[lanes.ids, numbers % _MOST_GROUPS], 0)
        return np.maximum.reduceat(ticks, lanes.starts)
