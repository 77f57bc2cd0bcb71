"""`tensormap.replace` and `tensormap.cp_fenceproxy`."""

from typing import NamedTuple

from ...base import tensor_maps
from ...base.addresses import Space
from ...base.faults import malformed
from ...base.tensor_maps import (
    ATOMS,
    ELEMENTS,
    INTERLEAVES,
    IS_TF32,
    MAP_BYTES,
    SWIZZLES,
    TYPE_CODES,
    USED_BYTES,
    Field,
)
from ...checks.accesses import SCOPES
from ...checks.clocks import ClockKind
from ...machine.cursors import Cursor, address_in, check_alignment, open_jointly, read_bytes, write_bytes
from ...machine.splits import has_gathered
from ...machine.state import Warp
from ...native import handler, native
from ...native.primitives import address_of, bits_of, lowest_bit, temporary, temporary_array
from ..decoding.reader import Decoder, Reader
from ..decoding.steps import constant_operand
from ..memory.fences import emit_proxy_fence
from .boxes import put_field
from .tensor_operands import wrong_map
from .transfers import CHUNK, Copy


class _Replaceable(NamedTuple):
    field: Field
    least: int
    most: int
    axes: int = 0
    """How many values it has, if it has one for each dimension."""
    is_less_one: bool = False


_FIELDS = {
    "global_address": _Replaceable(tensor_maps.ADDRESS, -(1 << 63), (1 << 63) - 1),
    "rank": _Replaceable(tensor_maps.RANK, 0, 4),
    "box_dim": _Replaceable(tensor_maps.BOX, 1, 256, 5, is_less_one=True),
    "global_dim": _Replaceable(tensor_maps.SIZE, 0, 1 << 32, 5, is_less_one=True),
    "global_stride": _Replaceable(tensor_maps.STRIDE, 0, (1 << 40) - 1, 5),
    "element_stride": _Replaceable(tensor_maps.STEP, 1, 8, 5, is_less_one=True),
    "elemtype": _Replaceable(tensor_maps.TYPE, 0, len(ELEMENTS) - 1),
    "interleave_layout": _Replaceable(tensor_maps.INTERLEAVE, 0, len(INTERLEAVES) - 1),
    "swizzle_mode": _Replaceable(tensor_maps.SWIZZLE, 0, len(SWIZZLES) - 1),
    "swizzle_atomicity": _Replaceable(tensor_maps.ATOM, 0, len(ATOMS) - 1),
    "fill_mode": _Replaceable(tensor_maps.FILLS_NAN, 0, 1),
    "alloc_large": _Replaceable(tensor_maps.LARGE, 1, 1),
}


class _Replace(Copy):
    word: str
    first_bit: int
    width: int
    axis: int
    value: int
    least: int
    most: int
    is_less_one: bool


@native
def _put(raw: int, op: _Replace, value: int) -> None:
    """No dimension comes after the fifth, so its stride means nothing."""
    if op.first_bit == tensor_maps.STRIDE[0]:
        if op.axis < 4:
            put_field(raw, tensor_maps.STRIDE, op.axis, value >> 4)
            put_field(raw, tensor_maps.STRIDE_TOP, op.axis, value >> 36)
    elif op.first_bit == tensor_maps.TYPE[0]:
        put_field(raw, tensor_maps.TYPE, 0, TYPE_CODES[value])
        put_field(raw, tensor_maps.TF32, 0, IS_TF32[value])
    else:
        put_field(raw, (op.first_bit, op.width), op.axis, value - op.is_less_one)
    if op.first_bit == tensor_maps.SWIZZLE[0]:
        put_field(raw, tensor_maps.SWIZZLE_96, 0, SWIZZLES[value] == 96)


@handler
def _run_replace(warp: Warp, op: _Replace, lanes: int) -> None:
    raw = address_of(temporary_array(int, 3 * USED_BYTES // 8))
    unwritten = raw + MAP_BYTES
    for lane in bits_of(lanes):
        value = warp.value(op.value, lane)
        is_stride = op.first_bit == tensor_maps.STRIDE[0]
        if not op.least <= value <= op.most or (is_stride and value % CHUNK):
            steps = ", in steps of 16" if is_stride else ""
            raise wrong_map(
                warp,
                lane,
                f"a tensor map's .{op.word} is from {op.least} to {op.most}{steps}, and is given {value}",
            )
        address = address_in(warp, op.target, lane)
        check_alignment(warp, lane, op.target.space, address, CHUNK, "a tensor map")
        read_bytes(
            open_jointly(temporary(Cursor), warp, op.target, op.reading, 1 << lane),
            lane,
            address,
            USED_BYTES,
            raw,
            unwritten,
        )
        _put(raw, op, value)
        write_bytes(
            open_jointly(temporary(Cursor), warp, op.target, op.writing, 1 << lane),
            lane,
            address,
            USED_BYTES,
            raw,
            0,
        )


@handler
def _run_publish(warp: Warp, op: Copy, lanes: int) -> None:
    """The bits that no field uses may never have been written."""
    if not has_gathered(warp, op, lanes):
        return
    lane = lowest_bit(lanes)
    raw = address_of(temporary_array(int, 2 * MAP_BYTES // 8))
    source = address_in(warp, op.source, lane)
    target = address_in(warp, op.target, lane)
    check_alignment(warp, lane, Space.SHARED_CTA, source, CHUNK, "a tensor map")
    check_alignment(warp, lane, Space.GLOBAL, target, CHUNK, "a tensor map")
    read_bytes(
        open_jointly(temporary(Cursor), warp, op.source, op.reading, lanes),
        lane,
        source,
        MAP_BYTES,
        raw,
        raw + MAP_BYTES,
    )
    write_bytes(
        open_jointly(temporary(Cursor), warp, op.target, op.writing, lanes), lane, target, MAP_BYTES, raw, 0
    )


def _replace(reader: Reader) -> None:
    reader.need_all("tile", "b1024")
    word = reader.need(*_FIELDS)
    found = _FIELDS[word]
    space = reader.space(Space.GLOBAL, Space.SHARED_CTA)
    type_ = reader.take("b32", "b64") or "b32"
    count = reader.count(1 if word == "alloc_large" else 3 if found.axes else 2)
    axis = reader.number(1) if found.axes else 0
    if not 0 <= axis < max(1, found.axes):
        raise malformed(f"a tensor map has no .{word} of dimension {axis}")
    reader.emit(
        _run_replace,
        target=reader.address(0, space, is_written=True),
        reading=reader.kind(),
        writing=reader.kind(writes=True),
        word=word,
        first_bit=found.field[0],
        width=found.field[1],
        axis=axis,
        value=reader.value(count - 1, type_) if count > 1 else constant_operand(1),
        least=found.least,
        most=found.most,
        is_less_one=found.is_less_one,
    )


def _publish(reader: Reader) -> None:
    reader.need_all("sync", "aligned", "global", "shared::cta", "tensormap::generic", "release")
    reader.need(*SCOPES)
    if reader.count(3) and reader.number(2) != MAP_BYTES:
        raise malformed(f"a tensor map has {MAP_BYTES} bytes")
    reader.emit(
        _run_publish,
        target=reader.address(0, Space.GLOBAL, is_written=True),
        source=reader.address(1, Space.SHARED_CTA),
        reading=reader.kind(is_collective=True),
        writing=reader.kind(is_collective=True, writes=True),
    )
    emit_proxy_fence(reader, ClockKind.MAP_RELEASED)


DECODERS: dict[str, Decoder] = {"tensormap.replace": _replace, "tensormap.cp_fenceproxy": _publish}
