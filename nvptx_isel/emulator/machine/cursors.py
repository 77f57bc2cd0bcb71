"""Turn addresses into bytes of the host, within bounds, and move those bytes past the checker.

This is the only way from an address of the kernel's to the host's memory, but for tensor memory.
"""

from __future__ import annotations

from ..base.addresses import (
    CONSTANT_BANK,
    FIRST_LOCAL,
    LOCAL_WINDOW,
    LOW_WORD,
    RANK_SHIFT,
    SHARED_OFFSET,
    SHARED_WINDOW,
    Space,
)
from ..base.threads import WARP, WHOLE_WARP
from ..checks.accesses import AccessKind
from ..checks.accessors import begin_access, begin_joint_access, enter_shadow, select_lane
from ..checks.ranges import check_access
from ..checks.state import Accessor, Shadow
from ..native import U8, Pointer, Struct, inline, inlined, native, seldom
from ..native.primitives import (
    address_of,
    copy_bytes,
    fill_bytes,
    is_below,
    pointer,
    unsigned_shift,
)
from ..numbers.packing import extended, has_set_bits
from .code import Address, Extent
from .faults import (
    extent_name,
    lane_fault,
    misaligned,
    outside_global_memory,
    stray_access,
    without_the_right,
)
from .state import KNOWN_REGIONS, REGION_HINTS, Cta, Frame, Region, Right, Told, Warp

UNWRITTEN = 0xFF
"""For each byte of memory, another says which of its bits are uninitialised. Such bytes hold this too."""


class Cursor(Struct):
    """The accesses of one instruction. It remembers the variable or the array that the last one was in."""

    start: int
    length: int
    data: int
    unwritten: int
    """Adding an address gives those of its byte on the host. `unwritten` is 0 where all are initialised."""
    stride: int
    """From one lane's local memory to the next one's."""
    shadow: Shadow | None
    base: int
    """The address of the shadow's first byte."""
    region: Region | None
    rights: Pointer[U8] | None
    cta: Cta
    """Whose shared memory it is in."""
    is_checked: bool

    warp: Warp
    kind: AccessKind
    space: Space
    origin: Extent | None
    may_overhang: bool
    """Compilers widen loads of variables, and what lies past the end is then uninitialised."""
    accessor: Accessor = inline()


@inlined
def _opened(cursor: Cursor, warp: Warp, place: Address, kind: AccessKind) -> Cursor:
    cursor.warp = warp
    cursor.kind = kind
    cursor.space = place.space
    cursor.origin = place.origin
    cursor.length = 0
    return cursor


@native
def open_for_lanes(cursor: Cursor, warp: Warp, place: Address, kind: AccessKind, lanes: int) -> Cursor:
    """For an access that each lane makes by itself. `begin_lane` comes before each."""
    if warp.launch.checker.is_on:
        begin_access(cursor.accessor, warp.order, kind, lanes)
    return _opened(cursor, warp, place, kind)


@inlined
def begin_lane(cursor: Cursor, lane: int) -> None:
    if cursor.accessor.warp:
        select_lane(cursor.accessor, lane)


@native
def open_jointly(cursor: Cursor, warp: Warp, place: Address, kind: AccessKind, lanes: int) -> Cursor:
    """For one that some lanes make together, or for asynchronous work that they issue."""
    if warp.launch.checker.is_on:
        begin_joint_access(cursor.accessor, warp.order, kind, lanes)
    return _opened(cursor, warp, place, kind)


@inlined
def displaced(warp: Warp, place: Address, base: int) -> int:
    """The address of an operand whose register has some value."""
    address = base + place.offset + (warp.frame.base if place.is_in_frame else 0)
    return address & LOW_WORD if place.space > Space.PARAM else address


@native
def address_in(warp: Warp, place: Address, lane: int) -> int:
    return displaced(warp, place, warp.value(place.base, lane))


@inlined
def is_shared(space: int, address: int) -> bool:
    if space == Space.GENERIC:
        return address >> 32 == SHARED_WINDOW >> 32
    return space in (Space.SHARED_CTA, Space.SHARED_CLUSTER)


