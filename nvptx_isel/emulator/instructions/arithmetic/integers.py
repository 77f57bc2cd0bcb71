"""Integer arithmetic."""

from functools import partial

from ...machine.state import Warp
from ...native import handler, inlined
from ...native.primitives import (
    is_below,
    unsigned_high_product,
    unsigned_quotient,
    unsigned_shift,
    words_equal_to,
)
from ...numbers.packing import extended, low_bits
from ..decoding.lanewise import Lanewise, Operation, Spread, added, compute, copied, exclusive_or, lanewise
from ..decoding.reader import TYPE_BITS, Decoder, Reader, sign_of
from ..decoding.steps import ZERO, Operand, constant_operand

INTEGERS = "s16", "u16", "s32", "u32", "s64", "u64"
_PAIRS = "s16x2", "u16x2"


@inlined
def is_less(op: Lanewise, a: int, b: int) -> bool:
    return is_below(a ^ op.sign, b ^ op.sign)


@lanewise(Spread.CARRIED, is_hot=True)
def _subtracted(op: Lanewise, a: int, b: int, c: int) -> int:
    return a - b


@lanewise(Spread.CARRIED, is_hot=True)
def _multiply_add(op: Lanewise, a: int, b: int, c: int) -> int:
    """`.lo` and `.wide` differ only in the width of the result."""
    return extended(a, op.sign) * extended(b, op.sign) + c


@lanewise()
def _high_multiply_add(op: Lanewise, a: int, b: int, c: int) -> int:
    if op.bits < 64:
        return (extended(a, op.sign) * extended(b, op.sign) >> op.bits) + c
    return unsigned_high_product(a, b) - (b if a & op.sign else 0) - (a if b & op.sign else 0) + c


@lanewise()
def _product_of_24_bits(op: Lanewise, a: int, b: int, c: int) -> int:
    """`c` is the first bit that is kept."""
    return extended(a & 0xFFFFFF, op.sign >> 8) * extended(b & 0xFFFFFF, op.sign >> 8) >> c


@lanewise()
def _saturated_sum(op: Lanewise, a: int, b: int, c: int) -> int:
    """a + b - c"""
    return max(-op.sign, min(extended(a, op.sign) + extended(b, op.sign) - extended(c, op.sign), op.sign - 1))


@lanewise(Spread.CARRIED)
def _sum_of_three(op: Lanewise, a: int, b: int, c: int) -> int:
    return a + b + c


@lanewise()
def _carry_of_sum(op: Lanewise, a: int, b: int, c: int) -> int:
    total = a + b + c & low_bits(op.bits)
    return is_below(total, a) or (total == a and c != 0)


@lanewise()
def _quotient(op: Lanewise, a: int, b: int, c: int) -> int:
    size = unsigned_quotient(_magnitude(op, a, 0, 0), _magnitude(op, b, 0, 0))
    return -1 if not b else -size if (a ^ b) & op.sign else size


@lanewise()
def _remainder(op: Lanewise, a: int, b: int, c: int) -> int:
    return a - _quotient(op, a, b, 0) * b if b else -1


@handler
def _divide(warp: Warp, op: Lanewise, lanes: int) -> None:
    """A division by zero has no defined result."""
    divisor = warp.register(op.b)
    undefined = words_equal_to(divisor.values, 0) & lanes
    result = warp.register(op.result)
    compute(op, result, warp.register(op.a), divisor, divisor, lanes)
    result.mark_unwritten(op.mask, undefined)


@lanewise()
def _magnitude(op: Lanewise, a: int, b: int, c: int) -> int:
    return -extended(a, op.sign) if a & op.sign else a


@lanewise()
def _distance(op: Lanewise, a: int, b: int, c: int) -> int:
    return c + (b - a if is_less(op, a, b) else a - b)


@lanewise(is_hot=True)
def _smaller(op: Lanewise, a: int, b: int, c: int) -> int:
    return a if is_less(op, a, b) else b


@lanewise(is_hot=True)
def _larger(op: Lanewise, a: int, b: int, c: int) -> int:
    return b if is_less(op, a, b) else a


class _Dot(Lanewise):
    first_byte: int
    byte_sign: int


