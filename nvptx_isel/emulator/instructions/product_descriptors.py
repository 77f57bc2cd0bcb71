"""The instruction descriptor of `tcgen05.mma`, and where its matrices lie in tensor memory."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.faults import Fault, unsupported
from ..numbers.products import BITS
from .shared_matrices import Tile

_NARROW = {0: "e4m3", 1: "e5m2", 3: "e2m3", 4: "e3m2", 5: "e2m1"}
FACTORS = {
    "f16": {0: "f16", 1: "bf16"},
    "tf32": {2: "tf32"},
    "f8f6f4": _NARROW,
    "i8": {0: "u8", 1: "s8"},
    "mxf8f6f4": _NARROW,
    "mxf4": {1: "e2m1"},
    "mxf4nvf4": {1: "e2m1"},
}
"""For each kind, the types by their codes."""
_SUMS = {"f16": {0: "f16", 1: "f32"}, "tf32": {1: "f32"}, "f8f6f4": {0: "f16", 1: "f32"}, "i8": {2: "s32"}}
_SCALES = {0: "ue4m3", 1: "ue8m0"}


class Scales(NamedTuple):
    type: str
    first_bytes: tuple[int, int]
    """For A and for B."""
    has_lane_for_each_row: bool
    """Of A. Otherwise its rows fold into 32 lanes, as those of B do."""


class Product(NamedTuple):
    """One CTA's part."""

    n: int
    d_type: str
    a_type: str
    b_type: str
    a_tile: Tile
    b_tile: Tile
    is_negated: bool
    saturates: bool
    folds: int
    """Into how many parts along N the sums are cut, to fill the lanes."""
    scales: Scales | None

    @property
    def lanes(self) -> Array:
        """Of each row of sums, and of A."""
        rows = np.arange(self.a_tile.rows * self.folds)
        return rows // 16 * 32 + rows % 16 if len(rows) == 64 else rows


def _wrong(descriptor: int, complaint: str) -> Fault:
    return Fault("run-bounds", f"the instruction descriptor {descriptor:#x} {complaint}")


@lru_cache(maxsize=256)
def read_product(descriptor: int, kind: str, ctas: int, is_stationary: bool) -> Product:
    def field(start: int, width: int = 1) -> int:
        return descriptor >> start & (1 << width) - 1

    is_scaled, is_mxf4 = kind.startswith("mx"), kind.startswith("mxf4")
    a_type, b_type = FACTORS[kind].get(field(7, 3)), FACTORS[kind].get(field(10, 2 if is_mxf4 else 3))
    d_type = "f32" if is_scaled else _SUMS[kind].get(field(4, 2))
    m, n = field(27, 2) << 7 if is_scaled else field(24, 5) << 4, field(17, 6) << 3
    if not a_type or not b_type or not d_type:
        raise _wrong(descriptor, f"names a type that kind::{kind} does not have")
    if field(2):
        raise _wrong(descriptor, "says that A is sparse, and the instruction does not")
    if (
        m // ctas not in (64, 128, 32 if is_stationary else 64)
        or m % ctas
        or not 0 < n <= 256
        or n % (8 * ctas)
    ):
        raise _wrong(descriptor, f"has M = {m} and N = {n}, which cta_group::{ctas} does not take")
    is_long = kind.endswith("f8f6f4") and field(31 if is_scaled else 29)
    bits = [4 if is_mxf4 or (is_long and one == "e2m1") else max(8, BITS[one]) for one in (a_type, b_type)]
    k = (128 if field(3) else 96 if field(31) else 64) if is_mxf4 else 64 if is_long else 256 // bits[0]
    scales, folds = None, 128 * ctas // m if ctas == 2 or is_stationary else 1
    if is_scaled:
        if field(23, 2) not in _SCALES or m != 128 * ctas:
            raise unsupported("scales of ue5m3, or block scales with 64 rows in a CTA")
        scales = Scales(_SCALES[field(23, 2)], (field(29, 2), field(4, 2)), bool(field(26)))
    a_tile, b_tile = (
        Tile(m // ctas, k, bits[0], bool(field(15))),
        Tile(n // ctas, k, bits[1], bool(field(16))),
    )
    return Product(
        n, d_type, a_type, b_type, a_tile, b_tile, field(13) != field(14), bool(field(3)), folds, scales
    )
