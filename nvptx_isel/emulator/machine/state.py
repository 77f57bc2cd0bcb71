"""All that a launch holds while it runs."""

from __future__ import annotations

from enum import IntEnum
from typing import Protocol

from ..base.faults import Site
from ..base.threads import WARP, Shape
from ..checks.state import BarrierOrder, Checker, CtaOrder, Shadow, WarpOrder
from ..checks.wording import Describer
from ..native import U8, U32, Heap, Inline, List, Pointer, Struct, inline, inlined, seldom
from ..native.primitives import address_of, lowest_bit, reference
from ..numbers.tensor_cores import TensorCore
from .code import Extent, Op, Register, Routine

NAMED_BARRIERS = 16
KNOWN_REGIONS = 64
REGION_HINTS = 256
TENSOR_LANES = 128


class Host(Protocol):
    """What native code asks of Python during a launch."""

    shape: Shape

    def line(self, site: Site) -> str:
        """Such as `kernel.py:12`."""

    def region_at(self, address: int) -> Region | None: ...

    def region_near(self, address: int) -> Region | None:
        """The one that an address has probably strayed from."""

    def freed_note(self, address: int) -> str:
        """What was at an address, if it has been freed."""

    def shared_name(self, offset: int, cta: int) -> str: ...

    def report_unwritten_use(self, warp: Warp, lane: int, operand: int, use: str) -> None: ...

    def report_unwritten_store(
        self, warp: Warp, lane: int, shadow: Shadow, offset: int, is_partial: bool
    ) -> bool:
        """Gives whether the bytes are padding, which stays uninitialised."""

    def report_practice(self, warp: Warp, lane: int, practice: int, other: Site | None) -> None: ...

    def report_early_read(self, warp: Warp, lane: int, wgmma: Site) -> None: ...

    def call_the_driver(
        self, warp: Warp, lane: int, routine: Routine, first: int, second: int, third: int
    ) -> int: ...

    def mark(self, warp: Warp, track: str, kind: str, detail: str) -> None:
        """An event for the timeline, as are the next two."""

    def begin_wait(self, warp: Warp) -> None: ...

    def end_wait(self, warp: Warp, cause: Moment) -> None: ...


class Moment(Struct):
    """When and where something happened, for the timeline."""

    cta: int
    warp: int
    track: str
    time: int


class Right(IntEnum):
    """What a kernel may do with a byte. One between the elements of a view has none."""

    NONE = 0
    READ = 1
    WRITE = 2


class Region(Struct):
    """Global, constant or parameter addresses that a kernel may use."""

    name: str
    start: int
    end: int
    limit: int
    """The end of the bytes that the host owns, which may be a little later."""
    base: int
    """The address of the shadow's first byte."""
    shadow: Shadow
    right: Right
    rights: Pointer[U8] | None
    """From `start` on, if they differ."""


class Allocated(Struct):
    """What an `alloca` gave."""

    start: int
    end: int
    data: int


class Watched(Struct):
    """The state of a register that asynchronous work uses."""

    group: int
    """The number of the commit that covers the last `wgmma` with it."""
    wgmma: Site
    is_factor: bool
    touched_before: int
    """The number of the `wgmma.fence` that would come after the last ordinary access."""
    loaded_at: int


class Frame(Struct):
    """The registers and the local memory of one call, for all lanes."""

    routine: Routine
    registers: int
    stack: int
    """The bytes of each lane in turn, and then as many that say which bits are uninitialised."""
    watched: Pointer[Inline[Watched]]
    caller: Frame | None
    call: Op
    depth: int
    lanes: int
    """Those that have not left it."""
    base: int
    top: int
    """Its first local address, and the next free one."""
    used: int
    """The bytes of a thread's stack, with those of the callers."""
    allocated: List[Inline[Allocated]]


class Split(Struct):
    """Lanes of a warp that are at one place, and are not running."""

    op: Op
    frame: Frame
    lanes: int
    asleep_at: int
    """The launch's count of changes when they found that they cannot go on, or -1."""
    polls: int
    """If they are in a loop that waits: its `Polls`."""
    is_blocked: bool
    """Whether they have begun `op`, and wait in it."""


