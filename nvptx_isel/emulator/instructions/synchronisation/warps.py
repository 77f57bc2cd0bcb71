"""Instructions that the lanes of a mask run together. They may come to two different ones that are alike."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from enum import IntEnum
from typing import Any

from ...base.threads import WARP
from ...checks.threads import synchronise_lanes
from ...machine.code import Op, Register
from ...machine.faults import lane_fault
from ...machine.splits import add_split, block, drop_empty_splits, has_gathered, set_aside
from ...machine.state import Frame, Warp, register_in
from ...native import Struct, handler, native
from ...native.primitives import (
    address_of,
    bits_of,
    copy_words,
    local_copy,
    lowest_bit,
    reference,
    single_of,
    temporary,
    temporary_array,
    words_equal_to,
)
from ..decoding.reader import Decoder, Reader
from ..decoding.steps import NOWHERE, ZERO
from ..memory.reductions import Reduction, reduced, reduction_of


class _Operands(Struct):
    result: Register
    second_result: Register
    a: Register
    b: Register
    c: Register


class _Collective(Op):
    combine: Callable[[Warp, _Collective, _Operands, int], None]
    """It is given all the living lanes of one mask."""
    opcode: int
    """The same for instructions with the same modifiers."""
    members: int
    second_result: int
    a: int
    b: int
    c: int
    mode: int
    reduction: Reduction


class _Shuffle(IntEnum):
    UP = 0
    DOWN = 1
    BFLY = 2
    IDX = 3


class _Vote(IntEnum):
    ALL = 0
    ANY = 1
    UNI = 2
    BALLOT = 3


class _RegisterCount(Op):
    count: int


@native
def _operands_in(frame: Frame, op: _Collective, operands: _Operands) -> _Operands:
    operands.result = register_in(frame, op.result)
    operands.second_result = register_in(frame, op.second_result)
    operands.a = register_in(frame, op.a)
    operands.b = register_in(frame, op.b)
    operands.c = register_in(frame, op.c)
    return operands


@handler
def _run_collective(warp: Warp, op: _Collective, lanes: int) -> None:
    masks = warp.steering(op.members, lanes)
    rest = lanes
    waiting = 0
    has_met_others = False
    while rest:
        mask = masks[lowest_bit(rest)]
        group = words_equal_to(masks, mask) & rest
        rest &= ~group
        if group & ~mask:
            raise lane_fault(
                warp,
                lowest_bit(group & ~mask),
                "run-barrier",
                f"a lane runs this with the mask {mask:#x}, which leaves it out",
            )
        if mask & rest:
            other = lowest_bit(mask & rest)
            raise lane_fault(
                warp,
                other,
                "run-barrier",
                f"the mask {mask:#x} names a lane that gives the mask {masks[other]:#x}",
            )
        if not mask & warp.alive & ~group:
            op.combine(warp, op, _operands_in(warp.frame, op, temporary(_Operands)), group)
        elif _meet_others(warp, op, group, mask):
            has_met_others = True
        else:
            waiting |= group
    if waiting:
        block(warp, op, waiting)
    elif has_met_others:
        set_aside(warp, 0)


@native
def _lanes_waiting(warp: Warp, position: int, op: _Collective, mask: int) -> int:
    """Those of a split that wait at an instruction like this one, with the same mask."""
    split = warp.splits[position]
    other = reference(_Collective, address_of(split.op))
    if not split.is_blocked or other.run is not op.run or other.opcode != op.opcode:
        return 0
    return split.lanes & words_equal_to(register_in(split.frame, other.members).values, mask)


@native
def _copy_lanes(target: Register, source: Register, lanes: int) -> None:
    copy_words(target.values, source.values, lanes)
    copy_words(target.unwritten, source.unwritten, lanes)
    target.unwritten_lanes = target.unwritten_lanes & ~lanes | source.unwritten_lanes & lanes


@native
def _exchange(frame: Frame, op: _Collective, joint: _Operands, lanes: int, is_done: bool) -> None:
    """Bring the operands of some lanes to the joint ones, or take their results from there."""
    own = _operands_in(frame, op, temporary(_Operands))
    if is_done:
        _copy_lanes(own.result, joint.result, lanes)
        _copy_lanes(own.second_result, joint.second_result, lanes)
    else:
        _copy_lanes(joint.a, own.a, lanes)
        _copy_lanes(joint.b, own.b, lanes)
        _copy_lanes(joint.c, own.c, lanes)


@native
def _meet_others(warp: Warp, op: _Collective, group: int, mask: int) -> bool:
    """Run it with the rest of the mask, if they all wait at instructions like it."""
    count = len(warp.splits)
    present = group
    for position in range(count):
        present |= _lanes_waiting(warp, position, op, mask)
    if mask & warp.alive & ~present:
        return False
    joint = temporary(_Operands)
    joint.a = warp.launch.scratch_registers[0]
    joint.b = warp.launch.scratch_registers[1]
    joint.c = warp.launch.scratch_registers[2]
    joint.result = warp.launch.scratch_registers[3]
    joint.second_result = warp.launch.scratch_registers[4]
    _exchange(warp.frame, op, joint, group, False)
    for position in range(count):
        lanes = _lanes_waiting(warp, position, op, mask)
        if lanes:
            split = warp.splits[position]
            _exchange(split.frame, reference(_Collective, address_of(split.op)), joint, lanes, False)
    op.combine(warp, op, joint, present)
    _exchange(warp.frame, op, joint, group, True)
    for position in range(count):
        lanes = _lanes_waiting(warp, position, op, mask)
        if lanes:
            split = warp.splits[position]
            _exchange(split.frame, reference(_Collective, address_of(split.op)), joint, lanes, True)
            split.lanes &= ~lanes
            add_split(warp, split.op.next, split.frame, lanes)
    drop_empty_splits(warp)
    return True


@handler
def _shuffle(warp: Warp, op: _Collective, operands: _Operands, lanes: int) -> None:
    """A value from a lane that takes no part is uninitialised."""
    data = local_copy(Register, operands.a)
    doubtful = operands.b.unwritten_lanes | operands.c.unwritten_lanes
    peak = warp.order.butterfly_peak
    for lane in bits_of(lanes):
        which = operands.b.values[lane] & 31
        segment = operands.c.values[lane] >> 8 & 31
        limit = lane & segment | operands.c.values[lane] & 31 & ~segment
        if op.mode == _Shuffle.BFLY:
            other = lane ^ which
            size = float(abs(single_of(data.values[lane])))
            peak = size if peak < size < 2.0**100 else peak
        elif op.mode == _Shuffle.IDX:
            other = lane & segment | which & ~segment
        else:
            other = lane - which if op.mode == _Shuffle.UP else lane + which
        is_valid = other >= limit if op.mode == _Shuffle.UP else other <= limit
        other = other if is_valid else lane
        if lanes >> other & 1 and not doubtful >> lane & 1:
            operands.result.put(lane, data.values[other], data.unwritten_bits(other))
        else:
            operands.result.put(lane, data.values[other] if lanes >> other & 1 else 0, 0xFFFFFFFF)
        operands.second_result.put(lane, is_valid, 0)
    warp.order.butterfly_peak = peak


@handler
def _vote(warp: Warp, op: _Collective, operands: _Operands, lanes: int) -> None:
    doubtful = operands.a.unwritten_lanes & lanes
    votes = lanes & ~words_equal_to(operands.a.values, 0)
    has_true = votes & ~doubtful != 0
    has_false = lanes & ~votes & ~doubtful != 0
    answer = votes
    if op.mode == _Vote.ALL:
        answer = votes == lanes
        doubtful = doubtful != 0 and not has_false
    elif op.mode == _Vote.ANY:
        answer = votes != 0
        doubtful = doubtful != 0 and not has_true
    elif op.mode == _Vote.UNI:
        answer = votes == lanes or not votes
        doubtful = doubtful != 0 and not (has_true and has_false)
    operands.result.fill(answer, lanes)
    operands.result.mark_unwritten(doubtful, lanes if doubtful else 0)


@handler
def _match(warp: Warp, op: _Collective, operands: _Operands, lanes: int) -> None:
    values = temporary_array(int, WARP)
    copy_words(values, operands.a.values, -1)
    doubtful = operands.a.unwritten_lanes & lanes
    for lane in bits_of(lanes):
        alike = words_equal_to(values, values[lane]) & lanes
        is_all = op.mode == _Vote.ALL
        bits = lanes if doubtful >> lane & 1 or (is_all and doubtful) else doubtful
        operands.result.put(lane, 0 if is_all and alike != lanes else alike, bits)
        operands.second_result.put(lane, alike == lanes, doubtful != 0)


@handler
def _reduce(warp: Warp, op: _Collective, operands: _Operands, lanes: int) -> None:
    """`mode` masks each value."""
    is_doubtful = operands.a.unwritten_lanes & lanes != 0
    total = operands.a.values[lowest_bit(lanes)] & op.mode
    if op.reduction.form.bits:
        total = reduced(op.reduction, total, total)
    for lane in bits_of(lanes & lanes - 1):
        total = reduced(op.reduction, total, operands.a.values[lane] & op.mode)
    operands.result.fill(total, lanes)
    operands.result.mark_unwritten(0xFFFFFFFF, lanes if is_doubtful else 0)


@handler
def _elect(warp: Warp, op: _Collective, operands: _Operands, lanes: int) -> None:
    """The lowest lane wins."""
    operands.result.fill(lowest_bit(lanes), lanes)
    operands.second_result.fill(0, lanes)
    operands.second_result.values[lowest_bit(lanes)] = 1


@handler
def _synchronise(warp: Warp, op: _Collective, operands: _Operands, lanes: int) -> None:
    warp.launch.checker.tick()
    synchronise_lanes(warp.order, lanes)


@handler
def _run_active_mask(warp: Warp, op: Op, lanes: int) -> None:
    warp.register(op.result).fill(lanes, lanes)


@handler
def _run_register_count(warp: Warp, op: _RegisterCount, lanes: int) -> None:
    """The CTA's pool starts empty. Without `.maxnreg` only ptxas knows what a warp starts with."""
    if not has_gathered(warp, op, lanes) or not warp.register_count:
        return
    needed = op.count - warp.register_count
    if needed > warp.cta.free_registers:
        block(warp, op, lanes)
        return
    warp.cta.free_registers -= needed
    warp.register_count = op.count
    warp.launch.changes += 1


