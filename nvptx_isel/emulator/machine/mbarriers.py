"""The mbarriers of a CTA. Asynchronous work is done when it is issued, and signals at once."""

from enum import IntEnum

from ..base.addresses import Space
from ..base.faults import Fault
from ..base.tensor_maps import ELEMENTS
from ..checks.accesses import AccessKind, mbarrier_key
from ..checks.barriers import end_phase, new_barrier, reset_barrier
from ..checks.practices import Practice
from ..checks.state import InitFence
from ..native import Pointer, inlined, native
from ..native.primitives import address_of, copy_bytes, lowest_bit, pointer, temporary, temporary_array
from .code import Address
from .cursors import (
    Cursor,
    check_alignment,
    check_race,
    is_shared,
    locate,
    open_jointly,
    rank_of,
    write_bytes,
)
from .faults import lane_fault
from .state import Cta, Entry, Mbarrier, Warp, is_same_site

MOST_COUNT = (1 << 20) - 1
_MOST_COUNT_V1 = (1 << 9) - 1
_MOST_BYTES = (1 << 20) - 1
_SEAL = 0x6D62_6172 << 32
"""With the count, it stands in a barrier's memory, so that an overwritten one is seen."""


class Brought(IntEnum):
    """The kinds of `Entry`."""

    ARRIVALS = 0
    EXPECTED_BYTES = 1
    BYTES = 2


def barrier_fault(
    warp: Warp, lane: int, cta: Cta, offset: int, complaint: str, *notes: str, help: str = ""
) -> Fault:
    message = f"the mbarrier at {warp.launch.host.shared_name(offset, cta.number)} {complaint}"
    return lane_fault(warp, lane, "run-barrier", message, *notes, help=help)


def _unusable(warp: Warp, lane: int, cta: Cta, offset: int) -> Fault:
    barriers = [one for one in list(cta.mbarriers)[: cta.mbarrier_count] if one.offset == offset]
    if not barriers:
        advice = "run mbarrier.init, and have the threads synchronise at a barrier before they use it"
        return barrier_fault(warp, lane, cta, offset, "is used before it is initialised", help=advice)
    if barriers[0].is_valid:
        return barrier_fault(warp, lane, cta, offset, "has been overwritten by a store or a copy")
    line = warp.launch.host.line(barriers[0].site)
    return barrier_fault(warp, lane, cta, offset, f"is used after {line} invalidated it")


def _too_many_arrivals(warp: Warp, lane: int, barrier: Mbarrier) -> Fault:
    complaint = f"gets more arrivals than the {barrier.expected} of its phase"
    return barrier_fault(warp, lane, barrier.cta, barrier.offset, complaint, *account(barrier))


def box_name(first: int, second: int, third: int, fourth: int, fifth: int, element: int) -> str:
    """From its extents, the innermost first. Those beyond its rank are 0."""
    extents = [str(extent) for extent in (fifth, fourth, third, second, first) if extent]
    return f"a box of {' x '.join(extents)} {ELEMENTS[element].name}" if extents else ""


def barrier_name(barrier: Mbarrier) -> str:
    return barrier.cta.launch.host.shared_name(barrier.offset, barrier.cta.number)


def account(barrier: Mbarrier) -> list[str]:
    """What has happened in its current phase, as notes."""
    line = barrier.cta.launch.host.line
    arrivals, expected, landed = ([one for one in barrier.entries if one.kind == kind] for kind in Brought)
    total = sum(one.count for one in arrivals)
    came = f"{total} of {total + barrier.pending} arrivals came"
    if arrivals:
        came += f" ({', '.join(f'{one.count} from {line(one.site)}' for one in arrivals)})"
    if barrier.pending:
        came += f", and {barrier.pending} {'is' if barrier.pending == 1 else 'are'} missing"
    notes = [f"it is in phase {barrier.phase}, with its count from {line(barrier.site)}: {came}"]
    if expected or landed:
        parts = [f"{line(one.site)} expects {one.count} bytes" for one in expected] or [
            "nothing expects bytes"
        ]
        parts += [f"the copy on {line(one.site)} brought {_landed(one)}" for one in landed] or [
            "no copy brought any"
        ]
        notes.append("; ".join(parts))
    return notes


