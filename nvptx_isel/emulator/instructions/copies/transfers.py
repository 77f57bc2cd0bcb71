"""What asynchronous copies share: the bytes on their way, where they go, and how they complete."""

from typing import Any

from ...base.addresses import SHARED_OFFSET, Space
from ...base.swizzles import Atom, swizzled
from ...checks.accesses import AccessKind, Agent, Proxy, mbarrier_key
from ...checks.barriers import complete_on_mbarrier
from ...checks.clocks import set_with_entry
from ...checks.threads import completion
from ...machine.code import Address, Op
from ...machine.cursors import (
    Cursor,
    address_in,
    check_alignment,
    open_jointly,
    rank_of,
    read_bytes,
    with_rank,
    write_bytes,
)
from ...machine.mbarriers import barrier_fault, box_name, bring_bytes, check_multicast, use_barrier
from ...machine.state import Mbarrier, Warp
from ...native import Pointer, Struct, inline, inlined, native
from ...native.primitives import bits_of, copy_bytes, temporary
from ...numbers.packing import load_word, low_bits
from ..decoding.reader import Reader
from ..decoding.steps import Place
from ..memory.reductions import Reduction, update_bytes
from ..synchronisation.mbarriers import barrier_kind

CHUNK = 16
LONGEST_ROW = 8192
_LINE = 128
"""A swizzle moves bytes only within this many."""
MULTICASTS = {"multicast::cluster": "b16", "multicast::cluster::16b": "b16", "multicast::cluster::32b": "b32"}
"""With the type of the mask."""
_VALIDITIES = {
    "mbarrier::report::validity::per_16bytes::80000000": (0x80000000, 32, CHUNK),
    "mbarrier::report::validity::per_16bytes::8000": (0x8000, 16, CHUNK),
    "mbarrier::report::validity::per_16bytes::80": (0x80, 8, CHUNK),
    "mbarrier::report::validity::per_16bytes::8": (0x8, 4, CHUNK),
    "mbarrier::report::validity::per_element::ff": (0xFF, 8, 1),
}
"""What Rubin looks for in the bytes that a copy brings: a pattern, its bits, and the bytes between samples.
"""


class Copy(Op):
    target: Address
    source: Address
    reading: AccessKind
    writing: AccessKind
    reduction: Reduction | None
    # For one that completes on an mbarrier.
    barrier: Address
    using_barrier: AccessKind
    multicast: int
    """The register with the mask of CTAs, if there is one."""
    is_for_all_ctas: bool
    is_paired: bool
    """With `cta_group::2` the barrier may be in the other CTA of the target's pair."""
    pattern: int
    pattern_bits: int
    pattern_step: int


class Payload(Struct):
    """The bytes of one lane's copy, laid out as in shared memory before any swizzle."""

    data: int
    unwritten: int
    room: int
    """From each of those to a second buffer."""
    rows: int
    row_bytes: int
    pitch: int
    swizzle: int
    atom: int
    alignment: int
    counted: int
    """The bytes that an mbarrier counts."""
    box: Pointer[int] = inline(6)
    """As in an `Entry`."""
    source_key: int
    """The agent that reads them."""


@native
def new_payload(warp: Warp, payload: Payload, size: int) -> Payload:
    """Of one row. There is room for as many bytes as shared memory has, and a row more."""
    launch = warp.launch
    payload.room = launch.shared_end + 2 * LONGEST_ROW & -64
    if not launch.staging:
        launch.staging = launch.heap.allocate(4 * payload.room, "copies")
    payload.data = launch.staging
    payload.unwritten = launch.staging + 2 * payload.room
    payload.rows = 1
    payload.row_bytes = payload.pitch = payload.counted = size
    payload.alignment = CHUNK
    return payload