def _emit(reader: Reader, combine: object, **fields: Any) -> None:
    """The mask is the last operand."""
    reader.need("sync")
    opcode = zlib.crc32(" ".join(sorted(reader.site.statement.words)).encode())
    fields = {"second_result": NOWHERE, "a": ZERO, "b": ZERO, "c": ZERO, **fields}
    members = reader.value(len(reader.items) - 1, "b32")
    reader.emit(
        _run_collective, crosses_lanes=True, combine=combine, opcode=opcode, members=members, **fields
    )


def _decode_shuffle(reader: Reader) -> None:
    mode = _Shuffle[reader.need("up", "down", "bfly", "idx").upper()]
    reader.count(5)
    result, in_range = reader.pair(reader.need("b32"))
    a, b, c = (reader.value(position, "b32") for position in (1, 2, 3))
    _emit(reader, _shuffle, mode=mode, result=result, second_result=in_range, a=a, b=b, c=c)


def _decode_vote(reader: Reader) -> None:
    mode = _Vote[reader.need("all", "any", "uni", "ballot").upper()]
    reader.count(3)
    result = reader.result(0, reader.need("b32" if mode == _Vote.BALLOT else "pred"))
    _emit(reader, _vote, mode=mode, result=result, a=reader.value(1, "pred"))


