"""Tell Python of a conflict, and hold back the race of a load until its value is used.

The code says which instructions a loaded value reaches, and the trace of the loading warp says which of its
lanes ran them. A lane that ran none has only repeated another's work.
"""

from ..native import U8, Pointer, inlined, native, seldom
from ..native.primitives import address_of, lowest_bit, pointer, unsigned_shift
from ..numbers.formats import FORMATS
from .accesses import CTA_SHIFT, Access, AccessKind, Agent
from .practices import Practice
from .state import FILTER_SLOTS, Accessor, Checker, History, Shadow, Suspect, Trace
from .wording import RACE

_MIXER = 0x9E3779B97F4A7C15


def _fill_data_flow(view: AccessKind) -> None:
    assert view.find_data_flow
    kind, flow = view.find_data_flow()
    kind.has_data_flow = True
    kind.effect = flow.effect
    kind.crosses_lanes = flow.crosses_lanes
    kind.stores_a_constant = flow.is_constant
    if flow.uses is not None:
        kind.uses = Pointer.of([*flow.uses, 0])
        kind.use_count = len(flow.uses)
    if flow.sum_format:
        kind.sum_bits = FORMATS[flow.sum_format].bits
        kind.sum_fraction = FORMATS[flow.sum_format].fraction


@inlined
def learn_data_flow(kind: AccessKind) -> AccessKind:
    if not kind.has_data_flow and kind.find_data_flow:
        _fill_data_flow(kind)
    return kind


@native
def _is_new(checker: Checker, first: AccessKind, second: AccessKind, detail: int) -> bool:
    """A filter that may let a repetition through, and never stops a new one."""
    digest = ((address_of(first) * _MIXER ^ address_of(second)) * _MIXER ^ detail) * _MIXER
    slot = unsigned_shift(digest, 40) % FILTER_SLOTS
    is_new = checker.reported[slot] != digest
    checker.reported[slot] = digest
    return is_new


@seldom
def report(
    checker: Checker,
    finding: int,
    earlier: Access,
    earlier_lanes: int,
    later: Access,
    lanes: int,
    shadow: Shadow,
    offset: int,
) -> None:
    cta = shadow.owner.number if shadow.owner else 0
    _report_in(checker, finding, earlier, earlier_lanes, later, lanes, shadow, cta, offset)


@seldom
def _report_in(
    checker: Checker,
    finding: int,
    earlier: Access,
    earlier_lanes: int,
    later: Access,
    lanes: int,
    shadow: Shadow,
    cta: int,
    offset: int,
) -> None:
    if _is_new(checker, earlier.kind, later.kind, finding):
        first = lowest_bit(earlier_lanes)
        checker.reporter.conflict(
            finding, earlier, first, later, lowest_bit(lanes), shadow.describer, cta, offset
        )


@native
def _report_suspect(checker: Checker, finding: int, suspect: Suspect, earlier_lanes: int, lanes: int) -> None:
    earlier = suspect.earlier
    later = suspect.later
    _report_in(
        checker, finding, earlier, earlier_lanes, later, lanes, suspect.shadow, suspect.cta, suspect.offset
    )


@native
def _trace_of(checker: Checker, load: Access) -> Trace:
    cta = (load.warp >> CTA_SHIFT) - checker.first_serial
    trace = checker.traces[cta * checker.cta_warps + (load.warp >> 4 & 31)]
    assert trace
    return trace


@native
def _using_lanes(checker: Checker, load: Access, lanes: int, store: Access, storing_lanes: int) -> int:
    """Those of some lanes that have used what they loaded.

    Where the storing lane took part in the load too, the load came first, and only that store counts as a
    use.
    """
    kind = learn_data_flow(load.kind)
    if kind.agent != Agent.THREAD or min(load.time, store.time) <= checker.launch_start:
        return lanes
    trace = _trace_of(checker, load)
    is_before_own_store = store.warp == load.warp and store.time > load.time
    if is_before_own_store and storing_lanes & load.lanes and store.kind.agent == Agent.THREAD:
        return lanes & trace.lanes[learn_data_flow(store.kind).effect]
    if not kind.uses:
        return lanes
    users = 0
    for index in range(kind.use_count):
        users |= trace.lanes[kind.uses[index]]
    return lanes if users and kind.crosses_lanes else lanes & users


@native
def _settle(checker: Checker, suspect: Suspect, is_last_chance: bool) -> bool:
    """Report it, unless the loading warp may yet use the value. Gives whether it did."""
    earlier = suspect.earlier
    later = suspect.later
    first_lanes = suspect.earlier_lanes
    second_lanes = suspect.later_lanes
    if later.kind.writes:
        users = first_lanes = _using_lanes(checker, earlier, first_lanes, later, second_lanes)
    else:
        users = second_lanes = _using_lanes(checker, later, second_lanes, earlier, first_lanes)
    if users:
        _report_suspect(checker, RACE, suspect, first_lanes, second_lanes)
        return True
    if not is_last_chance and not _trace_of(checker, earlier if later.kind.writes else later).is_final:
        return False
    if checker.is_strict:
        _report_suspect(checker, Practice.SPARE_LOAD, suspect, suspect.earlier_lanes, suspect.later_lanes)
    return True


@native
def suspect_load(accessor: Accessor, entry: History, lanes: int, offset: int) -> None:
    """A load and a write race. Either may be the access that is being checked."""
    checker = accessor.checker
    shadow = accessor.shadow
    if (
        accessor.kind.writes
        and shadow.unwritten
        and pointer(U8, shadow.unwritten)[offset + lowest_bit(entry.bytes)]
        and _is_new(checker, entry.access.kind, accessor.kind, -1)
    ):
        checker.reporter.note_hidden_write()
    count = len(checker.suspects)
    if count and _absorbs(checker.suspects[count - 1], accessor, entry.access, lanes):
        return
    suspect = checker.suspects.add(checker.launch_heap)
    suspect.earlier = entry.access
    suspect.later = accessor.access
    suspect.earlier_lanes = lanes
    suspect.later_lanes = accessor.lanes
    suspect.shadow = shadow
    suspect.cta = shadow.owner.number if shadow.owner else 0
    suspect.offset = offset
    if _settle(checker, suspect, False):
        checker.suspects.truncate(count)


@inlined
def _absorbs(suspect: Suspect, accessor: Accessor, earlier: Access, lanes: int) -> bool:
    """Whether it is about the same lanes of the same two instructions, as for the next word of a vector."""
    is_same_pair = suspect.earlier.time == earlier.time and suspect.later.time == accessor.access.time
    return is_same_pair and suspect.earlier_lanes == lanes and suspect.later_lanes == accessor.lanes


@native
def settle_suspects(checker: Checker, is_last_chance: bool) -> None:
    kept = 0
    for suspect in checker.suspects:
        if not _settle(checker, suspect, is_last_chance):
            checker.suspects[kept] = suspect
            kept += 1
    checker.suspects.truncate(kept)