@inlined
def check_alignment(warp: Warp, lane: int, space: int, address: int, alignment: int, what: str) -> None:
    if address & alignment - 1:
        _refuse_misaligned(warp, lane, space, address, alignment, what)


@seldom
def _refuse_misaligned(warp: Warp, lane: int, space: int, address: int, alignment: int, what: str) -> None:
    in_shared = is_shared(space, address)
    raise misaligned(
        warp, lane, what, alignment, address & SHARED_OFFSET if in_shared else address, in_shared
    )


# Finding the bytes.


@inlined
def locate(cursor: Cursor, lane: int, address: int, size: int) -> int:
    """Move the cursor to some bytes.

    Gives how many are in bounds, which is fewer only if they may overhang.
    """
    offset = address - cursor.start
    if not is_below(offset, cursor.length) or offset + size > cursor.length:
        size = _seek(cursor, lane, address, size)
    if cursor.rights:
        _check_rights(cursor, lane, address, size)
    return size


@inlined
def locate_all(cursor: Cursor, place: Address, size: int, addresses: Pointer[int]) -> bool:
    """Fill in the address of every lane.

    Gives whether all are aligned, and in the variable or array of the first.
    """
    warp = cursor.warp
    bases = warp.steering(place.base, WHOLE_WARP)
    for lane in range(WARP):
        addresses[lane] = displaced(warp, place, bases[lane])
    lowest = highest = addresses[0]
    bits = 0
    for lane in range(WARP):
        lowest = min(lowest, addresses[lane])
        highest = max(highest, addresses[lane])
        bits |= addresses[lane]
    if bits & size - 1:
        return False
    locate(cursor, 0, addresses[0], size)
    return not cursor.rights and cursor.start <= lowest and highest <= cursor.start + cursor.length - size


@seldom
def _seek(cursor: Cursor, lane: int, address: int, size: int) -> int:
    cursor.stride = 0
    cursor.shadow = cursor.region = cursor.rights = None
    space = cursor.space
    is_local = address >> 32 == LOCAL_WINDOW >> 32 and space == Space.GENERIC
    if is_shared(space, address):
        _seek_shared(cursor, lane, address, size)
    elif is_local or space == Space.LOCAL or (space == Space.PARAM and 0 <= address < CONSTANT_BANK):
        _seek_local(cursor, lane, address, size)
    else:
        _seek_global(cursor, lane, address, size)
    shadow = cursor.shadow
    cursor.is_checked = False
    if shadow:
        cursor.data = shadow.data - cursor.base
        cursor.unwritten = shadow.unwritten - cursor.base if shadow.unwritten else 0
        if cursor.accessor.warp and shadow.space not in (Space.CONST, Space.PARAM):
            cursor.is_checked = True
            enter_shadow(cursor.accessor, shadow)
    return min(size, cursor.start + cursor.length - address)


@inlined
def _verb(cursor: Cursor) -> str:
    kind = cursor.kind
    if kind.is_mbarrier:
        return "has an mbarrier"
    return "updates" if kind.is_update else "writes" if kind.writes else "reads"


@inlined
def _fits(cursor: Cursor, offset: int, size: int, length: int) -> bool:
    return 0 <= offset < length and (offset + size <= length or cursor.may_overhang)


@native
def _nearest_variable(variables: Pointer[Extent], count: int, offset: int) -> Extent:
    """They are in order, and there is at least one."""
    low = 0
    high = count - 1
    while low < high:
        middle = (low + high) // 2
        if 2 * offset >= variables[middle].end + variables[middle + 1].start:
            low = middle + 1
        else:
            high = middle
    return variables[low]


