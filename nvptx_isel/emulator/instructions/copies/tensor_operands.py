"""The operands of a tensor copy, found by matching the pattern tables in reverse, and the rules on them."""

from collections import defaultdict
from typing import Any

from ....ptx.operands import Operands
from ....tables.load import built_in
from ....tables.reverse import candidates, printed_operands
from ...base.addresses import SHARED_WINDOW, Space
from ...base.faults import Fault, unsupported
from ...base.swizzles import Atom
from ...base.tensor_maps import ELEMENTS, MAP_BYTES, MODES, USED_BYTES
from ...checks.accesses import AccessKind, Agent, Proxy
from ...machine.code import Address
from ...machine.cursors import Cursor, address_in, check_alignment, read_bytes
from ...machine.faults import lane_fault, unsigned
from ...machine.mbarriers import box_name
from ...machine.state import Warp
from ...native import Pointer, native
from ...native.primitives import address_of, is_below, temporary, temporary_array
from ...numbers.packing import extended
from ..decoding.reader import Reader
from .boxes import Box, Mode, count_rows, last_position, read_descriptor, walked_axes
from .transfers import CHUNK, Copy, Payload, new_payload, open_for_copy

_DEFAULTS = {"mbarrier::report::disabled": "", "multicast::cluster::16b": "multicast::cluster"}
"""Words that say what goes without saying."""
_MODES = {
    "tile": Mode.TILE,
    "im2col": Mode.IM2COL,
    "im2col.w": Mode.IM2COL_W,
    "im2col.w.128": Mode.IM2COL_W_128,
}
_RUBIN = 107
Texts = dict[str, list[str]]


class TensorCopy(Copy):
    map: Address
    reading_map: AccessKind
    mode: Mode
    mode_name: str
    dimensions: int
    is_store: bool
    coordinates: Pointer[int]
    coordinate_count: int
    offsets: Pointer[int]
    offset_count: int
    # Each of these is 0 if the instruction lacks it.
    halo: int
    new_start: int
    new_sizes: Pointer[int] | None
    new_strides: Pointer[int]
    upper_strides: int


def match(opcode: str, operands: Operands) -> tuple[dict[str, str], Texts]:
    """The facts of the form, and the text of each operand by the name of its parameter."""
    words = [_DEFAULTS.get(word, word) for word in opcode.split(".")]
    if "shared::cluster" not in words:
        words = [word for word in words if not word.startswith("cta_group")]
    model = built_in()
    for form in candidates(model, model.main, ".".join(filter(None, words))):
        printed = printed_operands(form)
        if printed.shape == operands.shape and not form.refusal:
            texts = defaultdict[str, list[str]](list)
            for hole, text in zip(printed.values, operands.values, strict=True):
                texts[form.signature.slots[int(hole[1:])].param.name].append(text)
            return form.facts, texts
    raise unsupported(f"{opcode} with these operands")


def tensor_fields(reader: Reader, facts: dict[str, str], texts: Texts, is_store: bool) -> dict[str, Any]:
    def sources(name: str, type_: str) -> list[Any]:
        return [reader.source(text, type_) for text in texts[name]]

    place = reader.address_in(texts["tmap"][0], Space.GENERIC, is_written=is_store)
    place.is_map = True
    offsets = [*sources("offsets", "u16"), *sources("w_offset", "u16")]
    mode = _MODES.get(facts["mode"], Mode.FOUR_ROWS)
    fields = {
        "map": place,
        "reading_map": reader.kind(agent=Agent.MAP_READ, proxy=Proxy.TENSOR_MAP),
        "mode": mode,
        "mode_name": facts["mode"] if mode == Mode.FOUR_ROWS else MODES[mode],
        "dimensions": int(facts["rank"]),
        "is_store": is_store,
        "coordinates": sources("coords", "s32"),
        "coordinate_count": len(texts["coords"]),
        "offsets": offsets,
        "offset_count": len(offsets),
        "new_sizes": sources("sizes", "u16") or None,
        "new_strides": sources("strides", "u32"),
    }
    for field, name, type_ in (
        ("halo", "w_halo", "u16"),
        ("new_start", "addr", "u64"),
        ("upper_strides", "upper_stride", "u16"),
    ):
        if texts[name]:
            fields[field] = sources(name, type_)[0]
    return fields


