"""The host's memory that some arrays cover, and which of its bytes a kernel may read and write."""

import ctypes
from dataclasses import dataclass

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from ...diagnostics import usage_error
from ..base.arrays import Array
from ..base.store import Right

_CHUNK = 16
"""A tensor store writes rows in whole chunks of this many bytes."""


@dataclass
class Span:
    """Memory of the host that some arguments share."""

    start: int
    end: int
    arrays: dict[int, Array]
    """By their positions among the arguments."""

    def rights(self, padding: int, length: int) -> Array | Right:
        """A `Right` for each of some bytes that start `padding` before it, or one for all its own."""
        levels = {_right(array) for array in self.arrays.values()}
        if len(levels) == 1 and all(array.flags.c_contiguous for array in self.arrays.values()):
            return levels.pop()
        rights = np.zeros(length, np.uint8)
        for array in sorted(self.arrays.values(), key=_right):
            first = rights[padding + array.ctypes.data - self.start :]
            as_strided(first, (*array.shape, array.itemsize), (*array.strides, 1))[...] = _right(array)
        return rights

    @property
    def slack(self) -> int:
        """The bytes after it, up to the end of a chunk, that belong to an array which it is a view of."""
        ends = [self.end]
        for array in self.arrays.values():
            if isinstance(array.base, np.ndarray) and array.flags.writeable:
                ends.append(byte_bounds(array.base)[1])
        return min(_CHUNK - 1, max(ends) - self.end)


def _right(array: Array) -> Right:
    return Right.WRITE if array.flags.writeable else Right.READ


def bytes_at(address: int, count: int) -> Array:
    """Its owner must outlive the result."""
    return np.frombuffer(memoryview((ctypes.c_uint8 * count).from_address(address)), np.uint8)


def spans(arrays: dict[int, Array]) -> list[Span]:
    found = list[Span]()
    for (start, end), position in sorted(
        (byte_bounds(array), position) for position, array in arrays.items()
    ):
        end = end if arrays[position].size else start
        if found and start < found[-1].end:
            found[-1].end = max(found[-1].end, end)
            found[-1].arrays[position] = arrays[position]
        else:
            found.append(Span(start, end, {position: arrays[position]}))
    return sorted(found, key=lambda span: min(span.arrays))


def check_order(array: Array, name: str) -> None:
    """A kernel sees only an address, so the elements must lie in memory in the order that NumPy shows."""
    strides = [stride for stride, size in zip(array.strides, array.shape, strict=True) if size > 1 and stride]
    if array.size and (strides != sorted(strides, reverse=True) or min(strides, default=0) < 0):
        advice = "pass np.ascontiguousarray of it, or the transpose that shows its order in memory"
        raise usage_error(f"{name} is transposed or reversed, which a kernel cannot see", advice)
