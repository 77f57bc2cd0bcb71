"""Operands as the running code sees them: what it reads, what it writes, and addresses."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import UNSIGNED, Array, spread
from ..base.store import Data
from ..machine.code import Pointer, Register
from ..machine.group import Group

Source = Callable[[Group], Array]

_SIZES = {
    1: "e2m1x2 e4m3 e5m2",
    2: "f16 bf16 e4m3x2 e5m2x2 e2m3x2 e3m2x2 ue8m0x2",
    4: "f32 tf32 f16x2 bf16x2 u16x2 s16x2",
    8: "f64 f32x2",
}
DTYPES: dict[str, np.dtype[Any]] = {
    "pred": np.dtype(np.bool_),
    **{f"{kind}{8 * size}": dtype for kind in "bu" for size, dtype in UNSIGNED.items()},
    **{f"s{8 * size}": np.dtype(f"i{size}") for size in UNSIGNED},
    **{name: UNSIGNED[size] for size, names in _SIZES.items() for name in names.split()},
}
"""A float is handled as its bits."""


def fitted(value: Array, dtype: np.dtype[Any]) -> Array:
    """Cut to a width, or extended by its own sign."""
    if value.dtype == dtype:
        return value
    return (
        value.view(dtype) if value.itemsize == dtype.itemsize and dtype.kind != "b" else value.astype(dtype)
    )


def put(group: Group, register: Register, value: Array) -> None:
    group.regs[register.number] = fitted(value, register.dtype)


def gather(group: Group, sources: Sequence[Source]) -> Data:
    """A row for each source, with a column for each lane."""

    def rows(of: Group) -> Array:
        values = [source(of) for source in sources]
        matrix = np.empty((len(values), of.lanes.count), values[0].dtype)
        for row, value in enumerate(values):
            matrix[row] = value
        return matrix

    return Data(rows(group), rows(group.other) if group.other else None)


def scatter(group: Group, registers: Sequence[Register], data: Data) -> None:
    """The reverse of `gather`."""
    data = data.changed(np.ascontiguousarray)
    for row, register in enumerate(registers):
        if data.twin is None:
            put(group, register, data.values[row])
        else:
            value, twin = fitted(data.values[row], register.dtype), fitted(data.twin[row], register.dtype)
            group.set(register.number, Data(value, twin))


def as_bytes(data: Data) -> Data:
    """From rows of registers to a row of bytes for each lane."""
    return data.changed(lambda rows: np.ascontiguousarray(rows.T).view(np.uint8))


def as_registers(data: Data, dtype: np.dtype[Any]) -> Data:
    return data.changed(lambda rows: np.ascontiguousarray(rows).view(dtype).T)


def each_lane(group: Group, source: Source) -> Array:
    """As signed 64-bit numbers."""
    return spread(source(group).astype(np.int64), group.lanes.count)


class Address(NamedTuple):
    space: str
    """`generic`, `global`, `const`, `param`, `local`, `shared::cta` or `shared::cluster`."""
    base: Source
    offset: int
    pointer: Pointer

    def of(self, group: Group) -> Array:
        """For each lane."""
        addresses = fitted(self.base(group), np.dtype(np.int64))
        return spread(addresses + self.offset if self.offset else addresses, group.lanes.count)