class Warp(Struct):
    # The lanes that are running.
    registers: int
    next: Op | None
    lanes: int
    stop_rank: int
    """That of the next place where other lanes wait."""
    op: Op
    frame: Frame
    launch: Launch
    is_watching: bool
    order: WarpOrder

    cta: Cta
    index: int
    alive: int
    splits: List[Inline[Split]]
    laps: int
    spins: int
    """Laps since it entered a loop that polls."""
    is_turn_over: bool

    failed_waits: List[Inline[FailedWait]]

    # The rest starts out as zeros in each CTA.
    votes: Pointer[U32] = inline(WARP)
    voters: Pointer[U32] = inline(WARP)
    """For each lane, of its last `barrier.red`."""
    idle_turns: int
    """It is set by a lap that has changed nothing, and counts down with each turn."""
    idle_polls: int
    barred: int
    """The lanes that wait at a named barrier."""
    cluster_arrived: int
    cluster_pending: int
    """The lanes that have arrived in this generation of the cluster's barrier, and those yet to wait for one.
    """
    register_count: int

    wgmma_time: int
    """When the last warp of its group came to the current `wgmma`. The reads of all four have that time."""
    b_checked_at: int
    """That time, if another warp of the group has entered this one's read of B."""
    wgmmas: int
    wgmmas_run: int
    """How many it has come to, and how many it has done its part of."""
    wgmma_fences: int
    wgmma_commits: int
    wgmma_last_group: int
    wgmma_done: int
    """Counts of instructions, and the numbers of commits."""
    last_load: int
    loads_done: int
    """Times of `tcgen05.ld`."""

    @inlined
    def register(self, operand: int) -> Register:
        return reference(Register, -operand if operand < 0 else self.registers + operand)

    @inlined
    def steering(self, operand: int, lanes: int) -> Pointer[int]:
        """The values of an operand that is more than data, and so must be initialised."""
        register = self.register(operand)
        if register.unwritten_lanes & lanes:
            self.report_unwritten(operand, lanes, "is an address, a size or a count here")
        return register.values

    @inlined
    def value(self, operand: int, lane: int) -> int:
        """The same, for one lane."""
        return self.steering(operand, 1 << lane)[lane]

    @seldom
    def report_unwritten(self, operand: int, lanes: int, use: str) -> None:
        register = self.register(operand)
        launch = self.launch
        if not launch.told[self.op.effect] & Told.USE:
            launch.told[self.op.effect] |= Told.USE
            launch.host.report_unwritten_use(self, lowest_bit(register.unwritten_lanes & lanes), operand, use)
        register.unwritten_lanes &= ~lanes

    @seldom
    def report_practice(self, lane: int, practice: int, other: Site | None) -> None:
        launch = self.launch
        if launch.checker.is_strict and not (self.op.effect and launch.told[self.op.effect] & Told.PRACTICE):
            launch.told[self.op.effect] |= Told.PRACTICE
            launch.host.report_practice(self, lane, practice, other)

    @inlined
    def note_moment(self, moment: Moment, track: str) -> None:
        moment.cta = self.cta.number
        moment.warp = self.index
        moment.track = track
        moment.time = self.launch.instructions


class Told(IntEnum):
    """Bits for what Python has heard of an operation already."""

    USE = 1
    PRACTICE = 2
    WHOLE_STORE = 4
    PARTIAL_STORE = 8
    WHOLE_IS_PADDING = 16
    PARTIAL_IS_PADDING = 32


class NamedBarrier(Struct):
    count: int
    """0 waits for the whole CTA."""
    site: Site
    """Of the first arrival in this generation, if there has been one."""
    is_open: bool
    is_aligned: bool
    whole_warps: int
    """A bit for each warp whose lanes have all arrived."""
    count_of_warps: int
    """A warp that does not wait may count twice."""
    last_waiters: int
    """A bit for each warp that waited for the generation before."""
    arrived: Pointer[U32] = inline(WARP)
    waiting: Pointer[U32] = inline(WARP)
    """The lanes of each warp."""
    votes: int
    voters: int
    order: BarrierOrder


class Entry(Struct):
    """What an instruction has brought to an mbarrier's current phase. A report of a deadlock lists these."""

    site: Site
    kind: int
    count: int
    box: Pointer[int] = inline(6)
    """Of a tensor copy: its extents from the innermost, and last the number of its type."""


