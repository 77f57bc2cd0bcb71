"""Logic, shifts and bit fields."""

from functools import partial

from ...native import inlined
from ...native.primitives import bit_length, count_ones, reversed_bits, unrolled, unsigned_shift
from ...numbers.packing import extended, low_bits
from ..decoding.lanewise import Lanewise, Operation, Spread, copied, exclusive_or, lanewise
from ..decoding.reader import TYPE_BITS, Decoder, Reader, sign_of
from ..decoding.steps import NOWHERE, ZERO, constant_operand
from .integers import INTEGERS

BITS = "b16", "b32", "b64"
_SECOND = 2
_THIRD = 4
"""As `opaque` names operands."""
_PERMUTATIONS = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}
"""The selector that each mode of `prmt` makes of the two low bits."""


class _Tabled(Lanewise):
    table: int


class _Limited(Lanewise):
    clamps: bool
    """A count beyond 31 is 32. Otherwise it wraps."""


@inlined
def _ones(count: int) -> int:
    return -1 if count >= 64 else (1 << count) - 1


@inlined
def _limited(op: _Limited, count: int) -> int:
    return min(count, 32) if op.clamps else count & 31


@lanewise(Spread.BITWISE, is_hot=True)
def both(op: Lanewise, a: int, b: int, c: int) -> int:
    return a & b


@lanewise(Spread.BITWISE, is_hot=True)
def either(op: Lanewise, a: int, b: int, c: int) -> int:
    return a | b


@lanewise(Spread.EQUALITY)
def _is_zero(op: Lanewise, a: int, b: int, c: int) -> int:
    return a == 0


@lanewise(Spread.BITWISE, is_hot=True)
def _looked_up(op: _Tabled, a: int, b: int, c: int) -> int:
    value = 0
    for row in unrolled(8):
        value |= (
            (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c) & -(op.table >> row & 1)
        )
    return value


@lanewise(Spread.BITWISE, _SECOND, is_hot=True)
def _shifted_left(op: Lanewise, a: int, b: int, c: int) -> int:
    return a << b if b < 64 else 0


@lanewise(Spread.BITWISE, _SECOND, is_hot=True)
def shifted_right(op: Lanewise, a: int, b: int, c: int) -> int:
    if a & op.sign:
        return ~unsigned_shift(~extended(a, op.sign), b & 63) if b < 64 else -1
    return unsigned_shift(a, b & 63) if b < 64 else 0


@lanewise(Spread.BITWISE, _THIRD, is_hot=True)
def _funnel_left(op: _Limited, a: int, b: int, c: int) -> int:
    return unsigned_shift(b << 32 | a, 32 - _limited(op, c))


@lanewise(Spread.BITWISE, _THIRD, is_hot=True)
def _funnel_right(op: _Limited, a: int, b: int, c: int) -> int:
    return unsigned_shift(b << 32 | a, _limited(op, c))


@lanewise(Spread.BITWISE, _SECOND | _THIRD, is_hot=True)
def _extracted(op: Lanewise, a: int, b: int, c: int) -> int:
    length = c & 0xFF
    field = shifted_right(op, a, b & 0xFF, 0) & _ones(length)
    is_negative = (
        op.sign != 0 and length > 0 and unsigned_shift(field, min(length, op.bits) - 1 & 63) & 1 != 0
    )
    return field | ~_ones(length) if is_negative else field


@lanewise(Spread.BITWISE, _THIRD)
def _inserted(op: Lanewise, a: int, b: int, c: int) -> int:
    """`c` has the position in its low byte, and the length in the next."""
    mask = _shifted_left(op, _ones(c >> 8), c & 0xFF, 0)
    return b & ~mask | a << (c & 0xFF) & mask


@lanewise()
def _highest_bit(op: Lanewise, a: int, b: int, c: int) -> int:
    """If `b` is set, this gives the shift that would bring it to the top."""
    length = bit_length(~a & low_bits(op.bits) if a & op.sign else a)
    return op.bits - length if b and length else length - 1


@lanewise()
def _nth_set_bit(op: Lanewise, a: int, b: int, c: int) -> int:
    offset = extended(c, 1 << 31)
    if not offset:
        return b if b < 32 and a >> b & 1 else -1
    place = b if offset > 0 else min(b, 31)
    wanted = abs(offset)
    while 0 <= place < 32:
        wanted -= a >> place & 1
        if not wanted:
            return place
        place += 1 if offset > 0 else -1
    return -1


@lanewise(Spread.BITWISE)
def mirrored(op: Lanewise, a: int, b: int, c: int) -> int:
    return unsigned_shift(reversed_bits(a), 64 - op.bits)


@lanewise()
def _population(op: Lanewise, a: int, b: int, c: int) -> int:
    return count_ones(a)


@lanewise()
def _leading_zeros(op: Lanewise, a: int, b: int, c: int) -> int:
    return op.bits - bit_length(a)


@lanewise(Spread.BITWISE, _SECOND)
def _extended_field(op: _Limited, a: int, b: int, c: int) -> int:
    return _extracted(op, a, 0, _limited(op, b))