@lanewise()
def _dot_product(op: _Dot, a: int, b: int, c: int) -> int:
    for index in range(32 // op.bits):
        byte = unsigned_shift(b, 8 * (op.first_byte + index)) & 0xFF
        c += extended(unsigned_shift(a, op.bits * index) & low_bits(op.bits), op.sign) * extended(
            byte, op.byte_sign
        )
    return c


def _facts(type_: str) -> dict[str, int]:
    scalar = type_.removesuffix("x2")
    return {"bits": TYPE_BITS[scalar], "sign": sign_of(scalar)}


def _binary(reader: Reader, operation: Operation, type_: str) -> None:
    if type_ in _PAIRS:
        reader.by_halves(operation, type_, 2, **_facts(type_))
    else:
        reader.simple(operation, type_, type_, type_)


def _add_with_carry(reader: Reader, type_: str, a: Operand, b: Operand, is_difference: bool) -> None:
    """A difference adds the complement and one, so the flag is set where there was no borrow."""
    bits = TYPE_BITS[type_]
    if is_difference:
        b = reader.computed(exclusive_or, bits, b, constant_operand(-1))
    carry = reader.names.carry if reader.key.endswith("c") else constant_operand(is_difference)
    carry_out = reader.computed(_carry_of_sum, 1, a, b, carry, bits=bits) if reader.has("cc") else None
    reader.compute(_sum_of_three, reader.result(0, type_), a, b, carry)
    if carry_out:
        reader.compute(copied, reader.names.carry, carry_out)


def _add(reader: Reader) -> None:
    type_ = reader.need(*INTEGERS, *_PAIRS)
    is_difference = reader.key.startswith("sub")
    if reader.key.endswith("c") or "cc" in reader.words:
        reader.count(3)
        _add_with_carry(reader, type_, reader.value(1, type_), reader.value(2, type_), is_difference)
    elif type_ == "s32" and reader.has("sat"):
        reader.count(3)
        terms = [ZERO, reader.value(2, type_)] if is_difference else [reader.value(2, type_), ZERO]
        reader.compute(
            _saturated_sum, reader.result(0, type_), reader.value(1, type_), *terms, **_facts(type_)
        )
    else:
        _binary(reader, _subtracted if is_difference else added, type_)


def _multiply(reader: Reader) -> None:
    is_narrow = reader.key.endswith("24")
    part = reader.need("lo", "hi") if is_narrow else reader.need("lo", "hi", "wide")
    type_ = reader.need(*(INTEGERS[2:4] if is_narrow else INTEGERS[:4] if part == "wide" else INTEGERS))
    wide = f"{type_[0]}{2 * TYPE_BITS[type_]}" if part == "wide" else type_
    adds = reader.key.startswith("mad")
    reader.count(3 + adds)
    factors = reader.value(1, type_), reader.value(2, type_)
    addend = reader.value(3, wide) if adds else ZERO
    operation = _high_multiply_add if part == "hi" else _multiply_add
    has_carry = adds and type_ == wide and (reader.key == "madc" or "cc" in reader.words)
    saturates = adds and wide == "s32" and reader.has("sat")
    if not (is_narrow or has_carry or saturates):
        reader.compute(operation, reader.result(0, wide), *factors, addend, **_facts(type_))
        return
    first_bit = constant_operand(16 if is_narrow and part == "hi" else 0)
    operation = _product_of_24_bits if is_narrow else operation
    product = reader.computed(operation, TYPE_BITS[wide], *factors, first_bit, **_facts(type_))
    if has_carry:
        _add_with_carry(reader, type_, product, addend, False)
    else:
        reader.compute(
            _saturated_sum if saturates else added, reader.result(0, wide), product, addend, **_facts(wide)
        )


def _division(operation: Operation, reader: Reader) -> None:
    type_ = reader.need(*INTEGERS)
    reader.count(3)
    step = reader.compute(
        operation, reader.result(0, type_), reader.value(1, type_), reader.value(2, type_), **_facts(type_)
    )
    step.handler = _divide


def _same_type(operation: Operation, count: int, reader: Reader) -> None:
    type_ = reader.need(*INTEGERS)
    reader.simple(operation, type_, *[type_] * count)


def _negate(reader: Reader) -> None:
    type_ = reader.need(*INTEGERS)
    reader.count(2)
    reader.compute(_subtracted, reader.result(0, type_), ZERO, reader.value(1, type_))


def _extreme(operation: Operation, reader: Reader) -> None:
    type_ = reader.need(*INTEGERS, *_PAIRS)
    _binary(reader, operation, type_)
    if reader.has("relu"):
        result = reader.result(0, type_)
        facts = _facts(type_)
        elements = [[(result, first, facts["bits"])] for first in range(0, TYPE_BITS[type_], facts["bits"])]
        reader.pack(_larger, result, facts["bits"], elements, **facts)


def _dot(reader: Reader) -> None:
    bits = 8 if reader.key == "dp4a" else 16
    first_byte = 0 if bits == 8 or reader.need("lo", "hi") == "lo" else 2
    a_type = reader.need("u32", "s32")
    b_type = reader.need("u32", "s32")
    signs = {"sign": sign_of(a_type) >> 32 - bits, "byte_sign": sign_of(b_type) >> 24}
    reader.simple(_dot_product, "u32", a_type, b_type, "u32", bits=bits, first_byte=first_byte, **signs)


DECODERS: dict[str, Decoder] = {
    **dict.fromkeys(["add", "addc", "sub", "subc"], _add),
    **dict.fromkeys(["mul", "mul24", "mad", "madc", "mad24"], _multiply),
    **dict.fromkeys(["dp4a", "dp2a"], _dot),
    "div": partial(_division, _quotient),
    "rem": partial(_division, _remainder),
    "abs": partial(_same_type, _magnitude, 1),
    "neg": _negate,
    "sad": partial(_same_type, _distance, 3),
    "min": partial(_extreme, _smaller),
    "max": partial(_extreme, _larger),
}
