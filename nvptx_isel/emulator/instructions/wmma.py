"""`wmma`: a warp loads, multiplies and stores whole matrices.

The ISA does not say which lane holds which element. Here a fragment is laid out as those of `mma` are.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.faults import unsupported
from ..base.store import Data
from ..base.threads import WARP
from ..checks.acts import Act
from ..machine import access
from ..machine.group import Group
from ..numbers.products import BITS, rounded, values_of
from .fragments import accumulator_codes, accumulator_registers, operand_codes
from .mma import multiplication
from .operands import DTYPES, Address, Source, as_bytes, as_registers, each_lane, gather, scatter
from .reader import Decoder, Reader
from .warps import aligned_words, full_warps


class _Shape(NamedTuple):
    m: int
    n: int
    k: int
    factors: tuple[str, ...]
    """The types of A and B."""


_COMMON = "f16", "bf16", "s8", "u8"
_SHAPES = {
    "m16n16k16": _Shape(16, 16, 16, _COMMON),
    "m8n32k16": _Shape(8, 32, 16, _COMMON),
    "m32n8k16": _Shape(32, 8, 16, _COMMON),
    "m16n16k8": _Shape(16, 16, 8, ("tf32",)),
    "m8n8k4": _Shape(8, 8, 4, ("f64",)),
    "m8n8k32": _Shape(8, 8, 32, ("s4", "u4")),
    "m8n8k128": _Shape(8, 8, 128, ("b1",)),
}
_SUMS = {
    "f16": ("f16", "f32"),
    "bf16": ("f32",),
    "tf32": ("f32",),
    "f64": ("f64",),
    **dict.fromkeys(["s8", "u8", "s4", "u4", "b1"], ("s32",)),
}
"""By the type of the factors."""
_HALF_REGISTERS = 8
"""A factor of f16 has as many in every shape. It repeats itself to fill them."""


class _Fragment(NamedTuple):
    """A and B have K as their columns."""

    type: str
    rows: int
    columns: int
    is_factor: bool

    @property
    def word(self) -> str:
        return "b64" if self.type == "f64" else "b32"

    @property
    def distinct(self) -> int:
        """Registers, without those that repeat."""
        return self.rows * self.columns * BITS[self.type] // (WARP * 8 * DTYPES[self.word].itemsize)

    @property
    def registers(self) -> int:
        return _HALF_REGISTERS if self.is_factor and self.type == "f16" else self.distinct

    @property
    def unit(self) -> int:
        """The bytes of one access: an element, or a byte of narrower ones."""
        return max(1, BITS[self.type] // 8)

    def places(self) -> tuple[Array, Array]:
        """For each lane: the row of each of its units, and which of that row's units it is."""
        run = DTYPES[self.word].itemsize // self.unit if self.is_factor else 2
        in_row = self.columns * BITS[self.type] // (8 * self.unit)
        group, thread, block, band, step = np.indices((8, 4, in_row // (4 * run), self.rows // 8, run))
        rows, columns = 8 * band + group, (4 * block + thread) * run + step
        repeats = self.registers // self.distinct
        return np.tile(rows.reshape(WARP, -1), repeats), np.tile(columns.reshape(WARP, -1), repeats)


def _fragment(part: str, shape: _Shape, type_: str) -> _Fragment:
    if part in ("a", "b"):
        return _Fragment(type_, shape.m if part == "a" else shape.n, shape.k, is_factor=True)
    return _Fragment(type_, shape.m, shape.n, is_factor=False)


class _Matrix:
    """Where a fragment lies in memory."""

    def __init__(self, reader: Reader, part: str) -> None:
        aligned_words(reader)
        shape = _SHAPES[reader.need(*_SHAPES)]
        sums = [one for factor in shape.factors for one in _SUMS[factor]]
        self.fragment = _fragment(part, shape, reader.need(*(shape.factors if part in ("a", "b") else sums)))
        self._across, self._along = self.fragment.places()
        length = self.fragment.columns
        if reader.need("row", "col") != ("col" if part == "b" else "row"):
            if BITS[self.fragment.type] < 8:
                raise unsupported(f"this layout of {self.fragment.type}")
            self._across, self._along, length = self._along, self._across, self.fragment.rows
        is_stored = part == "d"
        space = reader.space("global", "shared::cta")
        self.address: Address = reader.address(0 if is_stored else 1, space, is_written=is_stored)
        self._stride: Source = (
            reader.value(2, "u32") if reader.count(2, 3) == 3 else reader.source(str(length), "u32")
        )

    def addresses(self, group: Group) -> Array:
        """A row for each lane."""
        starts, strides = self.address.of(group), each_lane(group, self._stride)
        for name, values in ("address", starts), ("stride", strides):
            differs = values != values[group.lanes.starts].repeat(WARP)
            if differs.any():
                message = f"the lanes of a warp must give wmma the same {name}"
                raise access.lane_fault(group.wave, "run-barrier", message, group.lanes.ids[differs.argmax()])
        pitches, lanes = strides * BITS[self.fragment.type] // 8, group.lanes.in_warp
        offsets = self._across[lanes] * pitches[:, None] + self._along[lanes] * self.fragment.unit
        addresses: Array = starts[:, None] + offsets
        return addresses


def _load(part: str, reader: Reader) -> None:
    matrix, act = _Matrix(reader, part), Act(reader.site, is_collective=True)
    fragment, address = matrix.fragment, matrix.address
    results = reader.results(0, fragment.word, fragment.registers)

    def run(group: Group) -> None:
        agent, addresses = group.wave.checker.agent(act, group.lanes), matrix.addresses(group)
        data = access.load(group, address.space, addresses, fragment.unit, agent, address.pointer.origin)
        data = data.changed(lambda units: units.reshape(group.lanes.count, -1))
        scatter(group, results, as_registers(data, DTYPES[fragment.word]))
        group.wave.checker.meet_in_warps(group.lanes.warp_ids)

    reader.emit(run, gate=full_warps)


def _store(reader: Reader) -> None:
    matrix, act = _Matrix(reader, "d"), Act(reader.site, is_collective=True)
    fragment, address = matrix.fragment, matrix.address
    sources = reader.values(1, fragment.word, fragment.registers)

    def run(group: Group) -> None:
        agent, addresses = group.wave.checker.agent(act, group.lanes), matrix.addresses(group)
        data = as_bytes(gather(group, sources))
        access.store(group, address.space, addresses, fragment.unit, agent, data, address.pointer.origin)
        group.wave.checker.meet_in_warps(group.lanes.warp_ids)

    reader.emit(run, gate=full_warps)


def _types(reader: Reader, shape: _Shape) -> tuple[str, str, str]:
    """Of D, the factors and C. Factors of f16 go without saying."""
    d_type = reader.need("f16", "f32", "f64", "s32")
    named = [one for one in shape.factors if one != "f16"]
    factor = reader.take(*named) or "f16"
    if factor != "f16":
        reader.need(factor)
    if factor not in shape.factors or d_type not in _SUMS[factor]:
        raise unsupported("this form of wmma.mma")
    return d_type, factor, reader.need(*_SUMS[factor])


def _multiply(reader: Reader) -> None:
    aligned_words(reader)
    reader.count(4)
    shape = _SHAPES[reader.need(*_SHAPES)]
    d_type, factor, c_type = _types(reader, shape)
    for _ in "ab":  # A fragment is the same whichever layout it was loaded from.
        reader.need("row", "col")
    multiply, saturates = multiplication(reader, factor), d_type == "s32" and reader.has("satfinite")
    a, b = _fragment("a", shape, factor), _fragment("b", shape, factor)
    c, d = _fragment("c", shape, c_type), _fragment("d", shape, d_type)
    of_a, of_b, of_c = (
        reader.values(position, one.word, one.registers)[: one.distinct]
        for position, one in enumerate((a, b, c), 1)
    )
    results = reader.results(0, d.word, d.registers)

    def run(group: Group) -> None:
        left = values_of(factor, operand_codes(factor, gather(group, of_a).values, a.rows))
        right = values_of(factor, operand_codes(factor, gather(group, of_b).values, b.rows))
        added = values_of(c_type, accumulator_codes(c_type, gather(group, of_c).values, c.rows))
        sums = rounded(d_type, multiply(left, right) + added, saturates)
        scatter(group, results, Data(accumulator_registers(sums)))

    reader.emit(run, is_pure=True, gate=full_warps)


DECODERS: dict[str, Decoder] = {
    **{f"wmma.load.{part}": partial(_load, part) for part in "abc"},
    "wmma.store.d": _store,
    "wmma.mma": _multiply,
}