def element_name(number: int) -> str:
    return ELEMENTS[number].name


def _mode_name(mode: int) -> str:
    return MODES[mode]


def _axis_name(axis: int) -> str:
    return "WHD"[axis - 1]


def wrong_map(warp: Warp, lane: int, message: str) -> Fault:
    return lane_fault(warp, lane, "run-tensor-map", message)


@native
def read_box(warp: Warp, op: TensorCopy, lane: int, box: Box, payload: Payload) -> None:
    """From a lane's operands and its map."""
    _read_map(warp, op, lane, box)
    box.mode = op.mode
    for index in range(op.coordinate_count):
        box.coordinates[index] = extended(warp.value(op.coordinates[index], lane) & 0xFFFFFFFF, 1 << 31)
    for index in range(op.offset_count):
        box.offsets[1 + index] = warp.value(op.offsets[index], lane) & 0xFFFF
    box.halo = warp.value(op.halo, lane) & 0xFFFF if op.halo else 0
    descriptor = box.map
    box.row_bytes = descriptor.counts[0] * descriptor.bits // 8
    _check_map(warp, op, lane, box)
    _override(warp, op, lane, box)
    _check_start(warp, op, lane, box)
    box.rows = count_rows(box)
    new_payload(warp, payload, box.row_bytes * CHUNK // descriptor.payload)
    payload.rows = box.rows
    payload.pitch = max(payload.row_bytes, descriptor.swizzle)
    payload.swizzle = descriptor.swizzle
    payload.atom = descriptor.atom
    payload.alignment = 128
    payload.counted = box.rows * box.row_bytes
    extents = payload.box
    for axis in range(descriptor.rank if op.mode == Mode.TILE else 2):
        extents[axis] = box.rows if axis and op.mode != Mode.TILE else descriptor.counts[axis]
    extents[5] = descriptor.element
    if box.rows * payload.pitch > warp.launch.shared_end:
        raise lane_fault(
            warp,
            lane,
            "run-bounds",
            "this copies "
            f"{box_name(extents[0], extents[1], extents[2], extents[3], extents[4], extents[5])}, "
            "which does not fit in the CTA's shared memory",
        )


@native
def _read_map(warp: Warp, op: TensorCopy, lane: int, box: Box) -> None:
    address = address_in(warp, op.map, lane)
    if address >= SHARED_WINDOW:
        raise wrong_map(warp, lane, "a tensor map must be a parameter, or in constant or global memory")
    check_alignment(warp, lane, Space.GLOBAL, address, 64, "a tensor map")
    raw = address_of(temporary_array(int, MAP_BYTES // 8))
    cursor = open_for_copy(temporary(Cursor), warp, op.map, op.reading_map, lane, 0)
    read_bytes(cursor, lane, address, USED_BYTES, raw, raw + USED_BYTES)
    if not read_descriptor(raw, box.map) or not (box.map.start or op.new_start):
        raise lane_fault(
            warp,
            lane,
            "run-tensor-map",
            "the bytes that this takes as a tensor map are not one",
            help="pass a TensorMap for this parameter",
        )


@native
def _check_map(warp: Warp, op: TensorCopy, lane: int, box: Box) -> None:
    descriptor = box.map
    length = box.row_bytes
    if descriptor.rank != op.dimensions:
        raise wrong_map(
            warp, lane, f"this copy has rank {op.dimensions}, and its map has rank {descriptor.rank}"
        )
    if descriptor.mode != (Mode.TILE if op.mode == Mode.FOUR_ROWS else op.mode):
        raise wrong_map(
            warp,
            lane,
            f"this copy has the mode {op.mode_name}, and its map is made for {_mode_name(descriptor.mode)}",
        )
    if op.mode == Mode.FOUR_ROWS and descriptor.counts[1] != 1:
        raise wrong_map(
            warp,
            lane,
            f"a copy of four rows needs a box of one row, and the map's has {descriptor.counts[1]}",
        )
    if descriptor.interleave and op.mode != Mode.TILE:
        raise unsupported(f"an interleaved tensor in the mode {op.mode_name}")
    if not length or length % descriptor.payload:
        raise wrong_map(warp, lane, f"a row of the map's box has {length} bytes, which is no multiple of 16")
    if descriptor.interleave and descriptor.payload < CHUNK:
        raise wrong_map(warp, lane, f"a map of {element_name(descriptor.element)} cannot be interleaved")
    if 0 < descriptor.swizzle < length * CHUNK // descriptor.payload and not descriptor.interleave:
        raise wrong_map(
            warp,
            lane,
            f"a row of the map's box has {length} bytes, more than its swizzle of {descriptor.swizzle}",
        )
    is_wide = op.mode in (Mode.IM2COL_W, Mode.IM2COL_W_128)
    if descriptor.swizzle and descriptor.atom == Atom.BYTES_32_FLIP_8 and (op.is_store or is_wide):
        raise wrong_map(
            warp, lane, "the swizzle that flips 8 bytes is only for loads, in the modes of tiles and im2col"
        )
    for axis in range(1, walked_axes(descriptor) + 1 if op.is_store else 0):
        if descriptor.lower[axis] < 0 or descriptor.upper[axis] > 0:
            raise wrong_map(
                warp,
                lane,
                f"a store's bounding box must lie in the tensor, and along {_axis_name(axis)} it does not",
            )


@native
def _override(warp: Warp, op: TensorCopy, lane: int, box: Box) -> None:
    descriptor = box.map
    if op.new_start:
        descriptor.start = warp.value(op.new_start, lane)
    alignment = 32 if descriptor.interleave == 32 or descriptor.payload < CHUNK else 16
    if descriptor.start % alignment:
        raise lane_fault(
            warp,
            lane,
            "run-misaligned",
            f"a tensor must be aligned to {alignment} bytes, and is at {unsigned(descriptor.start):#x}",
        )
    if not op.new_sizes:
        return
    upper = warp.value(op.upper_strides, lane) if op.upper_strides else 0
    if upper >> 4 * (op.dimensions - 1):
        raise wrong_map(
            warp, lane, f"the upper strides {upper:#x} have bits beyond the rank of {op.dimensions}"
        )
    for axis in range(op.dimensions):
        size = warp.value(op.new_sizes[axis], lane)
        if not is_below(size, 256):
            raise wrong_map(warp, lane, f"a size that overrides the map's has 8 bits, and one is {size}")
        if box.coordinates[axis]:
            raise wrong_map(
                warp,
                lane,
                f"a copy with new sizes must start at 0, and one coordinate is {box.coordinates[axis]}",
            )
        descriptor.sizes[axis] = size + 1
        if axis:
            descriptor.strides[axis] = (
                warp.value(op.new_strides[axis - 1], lane) + ((upper >> 4 * (axis - 1) & 15) << 32) << 4
            )


@native
def _check_start(warp: Warp, op: TensorCopy, lane: int, box: Box) -> None:
    descriptor = box.map
    column = box.coordinates[0]
    if column * descriptor.bits % 128:
        raise lane_fault(
            warp,
            lane,
            "run-misaligned",
            "a box must start at a multiple of 16 bytes in its row, "
            f"and this starts at element {column} of {element_name(descriptor.element)}",
        )
    may_be_negative = not op.is_store or (op.mode == Mode.FOUR_ROWS and warp.launch.generation == _RUBIN)
    for index in range(0 if may_be_negative else op.coordinate_count):
        if box.coordinates[index] < 0:
            raise lane_fault(
                warp,
                lane,
                "run-bounds",
                f"a store's coordinates cannot be negative, and one is {box.coordinates[index]}",
            )
    for axis in range(1, walked_axes(descriptor) + 1):
        start = box.coordinates[axis]
        first = descriptor.lower[axis]
        last = last_position(descriptor, axis)
        if start > last or first > last or (start < first and op.mode == Mode.IM2COL):
            raise lane_fault(
                warp,
                lane,
                "run-bounds",
                f"the copy starts at {_axis_name(axis)} = {start}, "
                f"outside the map's bounding box from {first} to {last}",
            )
