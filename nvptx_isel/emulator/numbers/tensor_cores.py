"""The arithmetic of tensor cores.

The rule for floats is that of Khattak and Mikaitis. A product is taken a block of K at a time:

1. Each term is exact. Its exponent is the sum of its factors', where a subnormal has the least normal one.
2. The terms and C are cut toward zero, to a multiple of 2^(E - F). E is the largest of their exponents.
3. They are added exactly. An f32 result is cut toward zero, and an f16 result is rounded to nearest.

Doubles hold all of that exactly.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from ..native import U8, Pointer, Struct, inline, inlined, native
from ..native.primitives import (
    address_of,
    copy_bytes,
    copysign,
    double_bits,
    double_of,
    fill_bytes,
    local_copy,
    pointer,
    single_bits,
    single_of,
    temporary_array,
    to_single,
    trunc,
    unrolled,
)
from .arithmetic import double_fma, odd_sum
from .formats import FORMATS, INFINITY, Format, Rounding, decode, decode_narrow, nearest, power_of_two
from .packing import extended, low_bits

MOST_ROWS = 256
MOST_K = 256
MOST_A_ROWS = 128
_MOST_CHUNKS = MOST_ROWS * MOST_K // 2
_PANEL = 8
_LONGEST_BLOCK = 32
_INTEGER_BITS = {"b1": 1, "u4": 4, "s4": 4, "u8": 8, "s8": 8, "s1z4m11": 16, "s32": 32}


class SumRule(NamedTuple):
    kept_bits: int
    """F"""
    block: int


_RULES = {
    (0, 16): SumRule(24, 8),
    (0, 32): SumRule(24, 4),
    (0, 8): SumRule(13, 16),
    (90, 16): SumRule(25, 16),
    (90, 32): SumRule(25, 8),
    (90, 8): SumRule(13, 32),
    (100, 8): SumRule(25, 32),
}
"""By the first generation that has it, and the bits of a factor. Narrower factors count as 8."""


def sum_rule(generation: int, bits: int) -> SumRule:
    return _RULES[max(key for key in _RULES if key[0] <= generation and key[1] == max(8, bits))]


class Method(IntEnum):
    ALIGNED = 0
    """The rule above."""
    THROUGH_HALVES = 1
    """FP8 in `mma.sync` on Hopper and Blackwell. It is summed from zero as f16, those with k % 4 < 2 first.
    C is then added with a rounding to nearest."""
    INTEGER = 2
    XOR = 3
    DOUBLE = 4
    """Fused multiply-adds, in the order of K."""


class ElementType(Struct):
    form: Format = inline()
    """It is all zeros for an integer."""
    bits: int
    sign: int
    is_sign_and_magnitude: bool


def _element_type(name: str) -> ElementType:
    if name in FORMATS:
        return ElementType(form=FORMATS[name], bits=FORMATS[name].bits)
    bits = _INTEGER_BITS[name]
    return ElementType(bits=bits, sign=(name[0] == "s") << bits - 1, is_sign_and_magnitude=name == "s1z4m11")


ELEMENT_TYPES = {name: _element_type(name) for name in [*FORMATS, *_INTEGER_BITS]}


class Factor(Struct):
    """A or B, each with K along its rows. It lies in panels of 8 rows."""

    values: Pointer[float] = inline(MOST_ROWS * MOST_K)
    powers: Pointer[float] = inline(MOST_ROWS * MOST_K)
    """2 to the exponent of each value, or 0 for a zero."""
    is_unwritten: Pointer[U8] = inline(MOST_ROWS)
    """For each row."""
    k: int
    chunks: Pointer[int] = inline(_MOST_CHUNKS)
    chunk_count: int
    """The addresses that it was last read from, each of 16 bytes of shared memory."""
    read_at: int
    source: int
    """The time of the `wgmma` that it was read for, or 0; and its descriptor."""

    @inlined
    def reset(self, k: int) -> None:
        self.k = k
        self.read_at = 0
        fill_bytes(address_of(self.is_unwritten), 0, MOST_ROWS)

    @inlined
    def place(self, row: int, k: int) -> int:
        return (row & -_PANEL) * self.k + k * _PANEL + (row & _PANEL - 1)

    @inlined
    def put_code(self, row: int, k: int, code: int) -> None:
        """`decode_codes` turns it into a value."""
        pointer(int, address_of(self.values))[self.place(row, k)] = code

    @native
    def decode_codes(self, rows: int, type_: ElementType, is_as_half: bool) -> None:
        count = (rows + _PANEL - 1 & -_PANEL) * self.k
        codes = pointer(int, address_of(self.values))
        if type_.bits == 64:
            return
        if not type_.form.bits:
            for index in range(count):
                self.values[index] = value_of_element(type_, codes[index])
            return
        least = power_of_two(-14 if is_as_half else type_.form.lowest)
        form = local_copy(Format, type_.form)
        for index in range(count):
            value = decode_narrow(form, codes[index])
            self.values[index] = value
            self.powers[index] = _power(value, least)

    @native
    def scale(self, row: int, first: int, count: int, factor: float) -> None:
        power = _power(factor, 0.0)
        for k in range(first, first + count):
            self.values[self.place(row, k)] *= factor
            self.powers[self.place(row, k)] *= power


class TensorCore(Struct):
    """D = A x B + D, for one instruction."""

    a: Factor = inline()
    b: Factor = inline()
    sums: Pointer[float] = inline(MOST_ROWS)
    """One row of D."""
    positions: Pointer[U8] = inline(MOST_A_ROWS * MOST_K)
    """If A is sparse: for each of its stored elements, the K that it has in B."""
    is_sparse: bool
    method: Method
    kept_bits: int
    block: int
    rounding: Rounding
    sum_type: ElementType


@inlined
def _power(value: float, least: float) -> float:
    """That of an infinity or a NaN does not matter."""
    power = min(max(double_of(double_bits(value) & INFINITY), least), 2.0**200)
    return 0.0 if value == 0.0 else power


@inlined
def value_of_element(type_: ElementType, code: int) -> float:
    if type_.form.bits:
        return decode(type_.form, code)
    if type_.is_sign_and_magnitude:
        return float(-(code & 0x7FF) if code & type_.sign else code & 0x7FF)
    return float(extended(code & low_bits(type_.bits), type_.sign))


@inlined
def single_code(value: float) -> int:
    """Of a sum that has been cut to f32."""
    return single_bits(to_single(value)) if value == value else 0x7FFFFFFF


@native
def code_of_sum(type_: ElementType, value: float, saturates: bool) -> int:
    if type_.bits == 64:
        return double_bits(value)
    if type_.form.bits:
        return single_code(value) if type_.bits == 32 else nearest(type_.form, value)
    return (min(max(int(value), -(1 << 31)), (1 << 31) - 1) if saturates else int(value)) & 0xFFFFFFFF


@native
def value_of_sum(type_: ElementType, code: int) -> float:
    return single_of(code) if type_.form.bits == 32 else value_of_element(type_, code)


def _block_sum(block: int) -> Callable[[TensorCore, int, int, int, Pointer[float], int], None]:
    @native
    def add_block(
        core: TensorCore, left: int, right: int, right_powers: int, sums: Pointer[float], columns: int
    ) -> None:
        """Steps 1 to 3 for a row of A and some panels of B.

        `left` is a place in A, and the next two are addresses. Even and odd terms go apart, to run side by
        side.
        """
        least = power_of_two(core.sum_type.form.lowest)
        inverse = 2046 + core.kept_bits << 52
        cut = -1 << 52 - min(core.kept_bits, 23) if core.sum_type.bits == 32 else -1
        is_single = core.sum_type.bits == 32
        results = temporary_array(float, _PANEL)
        a = pointer(float, address_of(core.a.values) + 8 * left)
        a_powers = pointer(float, address_of(core.a.powers) + 8 * left)
        pitch = 8 * core.b.k
        for first in range(0, columns, _PANEL):
            b = pointer(float, right + first * pitch)
            b_powers = pointer(float, right_powers + first * pitch)
            for column in range(_PANEL):
                top = max(_power(sums[first + column], least), 2.0**-900)
                odd_top = 0.0
                for pair in unrolled(block // 2):
                    at = 2 * pair * _PANEL
                    top = max(top, a_powers[at] * b_powers[at + column])
                    odd_top = max(odd_top, a_powers[at + _PANEL] * b_powers[at + _PANEL + column])
                scale = double_of(inverse - double_bits(max(top, odd_top)))
                total = trunc(sums[first + column] * scale) + 0.0
                odd_total = 0.0
                for pair in unrolled(block // 2):
                    at = 2 * pair * _PANEL
                    total += trunc(a[at] * b[at + column] * scale)
                    odd_total += trunc(a[at + _PANEL] * b[at + _PANEL + column] * scale)
                total = (total + odd_total) * double_of((2046 << 52) - double_bits(scale))
                results[column] = _cut_to_single(total, cut) if is_single else total
            copy_bytes(address_of(sums) + 8 * first, address_of(results), 8 * _PANEL)

    return add_block


_ADD_4, _ADD_8, _ADD_16, _ADD_32 = map(_block_sum, (4, 8, 16, 32))


@inlined
def _cut_to_single(total: float, mask: int) -> float:
    value = double_of(double_bits(total) & mask)
    if abs(value) < 2.0**-126:
        value = trunc(value * 2.0**149) * 2.0**-149
    return copysign(double_of(INFINITY), value) if abs(value) >= 2.0**128 else value


@native
def _add_aligned(core: TensorCore, row: int, column: int, sums: Pointer[float], columns: int) -> None:
    """Of one panel, if A is sparse."""
    gathered = temporary_array(float, 2 * _LONGEST_BLOCK * _PANEL)
    for first in range(0, core.a.k, core.block):
        left = core.a.place(row, first)
        right = address_of(core.b.values) + 8 * core.b.place(column, first)
        powers = address_of(core.b.powers) + 8 * core.b.place(column, first)
        if core.is_sparse:
            right = address_of(gathered)
            powers = right + 8 * _LONGEST_BLOCK * _PANEL
            for k in range(core.block):
                place = 8 * core.b.place(column, core.positions[row * MOST_K + first + k])
                copy_bytes(right + 8 * _PANEL * k, address_of(core.b.values) + place, 8 * _PANEL)
                copy_bytes(powers + 8 * _PANEL * k, address_of(core.b.powers) + place, 8 * _PANEL)
        if core.block == 16:
            _ADD_16(core, left, right, powers, sums, columns)
        elif core.block == 32:
            _ADD_32(core, left, right, powers, sums, columns)
        elif core.block == 8:
            _ADD_8(core, left, right, powers, sums, columns)
        else:
            _ADD_4(core, left, right, powers, sums, columns)
        if core.sum_type.bits == 16:
            for index in range(columns):
                sums[index] = value_of_sum(core.sum_type, code_of_sum(core.sum_type, sums[index], False))


@native
def _add_through_halves(core: TensorCore, row: int, column: int, sums: Pointer[float]) -> None:
    products = temporary_array(float, _PANEL)
    fill_bytes(address_of(products), 0, 8 * _PANEL)
    _add_aligned(core, row, column, products, _PANEL)
    form = core.sum_type.form
    for index in range(_PANEL):
        sums[index] = value_of_sum(
            core.sum_type, nearest(form, odd_sum(products[index], sums[index], Rounding.NEAREST))
        )


@inlined
def order_through_halves(k: int) -> int:
    """Where an element comes in the sum of `Method.THROUGH_HALVES`."""
    return k & -32 | (k & 2) << 3 | (k & 28) >> 1 | k & 1


@native
def _add_in_order(core: TensorCore, row: int, column: int, sums: Pointer[float]) -> None:
    for k in range(core.a.k):
        a = core.a.values[core.a.place(row, k)]
        place = core.b.place(column, core.positions[row * MOST_K + k] if core.is_sparse else k)
        b = pointer(float, address_of(core.b.values) + 8 * place)
        if core.method == Method.DOUBLE:
            for index in range(_PANEL):
                sums[index] = double_fma(a, b[index], sums[index], core.rounding)
        else:
            is_xor = core.method == Method.XOR
            for index in range(_PANEL):
                sums[index] += abs(a - b[index]) if is_xor else a * b[index]


@native
def multiply_row(core: TensorCore, row: int, first_column: int, columns: int) -> None:
    """Add a row of A times some rows of B to `sums`. Both numbers are multiples of 8."""
    if core.method == Method.ALIGNED and not core.is_sparse:
        _add_aligned(core, row, first_column, core.sums, columns)
        return
    for offset in range(0, columns, _PANEL):
        sums = pointer(float, address_of(core.sums) + 8 * offset)
        if core.method == Method.ALIGNED:
            _add_aligned(core, row, first_column + offset, sums, _PANEL)
        elif core.method == Method.THROUGH_HALVES:
            _add_through_halves(core, row, first_column + offset, sums)
        else:
            _add_in_order(core, row, first_column + offset, sums)


@native
def is_zero_group(core: TensorCore, row: int, group: int, bits: int) -> bool:
    """Past the edge of a matrix a copy fills both A and its metadata with zeros, which need no place."""
    count = 1 if bits == 32 else 4 if bits == 4 else 2
    is_zero = True
    for k in range(group * count, (group + 1) * count):
        is_zero &= core.a.values[core.a.place(row, k)] == 0.0
    return is_zero


@native
def place_sparse(core: TensorCore, row: int, group: int, nibble: int, bits: int) -> bool:
    """Four bits of metadata place a group's stored elements of A, of some width.

    Gives whether they are valid.

    They name two of four parts. A part is an element, two elements of 4 bits, or half an element of 32.
    """
    low = nibble & 3
    high = nibble >> 2
    start = row * MOST_K
    if bits == 32:
        core.positions[start + group] = 2 * group + (low >> 1)
        return nibble in (0b0100, 0b1110)
    width = 2 if bits == 4 else 1
    for index in range(width):
        core.positions[start + 2 * group * width + index] = (4 * group + low) * width + index
        core.positions[start + (2 * group + 1) * width + index] = (4 * group + high) * width + index
    return low != high