def _decode_match(reader: Reader) -> None:
    mode = _Vote[reader.need("any", "all").upper()]
    reader.count(3)
    result, is_same = reader.pair("b32")
    _emit(
        reader,
        _match,
        mode=mode,
        result=result,
        second_result=is_same,
        a=reader.value(1, reader.need("b32", "b64")),
    )


def _decode_reduce(reader: Reader) -> None:
    type_ = reader.need("u32", "s32", "b32", "f32")
    operation = (
        reader.need("min", "max") if type_ == "f32" else reader.need("add", "min", "max", "and", "or", "xor")
    )
    reader.count(3)
    kept = 0x7FFFFFFF if type_ == "f32" and reader.has("abs") else -1
    reduction = reduction_of(operation, type_, keeps_nan=type_ == "f32" and reader.has("NaN"))
    _emit(
        reader,
        _reduce,
        mode=kept,
        reduction=reduction,
        result=reader.result(0, type_),
        a=reader.value(1, type_),
    )


def _decode_elect(reader: Reader) -> None:
    reader.count(2)
    leader, is_leader = reader.pair("b32")
    _emit(reader, _elect, result=leader, second_result=is_leader)


def _warp_barrier(reader: Reader) -> None:
    reader.count(1)
    _emit(reader, _synchronise)


def _active_mask(reader: Reader) -> None:
    reader.emit(_run_active_mask, is_pure=True, result=reader.result(0, reader.need("b32")))


def _register_count(reader: Reader) -> None:
    reader.need("inc", "dec")
    reader.need_all("sync", "aligned", "u32")
    reader.emit(_run_register_count, count=max(1, reader.number(0)))


DECODERS: dict[str, Decoder] = {
    "shfl": _decode_shuffle,
    "vote": _decode_vote,
    "match": _decode_match,
    "redux": _decode_reduce,
    "elect": _decode_elect,
    "activemask": _active_mask,
    "bar.warp": _warp_barrier,
    "setmaxnreg": _register_count,
}
