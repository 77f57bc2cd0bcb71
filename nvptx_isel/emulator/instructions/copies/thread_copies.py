"""`cp.async`, `st.async` and `red.async`: a few bytes from each thread."""

from ...base.addresses import Space
from ...base.faults import malformed
from ...checks.accesses import SCOPES, Agent, Proxy, Scope
from ...machine.cursors import (
    Cursor,
    address_in,
    begin_lane,
    check_alignment,
    check_race,
    displaced,
    locate,
    open_for_lanes,
    prefetch_lanes,
    read_bytes,
    write_bytes,
)
from ...machine.faults import lane_fault
from ...machine.state import Warp
from ...native import handler, inlined
from ...native.primitives import (
    address_of,
    bits_of,
    copy_bytes,
    count_ones,
    fill_bytes,
    temporary,
    temporary_array,
)
from ...numbers.packing import has_set_bits
from ..decoding.reader import Decoder, Reader
from ..decoding.steps import Record
from ..memory.loads import MOST_BYTES, Transfer, elements, get_elements
from ..memory.reductions import REDUCTIONS, reduction_of
from .transfers import CHUNK, Copy, Payload, deliver, land, landing_fields, new_payload


class _ThreadCopy(Copy):
    size: int
    limit: int
    is_limit_a_predicate: bool


class _Send(Copy):
    values: Transfer


@inlined
def _copy_chunk(reading: Cursor, writing: Cursor, lane: int, source: int, target: int) -> bool:
    """The commonest copy. Gives False, and copies nothing, if the source has uninitialised bits."""
    locate(reading, lane, source, CHUNK)
    if reading.unwritten and has_set_bits(reading.unwritten + source, CHUNK):
        return False
    check_race(reading, source, CHUNK, 0)
    locate(writing, lane, target, CHUNK)
    check_race(writing, target, CHUNK, reading.data + source)
    copy_bytes(writing.data + target, reading.data + source, CHUNK)
    fill_bytes(writing.unwritten + target, 0, CHUNK)
    return True


@handler
def _run_copy(warp: Warp, op: _ThreadCopy, lanes: int) -> None:
    reading = open_for_lanes(temporary(Cursor), warp, op.source, op.reading, lanes)
    writing = open_for_lanes(temporary(Cursor), warp, op.target, op.writing, lanes)
    data = address_of(temporary_array(int, 2 * CHUNK // 8))
    size = op.size
    limits = warp.steering(op.limit, lanes)
    targets = warp.steering(op.target.base, lanes)
    is_prefetched = False
    for lane in bits_of(lanes):
        count = size * (1 - limits[lane]) if op.is_limit_a_predicate else limits[lane]
        if not 0 <= count <= size:
            raise lane_fault(
                warp, lane, "run-bounds", f"this copies {size} bytes, and is told that its source has {count}"
            )
        source = displaced(warp, op.source, warp.value(op.source.base, lane)) if count else 0
        target = displaced(warp, op.target, targets[lane])
        check_alignment(warp, lane, Space.GLOBAL, source, size, "")
        check_alignment(warp, lane, Space.SHARED_CTA, target, size, "")
        begin_lane(reading, lane)
        begin_lane(writing, lane)
        if count and not is_prefetched:
            locate(reading, lane, source, count)
            prefetch_lanes(reading, op.source, lanes)
            is_prefetched = True
        if count != CHUNK or not _copy_chunk(reading, writing, lane, source, target):
            fill_bytes(data, 0, 2 * CHUNK)
            read_bytes(reading, lane, source, count, data, data + CHUNK)
            write_bytes(writing, lane, target, size, data, data + CHUNK)
    warp.launch.changes += 1
    warp.launch.copied_bytes += size * count_ones(lanes)
    if warp.launch.has_timeline:
        warp.launch.host.mark(warp, "cp.async", "copy", "")


@handler
def _run_send(warp: Warp, op: _Send, lanes: int) -> None:
    payload = new_payload(warp, temporary(Payload), op.values.count * op.values.size)
    payload.alignment = payload.counted
    for lane in bits_of(lanes):
        get_elements(warp, op.values, 0, lane, payload.data, payload.unwritten)
        land(warp, op, lane, payload)


@handler
def _run_release(warp: Warp, op: _Send, lanes: int) -> None:
    cursor = open_for_lanes(temporary(Cursor), warp, op.target, op.writing, lanes)
    data = address_of(temporary_array(int, 2 * MOST_BYTES // 8))
    size = op.values.count * op.values.size
    for lane in bits_of(lanes):
        address = address_in(warp, op.target, lane)
        check_alignment(warp, lane, op.target.space, address, size, "")
        get_elements(warp, op.values, 0, lane, data, data + MOST_BYTES)
        begin_lane(cursor, lane)
        deliver(cursor, lane, address, size, op.reduction, data, data + MOST_BYTES)


def _copy(reader: Reader) -> None:
    reader.need("ca", "cg")
    reader.need("shared", "shared::cta")
    reader.need("global")
    policies = reader.skip_cache_hints()
    has_limit = reader.count(3 + policies, 4 + policies) == 4 + policies
    if reader.number(2) not in (4, 8, 16):
        raise malformed("cp.async copies 4, 8 or 16 bytes")
    reader.emit(
        _run_copy,
        target=reader.address(0, Space.SHARED_CTA),
        source=reader.address(1, Space.GLOBAL),
        reading=reader.kind(agent=Agent.CP_ASYNC, proxy=Proxy.CP_ASYNC),
        writing=reader.kind(agent=Agent.CP_ASYNC, proxy=Proxy.CP_ASYNC, writes=True),
        size=reader.number(2),
        limit=reader.condition(3 if has_limit else 2),
        is_limit_a_predicate=has_limit and reader.is_predicate(3),
    )


def _send(reader: Reader) -> None:
    is_update = reader.key == "red.async"
    operation = reader.need(*REDUCTIONS) if is_update else ""
    found = elements(reader)
    releases = reader.take("weak", "relaxed", "release") == "release"
    scope = SCOPES.get(reader.take(*SCOPES), Scope.CLUSTER)
    values = Record(Transfer, {"sources": reader.values(1, found.type, found.lanes), **found.fields})
    reduction = reduction_of(operation, found.type) if is_update else None
    if releases:
        reader.take("mmio")
        reader.count(2)
        target = reader.address(0, reader.space(Space.GLOBAL), is_written=True)
        kind = reader.kind(scope=scope, writes=True, releases=True, is_update=is_update)
        reader.emit(_run_release, target=target, writing=kind, values=values, reduction=reduction)
        return
    reader.need("mbarrier::complete_tx::bytes")
    space = reader.space(Space.SHARED_CLUSTER)
    reader.count(3)
    how = {"proxy": Proxy.NONE, "scope": scope if is_update else Scope.WEAK, "is_update": is_update}
    fields = landing_fields(reader, reader.address(0, space), reader.address(2, space), **how)
    reader.emit(_run_send, values=values, reduction=reduction, **fields)


DECODERS: dict[str, Decoder] = {"cp.async": _copy, **dict.fromkeys(["st.async", "red.async"], _send)}
