"""`cp.async.bulk.tensor` and `cp.reduce.async.bulk.tensor`."""

from ...base.addresses import Space
from ...base.tensor_maps import ELEMENTS, IS_TF32
from ...checks.accesses import Agent, Proxy, Scope
from ...checks.practices import Practice
from ...machine.cursors import Cursor, address_in, check_alignment, find_region, read_bytes
from ...machine.state import Right, Warp
from ...native import U8, U16, U32, Pointer, handler, inline, inlined, native
from ...native.primitives import bits_of, copy_bytes, fill_bytes, pointer, single_of, temporary
from ...numbers.formats import FORMATS, Format, nearest
from ..decoding.reader import Decoder, Reader
from ..decoding.steps import ZERO, Place
from ..memory.reductions import REDUCTIONS, Reduction, reduce_bytes, reduction_of
from .boxes import OUTSIDE, Box, row_address
from .tensor_operands import TensorCopy, Texts, element_name, match, read_box, tensor_fields, wrong_map
from .transfers import (
    CHUNK,
    MULTICASTS,
    Payload,
    count_copy,
    deliver,
    find_source_key,
    land,
    landing_fields,
    open_for_copy,
    read_shared,
)

_NAN_FILL = 0x7FF7
_ORDERED = "u32", "s32", "u64", "s64", "f16", "bf16"
_REDUCIBLE = {
    "add": ("u32", "s32", "u64", "f16", "bf16", "f32", "f64"),
    **dict.fromkeys(["min", "max"], _ORDERED),
    **dict.fromkeys(["inc", "dec"], ("u32",)),
    **dict.fromkeys(["and", "or", "xor"], ("u32", "s32", "u64", "s64")),
}


class _TensorLoad(TensorCopy):
    tf32: Format = inline()


class _TensorStore(TensorCopy):
    operation: str
    reductions: Pointer[Reduction | None] | None
    """By the type of the map's elements."""


@inlined
def _piece_bytes(box: Box) -> int:
    """The bytes of a row that lie together in the tensor."""
    return box.map.interleave if box.map.interleave and box.map.steps[0] > 1 else box.row_bytes