@lanewise()
def _bit_mask(op: _Limited, a: int, b: int, c: int) -> int:
    return _ones(_limited(op, b)) << _limited(op, a)


@lanewise(Spread.BITWISE, _THIRD, is_hot=True)
def permuted(op: _Tabled, a: int, b: int, c: int) -> int:
    selector = unsigned_shift(op.table, 16 * (c & 3)) if op.table else c
    value = 0
    for position in unrolled(4):
        choice = unsigned_shift(selector, 4 * position)
        byte = unsigned_shift(b << 32 | a, 8 * (choice & 7)) & 0xFF
        value |= (-(byte >> 7) & 0xFF if choice & 8 else byte) << 8 * position
    return value


JOINERS = {"and": both, "or": either, "xor": exclusive_or}


def _logic(operation: Operation, count: int, reader: Reader) -> None:
    type_ = reader.need("pred", *BITS)
    reader.simple(operation, type_, *[type_] * count)


def _not(reader: Reader) -> None:
    type_ = reader.need("pred", *BITS)
    reader.count(2)
    reader.compute(exclusive_or, reader.result(0, type_), reader.value(1, type_), constant_operand(-1))


def _lookup(reader: Reader) -> None:
    joiner = reader.take("or", "and")
    reader.need("b32")
    reader.count(6 if joiner else 5)
    sources = [reader.value(position, "b32") for position in (1, 2, 3)]
    result, test = reader.pair("b32")
    table = reader.number(4)
    if not joiner:
        reader.compute(_looked_up, result, *sources, table=table)
        return
    value = reader.computed(_looked_up, 32, *sources, table=table)
    is_set = reader.computed(exclusive_or, 1, reader.computed(_is_zero, 1, value), constant_operand(1))
    reader.compute(JOINERS[joiner], test, is_set, reader.value(5, "pred"))
    if result is not NOWHERE:
        reader.compute(copied, result, value)


def _shift(operation: Operation, reader: Reader) -> None:
    type_ = reader.need(*BITS, *INTEGERS)
    reader.simple(operation, type_, type_, "u32")


def _clamps(reader: Reader) -> bool:
    return reader.need("clamp", "wrap") == "clamp"


def _funnel(reader: Reader) -> None:
    operation = _funnel_left if reader.need("l", "r") == "l" else _funnel_right
    reader.simple(operation, reader.need("b32"), "b32", "b32", "u32", clamps=_clamps(reader))


def _extract(reader: Reader) -> None:
    type_ = reader.need(*INTEGERS[2:])
    reader.simple(_extracted, type_, type_, "u32", "u32")


def _insert(reader: Reader) -> None:
    type_ = reader.need(*BITS[1:])
    reader.count(5)
    field = reader.computed(
        permuted, 16, reader.value(3, "u32"), reader.value(4, "u32"), constant_operand(0x40)
    )
    reader.compute(_inserted, reader.result(0, type_), reader.value(1, type_), reader.value(2, type_), field)


def _find(reader: Reader) -> None:
    type_ = reader.need(*INTEGERS[2:])
    reader.count(2)
    as_shift = constant_operand(1) if reader.has("shiftamt") else ZERO
    result = reader.result(0, "u32")
    reader.compute(
        _highest_bit, result, reader.value(1, type_), as_shift, bits=TYPE_BITS[type_], sign=sign_of(type_)
    )


def _find_nth(reader: Reader) -> None:
    reader.simple(_nth_set_bit, reader.need("b32"), "b32", "u32", "s32")


def _counting(operation: Operation, reader: Reader) -> None:
    reader.simple(operation, "u32", reader.need("b32", "b64"))


def _extend(reader: Reader) -> None:
    type_ = reader.need("u32", "s32")
    reader.simple(_extended_field, type_, type_, "u32", clamps=_clamps(reader))


def _mask(reader: Reader) -> None:
    reader.simple(_bit_mask, reader.need("b32"), "u32", "u32", clamps=_clamps(reader))


def _permute(reader: Reader) -> None:
    selectors = _PERMUTATIONS.get(reader.take(*_PERMUTATIONS), ())
    table = sum(selector << 16 * position for position, selector in enumerate(selectors))
    reader.simple(permuted, reader.need("b32"), "b32", "b32", "b32", table=table)


DECODERS: dict[str, Decoder] = {
    **{name: partial(_logic, operation, 2) for name, operation in JOINERS.items()},
    "not": _not,
    "cnot": partial(_logic, _is_zero, 1),
    "brev": partial(_logic, mirrored, 1),
    "lop3": _lookup,
    "shl": partial(_shift, _shifted_left),
    "shr": partial(_shift, shifted_right),
    "shf": _funnel,
    "bfe": _extract,
    "bfi": _insert,
    "bfind": _find,
    "fns": _find_nth,
    "popc": partial(_counting, _population),
    "clz": partial(_counting, _leading_zeros),
    "szext": _extend,
    "bmsk": _mask,
    "prmt": _permute,
}
