"""The shape of a launch, and the names of its threads.

CTAs are numbered cluster after cluster, and by their rank within one.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod

Triple = tuple[int, int, int]
WARP = 32
WHOLE_WARP = 0xFFFFFFFF
WARPGROUP = 4
"""In warps."""


def coordinates(number: int, extents: Triple) -> Triple:
    x, y, _ = extents
    return number % x, number // x % y, number // (x * y)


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
    def cta_warps(self) -> int:
        return -(-self.threads // WARP)

    def cta_index(self, cta: int) -> Triple:
        """`%ctaid`"""
        cluster, rank = divmod(cta, self.cluster_ctas)
        parts = zip(
            coordinates(cluster, self.cluster_grid),
            self.cluster,
            coordinates(rank, self.cluster),
            strict=True,
        )
        x, y, z = (outer * extent + inner for outer, extent, inner in parts)
        return x, y, z

    def cta_name(self, cta: int) -> str:
        x, y, z = self.cta_index(cta)
        return f"CTA {x}" if self.grid[1:] == (1, 1) else f"CTA ({x}, {y}, {z})"

    def warp_name(self, cta: int, warp: int) -> str:
        return f"{self.cta_name(cta)}, warp {warp}"

    def lane_name(self, cta: int, warp: int, lane: int) -> str:
        return f"{self.warp_name(cta, warp)}, lane {lane}"