def _landed(entry: Entry) -> str:
    box = box_name(*(entry.box[index] for index in range(6)))
    return f"{entry.count}, {box}" if box else str(entry.count)


@native
def _located(
    warp: Warp,
    lanes: int,
    place: Address,
    kind: AccessKind,
    address: int,
    may_be_remote: bool,
    cursor: Cursor,
) -> int:
    """Gives the offset in the shared memory of the cursor's CTA."""
    lane = lowest_bit(lanes)
    if not is_shared(place.space, address):
        raise lane_fault(warp, lane, "run-barrier", "an mbarrier must be in shared memory")
    check_alignment(warp, lane, place.space, address, 8, "an mbarrier")
    is_own_only = not may_be_remote or place.space == Space.SHARED_CTA
    rank = rank_of(address)
    if is_own_only and rank != warp.cta.rank:
        raise lane_fault(
            warp,
            lane,
            "run-barrier",
            f"this form reaches only its own CTA's mbarriers, and the address is of rank {rank}",
            help="only an arrival can be on a peer's mbarrier, and it must say .shared::cluster",
        )
    open_jointly(cursor, warp, place, kind, lanes)
    locate(cursor, lane, address, 8)
    return address - cursor.base


@native
def _own_barrier(warp: Warp, offset: int) -> Mbarrier:
    """It is made if there is none."""
    cta = warp.cta
    for position in range(cta.mbarrier_count):
        if cta.mbarriers[position].offset == offset:
            return cta.mbarriers[position]
    if cta.mbarrier_count == len(cta.mbarriers):
        new = warp.launch.heap.new(Mbarrier, "barriers")
        new.cta = cta
        new.order = new_barrier(warp.launch.checker, cta.order)
        cta.mbarriers.append(warp.launch.heap, new)
    barrier = cta.mbarriers[cta.mbarrier_count]
    barrier.offset = offset
    barrier.is_valid = False
    cta.mbarrier_count += 1
    return barrier


@native
def _seal(cursor: Cursor, lane: int, address: int, value: int) -> None:
    word = temporary_array(int, 1)
    word[0] = value
    write_bytes(cursor, lane, address, 8, address_of(word), 0)


@native
def initialise(
    warp: Warp, lanes: int, place: Address, kind: AccessKind, address: int, count: int, is_v1: bool
) -> None:
    lane = lowest_bit(lanes)
    cursor = temporary(Cursor)
    offset = _located(warp, lanes, place, kind, address, False, cursor)
    most = _MOST_COUNT_V1 if is_v1 else MOST_COUNT
    if not 1 <= count <= most:
        raise barrier_fault(
            warp, lane, warp.cta, offset, f"is given a count of {count}, and takes 1 to {most}"
        )
    barrier = _own_barrier(warp, offset)
    if barrier.is_valid and (barrier.phase or not is_same_site(barrier.site, warp.op.site)):
        warp.report_practice(lane, Practice.SECOND_INIT, barrier.site)
    _seal(cursor, lane, address, _SEAL | count)
    barrier.is_valid = True
    barrier.site = warp.op.site
    barrier.initialised_at = warp.launch.checker.tick()
    barrier.count = barrier.expected = barrier.pending = count
    barrier.is_v1 = is_v1
    barrier.bytes_due = barrier.phase = barrier.conditional_phase = 0
    barrier.is_reported = barrier.was_reported = False
    barrier.entries.truncate(0)
    reset_barrier(barrier.order, mbarrier_key(warp.cta.order.serial, offset))


@native
def invalidate(warp: Warp, lanes: int, place: Address, kind: AccessKind, address: int) -> None:
    """Front ends invalidate barriers that they never used, and some twice."""
    cursor = temporary(Cursor)
    barrier = _own_barrier(warp, _located(warp, lanes, place, kind, address, False, cursor))
    _seal(cursor, lowest_bit(lanes), address, _SEAL)
    barrier.is_valid = False
    barrier.site = warp.op.site


