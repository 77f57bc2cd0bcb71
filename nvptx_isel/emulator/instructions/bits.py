"""Logic, shifts and bit fields. NumPy, like PTX, lets a shift by the width or more clear every bit."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..base.arrays import UNSIGNED, Array
from ..machine.group import Group
from .integers import INTEGERS
from .operands import put
from .reader import Decoder, Reader

BITS = "b16", "b32", "b64"
_REVERSED = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)
_PERMUTATIONS = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}
"""The selector that each mode of `prmt` makes of the two low bits."""


def _logic(function: Callable[..., Array], arity: int, reader: Reader) -> None:
    type_ = reader.need("pred", *BITS)
    reader.simple(function, type_, *[type_] * arity)


def _lookup(reader: Reader) -> None:
    joiner = {"or": np.logical_or, "and": np.logical_and}.get(reader.take("or", "and"))
    reader.need("b32")
    reader.count(6 if joiner else 5)
    sources, table = [reader.value(position, "b32") for position in (1, 2, 3)], reader.number(4)
    other, (result, test) = joiner and reader.value(5, "pred"), reader.pair("b32")

    def run(group: Group) -> None:
        a, b, c = (source(group) for source in sources)
        value = np.zeros(1, np.uint32)
        for row in range(8):
            if table >> row & 1:
                value = value | (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
        put(group, test, joiner(value != 0, other(group)) if joiner and other else np.zeros(1, bool))
        put(group, result, value)

    reader.emit(run, is_pure=True)


def _amount(count: Array, like: Array) -> Array:
    return np.minimum(count, 64).astype(like.dtype)


def _shift(function: Callable[..., Array], reader: Reader) -> None:
    type_ = reader.need(*BITS, *INTEGERS)
    reader.simple(lambda a, count: function(a, _amount(count, a)), type_, type_, "u32")


def _joined(low: Array, high: Array) -> Array:
    return high.astype(np.uint64) << 32 | low


def _limited(reader: Reader) -> Callable[[Array], Array]:
    if reader.need("clamp", "wrap") == "clamp":
        return lambda count: np.minimum(count, 32)
    return lambda count: count & 31


def _funnel(reader: Reader) -> None:
    is_left, limited, _ = reader.need("l", "r") == "l", _limited(reader), reader.need("b32")

    def shifted(a: Array, b: Array, count: Array) -> Array:
        return (_joined(a, b) >> (32 - limited(count) if is_left else limited(count))).astype(np.uint32)

    reader.simple(shifted, "b32", "b32", "b32", "u32")


def _ones(count: Array, like: Array) -> Array:
    return (np.ones(1, like.dtype) << _amount(count, like)) - 1


def _extract(a: Array, position: Array, length: Array) -> Array:
    position, length = position & 0xFF, length & 0xFF
    mask = _ones(length, a)
    field: Array = a >> _amount(position, a) & mask
    if a.dtype.kind == "u":
        return field
    is_negative = (length > 0) & (field >> _amount(np.minimum(length, 8 * a.itemsize) - 1, a) & 1 == 1)
    return np.where(is_negative, field | ~mask, field)


def _insert(a: Array, b: Array, position: Array, length: Array) -> Array:
    shift = _amount(position & 0xFF, a)
    mask = _ones(length & 0xFF, a) << shift
    return b & ~mask | a << shift & mask


def _bit_length(a: Array) -> Array:
    for shift in 1, 2, 4, 8, 16, 32:
        a = a | a >> shift
    return np.bitwise_count(a).astype(np.uint32)


def _find(reader: Reader) -> None:
    type_, is_shift = reader.need(*INTEGERS[2:]), reader.has("shiftamt")

    def highest(a: Array) -> Array:
        length = _bit_length(np.where(a < 0, ~a, a).view(UNSIGNED[a.itemsize]))
        return np.where(length == 0, length - 1, 8 * a.itemsize - length) if is_shift else length - 1

    reader.simple(highest, "u32", type_)


def _find_nth(masks: Array, bases: Array, offsets: Array) -> Array:
    def find(mask: int, base: int, offset: int) -> int:
        places = range(base, 32) if offset > 0 else range(min(base, 31), -1, -1) if offset else [base]
        found = [place for place in places if mask >> place & 1]
        return found[max(0, abs(offset) - 1)] if len(found) >= max(1, abs(offset)) else 0xFFFFFFFF

    columns = (column.tolist() for column in np.broadcast_arrays(masks, bases, offsets))
    return np.array(list(map(find, *columns)), np.uint32)


def _reverse(a: Array) -> Array:
    return _REVERSED[a.byteswap().view(np.uint8)].view(a.dtype)


def _counting(function: Callable[[Array], Array], reader: Reader) -> None:
    reader.simple(function, "u32", reader.need("b32", "b64"))


def _field(function: Callable[..., Array], values: int, types: tuple[str, ...], reader: Reader) -> None:
    type_ = reader.need(*types)
    reader.simple(function, type_, *[type_] * values, "u32", "u32")


def _extend(reader: Reader) -> None:
    limited, type_ = _limited(reader), reader.need("u32", "s32")
    reader.simple(lambda a, width: _extract(a, np.zeros(1, np.uint32), limited(width)), type_, type_, "u32")


def _mask(reader: Reader) -> None:
    limited, _ = _limited(reader), reader.need("b32")
    reader.simple(lambda start, width: _ones(limited(width), width) << limited(start), "b32", "u32", "u32")


def _permute(reader: Reader) -> None:
    selectors, _ = _PERMUTATIONS.get(reader.take(*_PERMUTATIONS)), reader.need("b32")

    def permuted(a: Array, b: Array, selector: Array) -> Array:
        if selectors:
            selector = np.array(selectors, np.uint32)[selector & 3]
        result: Array = np.zeros(1, np.uint32)
        for position in range(4):
            choice = selector >> 4 * position
            is_high = choice & 4 != 0
            word = np.where(is_high, b, a) if len(choice) > 1 else b if is_high[0] else a
            byte = word >> 8 * (choice & 3) & 0xFF
            if (choice & 8).any():
                byte = np.where(choice & 8, (byte >> 7) * 0xFF, byte)
            result = result | byte << 8 * position
        return result

    reader.simple(permuted, "b32", "b32", "b32", "b32")


DECODERS: dict[str, Decoder] = {
    "and": partial(_logic, np.bitwise_and, 2),
    "or": partial(_logic, np.bitwise_or, 2),
    "xor": partial(_logic, np.bitwise_xor, 2),
    "not": partial(_logic, np.invert, 1),
    "cnot": partial(_logic, lambda a: (a == 0).astype(a.dtype), 1),
    "brev": partial(_logic, _reverse, 1),
    "lop3": _lookup,
    "shl": partial(_shift, np.left_shift),
    "shr": partial(_shift, np.right_shift),
    "shf": _funnel,
    "bfe": partial(_field, _extract, 1, INTEGERS[2:]),
    "bfi": partial(_field, _insert, 2, BITS[1:]),
    "bfind": _find,
    "fns.b32": lambda reader: reader.simple(_find_nth, "b32", "b32", "u32", "s32"),
    "popc": partial(_counting, np.bitwise_count),
    "clz": partial(_counting, lambda a: 8 * a.itemsize - _bit_length(a)),
    "szext": _extend,
    "bmsk": _mask,
    "prmt": _permute,
}