@inlined
def _piece(box: Box, offset: int) -> tuple[int, int, int]:
    """Where a piece starts in its row of the tensor, and its first and last bytes that are inside the row."""
    descriptor = box.map
    size = _piece_bytes(box)
    along = box.coordinates[0] * descriptor.bits // 8 + offset * descriptor.steps[0]
    first = min(max(-along, 0), size)
    return along, first, max(first, min(descriptor.sizes[0] * descriptor.bits // 8 - along, size))


@native
def _fill(box: Box, data: int, unwritten: int, size: int) -> None:
    """What lies outside the tensor."""
    fill_bytes(data, 0, size)
    fill_bytes(unwritten, 0, size)
    for index in range(size // 2 if box.map.fills_nan else 0):
        pointer(U16, data)[index] = _NAN_FILL


@native
def _pad_row(data: int, size: int, payload: int) -> None:
    """Each 16 narrow elements take 16 bytes."""
    for chunk in range(size // payload - 1, -1, -1):
        copy_bytes(data + CHUNK * chunk, data + payload * chunk, payload)
        fill_bytes(data + CHUNK * chunk + payload, 0, CHUNK - payload)


@native
def _read_row(
    op: _TensorLoad, cursor: Cursor, lane: int, box: Box, row: int, data: int, unwritten: int
) -> None:
    start = row_address(box, row)
    size = _piece_bytes(box)
    for offset in range(0, box.row_bytes, size):
        along, first, end = _piece(box, offset)
        if start == OUTSIDE or end - first < size:
            _fill(box, data + offset, unwritten + offset, size)
        if start == OUTSIDE:
            continue
        read_bytes(
            cursor,
            lane,
            start + along + first,
            end - first,
            data + offset + first,
            unwritten + offset + first,
        )
        words = pointer(U32, data + offset + first)
        for index in range((end - first) // 4 if IS_TF32[box.map.element] else 0):
            words[index] = nearest(op.tf32, single_of(words[index]))
    if box.map.payload < CHUNK:
        _pad_row(data, box.row_bytes, box.map.payload)
        _pad_row(unwritten, box.row_bytes, box.map.payload)


@handler
def _run_load(warp: Warp, op: _TensorLoad, lanes: int) -> None:
    for lane in bits_of(lanes):
        box = temporary(Box)
        payload = temporary(Payload)
        read_box(warp, op, lane, box, payload)
        payload.source_key = find_source_key(warp, op, lane)
        cursor = open_for_copy(temporary(Cursor), warp, op.source, op.reading, lane, payload.source_key)
        for row in range(box.rows):
            _read_row(
                op,
                cursor,
                lane,
                box,
                row,
                payload.data + row * payload.pitch,
                payload.unwritten + row * payload.pitch,
            )
        land(warp, op, lane, payload)


@native
def _pack_six_bits(data: int, elements: int) -> None:
    """They are stored from a byte each."""
    codes = pointer(U8, data)
    for group in range(elements // 4):
        packed = 0
        for index in range(4):
            packed |= (codes[4 * group + index] & 63) << 6 * index
        for index in range(3):
            codes[3 * group + index] = packed >> 8 * index


@native
def _overwrite_padding(
    warp: Warp, lane: int, address: int, size: int, reduction: Reduction | None, data: int
) -> None:
    """A store clips a row only at a multiple of 16 bytes.

    No bounds hold there, but the host must own the bytes.
    """
    warp.report_practice(lane, Practice.ROW_PADDING, None)
    region = find_region(warp, address - 1)
    if not region or region.right != Right.WRITE:
        return
    size = min(size, region.limit - address)
    target = region.shadow.data + address - region.base
    if reduction:
        reduce_bytes(reduction, target, data, size)
    else:
        copy_bytes(target, data, size)


@native
def _write_row(
    cursor: Cursor, lane: int, box: Box, row: int, reduction: Reduction | None, data: int, unwritten: int
) -> None:
    start = row_address(box, row)
    if start == OUTSIDE:
        return
    if box.map.bits == 6:
        _pack_six_bits(data, box.map.counts[0])
        _pack_six_bits(unwritten, box.map.counts[0])
    size = _piece_bytes(box)
    for offset in range(0, box.row_bytes, size):
        along, first, end = _piece(box, offset)
        deliver(
            cursor,
            lane,
            start + along + first,
            end - first,
            reduction,
            data + offset + first,
            unwritten + offset + first,
        )
        padding = min(-(along + end) % CHUNK, size - end)
        if end > first and padding:
            _overwrite_padding(
                cursor.warp, lane, start + along + end, padding, reduction, data + offset + end
            )


@handler
def _run_store(warp: Warp, op: _TensorStore, lanes: int) -> None:
    for lane in bits_of(lanes):
        box = temporary(Box)
        payload = temporary(Payload)
        read_box(warp, op, lane, box, payload)
        element = box.map.element
        reduction = op.reductions[element] if op.reductions else None
        if op.reductions and not reduction:
            raise wrong_map(
                warp,
                lane,
                f"the reduction .{op.operation} does not take the map's elements, of {element_name(element)}",
            )
        if box.map.payload == 8:
            raise wrong_map(warp, lane, f"a map of {element_name(element)} can only be loaded from")
        source = address_in(warp, op.source, lane)
        check_alignment(warp, lane, Space.SHARED_CTA, source, payload.alignment, "a box in shared memory")
        read_shared(
            open_for_copy(temporary(Cursor), warp, op.source, op.reading, lane, 0), lane, source, payload
        )
        cursor = open_for_copy(temporary(Cursor), warp, op.target, op.writing, lane, 0)
        for row in range(box.rows):
            offset = row * payload.pitch
            _write_row(cursor, lane, box, row, reduction, payload.data + offset, payload.unwritten + offset)
        count_copy(warp, payload, "bulk write")


def _tensor(reader: Reader) -> None:
    facts, texts = match(reader.site.opcode, reader.site.statement.operands)
    if facts["family"] in ("g2s", "g2s_cta"):
        _load(reader, facts, texts)
    elif facts["family"] in ("s2g", "reduce"):
        _store(reader, facts, texts)
    reader.words = []


def _load(reader: Reader, facts: dict[str, str], texts: Texts) -> None:
    space = reader.space(Space.SHARED_CTA, Space.SHARED_CLUSTER)
    is_paired = reader.has("cta_group::2")
    barrier = reader.address_in(texts["mbar"][0], Space.SHARED_CLUSTER if is_paired else space)
    fields = landing_fields(reader, reader.address_in(texts["dst"][0], space), barrier)
    if texts["mc"]:
        fields["multicast"] = reader.source(texts["mc"][0], MULTICASTS[reader.need(*MULTICASTS)])
    reader.emit(
        _run_load,
        source=Place(Space.GLOBAL, ZERO, 0),
        reading=reader.kind(agent=Agent.MBARRIER_COPY, proxy=Proxy.ASYNC),
        is_paired=is_paired,
        tf32=FORMATS["tf32"],
        **fields,
        **tensor_fields(reader, facts, texts, is_store=False),
    )


def _store(reader: Reader, facts: dict[str, str], texts: Texts) -> None:
    operation = reader.take(*REDUCTIONS)
    reductions = [
        reduction_of(operation, one.ptx, one.name.endswith("ftz")) if one.ptx in _REDUCIBLE[operation] else 0
        for one in (ELEMENTS if operation else ())
    ]
    scope = Scope.GPU if operation else Scope.WEAK
    reader.emit(
        _run_store,
        source=reader.address_in(texts["src"][0], Space.SHARED_CTA),
        target=reader.address_in((texts["addr"] or ["0"])[0], Space.GLOBAL, is_written=bool(texts["addr"])),
        reading=reader.kind(agent=Agent.BULK_READ, proxy=Proxy.ASYNC),
        writing=reader.kind(
            agent=Agent.BULK_WRITE, proxy=Proxy.ASYNC, scope=scope, writes=True, is_update=bool(operation)
        ),
        operation=operation,
        reductions=reductions or None,
        **tensor_fields(reader, facts, texts, is_store=True),
    )


DECODERS: dict[str, Decoder] = dict.fromkeys(
    [
        "cp.async.bulk.tensor",
        "cp.reduce.async.bulk.tensor",
        "cp.async.bulk.prefetch.tensor",
        "applypriority.async.bulk.tensor",
    ],
    _tensor,
)
