"""`wmma`: a warp loads, multiplies and stores whole matrices.

The ISA does not say which lane holds which element. Here a fragment is laid out as those of `mma` are.
"""

from functools import partial
from typing import NamedTuple

from ...base.addresses import Space
from ...base.faults import unsupported
from ...base.threads import WARP, WHOLE_WARP
from ...machine.cursors import Cursor, check_alignment, displaced, open_jointly, read_bytes, write_bytes
from ...machine.faults import lane_fault
from ...machine.splits import has_gathered_all
from ...machine.state import Warp
from ...native import handler, native
from ...native.primitives import address_of, lowest_bit, temporary, temporary_array, words_equal_to
from ...numbers.factors import ELEMENT_TYPES
from ..decoding.reader import Decoder, Reader
from ..decoding.steps import constant_operand
from ..memory.loads import Transfer, get_elements, put_elements
from .fragments import fragment, method_fields
from .mma import run_product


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
_LANE_BYTES = 32


class _Layout(NamedTuple):
    """A and B have K as their columns."""

    type: str
    rows: int
    columns: int
    is_factor: bool

    @property
    def bits(self) -> int:
        return int(ELEMENT_TYPES[self.type].bits)

    @property
    def word(self) -> str:
        return "b64" if self.type == "f64" else "b32"

    @property
    def distinct(self) -> int:
        """Registers, without those that repeat."""
        return self.rows * self.columns * self.bits // (WARP * int(self.word[1:]))

    @property
    def registers(self) -> int:
        return _HALF_REGISTERS if self.is_factor and self.type == "f16" else self.distinct


class _WholeMatrix(Transfer):
    stride: int
    bits: int
    unit: int
    """The bytes of one access: an element, or a byte of narrower ones."""
    run_length: int
    """Units that a lane has side by side."""
    bands: int
    distinct_units: int
    is_across: bool
    """Whether neighbours in memory are in different rows of the fragment."""


@native
def _uniform(warp: Warp, operand: int, name: str) -> int:
    values = warp.steering(operand, WHOLE_WARP)
    different = WHOLE_WARP & ~words_equal_to(values, values[0])
    if different:
        raise lane_fault(
            warp, lowest_bit(different), "run-barrier", f"the lanes of a warp must give wmma the same {name}"
        )
    return values[0]


@handler
def _run_transfer(warp: Warp, op: _WholeMatrix, lanes: int) -> None:
    if not has_gathered_all(warp, op, lanes):
        return
    start = displaced(warp, op.place, _uniform(warp, op.place.base, "address"))
    pitch = _uniform(warp, op.stride, "stride") * op.bits // 8
    cursor = open_jointly(temporary(Cursor), warp, op.place, op.kind, WHOLE_WARP)
    data = address_of(temporary_array(int, 2 * _LANE_BYTES // 8))
    for lane in range(WARP):
        if op.kind.writes:
            get_elements(warp, op, 0, lane, data, data + _LANE_BYTES)
        for index in range(op.count * op.size // op.unit):
            run = index % op.distinct_units // op.run_length
            row = 8 * (run % op.bands) + (lane >> 2)
            column = (run // op.bands * 4 + (lane & 3)) * op.run_length + index % op.run_length
            address = start + (
                column * pitch + row * op.unit if op.is_across else row * pitch + column * op.unit
            )
            check_alignment(warp, lane, op.place.space, address, op.unit, "")
            own = data + index * op.unit
            if op.kind.writes:
                write_bytes(cursor, lane, address, op.unit, own, own + _LANE_BYTES)
            else:
                read_bytes(cursor, lane, address, op.unit, own, own + _LANE_BYTES)
        if not op.kind.writes:
            put_elements(warp, op, lane, data, data + _LANE_BYTES)


def _layout(part: str, shape: _Shape, type_: str) -> _Layout:
    if part in ("a", "b"):
        return _Layout(type_, shape.m if part == "a" else shape.n, shape.k, is_factor=True)
    return _Layout(type_, shape.m, shape.n, is_factor=False)


def _transfer(part: str, reader: Reader) -> None:
    reader.need_all("sync", "aligned")
    shape = _SHAPES[reader.need(*_SHAPES)]
    sums = [one for factor in shape.factors for one in _SUMS[factor]]
    layout = _layout(part, shape, reader.need(*(shape.factors if part in ("a", "b") else sums)))
    is_across = reader.need("row", "col") != ("col" if part == "b" else "row")
    if is_across and layout.bits < 8:
        raise unsupported(f"this layout of {layout.type}")
    is_stored = part == "d"
    length = layout.rows if is_across else layout.columns
    size = int(layout.word[1:]) // 8
    unit = max(1, layout.bits // 8)
    reader.emit(
        _run_transfer,
        place=reader.address(
            0 if is_stored else 1, reader.space(Space.GLOBAL, Space.SHARED_CTA), is_written=is_stored
        ),
        kind=reader.kind(is_collective=True, writes=is_stored),
        stride=reader.value(2, "u32") if reader.count(2, 3) == 3 else constant_operand(length),
        sources=reader.values(1, layout.word, layout.registers) if is_stored else [],
        results=[] if is_stored else reader.results(0, layout.word, layout.registers),
        count=layout.registers,
        size=size,
        mask=-1,
        bits=layout.bits,
        unit=unit,
        run_length=size // unit if layout.is_factor else 2,
        bands=layout.rows // 8,
        distinct_units=layout.distinct * size // unit,
        is_across=is_across,
    )


def _types(reader: Reader, shape: _Shape) -> tuple[str, str, str]:
    """Of D, the factors and C. Factors of f16 go without saying."""
    d_type = reader.need("f16", "f32", "f64", "s32")
    factor = reader.take(*(one for one in shape.factors if one != "f16")) or "f16"
    if factor != "f16":
        reader.need(factor)
    if factor not in shape.factors or d_type not in _SUMS[factor]:
        raise unsupported("this form of wmma.mma")
    return d_type, factor, reader.need(*_SUMS[factor])


def _multiply(reader: Reader) -> None:
    reader.need_all("sync", "aligned")
    reader.count(4)
    shape = _SHAPES[reader.need(*_SHAPES)]
    d_type, factor, c_type = _types(reader, shape)
    for _ in "ab":  # A fragment is the same whichever layout it was loaded from.
        reader.need("row", "col")
    fragments = {}
    for position, (part, type_) in enumerate([("a", factor), ("b", factor), ("c", c_type)], 1):
        layout = _layout(part, shape, type_)
        fragments[part] = fragment(
            reader.values(position, layout.word, layout.registers)[: layout.distinct], type_
        )
    result = _layout("d", shape, d_type)
    reader.emit(
        run_product,
        crosses_lanes=True,
        m=shape.m,
        n=shape.n,
        k=shape.k,
        results=reader.results(0, result.word, result.registers),
        result_count=result.registers,
        d_type=ELEMENT_TYPES[d_type],
        **fragments,
        **method_fields(reader, factor, shape.k, is_by_warp=True),
    )


DECODERS: dict[str, Decoder] = {
    **{f"wmma.load.{part}": partial(_transfer, part) for part in "abc"},
    "wmma.store.d": partial(_transfer, "d"),
    "wmma.mma": _multiply,
}
