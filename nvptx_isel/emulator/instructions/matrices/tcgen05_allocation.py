"""The allocation of tensor memory, and the fences and commits of `tcgen05`."""

from ...base.addresses import Space
from ...checks.accesses import AccessKind, Agent, Proxy
from ...checks.clocks import ClockKind, known_lanes
from ...checks.practices import Practice
from ...checks.state import Accessor
from ...checks.threads import known_by, synchronise_lanes
from ...machine.code import Address, Op
from ...machine.cursors import Cursor, address_in, check_alignment, open_jointly, write_bytes
from ...machine.faults import lane_fault
from ...machine.splits import block, has_gathered
from ...machine.state import Cta, Warp
from ...machine.tensor_memory import GRAIN, allocate_columns, first_of_group, free_columns
from ...native import handler, native
from ...native.primitives import address_of, lowest_bit, temporary, temporary_array
from ..copies.transfers import MULTICASTS
from ..decoding.reader import SHARED, Decoder, Reader
from ..synchronisation.mbarriers import emit_arrival_when_done


class _Allocation(Op):
    place: Address
    kind: AccessKind
    first: int
    count: int
    ctas: int
    is_exclusive: bool


class _ThreadFence(Op):
    is_before: bool


def cta_group(reader: Reader) -> int:
    return int(reader.need("cta_group::1", "cta_group::2")[-1])


@native
def _peer(warp: Warp, lane: int) -> Cta:
    return warp.cta.cluster.ctas[first_of_group(warp, lane, 2) + 1 - warp.cta.rank % 2]


@native
def _check_request(warp: Warp, op: _Allocation, lane: int, count: int) -> None:
    most = warp.launch.tensor_columns if op.is_exclusive else 512
    if not GRAIN <= count <= most or count % GRAIN or (count & count - 1 and not op.is_exclusive):
        kind = "a multiple of 32" if op.is_exclusive else "a power of two"
        raise lane_fault(
            warp,
            lane,
            "run-bounds",
            f"this asks for {count} columns, and the count must be {kind} from 32 to {most}",
        )
    if warp.cta.tensor_memory.has_relinquished:
        raise lane_fault(
            warp, lane, "run-trap", "this allocates tensor memory after the CTA has given up its right to"
        )


@native
def _note_pair_allocation(warp: Warp, lanes: int) -> None:
    memory = warp.cta.tensor_memory
    memory.pair_allocations += 1
    memory.allocating_warp = warp.order.key
    memory.allocated_at = warp.launch.checker.tick()
    executed = known_by(warp.order, lanes).of[ClockKind.EXECUTED]
    for other in _peer(warp, lowest_bit(lanes)).warps:
        if known_lanes(executed, other.order.key, 1):
            return
    warp.report_practice(lowest_bit(lanes), Practice.EARLY_PAIR_ALLOC, None)


@handler
def _run_allocate(warp: Warp, op: _Allocation, lanes: int) -> None:
    """It waits for room."""
    if not has_gathered(warp, op, lanes):
        return
    lane = lowest_bit(lanes)
    count = warp.value(op.count, lane)
    _check_request(warp, op, lane, count)
    first = temporary_array(int, 1)
    first[0] = allocate_columns(warp.cta, count)
    if first[0] < 0:
        block(warp, op, lanes)
        return
    warp.cta.tensor_memory.site = op.site
    if op.ctas == 2:
        _note_pair_allocation(warp, lanes)
    address = address_in(warp, op.place, lane)
    check_alignment(warp, lane, op.place.space, address, 4, "")
    write_bytes(
        open_jointly(temporary(Cursor), warp, op.place, op.kind, lanes),
        lane,
        address,
        4,
        address_of(first),
        0,
    )
    synchronise_lanes(warp.order, lanes)


