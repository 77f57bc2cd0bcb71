"""Order that passes through atomics and flags.

A vector clock across clusters would grow with the square of the grid. So each release is kept as a node,
linked to the one that it continues, and an acquire only notes the node that it saw. The links are followed
when two accesses conflict and the clocks do not order them, which is rare.
"""

from bisect import bisect_right
from collections import defaultdict
from heapq import heappop, heappush
from typing import NamedTuple, TypeVar

import numpy as np

from ..base.arrays import Array, by_value
from ..base.faults import Account
from ..base.threads import WARP, Shape
from .acts import Plane, Scope, column_of, fence_plane, scope_of, tick_of
from .clocks import Row, joined

Number = TypeVar("Number", int, Array)
_PURPOSE = "the record of releases that finds races"


class Releases(NamedTuple):
    """The nodes of one instruction."""

    previous: Array
    stamps: Array
    threads: Array
    clock: Array
    rows: Array


class Acquire(NamedTuple):
    tick: int
    thread: int
    """The first of its warp."""
    nodes: list[int]
    scope: Scope
    needs_fence: bool


class Flags:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._firsts: list[int] = []
        self._releases: list[Releases] = []
        self._next = 1
        self.acquires: dict[int, list[Acquire]] = defaultdict(list)
        """By cluster."""
        self.fences: dict[tuple[int, int], int] = {}
        """When each CTA last ran a fence that covers a scope."""

    def reserve(self, count: int) -> Array:
        """The numbers that the next nodes will have."""
        return np.arange(self._next, self._next + count)

    def add(self, releases: Releases) -> None:
        self._account.take(sum(array.nbytes for array in releases), _PURPOSE)
        self._firsts.append(self._next)
        self._releases.append(releases)
        self._next += len(releases.stamps)

    def node(self, number: int) -> tuple[Releases, int]:
        position = bisect_right(self._firsts, number) - 1
        return self._releases[position], number - self._firsts[position]


def distance(shape: Shape, first: Number, second: Number) -> Number:
    """The smallest scope that holds both of two threads."""
    cta, cluster = shape.cta_lanes, shape.cluster_lanes
    return (first // cta != second // cta) + 1 + (first // cluster != second // cluster)


class Horizon:
    """What one warp knows through flags. It only grows, and is worked out no further than it is asked."""

    def __init__(self, flags: Flags, shape: Shape) -> None:
        self._flags = flags
        self._shape = shape
        self._rows: dict[int, Row] = {}
        """By cluster."""
        self._stamps: set[int] = set()
        """Those of the releases themselves."""
        self._seen: set[int] = set()
        self._waiting: list[tuple[int, int, int]] = []
        self._read: dict[int, int] = {}
        self._unknown: dict[int, list[Acquire]] = {}

    def learn(self, cluster: int, ticks: Array) -> None:
        """Take in the acquires of a cluster that a clock of it covers."""
        acquires, still = self._flags.acquires.get(cluster, []), []
        for acquire in [*self._unknown.get(cluster, []), *acquires[self._read.get(cluster, 0) :]]:
            is_known = ticks[acquire.thread % self._shape.cluster_lanes // WARP] >= acquire.tick
            scope = self._scope(acquire) if is_known else Scope.WEAK
            if scope:
                for node in acquire.nodes:
                    heappush(self._waiting, (-node, acquire.thread, scope))
            if scope < acquire.scope:
                still.append(acquire)
        self._unknown[cluster], self._read[cluster] = still, len(acquires)

    def _scope(self, acquire: Acquire) -> int:
        if not acquire.needs_fence:
            return acquire.scope
        cta = acquire.thread // self._shape.cta_lanes
        for scope in range(acquire.scope, 0, -1):
            if self._flags.fences.get((cta, scope), 0) >= acquire.tick:
                return scope
        return 0

    def covers(self, stamps: Array, clusters: Array, plane: int) -> Array:
        known = np.zeros(len(stamps), bool)
        for cluster, index in by_value(clusters):
            known[index] = self._covered(stamps[index], cluster, plane)
            while not known[index].all() and self._walk_to(cluster):
                known[index] = self._covered(stamps[index], cluster, plane)
        return known

    def _covered(self, stamps: Array, cluster: int, plane: int) -> Array:
        row = self._rows.get(cluster)
        if row is None:
            return np.zeros(len(stamps), bool)
        known: Array = row[plane].take(column_of(stamps), mode="clip") >= tick_of(stamps)
        for position in (~known & (scope_of(stamps) > 0)).nonzero()[0]:
            known[position] = plane <= Plane.ALIVE and int(stamps[position]) in self._stamps
        return known

    def _walk_to(self, wanted: int) -> bool:
        """Follow the newest nodes until one is of the cluster."""
        shape = self._shape
        while self._waiting:
            negated, acquirer, scope = heappop(self._waiting)
            if -negated in self._seen:
                continue
            releases, position = self._flags.node(-negated)
            if previous := int(releases.previous[position]):
                heappush(self._waiting, (-previous, acquirer, scope))
            thread = int(releases.threads[position])
            needed = distance(shape, thread, acquirer)
            if needed > min(scope, int(scope_of(releases.stamps[position]))):
                continue
            self._seen.add(-negated)
            self._stamps.add(int(releases.stamps[position]))
            row = releases.clock[:, releases.rows[position]].copy()
            row[Plane.ORDER] = row[fence_plane(needed)]
            cluster = thread // shape.cluster_lanes
            self._rows[cluster] = row = joined(self._rows.get(cluster), row)
            self.learn(cluster, row[Plane.ORDER])
            if cluster == wanted:
                return True
        return False
