"""The verdict on two accesses to one word, of which at least one writes."""

from ..base.addresses import Space
from ..base.threads import WHOLE_WARP
from ..native import U8, Pointer, inlined, native, seldom
from ..native.primitives import bits_of, double_of, pointer, unsigned_shift
from .accesses import CTA_SHIFT, Access, Agent, Proxy, distance
from .clocks import ClockKind, known_lanes
from .practices import Practice
from .spare_loads import learn_data_flow, report, suspect_load
from .state import Accessor, History, InitFence
from .threads import warpgroup_key
from .wording import MISSING_FENCE, NON_COHERENT, RACE

_LADDER = 0, Practice.LANE_FOR_WARP, Practice.CTA_SCOPE, Practice.TICKET
"""The practice of each `ClockKind`, up to `TICKET`."""
_NOTHING = 0, 0
_SUM_ERROR = 2.0**-16
"""How far two sums across a warp may differ, as a share of their largest term."""


@inlined
def unordered_lanes(accessor: Accessor, entry: History) -> int:
    """The lanes of an earlier access that the clocks do not order before this one."""
    earlier = entry.access
    if earlier.order_asked is not accessor.order:
        _ask(accessor, earlier)
    lanes = entry.lanes & ~earlier.order_known
    if lanes and earlier.warp == accessor.access.warp:
        agent = earlier.kind.agent
        is_copied = agent == Agent.CP_ASYNC and earlier.time <= accessor.copied_at
        if agent == Agent.THREAD or is_copied:
            lanes &= ~accessor.own_lane
    return lanes


@seldom
def _ask(accessor: Accessor, earlier: Access) -> None:
    checker = accessor.checker
    order = accessor.order
    earlier.order_asked = order
    if earlier.time <= checker.launch_start and known_lanes(order, earlier.stream, earlier.time):
        earlier.order_known = -1
    else:
        earlier.order_known = known_lanes(order, earlier.agent, earlier.time)


@inlined
def _knows(accessor: Accessor, kind: int, key: int, entry: History, lanes: int) -> bool:
    return not lanes & ~known_lanes(accessor.known.of[kind], key, entry.access.time)


@inlined
def _tell(accessor: Accessor, finding: int, entry: History, lanes: int, word: int) -> None:
    report(
        accessor.checker,
        finding,
        entry.access,
        lanes,
        accessor.access,
        accessor.lanes,
        accessor.shadow,
        4 * word,
    )


@native
def _tell_if_strict(accessor: Accessor, practice: int, entry: History, lanes: int, word: int) -> None:
    if accessor.checker.is_strict:
        _tell(accessor, practice, entry, lanes, word)


@seldom
def judge(
    accessor: Accessor, entry: History, lanes: int, word: int, bytes_: int, writes: History | None
) -> bool:
    """Report what the clocks leave unordered, if it is a race. Gives whether it counts as ordered after all.

    `writes` is the history of the word's weak writes.
    """
    earlier = entry.access
    later = accessor.access
    if earlier.time == later.time and not lanes & ~accessor.lanes:
        return True
    if min(earlier.kind.scope, later.kind.scope) >= distance(earlier, later):
        return False
    if _is_ordered_otherwise(accessor, entry, lanes):
        return True
    practice = _ordering_practice(accessor, entry, lanes, writes)
    if practice in (Practice.TICKET, Practice.LATE_INIT, Practice.SCALES_OVERWRITTEN):
        _tell(accessor, practice, entry, lanes, word)
    elif practice:
        _tell_if_strict(accessor, practice, entry, lanes, word)
    elif earlier.kind.writes and later.kind.writes:
        _judge_writes(accessor, entry, lanes, word, bytes_)
    else:
        _judge_read(accessor, entry, lanes, word, bytes_, writes)
    return practice != 0


