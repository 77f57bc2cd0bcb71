"""`cp.async`, `st.async` and `red.async`: a few bytes from each thread."""

from ...base.addresses import Space
from ...base.faults import malformed
from ...base.threads import WARP, WHOLE_WARP
from ...checks.accesses import SCOPES, Agent, Proxy, Scope
from ...checks.accessors import is_settled_read, needs_a_record
from ...machine.cursors import (
    Cursor,
    address_in,
    begin_lane,
    check_alignment,
    check_race,
    locate_all,
    open_for_lanes,
    read_bytes,
    write_bytes,
)
from ...machine.faults import lane_fault
from ...machine.state import Warp
from ...native import U8, handler, inlined, native
from ...native.primitives import (
    address_of,
    bits_of,
    copy_bytes,
    count_ones,
    fill_bytes,
    pointer,
    temporary,
    temporary_array,
    words_equal_to,
)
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
def _bytes_to_read(op: _ThreadCopy, limit: int) -> int:
    return op.size * (1 - limit) if op.is_limit_a_predicate else limit


@native
def _copy_whole_chunks(warp: Warp, op: _ThreadCopy, reading: Cursor, writing: Cursor) -> bool:
    """The commonest copy: 16 initialised bytes for every lane.

    Gives False, and copies nothing, for any other.
    """
    limits = warp.steering(op.limit, WHOLE_WARP)
    if (
        words_equal_to(limits, limits[0]) != WHOLE_WARP
        or not _bytes_to_read(op, limits[0]) == op.size == CHUNK
    ):
        return False
    sources = temporary_array(int, WARP)
    targets = temporary_array(int, WARP)
    if not (
        locate_all(reading, op.source, CHUNK, sources) and locate_all(writing, op.target, CHUNK, targets)
    ):
        return False
    unwritten = 0
    for lane in range(WARP if reading.unwritten else 0):
        bits = pointer(int, reading.unwritten + sources[lane])
        unwritten |= bits[0] | bits[1]
    if unwritten:
        return False
    chunks = address_of(temporary_array(U8, CHUNK * WARP))
    for lane in range(WARP):  # In a loop of their own, the host's cache misses overlap.
        copy_bytes(chunks + CHUNK * lane, reading.data + sources[lane], CHUNK)
    if reading.is_checked and (needs_a_record(reading.accessor) or not is_settled_read(reading.accessor)):
        for lane in range(WARP):
            begin_lane(reading, lane)
            check_race(reading, sources[lane], CHUNK, 0)
    for lane in range(WARP):
        begin_lane(writing, lane)
        check_race(writing, targets[lane], CHUNK, chunks + CHUNK * lane)
        copy_bytes(writing.data + targets[lane], chunks + CHUNK * lane, CHUNK)
        fill_bytes(writing.unwritten + targets[lane], 0, CHUNK)
    warp.launch.changes += 1
    return True


@native
def _copy_lane_by_lane(warp: Warp, op: _ThreadCopy, reading: Cursor, writing: Cursor, lanes: int) -> None:
    data = address_of(temporary_array(int, 2 * CHUNK // 8))
    size = op.size
    for lane in bits_of(lanes):
        count = _bytes_to_read(op, warp.value(op.limit, lane))
        if not 0 <= count <= size:
            raise lane_fault(
                warp, lane, "run-bounds", f"this copies {size} bytes, and is told that its source has {count}"
            )
        fill_bytes(data, 0, 2 * CHUNK)
        if count:
            source = address_in(warp, op.source, lane)
            check_alignment(warp, lane, Space.GLOBAL, source, size, "")
            begin_lane(reading, lane)
            read_bytes(reading, lane, source, count, data, data + CHUNK)
        target = address_in(warp, op.target, lane)
        check_alignment(warp, lane, Space.SHARED_CTA, target, size, "")
        begin_lane(writing, lane)
        write_bytes(writing, lane, target, size, data, data + CHUNK)


@handler
def _run_copy(warp: Warp, op: _ThreadCopy, lanes: int) -> None:
    reading = open_for_lanes(temporary(Cursor), warp, op.source, op.reading, lanes)
    writing = open_for_lanes(temporary(Cursor), warp, op.target, op.writing, lanes)
    if lanes != WHOLE_WARP or not _copy_whole_chunks(warp, op, reading, writing):
        _copy_lane_by_lane(warp, op, reading, writing, lanes)
    warp.launch.copied_bytes += op.size * count_ones(lanes)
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
