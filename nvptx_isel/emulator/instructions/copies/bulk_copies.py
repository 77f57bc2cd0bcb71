"""`cp.async.bulk` and `cp.reduce.async.bulk` on plain addresses."""

from typing import Any

from ...base.addresses import Space
from ...base.faults import unsupported
from ...checks.accesses import SCOPES, Agent, Proxy, Scope
from ...machine.cursors import UNWRITTEN, Cursor, address_in, check_alignment, read_bytes
from ...machine.faults import lane_fault
from ...machine.state import Warp
from ...native import handler, native
from ...native.primitives import bits_of, fill_bytes, temporary
from ..decoding.reader import SHARED, Decoder, Reader
from ..decoding.steps import ZERO
from ..memory.reductions import REDUCTIONS, reduction_of
from .transfers import (
    CHUNK,
    MULTICASTS,
    Copy,
    Payload,
    count_copy,
    deliver,
    find_source_key,
    land,
    landing_fields,
    new_payload,
    open_for_copy,
)

_TYPES = "f16", "bf16", "b32", "u32", "s32", "b64", "u64", "s64", "f32", "f64"


class _BulkCopy(Copy):
    size: int
    left_margin: int
    right_margin: int
    """`.ignore_oob` does not read these bytes at each end. They get any value."""
    byte_mask: int
    """The register that says which of each 16 bytes are stored, if there is one."""


@native
def _fetch(warp: Warp, op: _BulkCopy, lane: int, payload: Payload, key: int) -> None:
    size = warp.value(op.size, lane) & 0xFFFFFFFF
    if size % CHUNK:
        raise lane_fault(
            warp,
            lane,
            "run-misaligned",
            f"the size of a bulk copy must be a multiple of 16 bytes, and is {size}",
        )
    if size > warp.launch.shared_end:
        raise lane_fault(
            warp, lane, "run-bounds", f"this copies {size} bytes, which is more than the CTA's shared memory"
        )
    new_payload(warp, payload, size)
    payload.source_key = key
    source = address_in(warp, op.source, lane)
    check_alignment(warp, lane, op.source.space, source, CHUNK, "")
    first = min(warp.value(op.left_margin, lane) & 0xFFFFFFFF, size)
    end = size - (warp.value(op.right_margin, lane) & 0xFFFFFFFF)
    if first or end < size:
        fill_bytes(payload.data, UNWRITTEN, size)
        fill_bytes(payload.unwritten, UNWRITTEN, size)
    cursor = open_for_copy(temporary(Cursor), warp, op.source, op.reading, lane, key)
    read_bytes(cursor, lane, source + first, end - first, payload.data + first, payload.unwritten + first)


@handler
def _run_to_shared(warp: Warp, op: _BulkCopy, lanes: int) -> None:
    for lane in bits_of(lanes):
        payload = temporary(Payload)
        _fetch(warp, op, lane, payload, find_source_key(warp, op, lane))
        land(warp, op, lane, payload)


@handler
def _run_to_global(warp: Warp, op: _BulkCopy, lanes: int) -> None:
    for lane in bits_of(lanes):
        payload = temporary(Payload)
        _fetch(warp, op, lane, payload, 0)
        target = address_in(warp, op.target, lane)
        check_alignment(warp, lane, Space.GLOBAL, target, CHUNK, "")
        cursor = open_for_copy(temporary(Cursor), warp, op.target, op.writing, lane, 0)
        if op.byte_mask:
            mask = warp.value(op.byte_mask, lane)
            payload.counted = 0
            for offset in range(payload.row_bytes):
                size = mask >> offset % CHUNK & 1
                deliver(
                    cursor,
                    lane,
                    target + offset,
                    size,
                    None,
                    payload.data + offset,
                    payload.unwritten + offset,
                )
                payload.counted += size
        else:
            deliver(cursor, lane, target, payload.row_bytes, op.reduction, payload.data, payload.unwritten)
        count_copy(warp, payload, "bulk write")


def _bulk(reader: Reader) -> None:
    target = reader.space(Space.GLOBAL, *SHARED)
    source = reader.space(Space.GLOBAL, Space.SHARED_CTA)
    if Space.GENERIC in (target, source) or target == source:
        raise unsupported("a bulk copy between these spaces")
    is_strong = reader.take("weak", "relaxed") == "relaxed"
    reduction = None
    if reader.key == "cp.reduce.async.bulk":
        reduction = reduction_of(reader.need(*REDUCTIONS), reader.need(*_TYPES))
        reader.take("noftz")
    elif is_strong:
        reader.need("b128")
    scope = SCOPES.get(reader.take(*SCOPES), Scope.GPU) if is_strong or reduction else Scope.WEAK
    fields = {"source": reader.address(1, source), "size": reader.value(2, "u32"), "reduction": reduction}
    how = {"scope": scope, "is_update": bool(reduction)}
    if target == Space.GLOBAL:
        _to_global(reader, fields, how)
    else:
        _to_shared(reader, target, fields, how)


def _to_shared(reader: Reader, space: Space, fields: dict[str, Any], how: dict[str, Any]) -> None:
    reader.need("mbarrier::complete_tx::bytes")
    position = 5 if reader.has("ignore_oob") else 3
    mask_type = MULTICASTS.get(reader.take(*MULTICASTS))
    reader.count(position + 1 + bool(mask_type) + reader.skip_cache_hints())
    left, right = (reader.value(3, "u32"), reader.value(4, "u32")) if position == 5 else (ZERO, ZERO)
    fields |= landing_fields(reader, reader.address(0, space), reader.address(position, space), **how)
    if mask_type:
        fields["multicast"] = reader.value(position + 1, mask_type)
    scope = Scope.WEAK if how["is_update"] else how["scope"]
    reading = reader.kind(agent=Agent.MBARRIER_COPY, proxy=Proxy.ASYNC, scope=scope)
    reader.emit(_run_to_shared, reading=reading, left_margin=left, right_margin=right, **fields)


def _to_global(reader: Reader, fields: dict[str, Any], how: dict[str, Any]) -> None:
    reader.need("bulk_group")
    has_mask = reader.has("cp_mask")
    count = reader.count(3 + has_mask + reader.skip_cache_hints())
    if has_mask:
        fields["byte_mask"] = reader.value(count - 1, "b16")
    reader.emit(
        _run_to_global,
        target=reader.address(0, Space.GLOBAL, is_written=True),
        reading=reader.kind(agent=Agent.BULK_READ, proxy=Proxy.ASYNC),
        writing=reader.kind(agent=Agent.BULK_WRITE, proxy=Proxy.ASYNC, writes=True, **how),
        left_margin=ZERO,
        right_margin=ZERO,
        **fields,
    )


def _hint(reader: Reader) -> None:
    reader.need("global")
    reader.take("bulk_group")
    reader.skip("L2")


DECODERS: dict[str, Decoder] = {
    **dict.fromkeys(["cp.async.bulk", "cp.reduce.async.bulk"], _bulk),
    **dict.fromkeys(["cp.async.bulk.prefetch", "applypriority.async.bulk"], _hint),
}