@handler
def _run_free(warp: Warp, op: _Allocation, lanes: int) -> None:
    if has_gathered(warp, op, lanes):
        lane = lowest_bit(lanes)
        free_columns(
            warp, lanes, op.kind, warp.value(op.first, lane), warp.value(op.count, lane), temporary(Accessor)
        )
        warp.cta.tensor_memory.pair_frees += op.ctas == 2


@handler
def _run_wait_for_peer(warp: Warp, op: Op, lanes: int) -> None:
    """A pair frees together, and each must know that the other has allocated."""
    own = warp.cta.tensor_memory
    other = _peer(warp, lowest_bit(lanes)).tensor_memory
    if other.pair_frees < own.pair_frees:
        block(warp, op, lanes)
        return
    executed = known_by(warp.order, lanes).of[ClockKind.EXECUTED]
    if other.pair_allocations == own.pair_allocations and not known_lanes(
        executed, other.allocating_warp, other.allocated_at
    ):
        warp.launch.checker.reporter.free_before_allocation(op.site, warp.order.key, other.site)


@handler
def _run_relinquish(warp: Warp, op: Op, lanes: int) -> None:
    if has_gathered(warp, op, lanes):
        warp.cta.tensor_memory.has_relinquished = True


@handler
def _run_fence(warp: Warp, op: _ThreadFence, lanes: int) -> None:
    if op.is_before:
        warp.order.tcgen05_fence_before = warp.launch.checker.tick()
    else:
        warp.order.tcgen05_fence_after = warp.launch.checker.tick()


def _allocate(reader: Reader) -> None:
    reader.need_all("sync", "aligned", "b32")
    reader.count(2)
    reader.emit(
        _run_allocate,
        ctas=cta_group(reader),
        is_exclusive=reader.has("exclusive"),
        place=reader.address(0, reader.space(Space.SHARED_CTA)),
        kind=reader.kind(is_collective=True, writes=True, allocates=True),
        count=reader.value(1, "u32"),
    )


def _free(reader: Reader) -> None:
    reader.need_all("sync", "aligned", "b32")
    reader.take("exclusive")
    reader.count(2)
    ctas = cta_group(reader)
    kind = reader.kind(is_collective=True, writes=True, proxy=Proxy.NONE)
    reader.emit(_run_free, ctas=ctas, kind=kind, first=reader.value(0, "b32"), count=reader.value(1, "u32"))
    if ctas == 2:
        reader.emit(_run_wait_for_peer)


def _relinquish(reader: Reader) -> None:
    reader.need_all("sync", "aligned")
    cta_group(reader)
    reader.emit(_run_relinquish)


def _commit(reader: Reader) -> None:
    """With `.sync_restrict` it says only that earlier products have read A from shared memory."""
    cta_group(reader)
    reader.need_all("mbarrier::arrive::one", "b64")
    is_restricted = any(word.startswith("sync_restrict::") for word in reader.words)
    reader.skip("sync_restrict::")
    mask_type = MULTICASTS.get(reader.take(*MULTICASTS))
    reader.count(1 + bool(mask_type))
    place = reader.address(
        0, Space.GENERIC if reader.space(*SHARED) == Space.GENERIC else Space.SHARED_CLUSTER
    )
    agents = [Agent.TCGEN05_READ_OF_A, *([] if is_restricted else [Agent.TCGEN05_MMA, Agent.TCGEN05_CP])]
    multicast = {"multicast": reader.value(1, mask_type)} if mask_type else {}
    emit_arrival_when_done(reader, place, agents, "tcgen05.mma", is_counted=True, **multicast)


def _fence(reader: Reader) -> None:
    reader.emit(_run_fence, is_before="before" in reader.key)


DECODERS: dict[str, Decoder] = {
    "tcgen05.alloc": _allocate,
    "tcgen05.dealloc": _free,
    "tcgen05.relinquish_alloc_permit": _relinquish,
    "tcgen05.commit": _commit,
    **dict.fromkeys(["tcgen05.fence::before_thread_sync", "tcgen05.fence::after_thread_sync"], _fence),
}
