"""The tensor memory of a CTA: 128 lanes of columns of 32 bits."""

from ..base.addresses import Space
from ..base.faults import Fault
from ..base.threads import WARP
from ..checks.accesses import AccessKind
from ..checks.accessors import begin_joint_access, enter_shadow
from ..checks.pages import clear_shadow
from ..checks.ranges import check_access
from ..checks.state import Accessor
from ..native import inlined, native
from ..native.primitives import copy_bytes, count_ones, fill_bytes, lowest_bit, temporary
from .cursors import UNWRITTEN
from .faults import lane_fault
from .state import TENSOR_LANES, Cta, Warp

GRAIN = 32
"""Columns."""


@native
def reset_tensor_memory(cta: Cta) -> None:
    memory = cta.tensor_memory
    memory.allocated = memory.pair_allocations = memory.pair_frees = 0
    memory.has_relinquished = False
    clear_shadow(memory.shadow)


@inlined
def _grains(first: int, count: int) -> int:
    """The bits of some columns."""
    return (2 << (first + count - 1) // GRAIN) - (1 << first // GRAIN)


@native
def allocate_columns(cta: Cta, count: int) -> int:
    """Gives the first, or -1 if there is no room. They start out uninitialised."""
    launch = cta.launch
    memory = cta.tensor_memory
    shadow = memory.shadow
    if not shadow.data:
        shadow.size = 4 * TENSOR_LANES * launch.tensor_columns
        shadow.data = launch.heap.allocate(2 * shadow.size, "tensor memory")
        shadow.unwritten = shadow.data + shadow.size
        shadow.space = Space.TENSOR
        shadow.describer = launch.tensor_describer
        shadow.owner = cta.order
    for first in range(0, launch.tensor_columns - count + 1, GRAIN):
        if not memory.allocated & _grains(first, count):
            memory.allocated |= _grains(first, count)
            for row in range(2 * TENSOR_LANES):
                fill_bytes(shadow.data + 4 * (row * launch.tensor_columns + first), UNWRITTEN, 4 * count)
            return first
    return -1


@native
def free_columns(
    warp: Warp, lanes: int, kind: AccessKind, first: int, count: int, accessor: Accessor
) -> None:
    """It counts as a write of them."""
    lane = lowest_bit(lanes)
    if first % GRAIN or count % GRAIN or not 0 < count <= warp.launch.tensor_columns - first:
        raise lane_fault(
            warp,
            lane,
            "run-bounds",
            f"this frees {count} columns at the address {first:#x}, which no allocation can have",
        )
    begin_tensor_access(accessor, warp, kind, lanes)
    for row in range(TENSOR_LANES):
        access_cells(accessor, warp, lane, warp.cta, row, first, count)
    warp.cta.tensor_memory.allocated &= ~_grains(first, count)
    warp.launch.changes += 1


@native
def begin_tensor_access(accessor: Accessor, warp: Warp, kind: AccessKind, lanes: int) -> Accessor:
    if warp.launch.checker.is_on:
        begin_joint_access(accessor, warp.order, kind, lanes)
    return accessor


@native
def access_cells(
    accessor: Accessor, warp: Warp, lane: int, cta: Cta, row: int, first: int, count: int
) -> int:
    """Check an access to some columns of one lane. Gives the address of their bytes on the host."""
    memory = cta.tensor_memory
    columns = warp.launch.tensor_columns
    if (
        not 0 <= row < TENSOR_LANES
        or not 0 <= first <= columns - count
        or _grains(first, count) & ~memory.allocated
    ):
        column = first
        while 0 <= row < TENSOR_LANES and 0 <= column < columns and memory.allocated >> column // GRAIN & 1:
            column += 1
        raise lane_fault(
            warp,
            lane,
            "run-bounds",
            f"this uses column {column} of lane {row} of tensor memory, which is not allocated",
            f"the CTA has {GRAIN * count_ones(memory.allocated)} columns of {TENSOR_LANES} lanes allocated",
        )
    offset = 4 * (row * columns + first)
    if accessor.warp:
        if accessor.shadow is not memory.shadow:
            enter_shadow(accessor, memory.shadow)
        check_access(accessor, offset, 4 * count)
    return memory.shadow.data + offset


@inlined
def unwritten_cells(cta: Cta, cells: int) -> int:
    """The address of the bits that say which of some cells' are uninitialised."""
    return cells + cta.tensor_memory.shadow.size


@native
def shift_rows(
    warp: Warp, lane: int, cta: Cta, reading: AccessKind, writing: AccessKind, first: int, count: int
) -> None:
    """In some columns, each lane takes the cells of the next. The last of every 32 keeps its own."""
    reader = begin_tensor_access(temporary(Accessor), warp, reading, 1 << lane)
    for row in range(WARP - 1, TENSOR_LANES, WARP):
        access_cells(reader, warp, lane, cta, row, first, count)
    writer = begin_tensor_access(temporary(Accessor), warp, writing, 1 << lane)
    pitch = 4 * warp.launch.tensor_columns
    for row in range(TENSOR_LANES):
        if row % WARP != WARP - 1:
            cells = access_cells(writer, warp, lane, cta, row, first, count)
            copy_bytes(cells, cells + pitch, 4 * count)
            copy_bytes(unwritten_cells(cta, cells), unwritten_cells(cta, cells) + pitch, 4 * count)


@native
def first_of_group(warp: Warp, lane: int, size: int) -> int:
    """The rank of the CTA itself, or of the first of its pair."""
    ctas = warp.launch.cluster_ctas
    if ctas % size:
        raise lane_fault(
            warp, lane, "run-bounds", f"cta_group::2 needs pairs of CTAs, and the cluster has {ctas}"
        )
    return warp.cta.rank & -size


def not_freed(warp: Warp, lane: int) -> Fault:
    line = warp.launch.host.line(warp.cta.tensor_memory.site)
    message = f"the CTA ends, and has not freed the tensor memory that {line} allocated"
    return lane_fault(warp, lane, "run-trap", message, help="run tcgen05.dealloc")
