"""The start and the end of launches and of CTAs, as the checker sees them."""

from ..base.faults import Site
from ..base.threads import WARP, WHOLE_WARP
from ..native import U32, entry, native
from ..native.primitives import address_of, are_bytes_equal, copy_bytes, fill_bytes, lowest_bit
from .accesses import Agent, warp_key
from .clocks import ClockKind, ClockSet, joined_sets, known_lanes, set_with_entry
from .spare_loads import settle_suspects
from .state import (
    FILTER_SLOTS,
    GROUP_KINDS,
    Accessor,
    Checker,
    CtaOrder,
    GroupKind,
    ThreadClocks,
    Trace,
    Visit,
    WarpOrder,
)
from .threads import acquire, committed_at, give_clocks, published

_PURPOSE = "the record of threads that finds races"


@entry
def begin_launch(checker: Checker) -> None:
    checker.launch_start = checker.tick()
    checker.initial = checker.after_grid_wait = checker.arena.new(ClockSet)
    checker.waited_before_trigger = False
    fill_bytes(address_of(checker.reported), 0, 8 * FILTER_SLOTS)


@entry
def order_launch_after(checker: Checker, stream: int, at_start: int, after_wait: int) -> None:
    """The launch comes after a stream's work up to one time, and from its grid wait on up to another."""
    arena = checker.arena
    kind = checker.first_kind
    checker.initial = set_with_entry(arena, checker.initial, kind, stream, WHOLE_WARP, at_start)
    checker.after_grid_wait = set_with_entry(
        arena, checker.after_grid_wait, kind, stream, WHOLE_WARP, after_wait
    )


@entry
def end_launch(checker: Checker) -> None:
    """Its lists are in the launch's heap, which is about to be freed."""
    settle_suspects(checker, True)
    fill_bytes(address_of(checker.ctas), 0, address_of(checker.reported) - address_of(checker.ctas))


@native
def new_cta_order(checker: Checker, threads: int) -> CtaOrder:
    """Room for one CTA at a time."""
    heap = checker.launch_heap
    cta = heap.new(CtaOrder, _PURPOSE)
    checker.ctas.append(heap, cta)
    for index in range(checker.cta_warps):
        warp = heap.new(WarpOrder, _PURPOSE)
        warp.checker = checker
        warp.cta = cta
        warp.index = index
        warp.launched = WHOLE_WARP >> max(0, WARP * (index + 1) - threads)
        warp.trace = _new_trace(checker)
        cta.warps.append(heap, warp)
    return cta


@native
def _new_trace(checker: Checker) -> Trace:
    trace = checker.launch_heap.new(Trace, _PURPOSE)
    trace.lanes = checker.launch_heap.new_array(U32, checker.effects, _PURPOSE)
    return trace


@native
def begin_cta(checker: Checker, cta: CtaOrder, number: int, rank: int) -> None:
    cta.number = number
    cta.serial = checker.first_serial + number
    cta.cluster = cta.serial - rank
    cta.started_at = checker.time
    cta.is_resident = True
    cta.has_ended = cta.has_triggered = False
    cta.visits.truncate(0)
    clocks = checker.arena.new(ThreadClocks)
    clocks.known = checker.initial
    while len(checker.traces) < (number + 1) * checker.cta_warps:
        checker.traces.append(checker.launch_heap, None)
    for warp in cta.warps:
        warp.key = warp_key(cta.serial, warp.index)
        warp.issued_agents = warp.last_relaxed_read = 0
        warp.butterfly_peak = 0.0
        give_clocks(warp, clocks, WHOLE_WARP)
        fill_bytes(address_of(warp.trace.lanes), 0, 4 * checker.effects)
        checker.traces[number * checker.cta_warps + warp.index] = warp.trace
        for kind in range(GROUP_KINDS):
            warp.groups[kind].issuers = 0
            fill_bytes(address_of(warp.groups[kind].commits), 0, 8 * WARP)
    _find_oldest(checker)


@native
def _find_oldest(checker: Checker) -> None:
    checker.oldest_start = checker.time
    for cta in checker.ctas:
        if cta.is_resident:
            checker.oldest_start = min(checker.oldest_start, cta.started_at)


@native
def retire_cta(checker: Checker, cta: CtaOrder) -> None:
    """Its whole cluster has ended. Its traces are kept, and most are the same as the CTA's before."""
    cta.is_resident = False
    size = 4 * checker.effects
    for warp in cta.warps:
        position = cta.number * checker.cta_warps + warp.index
        kept = checker.traces[position - checker.cta_warps] if cta.number else None
        lanes = address_of(warp.trace.lanes)
        if not kept or not kept.is_final or not are_bytes_equal(address_of(kept.lanes), lanes, size):
            kept = _new_trace(checker)
            kept.is_final = True
            copy_bytes(address_of(kept.lanes), lanes, size)
        checker.traces[position] = kept
    settle_suspects(checker, False)


# Dependent launches.


@native
def wait_for_grid(warp: WarpOrder, lanes: int) -> None:
    """`griddepcontrol.wait`"""
    acquire(warp, lanes, warp.checker.after_grid_wait)
    warp.checker.waited_before_trigger |= not warp.cta.has_triggered


# Shared memory lives only as long as its CTA.


@native
def note_visit(accessor: Accessor, owner: CtaOrder) -> None:
    checker = accessor.checker
    access = accessor.access
    if owner.has_ended:
        checker.reporter.after_the_end(access, lowest_bit(accessor.all_lanes), owner.number)
        return
    for visit in owner.visits:
        if visit.access.agent == access.agent and not visit.lanes & ~accessor.all_lanes:
            visit.access = access
            visit.lanes = accessor.all_lanes
            return
    visit = owner.visits.add(checker.launch_heap)
    visit.access = access
    visit.lanes = accessor.all_lanes


@native
def end_cta(checker: Checker, cta: CtaOrder, site: Site) -> None:
    """Its last thread has exited."""
    cta.has_ended = True
    if not len(cta.visits):
        return
    known: ClockSet | None = None
    for warp in cta.warps:
        known = joined_sets(checker.arena, known, published(warp, WHOLE_WARP))
    assert known
    for visit in cta.visits:
        access = visit.access
        lanes = visit.lanes & ~known_lanes(known.of[ClockKind.EXECUTED], access.agent, access.time)
        if lanes:
            checker.reporter.early_end(
                access, lowest_bit(lanes), cta.number, site, _is_own_copy(cta, visit, lanes)
            )


@native
def _is_own_copy(cta: CtaOrder, visit: Visit, lanes: int) -> bool:
    """Whether it is a bulk store of the CTA's own, or a `cp.async` that it has committed."""
    agent = visit.access.kind.agent
    for warp in cta.warps:
        if warp.key == visit.access.warp and agent == Agent.CP_ASYNC:
            return committed_at(warp, lowest_bit(lanes), GroupKind.CP_ASYNC, 0) >= visit.access.time
        if warp.key == visit.access.warp:
            return agent == Agent.BULK_READ
    return False
