"""Operations whose result in each lane depends only on that lane's operands.

The meaning of one is a function of three integers. From it come the loop over the lanes, and the bits of the
result that are uninitialised, which are found as in Valgrind's Memcheck.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any

from ...base.threads import WARP
from ...machine.code import Op, Register
from ...machine.state import Warp
from ...native import Pointer, handler, inlined, native, seldom
from ...native.functions import NativeFunction
from ...native.primitives import (
    address_of,
    bits_of,
    copy_words,
    count_ones,
    local_copy,
    reference,
    temporary_array,
    unsigned_shift,
)

Words = Pointer[int]

_LANES_PER_INSTRUCTION = 4


class Spread(IntEnum):
    """How far uninitialised bits reach into a result."""

    ALL = 0
    BITWISE = 1
    """To the bits that change when those of an operand go from all zeros to all ones."""
    CARRIED = 2
    """To those, and all above them."""
    EQUALITY = 3
    """To all, unless the operands differ in an initialised bit."""
    ORDER = 4
    """To all, unless the least and the greatest values that they may have give one result."""


class Lanewise(Op):
    a: int
    b: int
    c: int
    loop: Callable[[Lanewise, Words, Words, Words, Words, int], None]
    spread: Spread
    opaque: int
    """A bit for each operand that spoils the whole result, whatever `spread` says."""
    mask: int
    """Of the result."""
    bits: int
    sign: int
    """Of the operands: their width, and the mask of their sign bit if they are signed."""


class Operation(NativeFunction):
    """The meaning of a lanewise instruction. Native code may call it too."""

    def __init__(self, source: Any, is_hot: bool, spread: Spread, opaque: int) -> None:
        super().__init__(source, "alwaysinline")
        kind = self.parameters["op"]
        self.kind: type[Lanewise] = kind
        self.is_hot = is_hot
        self.loop = (_all_lanes_at_once if is_hot else _lane_by_lane)(self, kind)
        self.spread = spread
        self.opaque = opaque


def lanewise(
    spread: Spread = Spread.ALL, opaque: int = 0, is_hot: bool = False
) -> Callable[[Any], Operation]:
    """A hot one is run on all 32 lanes with the host's vector instructions, so it must not raise or loop."""
    return lambda source: Operation(source, is_hot, spread, opaque)


def _all_lanes_at_once(meaning: Operation, kind: type[Lanewise]) -> object:
    @handler
    def loop(op: Lanewise, result: Words, a: Words, b: Words, c: Words, lanes: int) -> None:
        fields = local_copy(kind, op)
        values = temporary_array(int, WARP)
        for lane in range(WARP):
            values[lane] = meaning(fields, a[lane], b[lane], c[lane]) & fields.mask
        copy_words(result, values, lanes)

    return loop


def _lane_by_lane(meaning: Operation, kind: type[Lanewise]) -> object:
    @handler
    def loop(op: Lanewise, result: Words, a: Words, b: Words, c: Words, lanes: int) -> None:
        for lane in bits_of(lanes):
            result[lane] = meaning(reference(kind, address_of(op)), a[lane], b[lane], c[lane]) & op.mask

    return loop


@inlined
def compute(op: Lanewise, result: Register, a: Register, b: Register, c: Register, lanes: int) -> None:
    doubtful = (a.unwritten_lanes | b.unwritten_lanes | c.unwritten_lanes) & lanes
    unwritten = _spread_unwritten(op, result, a, b, c, doubtful) if doubtful else 0
    result.unwritten_lanes = result.unwritten_lanes & ~lanes | unwritten
    op.loop(op, result.values, a.values, b.values, c.values, lanes)


@handler
def run_lanewise(warp: Warp, op: Lanewise, lanes: int) -> None:
    compute(
        op, warp.register(op.result), warp.register(op.a), warp.register(op.b), warp.register(op.c), lanes
    )