@native
def _swizzle_all(payload: Payload, start: int, target: int, source: int) -> None:
    """A swizzle is its own inverse."""
    if payload.atom == Atom.BYTES_32_FLIP_8:
        for offset in range(0, payload.rows * payload.pitch, 8):
            copy_bytes(
                target + swizzled(start + offset, payload.swizzle, payload.atom) - start, source + offset, 8
            )
        return
    for offset in range(0, payload.rows * payload.pitch, CHUNK):
        copy_bytes(
            target + swizzled(start + offset, payload.swizzle, payload.atom) - start, source + offset, CHUNK
        )


@inlined
def _is_solid(payload: Payload) -> bool:
    """Whether it covers one stretch of shared memory."""
    return payload.pitch == payload.row_bytes and not (
        payload.swizzle and payload.rows * payload.pitch % _LINE
    )


@native
def _move_pieces(cursor: Cursor, lane: int, start: int, payload: Payload) -> None:
    for row in range(payload.rows):
        for offset in range(row * payload.pitch, row * payload.pitch + payload.row_bytes, 8):
            address = swizzled(start + offset, payload.swizzle, payload.atom)
            if cursor.kind.writes:
                write_bytes(cursor, lane, address, 8, payload.data + offset, payload.unwritten + offset)
            else:
                read_bytes(cursor, lane, address, 8, payload.data + offset, payload.unwritten + offset)


@native
def read_shared(cursor: Cursor, lane: int, start: int, payload: Payload) -> None:
    size = payload.rows * payload.pitch
    if not _is_solid(payload):
        _move_pieces(cursor, lane, start, payload)
    elif not payload.swizzle:
        read_bytes(cursor, lane, start, size, payload.data, payload.unwritten)
    else:
        read_bytes(cursor, lane, start, size, payload.data + payload.room, payload.unwritten + payload.room)
        _swizzle_all(payload, start, payload.data, payload.data + payload.room)
        _swizzle_all(payload, start, payload.unwritten, payload.unwritten + payload.room)


@native
def deliver(
    cursor: Cursor, lane: int, address: int, size: int, reduction: Reduction | None, data: int, unwritten: int
) -> None:
    if reduction:
        update_bytes(cursor, lane, address, size, reduction, data, unwritten)
    else:
        write_bytes(cursor, lane, address, size, data, unwritten)


@native
def _write_shared(
    cursor: Cursor, lane: int, start: int, payload: Payload, reduction: Reduction | None
) -> None:
    size = payload.rows * payload.pitch
    if not _is_solid(payload):
        _move_pieces(cursor, lane, start, payload)
    elif not payload.swizzle:
        deliver(cursor, lane, start, size, reduction, payload.data, payload.unwritten)
    else:
        _swizzle_all(payload, start, payload.data + payload.room, payload.data)
        _swizzle_all(payload, start, payload.unwritten + payload.room, payload.unwritten)
        write_bytes(cursor, lane, start, size, payload.data + payload.room, payload.unwritten + payload.room)


@native
def open_for_copy(
    cursor: Cursor, warp: Warp, place: Address, kind: AccessKind, lane: int, key: int
) -> Cursor:
    """`key` is the agent's, unless it is 0."""
    open_jointly(cursor, warp, place, kind, 1 << lane)
    if key and cursor.accessor.warp:
        cursor.accessor.access.agent = key
    return cursor


@native
def find_source_key(warp: Warp, op: Copy, lane: int) -> int:
    """A wait in any one CTA of a multicast ends its read, so that read has an agent of its own."""
    address = address_in(warp, op.barrier, lane)
    if op.multicast:
        return mbarrier_key(warp.cta.order.serial, address & SHARED_OFFSET & -8) + 1
    return use_barrier(warp, 1 << lane, op.barrier, op.using_barrier, address, True).order.key


