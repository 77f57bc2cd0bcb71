"""A stretch of memory.

Memory that starts out unwritten is held twice, with other rubbish in each copy. Whatever is computed from it
is computed twice too, and a value depends on unwritten memory exactly where its twin differs.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .arrays import UNSIGNED, Array, Index

RUBBISH = 0xFF
"""As a float it is NaN, and as an integer -1."""
TWIN_RUBBISH = 0x70

_UNITS = {**UNSIGNED, 16: np.dtype(np.complex128), 32: np.dtype("V32")}
"""Types that NumPy moves in one piece."""


class Right(IntEnum):
    """What a kernel may do with a byte. One between the elements of a view has none."""

    NONE = 0
    READ = 1
    WRITE = 2


class Data(NamedTuple):
    values: Array
    twin: Array | None = None
    """None where it is the same."""

    def changed(self, change: Callable[[Array], Array]) -> "Data":
        return Data(change(self.values), None if self.twin is None else change(self.twin))

    def at(self, index: Index) -> "Data":
        return self.changed(lambda values: values[index])

    @property
    def other(self) -> Array:
        return self.values if self.twin is None else self.twin


def combined(function: Callable[..., Array], *inputs: Data) -> Data:
    values = function(*(one.values for one in inputs))
    if all(one.twin is None for one in inputs):
        return Data(values)
    return Data(values, function(*(one.other for one in inputs)))


def differ(first: Array, second: Array) -> bool:
    """In any bit."""
    return first.tobytes() != second.tobytes()


class Store:
    def __init__(
        self, space: str, data: Array, describe: Callable[[int], str], has_twin: bool = False
    ) -> None:
        self.space = space
        self.data = data
        self.describe = describe
        """Names the byte at an offset."""
        self.twin = np.full(len(data), TWIN_RUBBISH, np.uint8) if has_twin else None
        self.rights: Array | Right = Right.WRITE
        """For each byte, or for all."""
        self.may_be_written = True
        """False while no store is expected, so that loads need no record."""

    def get(self, offsets: Array, size: int) -> Data:
        """A row of bytes for each offset, which is a multiple of the size."""
        index = offsets >> _shift(size)
        values = _rows(_units(self.data, size).take(index), size)
        if self.twin is not None:
            twin = _rows(_units(self.twin, size).take(index), size)
            if differ(values, twin):
                return Data(values, twin)
        return Data(values)

    def peek(self, offsets: Array, size: int) -> Array:
        return _rows(_units(self.data, size).take(offsets >> _shift(size)), size)

    def lacking(self, offsets: Array, size: int, right: Right) -> int | None:
        """The position of the first access that has a byte without a right."""
        if isinstance(self.rights, Right):
            return None if self.rights >= right else 0
        is_lacking = _rows(_units(self.rights, size).take(offsets >> _shift(size)), size).min(axis=1) < right
        return int(is_lacking.argmax()) if is_lacking.any() else None

    def put(self, offsets: Array, size: int, data: Data) -> None:
        index = offsets >> _shift(size)
        _units(self.data, size)[index] = _flat(data.values, size)
        if self.twin is not None:
            _units(self.twin, size)[index] = _flat(data.other, size)


def unwritten(space: str, size: int, describe: Callable[[int], str], has_twin: bool) -> Store:
    return Store(space, np.full(size, RUBBISH, np.uint8), describe, has_twin)


def _shift(size: int) -> int:
    return size.bit_length() - 1


def _units(data: Array, size: int) -> Array:
    return data[: len(data) - len(data) % size].view(_UNITS[size])


def _rows(units: Array, size: int) -> Array:
    return units.view(np.uint8).reshape(-1, size)


def _flat(rows: Array, size: int) -> Array:
    return np.ascontiguousarray(rows).reshape(-1).view(_UNITS[size])
