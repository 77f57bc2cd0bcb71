"""Global memory: the user's arrays and the module's variables, each far from the others."""

from bisect import bisect_right, insort
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.store import Store
from .code import FIRST_REGION, REGION_SPAN


class Region(NamedTuple):
    start: int
    end: int
    base: int
    """The address of the store's first byte."""
    name: str
    store: Store


class Regions:
    def __init__(self) -> None:
        self._regions: list[Region] = []
        self._spans = 0
        self.find_on_host: Callable[[int], Array | None] | None = None
        """Gives the bytes around an address of the host, which a kernel may have loaded from a table."""

    def next_base(self) -> int:
        self._spans += 1
        return FIRST_REGION + (self._spans - 1) * REGION_SPAN

    def add(
        self, name: str, base: int, data: Array, padding: int = 0, slack: int = 0, space: str = "global"
    ) -> Region:
        """The first bytes of `data` may be padding and the last ones slack, which are out of bounds."""
        store = Store(space, data, lambda offset: f"byte {offset - padding} of {name}")
        region = Region(base + padding, base + len(data) - slack, base, name, store)
        insort(self._regions, region, key=lambda one: one.start)
        return region

    def holding(self, address: int) -> Region | None:
        position = bisect_right(self._regions, address, key=lambda one: one.start)
        if position and address < self._regions[position - 1].end:
            return self._regions[position - 1]
        data = self.find_on_host(address) if self.find_on_host and address < FIRST_REGION else None
        if data is None or data.ctypes.data % 32:
            return None
        return self.add(f"the tensor at {data.ctypes.data:#x}", data.ctypes.data, data.view(np.uint8))

    def nearest(self, address: int) -> Region | None:
        """The one that an address has probably strayed from."""

        def gap(region: Region) -> int:
            return max(region.start - address, address - region.end)

        region = min(self._regions, key=gap)
        return (
            region if gap(region) < (REGION_SPAN // 2 if region.base >= FIRST_REGION else 1 << 16) else None
        )
