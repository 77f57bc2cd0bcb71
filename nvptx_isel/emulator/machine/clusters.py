"""The start of a cluster, and the end of its threads."""

from ..base.addresses import Space
from ..checks.barriers import new_barrier, reset_barrier
from ..checks.lifetimes import begin_cta, end_cta, new_cta_order, retire_cta
from ..checks.pages import clear_shadow
from ..native import Pointer, entry, native
from ..native.primitives import address_of, count_ones, fill_bytes, lowest_bit, size_of
from .cursors import UNWRITTEN
from .frames import enter_frame, leave_frame, push_frame
from .named_barriers import reset_named_barriers, stop_waiting_for
from .splits import add_split, set_aside
from .state import Cluster, Cta, Frame, Launch, Warp
from .tensor_memory import not_freed, reset_tensor_memory
from .watching import update_watching

_PURPOSE = "threads"


@entry
def new_cluster(launch: Launch) -> Cluster:
    heap = launch.heap
    cluster = heap.new(Cluster, _PURPOSE)
    cluster.launch = launch
    for rank in range(launch.cluster_ctas):
        cta = _new_cta(launch)
        cta.cluster = cluster
        cta.rank = rank
        cluster.ctas.append(heap, cta)
        for warp in cta.warps:
            cluster.warps.append(heap, warp)
    cluster.barrier = new_barrier(launch.checker, cluster.ctas[0].order)
    return cluster


@native
def _new_cta(launch: Launch) -> Cta:
    heap = launch.heap
    cta = heap.new(Cta, _PURPOSE)
    cta.launch = launch
    cta.order = new_cta_order(launch.checker, launch.threads)
    cta.exited = new_barrier(launch.checker, cta.order)
    shared = cta.shared
    shared.size = launch.shared_end
    shared.data = heap.allocate(2 * shared.size, "shared memory")
    shared.unwritten = shared.data + shared.size
    shared.space = Space.SHARED_CTA
    shared.describer = launch.shared_describer
    shared.owner = cta.order
    for order in cta.order.warps:
        warp = heap.new(Warp, _PURPOSE)
        warp.launch = launch
        warp.cta = cta
        warp.order = order
        warp.index = order.index
        cta.warps.append(heap, warp)
    return cta


@native
def take_cluster(launch: Launch) -> int:
    """The number of the next that has not started. A seed shuffles those that a GPU might start together."""
    number = launch.started
    launch.started += 1
    return number ^ launch.shuffle if number | launch.shuffled_bits < launch.clusters else number


@native
def find_cta_index(launch: Launch, cluster: int, rank: int, index: Pointer[int]) -> None:
    for axis in range(3):
        extent = launch.cluster_shape[axis]
        index[axis] = cluster % launch.cluster_grid[axis] * extent + rank % extent
        cluster //= launch.cluster_grid[axis]
        rank //= extent


@native
def start_cluster(cluster: Cluster) -> None:
    launch = cluster.launch
    number = take_cluster(launch)
    launch.cancellable = (launch.clusters - launch.started + 1) // 2
    cluster.alive_threads = cluster.missing_threads = launch.threads * launch.cluster_ctas
    cluster.polls = 0
    reset_barrier(cluster.barrier, 0)
    for cta in cluster.ctas:
        cta.number = number * launch.cluster_ctas + cta.rank
        find_cta_index(launch, number, cta.rank, cta.index)
        _start_cta(cta)


@native
def _start_cta(cta: Cta) -> None:
    launch = cta.launch
    cta.started_at = launch.checker.tick()
    begin_cta(launch.checker, cta.order, cta.number, cta.rank)
    cta.alive_warps = (1 << len(cta.warps)) - 1
    cta.mbarrier_count = cta.init_fence_at = cta.free_registers = 0
    fill_bytes(cta.shared.data, UNWRITTEN, 2 * cta.shared.size)
    clear_shadow(cta.shared)
    reset_tensor_memory(cta)
    reset_named_barriers(cta)
    launch.spend(cta.shared.size // 64)
    for warp in cta.warps:
        counters = address_of(warp.votes)
        fill_bytes(counters, 0, address_of(warp) + size_of(Warp) - counters)
        warp.failed_waits.truncate(0)
        warp.alive = warp.order.launched
        warp.register_count = launch.register_limit
        update_watching(warp)
        frame = push_frame(warp, launch.kernel, None, None)
        enter_frame(frame, warp.alive)
        add_split(warp, launch.kernel.entry, frame, warp.alive)


@native
def exit_lanes(warp: Warp, lanes: int) -> None:
    launch = warp.launch
    cta = warp.cta
    set_aside(warp, lanes)
    frame: Frame | None = warp.frame
    while frame:
        caller = frame.caller
        leave_frame(launch, frame, lanes)
        frame = caller
    warp.alive &= ~lanes
    cta.cluster.alive_threads -= count_ones(lanes)
    launch.changes += 1
    if not warp.alive:
        cta.alive_warps &= ~(1 << warp.index)
    if launch.has_barriers:
        stop_waiting_for(warp, lanes)
    if cta.alive_warps:
        return
    if cta.tensor_memory.allocated:
        raise not_freed(warp, lowest_bit(lanes))
    end_cta(launch.checker, cta.order, warp.op.site)


@native
def retire_cluster(cluster: Cluster) -> None:
    for cta in cluster.ctas:
        retire_cta(cluster.launch.checker, cta.order)
    cluster.launch.ended += 1