@native
def use_barrier(
    warp: Warp, lanes: int, place: Address, kind: AccessKind, address: int, may_be_remote: bool
) -> Mbarrier:
    cursor = temporary(Cursor)
    offset = _located(warp, lanes, place, kind, address, may_be_remote, cursor)
    cta = cursor.cta
    seal = pointer(int, cursor.data + address)[0]
    for position in range(cta.mbarrier_count):
        barrier = cta.mbarriers[position]
        if barrier.offset == offset and barrier.is_valid and seal == _SEAL | barrier.count:
            if cta.init_fence_at:
                is_fenced = cta.init_fence_at > barrier.initialised_at
                cursor.accessor.init_fence = InitFence.AFTER if is_fenced else InitFence.BEFORE
            check_race(cursor, address, 8, 0)
            return barrier
    raise _unusable(warp, lowest_bit(lanes), cta, offset)


@native
def _enter(warp: Warp, barrier: Mbarrier, kind: int, count: int) -> Entry:
    for entry in barrier.entries:
        if entry.kind == kind and is_same_site(entry.site, warp.op.site):
            entry.count += count
            return entry
    entry = barrier.entries.add(warp.launch.heap)
    entry.site = warp.op.site
    entry.kind = kind
    entry.count = count
    return entry


@native
def expect_bytes(warp: Warp, lane: int, barrier: Mbarrier, count: int) -> None:
    _enter(warp, barrier, Brought.EXPECTED_BYTES, count)
    _add_bytes(warp, lane, barrier, count, "")


@native
def bring_bytes(warp: Warp, lane: int, barrier: Mbarrier, count: int, box: Pointer[int] | None) -> None:
    entry = _enter(warp, barrier, Brought.BYTES, count)
    if box:
        copy_bytes(address_of(entry.box), address_of(box), 8 * 6)
    _add_bytes(warp, lane, barrier, -count, "bulk load")


@native
def _add_bytes(warp: Warp, lane: int, barrier: Mbarrier, count: int, track: str) -> None:
    barrier.bytes_due += count
    if abs(barrier.bytes_due) > _MOST_BYTES:
        due = barrier.bytes_due
        raise barrier_fault(
            warp, lane, barrier.cta, barrier.offset, f"would count {due} bytes, and holds {_MOST_BYTES}"
        )
    _advance(warp, barrier, track)


@inlined
def lanes_in_this_phase(barrier: Mbarrier, lanes: int, count: int) -> int:
    """The lowest of some lanes, each of which arrives with a count, up to the one that ends the phase."""
    rest = lanes & lanes - 1
    for _ in range(1, min(barrier.pending // count, 32)):
        rest &= rest - 1
    return lanes & ~rest


@native
def count_arrivals(warp: Warp, lane: int, barrier: Mbarrier, count: int, track: str) -> None:
    """The checker has been told of them."""
    most = _MOST_COUNT_V1 if barrier.is_v1 else MOST_COUNT
    if not 1 <= count <= most:
        raise barrier_fault(
            warp, lane, barrier.cta, barrier.offset, f"gets an arrival of {count}, and takes 1 to {most}"
        )
    if count > barrier.pending:
        raise _too_many_arrivals(warp, lane, barrier)
    barrier.pending -= count
    _enter(warp, barrier, Brought.ARRIVALS, count)
    if warp.launch.has_timeline:
        warp.launch.host.mark(warp, track, "arrival", barrier_name(barrier))
    _advance(warp, barrier, track)


@native
def _advance(warp: Warp, barrier: Mbarrier, track: str) -> None:
    warp.launch.changes += 1
    if barrier.pending or barrier.bytes_due or not barrier.order.near:
        return
    end_phase(warp.launch.checker, barrier.order, warp.op.site)
    warp.note_moment(barrier.ended_by, track)
    barrier.phase += 1
    barrier.conditional_phase += not barrier.is_reported
    barrier.was_reported = barrier.is_reported
    barrier.is_reported = False
    barrier.pending = barrier.expected
    barrier.entries.truncate(0)


@native
def check_multicast(warp: Warp, lane: int, mask: int) -> int:
    size = warp.launch.cluster_ctas
    if mask >> size:
        raise lane_fault(
            warp, lane, "run-bounds", f"the mask {mask:#x} names a CTA outside the cluster, which has {size}"
        )
    return mask