@native
def _is_ordered_otherwise(accessor: Accessor, entry: History, lanes: int) -> bool:
    """By a rule of the ISA that needs no release and acquire."""
    earlier = entry.access
    agent = earlier.kind.agent
    kind = accessor.kind
    is_pipelined = kind.agent == Agent.TCGEN05_MMA and agent in (Agent.TCGEN05_MMA, Agent.TCGEN05_CP)
    if is_pipelined and _knows(accessor, ClockKind.EXECUTED, earlier.warp, entry, lanes):
        return True
    if accessor.overwrites_scales and agent == Agent.TCGEN05_CP and earlier.warp == accessor.access.warp:
        return True  # The product between the two has been told of.
    if agent == Agent.BULK_READ and _knows(accessor, ClockKind.LANE_FOR_WARP, earlier.agent, entry, lanes):
        return False  # Another lane has waited for it, which is a practice.
    is_fenced_init = earlier.kind.is_mbarrier and accessor.init_fence == InitFence.AFTER
    if agent >= Agent.BULK_READ or kind.invalidates or is_fenced_init:
        return _knows(accessor, ClockKind.EXECUTED, earlier.agent, entry, lanes)
    if accessor.shadow.space != Space.SHARED_CTA or _knows(
        accessor, ClockKind.TICKET, earlier.agent, entry, lanes
    ):
        return False
    return _knows(accessor, ClockKind.SHARED_ONLY, earlier.agent, entry, lanes)


@native
def _ordering_practice(accessor: Accessor, entry: History, lanes: int, writes: History | None) -> int:
    """The practice that orders the two, or 0."""
    earlier = entry.access
    agent = earlier.kind.agent
    kind = accessor.kind
    is_same_warp = earlier.warp == accessor.access.warp
    for clock in range(accessor.checker.first_kind + 1, ClockKind.TICKET + 1):
        if _knows(accessor, clock, earlier.agent, entry, lanes):
            return _LADDER[clock]
    if is_same_warp and agent == Agent.THREAD and (kind.is_collective or earlier.kind.is_collective):
        return Practice.WARP_IN_STEP
    assumed_wgmma = warpgroup_key(earlier.warp) + Agent.ASSUMED_WGMMA
    if agent == Agent.WGMMA and _knows(accessor, ClockKind.EXECUTED, assumed_wgmma, entry, lanes):
        return Practice.ONE_WARP_WAITED
    is_transfer = kind.agent in (Agent.TCGEN05_LD, Agent.TCGEN05_ST)
    if is_same_warp and is_transfer and agent in (Agent.TCGEN05_LD, Agent.TCGEN05_ST):
        return Practice.NO_TCGEN05_WAIT
    if agent == Agent.TCGEN05_LD and _knows(
        accessor, ClockKind.EXECUTED, earlier.warp + Agent.ASSUMED_LD, entry, lanes
    ):
        return Practice.NO_TCGEN05_WAIT
    if is_same_warp and kind.agent == Agent.TCGEN05_CP and earlier.kind.reads_scales:
        accessor.overwrites_scales = True
        return Practice.SCALES_OVERWRITTEN
    is_late_init = earlier.kind.is_mbarrier and accessor.init_fence == InitFence.BEFORE
    if is_late_init and _knows(accessor, ClockKind.EXECUTED, earlier.agent, entry, lanes):
        return Practice.LATE_INIT
    is_over_an_address = (
        writes is not None and writes.access.kind.allocates and kind.agent == Agent.MBARRIER_COPY
    )
    if is_over_an_address and _knows(accessor, ClockKind.EXECUTED, earlier.agent, entry, lanes):
        return Practice.ADDRESS_OVERWRITTEN
    return 0


# Writes that change nothing, or little.


@native
def _word_at(data: Pointer[U8], word: int, bytes_: int) -> int:
    value = 0
    for byte in bits_of(bytes_):
        value |= data[4 * word + byte] << 8 * byte
    return value


@native
def keeps_the_value(accessor: Accessor, word: int, bytes_: int) -> bool:
    """Whether the access is a plain write of the bytes that are there already."""
    if not accessor.source or accessor.kind.is_update:
        return False
    old = _word_at(pointer(U8, accessor.shadow.data), word, bytes_)
    return old == _word_at(pointer(U8, accessor.source), word, bytes_)


