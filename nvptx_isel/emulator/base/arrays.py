"""Small helpers over NumPy."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Index = Array | slice
ALL = slice(None)

UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
"""By their bytes."""


def spread(values: Array, count: int) -> Array:
    """A value that all lanes share is held once. This gives one for each."""
    return values if len(values) == count else values.repeat(count, axis=0)


def run_starts(*columns: Array) -> Array:
    """Where any column differs from the row before."""
    is_new = np.zeros(len(columns[0]), bool)
    is_new[:1] = True
    for column in columns:
        is_new[1:] |= column[1:] != column[:-1]
    return is_new.nonzero()[0]


def by_value(values: Array) -> Iterator[tuple[int, Array]]:
    """Each distinct value, and where it stands."""
    order = values.argsort(kind="stable")
    starts = run_starts(values[order]).tolist()
    for start, end in zip(starts, [*starts[1:], len(values)], strict=False):
        yield int(values[order[start]]), order[start:end]


def within(outer: Index, inner: Array) -> Array:
    """Positions in a selection, as positions in the whole."""
    return inner if isinstance(outer, slice) else outer[inner]


def aligned(number: int, alignment: int) -> int:
    return number + -number % alignment