@handler
def run_lane_by_lane(warp: Warp, op: Lanewise, lanes: int) -> None:
    """An operation that is not hot, which takes longer the more lanes it has."""
    warp.launch.spend(count_ones(lanes) // _LANES_PER_INSTRUCTION)
    run_lanewise(warp, op, lanes)


@seldom
def _spread_unwritten(
    op: Lanewise, result: Register, a: Register, b: Register, c: Register, lanes: int
) -> int:
    """Fill in the uninitialised bits of the result. Gives the lanes that have any."""
    spoiled = lanes if op.spread == Spread.ALL else 0
    spoiled |= a.unwritten_lanes if op.opaque & 1 else 0
    spoiled |= b.unwritten_lanes if op.opaque & 2 else 0
    spoiled |= c.unwritten_lanes if op.opaque & 4 else 0
    changed = temporary_array(int, WARP)
    if lanes & ~spoiled and op.spread != Spread.EQUALITY:
        _try_extremes(op, changed, a, b, c, lanes & ~spoiled)
    unwritten = 0
    for lane in bits_of(lanes):
        bits = -1
        if spoiled >> lane & 1:
            bits = -1
        elif op.spread == Spread.EQUALITY:
            bits = (
                0
                if (a.values[lane] ^ b.values[lane]) & ~(a.unwritten_bits(lane) | b.unwritten_bits(lane))
                else -1
            )
        elif op.spread == Spread.BITWISE:
            bits = changed[lane]
        else:
            bits = changed[lane] | -changed[lane]
        result.unwritten[lane] = bits & op.mask
        unwritten |= (bits & op.mask != 0) << lane
    return unwritten


@native
def _try_extremes(op: Lanewise, changed: Words, a: Register, b: Register, c: Register, lanes: int) -> None:
    """Find the bits of the result that change as each operand takes its least and its greatest value."""
    which = (
        (a.unwritten_lanes & lanes != 0)
        | (b.unwritten_lanes & lanes != 0) << 1
        | (c.unwritten_lanes & lanes != 0) << 2
    )
    sign = op.sign if op.spread == Spread.ORDER else 0
    first = temporary_array(int, WARP)
    other = temporary_array(int, WARP)
    as_ = temporary_array(int, WARP)
    bs = temporary_array(int, WARP)
    cs = temporary_array(int, WARP)
    for corner in range(8):
        if corner & ~which:
            continue
        _extreme_of(a, as_, corner & 1 != 0, sign, lanes)
        _extreme_of(b, bs, corner & 2 != 0, sign, lanes)
        _extreme_of(c, cs, corner & 4 != 0, sign, lanes)
        op.loop(op, other if corner else first, as_, bs, cs, lanes)
        for lane in bits_of(lanes):
            changed[lane] = changed[lane] | first[lane] ^ other[lane] if corner else 0


@seldom
def _extreme_of(register: Register, values: Words, is_greatest: bool, sign: int, lanes: int) -> None:
    copy_words(values, register.values, -1)
    for lane in bits_of(lanes & register.unwritten_lanes):
        bits = register.unwritten[lane]
        least = values[lane] & ~bits | bits & sign
        values[lane] = least ^ bits if is_greatest else least


class Packed(Op):
    """The result has several elements, and one lanewise operation gives each."""

    element: Lanewise
    count: int
    width: int
    parts: Words
    """For each element from the lowest, and each of its three operands: the register, its first bit, a mask.
    """


@inlined
def _part(warp: Warp, part: Register, parts: Words, position: int) -> Register:
    whole = warp.register(parts[position])
    shift = parts[position + 1]
    mask = parts[position + 2]
    if mask == -1:
        return whole
    for lane in range(WARP):
        part.values[lane] = unsigned_shift(whole.values[lane], shift) & mask
    part.unwritten_lanes = 0
    for lane in bits_of(whole.unwritten_lanes):
        part.put(lane, part.values[lane], unsigned_shift(whole.unwritten[lane], shift) & mask)
    return part


@handler
def run_packed(warp: Warp, op: Packed, lanes: int) -> None:
    scratch = warp.launch.scratch_registers
    whole = temporary_array(int, WARP)
    unwritten = temporary_array(int, WARP)
    unwritten_lanes = 0
    for index in range(op.count):
        a = _part(warp, scratch[0], op.parts, 9 * index)
        b = _part(warp, scratch[1], op.parts, 9 * index + 3)
        c = _part(warp, scratch[2], op.parts, 9 * index + 6)
        element = scratch[3]
        compute(op.element, element, a, b, c, lanes)
        shift = index * op.width
        for lane in range(WARP):
            whole[lane] = element.values[lane] << shift | (whole[lane] if index else 0)
        for lane in bits_of(element.unwritten_lanes & lanes):
            unwritten[lane] = element.unwritten[lane] << shift | (
                unwritten[lane] if unwritten_lanes >> lane & 1 else 0
            )
        unwritten_lanes |= element.unwritten_lanes & lanes
    result = warp.register(op.result)
    copy_words(result.values, whole, lanes)
    result.unwritten_lanes = result.unwritten_lanes & ~lanes | unwritten_lanes
    if unwritten_lanes:
        copy_words(result.unwritten, unwritten, unwritten_lanes)


# The operations that reading an operand may need.


@lanewise(Spread.BITWISE, is_hot=True)
def copied(op: Lanewise, a: int, b: int, c: int) -> int:
    return a


@lanewise(Spread.CARRIED, is_hot=True)
def added(op: Lanewise, a: int, b: int, c: int) -> int:
    return a + b


@lanewise(Spread.BITWISE, is_hot=True)
def exclusive_or(op: Lanewise, a: int, b: int, c: int) -> int:
    return a ^ b