@native
def _judge_writes(accessor: Accessor, entry: History, lanes: int, word: int, bytes_: int) -> None:
    kind = accessor.kind
    is_one_instruction = entry.access.kind is kind
    if keeps_the_value(accessor, word, bytes_ & entry.bytes):
        if accessor.checker.is_strict and not (
            is_one_instruction and learn_data_flow(kind).stores_a_constant
        ):
            _tell(accessor, Practice.SAME_VALUE, entry, lanes, word)
        return
    is_one_cta = entry.access.warp >> CTA_SHIFT == accessor.access.warp >> CTA_SHIFT
    if is_one_instruction and is_one_cta and accessor.source and _differs_by_rounding(accessor, word, bytes_):
        _tell_if_strict(accessor, Practice.ROUNDED_SUM, entry, lanes, word)
    else:
        _tell(accessor, RACE, entry, lanes, word)


@native
def _float_value(code: int, bits: int, fraction: int) -> float:
    """Of a format with IEEE's layout. It need not be right for subnormals or NaNs."""
    bias = (1 << bits - fraction - 2) - 1
    size = double_of(((code & (1 << bits - 1) - 1) << 52 - fraction) + (1023 - bias << 52))
    return -size if code >> bits - 1 & 1 else size


@native
def _differs_by_rounding(accessor: Accessor, word: int, bytes_: int) -> bool:
    kind = learn_data_flow(accessor.kind)
    bits = kind.sum_bits
    if bits == 64:  # Rounding stays in the lower word, unless it carries.
        old = _word_at(pointer(U8, accessor.shadow.data), word, bytes_)
        return word % 2 == 0 or abs(old - _word_at(pointer(U8, accessor.source), word, bytes_)) == 1
    if not bits:
        return False
    olds = _word_at(pointer(U8, accessor.shadow.data), word, bytes_)
    news = _word_at(pointer(U8, accessor.source), word, bytes_)
    for shift in range(0, 32, bits):
        before = _float_value(unsigned_shift(olds, shift), bits, kind.sum_fraction)
        after = _float_value(unsigned_shift(news, shift), bits, kind.sum_fraction)
        size = max(abs(before), abs(after))
        last_place = size * double_of(1023 - kind.sum_fraction << 52)
        if abs(before - after) > max(last_place, _SUM_ERROR * max(size, accessor.warp.butterfly_peak)):
            return False
    return True


@native
def _judge_read(
    accessor: Accessor, entry: History, lanes: int, word: int, bytes_: int, writes: History | None
) -> None:
    """A read is harmless beside a write that repeats the value which the read gets in any case."""
    is_writing = accessor.kind.writes
    writer = accessor.kind if is_writing else entry.access.kind
    if not is_writing or keeps_the_value(accessor, word, bytes_ & entry.bytes):
        while writes:
            is_twin = writes.access.kind is writer and writes.bytes == (bytes_ if is_writing else entry.bytes)
            if (
                is_twin
                and is_writing
                and writes.access.time < entry.access.time
                and unordered_lanes(accessor, writes)
            ):
                return
            if is_twin and not is_writing and unordered_lanes(accessor, writes) != writes.lanes:
                return
            writes = writes.earlier
    suspect_load(accessor, entry, lanes, 4 * word)


# What is ordered, and may be wrong all the same.


@inlined
def _may_need_more_than_order(accessor: Accessor, earlier: Access) -> bool:
    kind = accessor.kind
    return kind.proxy > Proxy.CP_ASYNC or kind.is_non_coherent or earlier.kind.is_non_coherent


@inlined
def judge_ordered(accessor: Accessor, entry: History, word: int) -> None:
    if _may_need_more_than_order(accessor, entry.access):
        finding, lanes = _finding_despite_order(accessor, entry.access)
        if lanes & entry.lanes:
            _tell(accessor, finding, entry, lanes & entry.lanes, word)


@inlined
def is_cleared(accessor: Accessor, history: History | None) -> bool:
    """Whether the clocks alone put all of a history before this access, and it has nothing to report."""
    while history:
        earlier = history.access
        if earlier.cleared_for != accessor.viewpoint:
            _clear(accessor, earlier)
        if history.lanes & ~earlier.cleared_lanes:
            return False
        history = history.earlier
    return True