@native
def land(warp: Warp, op: Copy, lane: int, payload: Payload) -> None:
    """Write it to the shared memory of each CTA that it goes to, and complete it on their barriers."""
    target = address_in(warp, op.target, lane)
    barrier = address_in(warp, op.barrier, lane)
    check_alignment(
        warp,
        lane,
        op.target.space,
        target,
        payload.alignment,
        "a box in shared memory" if payload.box[0] else "",
    )
    if not op.multicast and not op.is_for_all_ctas:
        _land_in_one(
            warp,
            op,
            lane,
            payload,
            with_rank(target, warp.cta.rank) if op.target.space == Space.SHARED_CTA else target,
            barrier,
        )
        return
    ranks = (
        low_bits(warp.launch.cluster_ctas)
        if op.is_for_all_ctas
        else check_multicast(warp, lane, warp.value(op.multicast, lane))
    )
    for rank in bits_of(ranks):
        barrier_rank = rank & ~1 | rank_of(barrier) & 1 if op.is_paired else rank
        _land_in_one(warp, op, lane, payload, with_rank(target, rank), with_rank(barrier, barrier_rank))


@native
def _land_in_one(
    warp: Warp, op: Copy, lane: int, payload: Payload, target: int, barrier_address: int
) -> None:
    launch = warp.launch
    barrier = use_barrier(warp, 1 << lane, op.barrier, op.using_barrier, barrier_address, True)
    if (rank_of(target) ^ barrier.cta.rank) >> op.is_paired:
        unit = "pair of CTAs" if op.is_paired else "CTA"
        raise barrier_fault(
            warp,
            lane,
            barrier.cta,
            barrier.offset,
            f"is not in the {unit} that the copy writes to",
            help="take the barrier's address in the target's CTA with mapa",
        )
    cursor = open_for_copy(temporary(Cursor), warp, op.target, op.writing, lane, barrier.order.key)
    _write_shared(cursor, lane, target, payload, op.reduction)
    if op.pattern_bits:
        _report_validity(warp, op, lane, payload, barrier)
    passed = completion(warp.order, 1 << lane, 1 << Agent.MAP_READ)
    if op.multicast:
        checker = launch.checker
        passed = set_with_entry(
            checker.arena, passed, checker.first_kind, payload.source_key, 1 << lane, checker.time
        )
    count_copy(warp, payload, "bulk load")
    complete_on_mbarrier(warp.order, barrier.order, op.site, passed, True)
    bring_bytes(warp, lane, barrier, payload.counted, payload.box)


@native
def count_copy(warp: Warp, payload: Payload, track: str) -> None:
    launch = warp.launch
    launch.copied_bytes += payload.counted
    launch.spend(payload.counted // 32)
    if launch.has_timeline:
        box = payload.box
        launch.host.mark(warp, track, "copy", box_name(box[0], box[1], box[2], box[3], box[4], box[5]))


@native
def _report_validity(warp: Warp, op: Copy, lane: int, payload: Payload, barrier: Mbarrier) -> None:
    if not barrier.is_v1:
        raise barrier_fault(
            warp,
            lane,
            barrier.cta,
            barrier.offset,
            "cannot take a copy's report",
            help="initialise it with .layout::v1",
        )
    for row in range(payload.rows):
        for offset in range(0, payload.row_bytes, op.pattern_step):
            sample = load_word(payload.data + row * payload.pitch + offset, max(1, op.pattern_bits // 8))
            barrier.is_reported |= sample & low_bits(op.pattern_bits) == op.pattern


def landing_fields(reader: Reader, target: Place, barrier: Place, **writing: Any) -> dict[str, Any]:
    """Of a copy that completes on an mbarrier. The keywords say how it writes."""
    reader.take("mbarrier::report::disabled")
    pattern, bits, step = _VALIDITIES.get(reader.take(*_VALIDITIES), (0, 0, 0))
    return {
        "target": target,
        "barrier": barrier,
        "using_barrier": barrier_kind(reader),
        "writing": reader.kind(
            **{"agent": Agent.MBARRIER_COPY, "proxy": Proxy.ASYNC, "writes": True, **writing}
        ),
        "pattern": pattern,
        "pattern_bits": bits,
        "pattern_step": step,
    }
