"""The stamps of the latest accesses to each part of a store."""

from collections.abc import Iterator

import numpy as np

from ..base.arrays import ALL, Array, Index
from ..base.faults import Account
from .acts import lane_of

_PAGE_BITS = 10
_COARSEST = 4
"""A cell is 16 bytes until a smaller access comes to its page."""
_UNTOUCHED = 9
_SPILLS = 7
"""Further accesses that a cell remembers. Warps share them in turn, and 7 keeps the warpgroups apart."""
_PURPOSE = "the record of accesses that finds races"


class Trail:
    """For each cell, the last access of one kind, and those before it that it is not ordered after."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._last = np.zeros(0, np.int64)
        self._rows = np.zeros(0, np.int32)
        self._spills = np.zeros((1, _SPILLS), np.int64)
        self._rows_used = 1

    def _grown(self, array: Array, length: int) -> Array:
        if len(array) >= length:
            return array
        shape = max(length, 2 * len(array)), *array.shape[1:]
        self._account.take(int(np.prod(shape)) * array.itemsize - array.nbytes, _PURPOSE)
        grown = np.zeros(shape, array.dtype)
        grown[: len(array)] = array
        return grown

    @property
    def is_empty(self) -> bool:
        return not len(self._last)

    def reserve(self, cells: int) -> None:
        self._last = self._grown(self._last, cells)
        if len(self._rows):
            self._rows = self._grown(self._rows, len(self._last))

    def last(self, cells: Array) -> Array:
        return self._last.take(cells)

    def at(self, cells: Array) -> Iterator[tuple[Array, Index]]:
        """Stamps, and the positions in `cells` that they belong to. A stamp of 0 is no access."""
        if self.is_empty:
            return
        stamps = self.last(cells)
        if stamps.any():
            yield stamps, ALL
        if len(self._rows):
            rows = self._rows.take(cells)
            having = rows.nonzero()[0]
            spilled = self._spills.take(rows[having], axis=0).reshape(-1)
            filled = spilled.nonzero()[0]
            if len(filled):
                yield spilled[filled], having[filled // _SPILLS]

    def record(self, cells: Array, stamps: Array) -> Array:
        """Gives the positions of those that a later one of the same cell has displaced."""
        self._last[cells] = stamps
        return (self.last(cells) != stamps).nonzero()[0]

    def spill(self, cells: Array, stamps: Array) -> None:
        if not len(cells):
            return
        self._rows = self._grown(self._rows, len(self._last))
        rows = self._rows.take(cells)
        if not rows.all():
            new = cells[rows == 0]
            self._rows[new] = np.arange(len(new))
            new = new[self._rows.take(new) == np.arange(len(new))]
            self._rows[new] = np.arange(self._rows_used, self._rows_used + len(new))
            self._rows_used += len(new)
            self._spills = self._grown(self._spills, self._rows_used)
            rows = self._rows.take(cells)
        self._spills.reshape(-1)[rows.astype(np.int64) * _SPILLS + (lane_of(stamps) >> 5) % _SPILLS] = stamps

    def clear(self, cells: Array) -> None:
        if not self.is_empty:
            self._last[cells] = 0
        self.clear_spills(cells)

    def clear_spills(self, cells: Array) -> None:
        if len(self._rows):
            rows = self._rows.take(cells)
            self._spills[rows[rows != 0]] = 0

    def copy(self, sources: Array, cells: Array) -> None:
        for stamps, index in self.at(sources):
            if isinstance(index, slice):
                self._last[cells] = stamps
            else:
                self.spill(cells[index], stamps)


class Shadow:
    def __init__(self, size: int, account: Account) -> None:
        pages = (size >> _PAGE_BITS) + 1
        self._grains = np.full(pages, _UNTOUCHED, np.int64)
        """For each page, the logarithm of its cells' bytes."""
        self._bases = np.zeros(pages, np.int64)
        """For each page, its first cell less the number of cells that would lie before it."""
        self._used = 0
        self._capacity = 0
        self.writes = Trail(account)
        self.reads = Trail(account)

    def cells(self, offsets: Array, size: int, written: Trail) -> tuple[Array, Array | None]:
        """The cells of some accesses, and the access that each belongs to if any has several."""
        pages, wanted = offsets >> _PAGE_BITS, min(size.bit_length() - 1, _COARSEST)
        grains = self._grains.take(pages)
        if grains.max() > wanted:
            self._refine(np.unique(pages[grains > wanted]), wanted)
            grains = self._grains.take(pages)
        written.reserve(self._capacity)
        first = self._bases.take(pages) + (offsets >> grains)
        if size == 1 << grains.min():
            return first, None
        counts = size >> grains
        owners = np.arange(len(first)).repeat(counts)
        return (first + counts - counts.cumsum()).repeat(counts) + np.arange(len(owners)), owners

    def _refine(self, pages: Array, grain: int) -> None:
        each = 1 << _PAGE_BITS - grain
        firsts = self._used + each * np.arange(len(pages))
        self._used += each * len(pages)
        # The first access sets aside what the whole store would need, as untouched zeros cost nothing.
        self._capacity = max(self._capacity or min(len(self._grains) * each, 1 << 25), self._used)
        known = self._grains[pages] != _UNTOUCHED
        offsets = (pages[known, None] << _PAGE_BITS) + (np.arange(each) << grain)
        old = self._bases[pages[known], None] + (offsets >> self._grains[pages[known], None])
        new = firsts[known, None] + np.arange(each)
        for trail in self.writes, self.reads:
            if not trail.is_empty:
                trail.reserve(self._capacity)
                trail.copy(old.reshape(-1), new.reshape(-1))
        self._grains[pages] = grain
        self._bases[pages] = firsts - pages * each