@native
def _clear(accessor: Accessor, earlier: Access) -> None:
    earlier.cleared_for = accessor.viewpoint
    earlier.cleared_lanes = -1
    reader: Accessor | None = accessor if earlier.time > accessor.checker.settled else None
    while reader:
        if earlier.order_asked is not reader.order:
            _ask(reader, earlier)
        earlier.cleared_lanes &= earlier.order_known
        if _may_need_more_than_order(reader, earlier):
            _, lanes = _finding_despite_order(reader, earlier)
            earlier.cleared_lanes &= ~lanes
        reader = reader.partner


@seldom
def _finding_despite_order(accessor: Accessor, earlier: Access) -> tuple[int, int]:
    """What is wrong with an access that comes before this one, and the lanes of it for which that holds."""
    kind = accessor.kind
    checker = accessor.checker
    if earlier.time <= checker.launch_start:
        return _NOTHING
    if kind.is_non_coherent:
        return NON_COHERENT, WHOLE_WARP
    if earlier.kind.is_non_coherent:
        return Practice.WRITE_AFTER_NC, WHOLE_WARP
    if accessor.shadow.space == Space.TENSOR:
        is_other_warp = earlier.warp != accessor.access.warp
        if checker.is_strict and is_other_warp and not _has_tcgen05_fences(accessor, earlier):
            return Practice.NO_TCGEN05_FENCE, WHOLE_WARP
        return _NOTHING
    if earlier.kind.proxy > Proxy.CP_ASYNC:
        return _NOTHING
    if kind.proxy == Proxy.TENSOR_MAP:
        return _missing_fences(accessor, earlier, ClockKind.MAP_RELEASED, ClockKind.MAP_ACQUIRED)
    if kind.proxy != Proxy.ASYNC:
        return _NOTHING
    is_shared = accessor.shadow.space == Space.SHARED_CTA
    fence = ClockKind.SHARED_PROXY if is_shared else ClockKind.GLOBAL_PROXY
    is_from_cp_async = kind.agent >= Agent.WGMMA and earlier.kind.proxy == Proxy.CP_ASYNC
    if not kind.writes and not is_from_cp_async:
        return _missing_fences(accessor, earlier, fence, fence)
    if is_shared and checker.is_strict:
        return Practice.NO_PROXY_FENCE, ~known_lanes(accessor.known.of[fence], earlier.agent, earlier.time)
    return _NOTHING


@native
def _missing_fences(accessor: Accessor, earlier: Access, first: int, last: int) -> tuple[int, int]:
    """The fences of each `ClockKind` from the first to the last must cover an access."""
    uncovered = 0
    for kind in range(first, last + 1):
        covered = known_lanes(accessor.known.of[kind], earlier.agent, earlier.time)
        if not covered:
            return MISSING_FENCE + kind, WHOLE_WARP
        uncovered |= ~covered
    return Practice.LANE_FOR_WARP, uncovered if accessor.checker.is_strict else 0


@native
def _has_tcgen05_fences(accessor: Accessor, earlier: Access) -> bool:
    if accessor.warp.tcgen05_fence_after < earlier.time:
        return False
    if earlier.kind.agent not in (Agent.TCGEN05_LD, Agent.TCGEN05_ST):
        return True
    for cta in accessor.checker.ctas:
        for warp in cta.warps:
            if warp.key == earlier.warp:
                return warp.tcgen05_fence_before >= earlier.time
    return True


@seldom
def judge_volatile(accessor: Accessor, strong: History | None, word: int) -> None:
    """A `volatile` read is morally strong to the last write, but its lane may have come too early for it."""
    while strong and not strong.access.kind.writes and strong.access.time == accessor.access.time:
        strong = strong.earlier
    if strong and strong.access.kind.is_volatile and strong.access.warp == accessor.access.warp:
        lanes = unordered_lanes(accessor, strong)
        if lanes and (strong.access.kind.writes or accessor.kind.writes):
            _tell(accessor, Practice.VOLATILE_IN_STEP, strong, lanes, word)
