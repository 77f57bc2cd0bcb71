"""All that the checker keeps: for a device, a CTA, a warp, a barrier and a stretch of memory."""

from __future__ import annotations

from enum import IntEnum

from ..base.addresses import Space
from ..base.faults import Site
from ..native import U8, U32, Heap, Inline, List, Pointer, Struct, inline, inlined
from .accesses import Access, AccessKind, Scope
from .arena import Arena, Collected
from .clocks import Clock, ClockSet
from .wording import Describer, Reporter

SCOPE_COUNT = len(Scope)
PAGE_SHIFT = 10
PAGE_WORDS = 1 << PAGE_SHIFT
FILTER_SLOTS = 512


class History(Struct):
    """An entry in the immutable list of a word's accesses, the latest first. Many words may share a list."""

    access: Access
    earlier: History | None
    lanes: U32
    until_pruned: U32
    """How many more entries may be added before the list is pruned."""
    bytes: U8
    """A bit for each byte of the word."""
    is_of_a_warp: bool
    """It is the only entry of chunks that different lanes copied to. `Page.copiers` says which had each."""
    least_scope: U8
    spread: U8
    """In a list of strong accesses: the narrowest of their scopes, and the scope that holds all their
    threads.
    """


class Release(Collected):
    """What the releases of one CTA have passed to a word, in one release sequence."""

    earlier: Release | None
    """That of another CTA."""
    time: int
    warp: int
    cluster: int
    releasing_lanes: int
    """Those of `warp` whose last write was itself a release."""
    within: Pointer[ClockSet | None] = inline(SCOPE_COUNT)
    """By the scope that holds the acquirer too. That for the GPU is of the whole sequence."""


class Page(Struct):
    """For each of 1,024 words. An array is made when the first of its kind of access comes."""

    writes: Pointer[History | None] | None
    reads: Pointer[History | None] | None
    strong: Pointer[History | None] | None
    """Strong accesses are kept apart, since most need no comparing with each other."""
    releases: Pointer[Release | None] | None
    copiers: Pointer[U8] | None
    """For each 16 bytes, the lane whose `cp.async` wrote them last."""


class Shadow(Struct):
    """The histories of a stretch of memory."""

    describer: Describer
    space: Space
    data: int
    unwritten: int
    """The addresses of the bytes, and of the bits that say which are uninitialised, if any can be."""
    size: int
    owner: CtaOrder | None
    pages: Pointer[Inline[Page]] | None
    position: int
    """In the checker's list, once it has pages."""
    read_only_at: int
    """The start of a launch that cannot write it."""


class Fence(Collected):
    """What a thread had done and known at a fence that releases."""

    by_warp: ClockSet | None
    model: Clock | None
    time: int
    copied_at: int


class ThreadClocks(Collected):
    """The clocks of a thread.

    It knows its own past without an entry, so that lanes can share one of these.
    """

    known: ClockSet
    copied_at: int
    """The time up to which it has waited for its own `cp.async`."""
    fences: Pointer[Fence | None] = inline(SCOPE_COUNT)
    """The last fence that covers each scope."""
    observed: Pointer[ClockSet | None] = inline(SCOPE_COUNT)
    """What its relaxed reads have seen, and a fence of each scope would acquire."""


class GroupKind(IntEnum):
    CP_ASYNC = 0
    BULK = 1
    WGMMA = 2


GROUP_KINDS = len(GroupKind)


class CommitGroups(Struct):
    issuers: int
    """The lanes that have issued any such work."""
    commits: Pointer[int] = inline(32)
    times: Pointer[int] | None
    """For each lane, a ring with the times of its last commits."""


class Trace(Struct):
    """For each instruction with an effect, the lanes of a warp that have run it."""

    lanes: Pointer[U32]
    is_final: bool


class WarpOrder(Struct):
    checker: Checker
    cta: CtaOrder
    key: int
    index: int
    launched: int
    """The lanes that are threads."""
    clocks: Pointer[ThreadClocks] = inline(32)
    groups: Pointer[Inline[CommitGroups]] = inline(GROUP_KINDS)
    issued_agents: int
    """A bit for each `Agent` that it has used."""
    trace: Trace
    butterfly_peak: float
    """The largest float that it has passed through `shfl.bfly`."""
    last_relaxed_read: int
    tcgen05_fence_before: int
    tcgen05_fence_after: int
    """When it last ran each."""


class Event(Struct):
    """A warp's arrival or wait."""

    site: Site
    warp: int
    time: int


