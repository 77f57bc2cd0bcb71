"""The frames of calls, with their registers and local memory."""

from ..base.addresses import CONSTANT_BANK, FIRST_LOCAL
from ..base.faults import Fault
from ..base.threads import WARP
from ..native import Inline, native
from ..native.primitives import address_of, bits_of, fill_bytes, fill_words, lowest_bit, pointer, size_of
from .code import Op, Routine
from .cursors import UNWRITTEN
from .faults import lane_fault
from .state import Frame, Launch, Warp, Watched, register_in

MOST_STACK = 512 << 10
DEEPEST_CALL = 1024
LOCAL_GAP = 1024
"""Local addresses between two variables, and the alignment of a frame."""
_PURPOSE = "the registers and the stacks of threads"


@native
def _new_frame(launch: Launch, routine: Routine) -> Frame:
    frame = launch.free_frames[routine.number]
    if frame:
        launch.free_frames[routine.number] = frame.caller
        return frame
    heap = launch.heap
    frame = heap.new(Frame, _PURPOSE)
    frame.routine = routine
    frame.registers = heap.allocate(routine.register_bytes, _PURPOSE)
    frame.stack = heap.allocate(2 * WARP * routine.stack_bytes, _PURPOSE)
    frame.watched = pointer(
        Inline[Watched], heap.allocate(routine.watched_count * size_of(Watched), _PURPOSE)
    )
    return frame


@native
def _check_stack(used: int, top: int) -> None:
    if used > MOST_STACK or top > CONSTANT_BANK:
        message = "a thread needs more than the 512 KiB of stack that a GPU can give it"
        raise Fault("run-limit", message)


@native
def push_frame(warp: Warp, routine: Routine, caller: Frame | None, call: Op | None) -> Frame:
    """It has no lanes yet."""
    depth = caller.depth + 1 if caller else 0
    if depth > DEEPEST_CALL:
        raise Fault("run-limit", f"calls are nested deeper than the limit of {DEEPEST_CALL}")
    base = (caller.top if caller else FIRST_LOCAL) + LOCAL_GAP - 1 & -LOCAL_GAP
    used = routine.stack_bytes + (caller.used if caller else 0)
    _check_stack(used, base + routine.stack_span)
    frame = _new_frame(warp.launch, routine)
    frame.caller = caller
    if call:
        frame.call = call
    frame.depth = depth
    frame.base = base
    frame.top = base + routine.stack_span
    frame.used = used
    fill_bytes(address_of(frame.watched), 0, routine.watched_count * size_of(Watched))
    return frame


@native
def enter_frame(frame: Frame, lanes: int) -> None:
    """Its registers and variables start out uninitialised."""
    routine = frame.routine
    frame.lanes |= lanes
    for index in range(routine.unwritten_count):
        register = register_in(frame, routine.unwritten[index])
        fill_words(register.values, routine.unwritten_masks[index], lanes)
        fill_words(register.unwritten, routine.unwritten_masks[index], lanes)
        register.unwritten_lanes |= lanes
    size = routine.stack_bytes
    for lane in bits_of(lanes if size else 0):
        fill_bytes(frame.stack + (WARP + lane) * size, UNWRITTEN, size)


@native
def leave_frame(launch: Launch, frame: Frame, lanes: int) -> None:
    frame.lanes &= ~lanes
    if not frame.lanes:
        free_allocated(launch, frame, 0)
        frame.caller = launch.free_frames[frame.routine.number]
        launch.free_frames[frame.routine.number] = frame


@native
def allocate_local(warp: Warp, lanes: int, size: int, alignment: int) -> int:
    """`alloca`. Gives the local address."""
    frame = warp.frame
    if not 0 <= size <= MOST_STACK or alignment > MOST_STACK:
        raise lane_fault(
            warp, lowest_bit(lanes), "run-limit", "this asks for more stack than a GPU can give a thread"
        )
    start = frame.top + alignment - 1 & -alignment
    _check_stack(frame.used + size, start + size)
    data = warp.launch.heap.allocate(2 * WARP * size, _PURPOSE)
    fill_bytes(data, UNWRITTEN, 2 * WARP * size)
    block = frame.allocated.add(warp.launch.heap)
    block.start = start
    block.end = start + size
    block.data = data
    frame.top = block.end + LOCAL_GAP
    frame.used += size
    return start


@native
def free_allocated(launch: Launch, frame: Frame, top: int) -> None:
    """All that `alloca` gave from some address on."""
    while len(frame.allocated) and frame.allocated[len(frame.allocated) - 1].start >= top:
        block = frame.allocated[len(frame.allocated) - 1]
        frame.used -= block.end - block.start
        frame.top = block.start
        launch.heap.release(block.data)
        frame.allocated.truncate(len(frame.allocated) - 1)