class Mbarrier(Struct):
    cta: Cta
    offset: int
    is_valid: bool
    site: Site
    """Of its `init`, or of its `inval`."""
    initialised_at: int
    count: int
    is_v1: bool
    expected: int
    pending: int
    bytes_due: int
    phase: int
    conditional_phase: int
    is_reported: bool
    was_reported: bool
    """In the last phase that ended."""
    entries: List[Inline[Entry]]
    ended_by: Moment = inline()
    order: BarrierOrder


class FailedWait(Struct):
    site: Site
    barrier: Mbarrier
    wanted: int
    is_parity: bool


class TensorMemory(Struct):
    """128 lanes of columns of 32 bits."""

    shadow: Shadow = inline()
    allocated: int
    """A bit for every 32 columns."""
    site: Site
    has_relinquished: bool
    # For `cta_group::2`.
    pair_allocations: int
    pair_frees: int
    allocating_warp: int
    allocated_at: int


class Cta(Struct):
    launch: Launch
    cluster: Cluster
    number: int
    rank: int
    started_at: int
    index: Pointer[int] = inline(3)
    warps: List[Warp]
    alive_warps: int
    """A bit for each."""
    shared: Shadow = inline()
    tensor_memory: TensorMemory = inline()
    barriers: Pointer[NamedBarrier | None] = inline(NAMED_BARRIERS)
    exited: BarrierOrder
    mbarriers: List[Mbarrier]
    mbarrier_count: int
    """Those after it are left from an earlier CTA."""
    init_fence_at: int
    free_registers: int
    order: CtaOrder


class Cluster(Struct):
    """Room for one cluster at a time."""

    launch: Launch
    ctas: List[Cta]
    warps: List[Warp]
    alive_threads: int
    missing_threads: int
    """From this generation of its barrier."""
    barrier: BarrierOrder
    last_arrival: Moment = inline()
    polls: int
    """What its warps were last found to wait for."""


class Launch(Struct):
    instructions: int
    spent: int
    """The sum of what `spend` was told."""
    turn_end: int
    """The count of instructions at which Python gets a turn. Slow instructions bring it nearer."""
    changes: int
    """Counts what could end a wait: memory that got another value, an arrival, an exit."""
    barrier_changes: int
    """Those of them that are arrivals at named barriers or a cluster's, which end no loop that polls."""
    host: Host
    checker: Checker
    heap: Heap
    has_timeline: bool
    warp: Warp | None
    """The one that ran last."""
    told: Pointer[U8]
    copied_bytes: int
    skipped_time: int
    has_read_unwritten: bool
    """Whether it has read uninitialised global memory."""
    scratch_registers: Pointer[Inline[Register]] = inline(5)

    kernel: Routine
    routines: Pointer[Routine | None]
    routine_count: int
    free_frames: Pointer[Frame | None]
    """For each routine, a list through `caller`."""
    has_barriers: bool
    has_cluster_barrier: bool
    has_votes: bool
    """Whether the kernel has such instructions."""
    parameters: Pointer[U8]
    uniforms: Pointer[int]
    """The special registers and the addresses of variables that all threads see alike."""
    shared_variables: Pointer[Extent]
    shared_variable_count: int
    shared_end: int
    shared_describer: Describer
    tensor_describer: Describer
    tensor_columns: int
    generation: int
    multiprocessors: int
    register_limit: int
    """From `.maxnreg`, or 0."""

    block: Pointer[int]
    cluster_shape: Pointer[int]
    cluster_grid: Pointer[int]
    threads: int
    cluster_ctas: int
    clusters: int
    started: int
    """Clusters that have begun, or have been cancelled."""
    ended: int
    cancellable: int
    """How many more the running cluster may cancel."""
    shuffled_bits: int
    shuffle: int
    """With a seed: the low bits of the numbers of clusters, and those among them that are flipped."""
    random: int

    regions: Pointer[Region | None] = inline(KNOWN_REGIONS)
    region_hints: Pointer[Region | None] = inline(REGION_HINTS)
    next_region: int
    staging: int
    tensor_core: TensorCore | None

    @inlined
    def news(self) -> int:
        return self.changes - self.barrier_changes

    @inlined
    def spend(self, instructions: int) -> None:
        """An instruction has taken as long as some ordinary ones."""
        self.turn_end -= instructions
        self.spent += instructions


@inlined
def register_in(frame: Frame, operand: int) -> Register:
    return reference(Register, -operand if operand < 0 else frame.registers + operand)


@inlined
def is_same_site(first: Site, second: Site) -> bool:
    return address_of(first) == address_of(second)
