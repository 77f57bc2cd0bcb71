"""Calls, returns and the stack."""

from ....ptx.declarations import Declaration
from ...base.addresses import CODE, Space
from ...base.faults import malformed
from ...base.threads import WARP
from ...checks.accesses import AccessKind
from ...machine.clusters import exit_lanes
from ...machine.code import Address, Op, Polls, Routine, Slot
from ...machine.cursors import Cursor, begin_lane, forget_regions, open_for_lanes, read_bytes
from ...machine.faults import lane_fault, unsigned
from ...machine.frames import allocate_local, enter_frame, free_allocated, leave_frame, push_frame
from ...machine.splits import add_split, go_to, set_aside
from ...machine.state import Frame, Warp, register_in
from ...native import U8, Pointer, entry, handler, native
from ...native.primitives import (
    address_of,
    bits_of,
    copy_bytes,
    is_below,
    lowest_bit,
    reference,
    temporary,
    temporary_array,
    words_equal_to,
)
from ..decoding.names import Found, Names
from ..decoding.reader import Decoder, Reader
from ..decoding.steps import ZERO, Operand, Place, Record, Variable

CODE_SPACING = 16
DRIVER_FUNCTIONS = "vprintf", "__assertfail", "malloc", "free"


class _Call(Op):
    callee: int
    arguments: Pointer[Slot]
    argument_count: int
    results: Pointer[Slot]
    result_count: int
    anywhere: Address
    reading: AccessKind
    """How the driver's functions read memory."""


class _Return(Op):
    values: Pointer[Slot]


class _Stack(Op):
    size: int
    alignment: int
    mask: int


@native
def _bytes_of(frame: Frame, slot: Slot, lane: int, word: Pointer[int]) -> tuple[int, int]:
    """The addresses of a lane's bytes, and of their uninitialised bits. A register's are put in two words."""
    if slot.variable:
        size = frame.routine.stack_bytes
        data = frame.stack + lane * size + slot.variable.offset
        return data, data + WARP * size
    register = register_in(frame, slot.operand)
    word[0] = register.values[lane]
    word[1] = register.unwritten_bits(lane)
    return address_of(word), address_of(word) + 8


@native
def _put(frame: Frame, slot: Slot, lane: int, data: int, unwritten: int, size: int) -> None:
    word = temporary_array(int, 2)
    target, target_unwritten = _bytes_of(frame, slot, lane, word)
    word[0] = word[1] = 0
    copy_bytes(target, data, min(size, slot.size))
    copy_bytes(target_unwritten, unwritten, min(size, slot.size))
    if not slot.variable:
        register_in(frame, slot.operand).put(lane, word[0], word[1])


@native
def _pass(source_frame: Frame, source: Slot, target_frame: Frame, target: Slot, lanes: int) -> None:
    word = temporary_array(int, 2)
    for lane in bits_of(lanes):
        data, unwritten = _bytes_of(source_frame, source, lane, word)
        _put(target_frame, target, lane, data, unwritten, source.size)


@native
def _routine_at(warp: Warp, lane: int, address: int) -> Routine:
    number = (address - CODE) // CODE_SPACING
    launch = warp.launch
    routine = launch.routines[number] if is_below(number, launch.routine_count) else None
    if not routine or address % CODE_SPACING:
        raise lane_fault(
            warp,
            lane,
            "run-bounds",
            f"this calls the address {unsigned(address):#x}, where there is no function",
        )
    return routine


@native
def _frame_for(warp: Warp, op: _Call, routine: Routine) -> Frame:
    """Lanes that make one call at different times share its frame, so that they can converge in it."""
    for split in warp.splits:
        frame: Frame | None = split.frame
        while frame:
            if frame.caller is warp.frame and frame.call is op and frame.routine is routine:
                return frame
            frame = frame.caller
    return push_frame(warp, routine, warp.frame, op)


@native
def _call_the_driver(warp: Warp, op: _Call, routine: Routine, lanes: int) -> None:
    values = temporary_array(int, 3)
    word = temporary_array(int, 2)
    for lane in bits_of(lanes):
        for index in range(3):
            values[index] = 0
            if index < op.argument_count:
                data, _ = _bytes_of(warp.frame, op.arguments[index], lane, word)
                copy_bytes(address_of(values) + 8 * index, data, min(8, op.arguments[index].size))
        word[0] = warp.launch.host.call_the_driver(warp, lane, routine, values[0], values[1], values[2])
        word[1] = 0
        if op.result_count:
            _put(warp.frame, op.results[0], lane, address_of(word), address_of(word) + 8, 8)
    forget_regions(warp)
    warp.launch.changes += 1
    warp.launch.spend(32_000)


@handler
def _run_call(warp: Warp, op: _Call, lanes: int) -> None:
    callees = warp.steering(op.callee, lanes)
    set_aside(warp, lanes)
    while lanes:
        routine = _routine_at(warp, lowest_bit(lanes), callees[lowest_bit(lanes)])
        alike = words_equal_to(callees, callees[lowest_bit(lanes)]) & lanes
        lanes &= ~alike
        if not routine.entry:
            _call_the_driver(warp, op, routine, alike)
            add_split(warp, op.next, warp.frame, alike)
            continue
        if op.argument_count != routine.parameter_count or op.result_count > routine.result_count:
            raise malformed(f"the call does not match the parameters of {routine.name}")
        frame = _frame_for(warp, op, routine)
        enter_frame(frame, alike)
        for index in range(op.argument_count):
            _pass(warp.frame, op.arguments[index], frame, routine.parameters[index], alike)
        add_split(warp, routine.entry, frame, alike)
    warp.is_turn_over = warp.launch.instructions >= warp.launch.turn_end


