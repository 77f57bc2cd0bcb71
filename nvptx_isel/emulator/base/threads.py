"""The shape of a launch, and sets of its threads.

The threads that are resident together are numbered as lanes: cluster after cluster, CTA after CTA, and each
CTA padded to whole warps.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from .arrays import Array, aligned, run_starts

Triple = tuple[int, int, int]
WARP = 32
WHOLE_WARP = 0xFFFFFFFF


def coordinates(numbers: Array, extents: Triple) -> tuple[Array, Array, Array]:
    x, y, _ = extents
    return numbers % x, numbers // x % y, numbers // (x * y)


@dataclass(frozen=True)
class Shape:
    grid: Triple
    block: Triple
    cluster: Triple
    shared: int
    """Bytes of dynamic shared memory."""
    is_cluster_explicit: bool

    @cached_property
    def cluster_grid(self) -> Triple:
        x, y, z = (whole // part for whole, part in zip(self.grid, self.cluster, strict=True))
        return x, y, z

    @cached_property
    def clusters(self) -> int:
        return prod(self.cluster_grid)

    @cached_property
    def cluster_ctas(self) -> int:
        return prod(self.cluster)

    @cached_property
    def threads(self) -> int:
        return prod(self.block)

    @cached_property
    def cta_lanes(self) -> int:
        return aligned(self.threads, WARP)

    @cached_property
    def cta_warps(self) -> int:
        return self.cta_lanes // WARP

    @cached_property
    def cluster_lanes(self) -> int:
        return self.cta_lanes * self.cluster_ctas

    @cached_property
    def cluster_warps(self) -> int:
        return self.cluster_lanes // WARP

    def cta_index(self, clusters: Array, ranks: Array) -> list[Array]:
        """`%ctaid`, from the number of a cluster and the rank in it."""
        outer, inner = coordinates(clusters, self.cluster_grid), coordinates(ranks, self.cluster)
        return [outer[axis] * self.cluster[axis] + inner[axis] for axis in range(3)]


class Roster:
    """Which clusters of the grid a wave holds."""

    def __init__(self, serial: int, shape: Shape, clusters: Array) -> None:
        self.serial = serial
        self.shape = shape
        self.clusters = clusters
        self.ctas = len(clusters) * shape.cluster_ctas
        self.warps = self.ctas * shape.cta_warps
        self.lanes = self.warps * WARP

    def cta_index(self, ctas: Array) -> list[Array]:
        slots, ranks = np.divmod(ctas, self.shape.cluster_ctas)
        return self.shape.cta_index(self.clusters[slots], ranks)

    def cta_name(self, cta: int) -> str:
        x, y, z = (int(axis[0]) for axis in self.cta_index(np.array([cta])))
        return f"CTA {x}" if self.shape.grid[1:] == (1, 1) else f"CTA ({x}, {y}, {z})"

    def warp_name(self, warp: int) -> str:
        cta, number = divmod(int(warp), self.shape.cta_warps)
        return f"{self.cta_name(cta)}, warp {number}"

    def lane_name(self, lane: int) -> str:
        return f"{self.warp_name(lane // WARP)}, lane {lane % WARP}"


class Lanes:
    """Some lanes of a wave, in order."""

    def __init__(self, ids: Array, shape: Shape) -> None:
        self.ids = ids
        self.count = len(ids)
        self.shape = shape

    def at(self, index: Array) -> "Lanes":
        return Lanes(self.ids[index], self.shape)

    @cached_property
    def ctas(self) -> Array:
        """Of each lane."""
        return self.ids // self.shape.cta_lanes

    @cached_property
    def ranks(self) -> Array:
        """Of each lane's CTA in its cluster."""
        return self.ctas % self.shape.cluster_ctas

    @cached_property
    def warps(self) -> Array:
        """Of each lane."""
        return self.ids >> 5

    @cached_property
    def in_warp(self) -> Array:
        return self.ids & 31

    @cached_property
    def starts(self) -> Array:
        """Where each warp starts among these lanes."""
        return run_starts(self.warps)

    @cached_property
    def warp_ids(self) -> Array:
        """Each warp once."""
        return self.warps[self.starts]

    @cached_property
    def slots(self) -> Array:
        """For each lane, the position of its warp in `warp_ids`."""
        return self.warp_ids.searchsorted(self.warps)

    @cached_property
    def bits(self) -> Array:
        """For each warp, the mask of its lanes that are here."""
        return np.bitwise_or.reduceat(1 << self.in_warp, self.starts)

    @property
    def has_full_warps(self) -> bool:
        return self.count == WARP * len(self.starts)