class Phase(Struct):
    arrivals: List[Inline[Event]]
    has_copies: bool


class BarrierOrder(Struct):
    """Of an mbarrier, a named barrier or a cluster's barrier."""

    key: int
    """Of an mbarrier."""
    near: ClockSet | None
    far: ClockSet | None
    """What arrivals have passed on so far, to a wait of CTA scope and to one of cluster scope."""
    ended_near: ClockSet | None
    ended_far: ClockSet | None
    ended_at: int
    parity: int
    phases: Pointer[Inline[Phase]] = inline(2)
    """The current one and the one before, by their parity."""
    waits: List[Inline[Event]]
    """Those that the last phase has let through."""


class Visit(Struct):
    """The last access to a CTA's shared memory by some lanes of a peer, or by their asynchronous work."""

    access: Access = inline()
    lanes: int


class CtaOrder(Struct):
    serial: int
    cluster: int
    number: int
    """In its launch."""
    started_at: int
    has_ended: bool
    is_resident: bool
    warps: List[WarpOrder]
    barriers: List[BarrierOrder]
    visits: List[Inline[Visit]]
    has_triggered: bool
    """Whether it has run `griddepcontrol.launch_dependents`."""


class Suspect(Struct):
    """A race of a load whose value has not been used yet."""

    earlier: Access = inline()
    later: Access = inline()
    earlier_lanes: int
    later_lanes: int
    shadow: Shadow
    cta: int
    offset: int


class Checker(Struct):
    reporter: Reporter
    heap: Heap
    arena: Arena = inline()
    collect_at: int
    """The size of the arena that starts the next collection."""
    page_bytes: int
    time: int
    viewpoints: int
    shadows: List[Shadow]
    is_on: bool
    is_strict: bool
    first_kind: int
    """The strictest kind of clock that is kept. Without `strict`, some practices count as order."""

    # The rest is about the launch that is running.
    launch_heap: Heap
    launch_start: int
    settled: int
    """All accesses up to this time are ordered before the launch."""
    stream: int
    initial: ClockSet
    after_grid_wait: ClockSet
    """What a thread knows at its start, and after `griddepcontrol.wait`."""
    waited_before_trigger: bool
    """Whether some CTA ran that wait before it let the next launch start."""
    is_awaited: bool
    """Whether the host waits for it, so that no later launch can race with it."""
    may_release: bool
    first_serial: int
    oldest_start: int
    """Of the resident CTAs."""
    cta_warps: int
    effects: int
    ring_size: int
    ctas: List[CtaOrder]
    traces: List[Trace | None]
    """For each warp of the grid."""
    suspects: List[Inline[Suspect]]
    reported: Pointer[int] = inline(FILTER_SLOTS)
    """Hashes of what Python has been told, so that a repeated race costs little."""

    @inlined
    def tick(self) -> int:
        self.time += 1
        return self.time


class Accessor(Struct):
    """An access while it is being checked, with what is known by the lanes that are making it now."""

    checker: Checker
    warp: WarpOrder
    kind: AccessKind
    access: Access
    all_lanes: int
    lanes: int
    own_lane: int
    """The lane whose own earlier accesses come before this one, as a mask."""
    known: ClockSet
    order: Clock | None
    copied_at: int
    shadow: Shadow
    source: int
    """Adding an offset gives the address of the byte that is about to be written there.

    0 if it is unknown.
    """
    overwrites_scales: bool
    init_fence: int
    """For the use of an mbarrier: an `InitFence`."""

    partner: Accessor | None
    """Another warp that reads the same words at the same time, and is checked along with this one."""
    viewpoint: int
    """A number that is new for each access, and whenever `known`, `shadow` or the partners change."""
    cleared: History | None
    """A history that has nothing to report from this viewpoint."""

    # Neighbouring words mostly have the same histories, so the last result is kept.
    has_result: bool
    old_writes: History | None
    old_reads: History | None
    old_strong: History | None
    new_writes: History | None
    new_reads: History | None
    new_strong: History | None
    warp_entry: History | None
    has_new_reads: bool
    releaser: ThreadClocks | None
    old_release: Release | None
    new_release: Release | None
    acquired: Release | None
    acquirer_before: ThreadClocks | None
    acquirer_after: ThreadClocks


class InitFence(IntEnum):
    """When a CTA ran `fence.mbarrier_init`, as seen from the `mbarrier.init` of one barrier."""

    NEVER = 0
    BEFORE = 1
    AFTER = 2
