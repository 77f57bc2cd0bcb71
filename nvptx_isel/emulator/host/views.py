"""The host's memory that some arrays cover, and which of its bytes a kernel may read and write."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from ...diagnostics import usage_error
from ..base.arrays import Array
from ..machine.state import Right
from ..runtime.allocations import Allocation, Window

_CHUNK = 16
"""A tensor store writes rows in whole chunks of this many bytes."""


@dataclass
class Span:
    """Memory of the host that some arguments share."""

    start: int
    end: int
    arrays: dict[int, Array]
    """By their positions among the arguments."""

    def window(self, allocation: Allocation, name: str, between: Right = Right.NONE) -> Window:
        """`between` is the right to the bytes between the elements of a view."""
        start = allocation.address + self.start - allocation.host
        end = start + self.end - self.start
        levels = {_right(array) for array in self.arrays.values()}
        if len(levels) == 1 and all(map(_is_dense, self.arrays.values())):
            return Window(allocation, start, end, name, levels.pop(), slack=_CHUNK - 1)
        rights = np.full(self.end - self.start, between, np.uint8)
        for array in sorted(self.arrays.values(), key=_right):
            first = rights[array.ctypes.data - self.start :]
            as_strided(first, (*array.shape, array.itemsize), (*array.strides, 1))[...] = _right(array)
        return Window(allocation, start, end, name, max(levels), rights, _CHUNK - 1)

    @property
    def owner(self) -> Array:
        """The largest array that one of these is a view of."""
        return max(map(_root, self.arrays.values()), key=lambda root: root.nbytes)

    @property
    def owned(self) -> tuple[int, int]:
        """The bounds of all that its arrays are views of."""
        bounds = [
            (self.start, self.end),
            *(byte_bounds(_root(array)) for array in self.arrays.values() if array.size),
        ]
        return min(start for start, _ in bounds), max(end for _, end in bounds)


def _root(array: Array) -> Array:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _right(array: Array) -> Right:
    return Right.WRITE if array.flags.writeable else Right.READ


def _is_dense(array: Array) -> bool:
    """Whether its elements fill its bounds, in any order."""
    length = array.itemsize
    for stride, size in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if size > 1 and stride > length:
            return not array.size
        length += stride * (size - 1)
    return True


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