@native
def _seek_shared(cursor: Cursor, lane: int, address: int, size: int) -> None:
    warp = cursor.warp
    launch = warp.launch
    cta = warp.cta
    offset = extended(address & LOW_WORD, 1 << 31)
    rank = offset >> RANK_SHIFT
    if launch.cluster_ctas > 1 and rank >= 0:
        offset &= SHARED_OFFSET
        where = "this address is in the shared memory of the CTA of rank"
        if cursor.space == Space.SHARED_CTA and rank not in (0, cta.rank):
            raise lane_fault(warp, lane, "run-bounds", f"{where} {rank}, and this form reaches only its own")
        if rank >= launch.cluster_ctas:
            raise lane_fault(
                warp, lane, "run-bounds", f"{where} {rank}, and the cluster has {launch.cluster_ctas}"
            )
        if cursor.space != Space.SHARED_CTA:
            cta = cta.cluster.ctas[rank]
    variable = cursor.origin
    if not variable:
        variable = _nearest_variable(launch.shared_variables, launch.shared_variable_count, offset)
    length = (
        max(0, launch.shared_end - variable.start) if variable.is_dynamic else variable.end - variable.start
    )
    if not _fits(cursor, offset - variable.start, size, length):
        raise stray_access(
            warp, lane, _verb(cursor), size, extent_name(variable), offset - variable.start, length
        )
    cursor.base = address - offset
    cursor.start = cursor.base + variable.start
    cursor.length = length
    cursor.shadow = cta.shared
    cursor.cta = cta


@native
def _seek_local(cursor: Cursor, lane: int, address: int, size: int) -> None:
    warp = cursor.warp
    offset = extended(address & LOW_WORD, 1 << 31)
    frame: Frame = warp.frame
    while frame.caller and offset < frame.base:
        frame = frame.caller
    routine = frame.routine
    name = "the thread's stack"
    start = FIRST_LOCAL
    length = data = stride = 0
    if routine.variable_count:
        variable = _nearest_variable(routine.variables, routine.variable_count, offset - frame.base)
        name = variable.name
        start = frame.base + variable.start
        length = variable.end - variable.start
        data = frame.stack + variable.offset
        stride = routine.stack_bytes
    for block in frame.allocated:
        if not data or 2 * offset >= start + length + block.start:
            name = "what alloca gave"
            start = block.start
            length = stride = block.end - block.start
            data = block.data
    if not _fits(cursor, offset - start, size, length):
        raise stray_access(warp, lane, _verb(cursor), size, name, offset - start, length)
    cursor.start = address - offset + start
    cursor.length = length
    cursor.stride = stride
    cursor.data = data - cursor.start
    cursor.unwritten = cursor.data + WARP * stride


@native
def find_region(warp: Warp, address: int) -> Region | None:
    launch = warp.launch
    hint = warp.op.effect % REGION_HINTS
    region = launch.region_hints[hint]
    if region and region.start <= address < region.end:
        return region
    for index in range(min(launch.next_region, KNOWN_REGIONS)):
        region = launch.regions[index]
        if region and region.start <= address < region.end:
            launch.region_hints[hint] = region
            return region
    region = launch.host.region_at(address)
    launch.regions[launch.next_region % KNOWN_REGIONS] = region
    launch.next_region += 1
    return region


@native
def forget_regions(warp: Warp) -> None:
    """Some memory may have been freed."""
    warp.launch.next_region = 0
    fill_bytes(address_of(warp.launch.region_hints), 0, 8 * REGION_HINTS)


@native
def _seek_global(cursor: Cursor, lane: int, address: int, size: int) -> None:
    warp = cursor.warp
    region = find_region(warp, address)
    if not region or (
        address + size > region.end and not (cursor.may_overhang and region.shadow.space != Space.GLOBAL)
    ):
        raise outside_global_memory(warp, lane, _verb(cursor), address, size)
    if cursor.kind.writes and region.right != Right.WRITE:
        raise without_the_right(warp, lane, _verb(cursor), region, address, True)
    if cursor.kind.writes:
        region.shadow.read_only_at = 0
    cursor.start = region.start
    cursor.length = region.end - region.start
    cursor.base = region.base
    cursor.shadow = region.shadow
    cursor.region = region
    cursor.rights = region.rights


