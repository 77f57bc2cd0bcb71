"""Free the records that nothing refers to any more, by copying the others to fresh chunks of the arena.

A collection runs only between the turns of warps, when no native code holds a record.
"""

from ..base.threads import WARP
from ..native import Pointer, entry, inlined, native
from ..native.primitives import address_of, pointer, reference, size_of
from .accesses import Access
from .arena import Arena
from .clocks import CLOCK_KINDS, Clock, ClockSet
from .pages import page_count
from .state import (
    PAGE_WORDS,
    SCOPE_COUNT,
    Checker,
    CtaOrder,
    Fence,
    History,
    Page,
    Release,
    Shadow,
    ThreadClocks,
)

_LEAST_GARBAGE = 2 << 20


@native
def _clock(arena: Arena, old: Clock | None) -> Clock | None:
    if not old:
        return None
    if not old.moved_to:
        new = arena.copy(Clock, old)
        old.moved_to = address_of(new)
        new.low = _clock(arena, old.low)
        new.high = _clock(arena, old.high)
    return reference(Clock, old.moved_to)


@native
def _clock_set(arena: Arena, old: ClockSet | None) -> ClockSet:
    """None stays None."""
    if old and not old.moved_to:
        new = arena.new(ClockSet)
        old.moved_to = address_of(new)
        for kind in range(CLOCK_KINDS):
            new.of[kind] = _clock(arena, old.of[kind])
    return reference(ClockSet, old.moved_to if old else 0)


@native
def _fence(arena: Arena, old: Fence | None) -> Fence | None:
    if not old:
        return None
    if not old.moved_to:
        new = arena.copy(Fence, old)
        old.moved_to = address_of(new)
        new.by_warp = _clock_set(arena, old.by_warp)
        new.model = _clock(arena, old.model)
    return reference(Fence, old.moved_to)


@native
def _thread_clocks(arena: Arena, old: ThreadClocks) -> ThreadClocks:
    if not old.moved_to:
        new = arena.copy(ThreadClocks, old)
        old.moved_to = address_of(new)
        new.known = _clock_set(arena, old.known)
        for scope in range(SCOPE_COUNT):
            new.fences[scope] = _fence(arena, old.fences[scope])
            new.observed[scope] = _clock_set(arena, old.observed[scope])
    return reference(ThreadClocks, old.moved_to)


@native
def _release(arena: Arena, old: Release | None) -> Release | None:
    if not old:
        return None
    if not old.moved_to:
        new = arena.copy(Release, old)
        old.moved_to = address_of(new)
        new.earlier = _release(arena, old.earlier)
        for scope in range(SCOPE_COUNT):
            new.within[scope] = _clock_set(arena, old.within[scope])
    return reference(Release, old.moved_to)


@inlined
def _access(arena: Arena, old: Access) -> Access:
    if not old.moved_to:
        new = arena.copy(Access, old)
        old.moved_to = address_of(new)
        new.order_asked = None
        new.order_known = 0
    return reference(Access, old.moved_to)


@native
def _history(arena: Arena, first: History) -> History | None:
    """An entry that has moved has no lanes, and `earlier` is its copy.

    Lists may be too long for recursion.
    """
    old: History | None = first
    last: History | None = None
    while old and old.lanes:
        new = arena.copy(History, old)
        new.access = _access(arena, old.access)
        if last:
            last.earlier = new
        last = new
        old.lanes = 0
        old.earlier = new
        old = new.earlier
    if last and old:
        last.earlier = old.earlier
    return first.earlier


@native
def _histories(arena: Arena, histories: Pointer[History | None] | None) -> None:
    if not histories:
        return
    old: History | None = None
    new: History | None = None
    for index in range(PAGE_WORDS):
        if histories[index] is not old:
            old = histories[index]
            new = _history(arena, old) if old else None
        histories[index] = new


@native
def _shadow(arena: Arena, shadow: Shadow) -> None:
    assert shadow.pages
    for number in range(page_count(shadow)):
        page = shadow.pages[number]
        _histories(arena, page.writes)
        _histories(arena, page.reads)
        _histories(arena, page.strong)
        if page.releases:
            for index in range(PAGE_WORDS):
                page.releases[index] = _release(arena, page.releases[index])


@native
def _cta(arena: Arena, cta: CtaOrder) -> None:
    for warp in cta.warps:
        for lane in range(WARP):
            warp.clocks[lane] = _thread_clocks(arena, warp.clocks[lane])
    for barrier in cta.barriers:
        barrier.near = _clock_set(arena, barrier.near)
        barrier.far = _clock_set(arena, barrier.far)
        barrier.ended_near = _clock_set(arena, barrier.ended_near)
        barrier.ended_far = _clock_set(arena, barrier.ended_far)


@inlined
def collect_if_due(checker: Checker) -> None:
    if checker.arena.size > checker.collect_at + _LEAST_GARBAGE:
        collect(checker)


@entry
def collect(checker: Checker) -> None:
    arena = checker.arena
    old_chunks = arena.start_afresh()
    checker.initial = _clock_set(arena, checker.initial)
    checker.after_grid_wait = _clock_set(arena, checker.after_grid_wait)
    for cta in checker.ctas:
        _cta(arena, cta)
    for shadow in checker.shadows:
        _shadow(arena, shadow)
    arena.recycle(old_chunks)
    checker.collect_at = 3 * arena.size + checker.page_bytes


@entry
def drop_shadow(checker: Checker, shadow: Shadow) -> None:
    """Its memory is freed, or all that can still run is ordered after its accesses."""
    if not shadow.pages:
        return
    arrays = pointer(int, address_of(shadow.pages))
    for index in range(page_count(shadow) * size_of(Page) // 8):
        checker.page_bytes -= 8 * PAGE_WORDS if arrays[index] else 0
        checker.heap.release(arrays[index])
    checker.heap.release(address_of(shadow.pages))
    shadow.pages = None
    last = checker.shadows[len(checker.shadows) - 1]
    last.position = shadow.position
    checker.shadows[shadow.position] = last
    checker.shadows.truncate(len(checker.shadows) - 1)


@entry
def drop_shadows(checker: Checker, only_of_ctas: bool) -> None:
    for position in range(len(checker.shadows) - 1, -1, -1):
        if checker.shadows[position].owner or not only_of_ctas:
            drop_shadow(checker, checker.shadows[position])
    if not len(checker.shadows):
        checker.arena.recycle(checker.arena.start_afresh())
        checker.collect_at = 0