@handler
def _run_return(warp: Warp, op: _Return, lanes: int) -> None:
    frame = warp.frame
    caller = frame.caller
    if not caller:
        exit_lanes(warp, lanes)
        return
    call = reference(_Call, address_of(frame.call))
    for index in range(call.result_count):
        _pass(frame, op.values[index], caller, call.results[index], lanes)
    go_to(warp, call.next, caller, lanes)
    leave_frame(warp.launch, frame, lanes)


@entry
def read_for_the_driver(
    warp: Warp, lane: int, address: int, target: Pointer[U8], size: int, is_text: bool
) -> int:
    """During a call of the driver: read some bytes as a lane sees them.

    Text ends at a 0. Gives the length.
    """
    call = reference(_Call, address_of(warp.op))
    cursor = open_for_lanes(temporary(Cursor), warp, call.anywhere, call.reading, 1 << lane)
    begin_lane(cursor, lane)
    unwritten = temporary_array(int, 1)
    for index in range(size):
        read_bytes(cursor, lane, address + index, 1, address_of(target) + index, address_of(unwritten))
        if is_text and not target[index]:
            return index
    return size


@handler
def _run_alloca(warp: Warp, op: _Stack, lanes: int) -> None:
    """All lanes get as much as the one that asks for most."""
    sizes = warp.steering(op.size, lanes)
    size = 0
    for lane in bits_of(lanes):
        size = sizes[lane] if is_below(size, sizes[lane]) else size
    warp.register(op.result).fill(allocate_local(warp, lanes, size, op.alignment), lanes)


@handler
def _run_stacksave(warp: Warp, op: Op, lanes: int) -> None:
    warp.register(op.result).fill(warp.frame.top, lanes)


@handler
def _run_stackrestore(warp: Warp, op: _Stack, lanes: int) -> None:
    """Lanes that are elsewhere may still need what the frame has."""
    tops = warp.steering(op.size, lanes)
    top = 0
    for lane in bits_of(lanes):
        top = max(top, tops[lane])
    if lanes == warp.frame.lanes:
        free_allocated(warp.launch, warp.frame, top)


def _slot(found: Found | Operand, name: str) -> Record:
    if isinstance(found, Variable) and found.space == Space.LOCAL:
        return Record(Slot, {"variable": found.extent, "size": found.size})
    if isinstance(found, list) and len(found) == 1:
        return Record(Slot, {"operand": found[0], "size": max(1, found[0].bits // 8)})
    if found is None or isinstance(found, list | Variable):
        raise malformed(f"{name} cannot be a parameter or a result")
    return Record(Slot, {"operand": found, "size": 8})


def formal_slots(names: Names, declarations: list[Declaration]) -> list[Record]:
    return [_slot(names.find(0, one.name), one.name) for one in declarations]


def _argument(reader: Reader, text: str) -> Record:
    found = reader.find(text)
    is_slot = isinstance(found, list) or (found and found.space == Space.LOCAL)
    return _slot(
        found if is_slot else reader.source(text, "f32" if text[:2] in ("0f", "0F") else "b64"), text
    )


def _call(reader: Reader) -> None:
    reader.take("uni")
    first = int(bool(reader.items) and reader.items[0].kind == "(")
    lists = [item.values for item in reader.items[first + 1 :] if item.kind == "("]
    arguments = [_argument(reader, text) for text in (lists[0] if lists else ())]
    results = [_slot(reader.find(text), text) for text in (reader.items[0].values if first else ())]
    reader.emit(
        _run_call,
        polls=0 if reader.text(first) in DRIVER_FUNCTIONS else Polls.GLOBAL,
        callee=reader.value(first, "u64"),
        arguments=arguments,
        argument_count=len(arguments),
        results=results,
        result_count=len(results),
        anywhere=Place(Space.GENERIC, ZERO, 0),
        reading=reader.kind(),
    )


def _return(reader: Reader) -> None:
    reader.take("uni")
    reader.count(0)
    reader.emit(
        _run_return, continues=False, values=formal_slots(reader.names, reader.names.function.results)
    )


def _allocate(reader: Reader) -> None:
    type_ = reader.need("u32", "u64")
    alignment = max(8, reader.number(2)) if reader.count(2, 3) == 3 else 8
    if alignment.bit_count() != 1 or alignment >> 32:
        raise malformed("an alignment must be a power of two")
    reader.emit(_run_alloca, result=reader.result(0, type_), size=reader.value(1, type_), alignment=alignment)


def _save_stack(reader: Reader) -> None:
    reader.emit(_run_stacksave, result=reader.result(0, reader.need("u32", "u64")))


def _restore_stack(reader: Reader) -> None:
    reader.emit(_run_stackrestore, size=reader.value(0, reader.need("u32", "u64")))


DECODERS: dict[str, Decoder] = {
    "call": _call,
    "ret": _return,
    "alloca": _allocate,
    "stacksave": _save_stack,
    "stackrestore": _restore_stack,
}