@seldom
def _check_rights(cursor: Cursor, lane: int, address: int, size: int) -> None:
    assert cursor.rights and cursor.region
    needed = Right.WRITE if cursor.kind.writes else Right.READ
    for byte in range(address - cursor.start, address - cursor.start + size):
        right = cursor.rights[byte]
        if right < needed:
            raise without_the_right(
                cursor.warp, lane, _verb(cursor), cursor.region, cursor.start + byte, right > 0
            )


# Moving them.


@inlined
def check_race(cursor: Cursor, address: int, size: int, source: int) -> None:
    """Of located bytes. A write comes from `source` on the host, or from 0 if that is not known."""
    if cursor.is_checked:
        offset = address - cursor.base
        cursor.accessor.source = source - offset if source else 0
        check_access(cursor.accessor, offset, size)


@native
def read_bytes(
    cursor: Cursor, lane: int, address: int, size: int, target: int, target_unwritten: int
) -> None:
    if size <= 0:
        return
    inside = locate(cursor, lane, address, size)
    check_race(cursor, address, inside, 0)
    own = address + lane * cursor.stride
    copy_bytes(target, cursor.data + own, inside)
    if cursor.unwritten:
        copy_bytes(target_unwritten, cursor.unwritten + own, inside)
    else:
        fill_bytes(target_unwritten, 0, inside)
    if inside < size:
        fill_bytes(target + inside, UNWRITTEN, size - inside)
        fill_bytes(target_unwritten + inside, UNWRITTEN, size - inside)


@native
def write_bytes(
    cursor: Cursor, lane: int, address: int, size: int, source: int, source_unwritten: int
) -> None:
    """`source_unwritten` may be 0."""
    if size <= 0:
        return
    locate(cursor, lane, address, size)
    check_race(cursor, address, size, source)
    own = address + lane * cursor.stride
    copy_bytes(cursor.data + own, source, size)
    cursor.warp.launch.changes += 1
    if source_unwritten and has_set_bits(source_unwritten, size):
        write_unwritten(cursor, lane, address, size, source_unwritten)
    elif cursor.unwritten:
        fill_bytes(cursor.unwritten + own, 0, size)


@seldom
def write_unwritten(cursor: Cursor, lane: int, address: int, size: int, bits: int) -> None:
    """Some uninitialised bits have been stored. In global memory that is reported."""
    shadow = cursor.shadow
    if shadow and cursor.region and not _stays_unwritten(cursor, shadow, lane, address, size, bits):
        if cursor.unwritten:
            fill_bytes(cursor.unwritten + address, 0, size)
        return
    track_unwritten(cursor)
    copy_bytes(cursor.unwritten + address + lane * cursor.stride, bits, size)


@native
def track_unwritten(cursor: Cursor) -> None:
    shadow = cursor.shadow
    if shadow and not cursor.unwritten:
        if not shadow.unwritten:
            shadow.unwritten = cursor.warp.launch.checker.heap.allocate(shadow.size, "uninitialised padding")
        cursor.unwritten = shadow.unwritten - cursor.base


@native
def _stays_unwritten(cursor: Cursor, shadow: Shadow, lane: int, address: int, size: int, bits: int) -> bool:
    warp = cursor.warp
    first = -1
    is_partial = False
    for byte in range(size):
        if not pointer(U8, bits)[byte]:
            is_partial = True
        elif first < 0:
            first = byte
    told = warp.launch.told
    effect = warp.op.effect
    heard = Told.PARTIAL_STORE if is_partial else Told.WHOLE_STORE
    is_padding = Told.PARTIAL_IS_PADDING if is_partial else Told.WHOLE_IS_PADDING
    if not told[effect] & heard:
        told[effect] |= heard
        if warp.launch.host.report_unwritten_store(
            warp, lane, shadow, address + first - cursor.base, is_partial
        ):
            told[effect] |= is_padding
    return told[effect] & is_padding != 0


@inlined
def rank_of(address: int) -> int:
    return unsigned_shift(address & LOW_WORD, RANK_SHIFT)


@inlined
def with_rank(address: int, rank: int) -> int:
    return address & ~(0xFF << RANK_SHIFT) | rank << RANK_SHIFT
