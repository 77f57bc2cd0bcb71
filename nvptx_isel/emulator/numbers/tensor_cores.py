"""What a tensor core computes for some rows of D, with a dense or a sparse A."""

from enum import IntEnum

from ..native import U8, U32, Float32, Pointer, Struct, inline, inlined, native
from ..native.primitives import (
    address_of,
    bit_length,
    fill_bytes,
    local_copy,
    pointer,
    single_bits,
    single_of,
    temporary_array,
)
from .aligned_sums import GROUP, MOST_SUMS, Terms, add_terms
from .arithmetic import double_fma, odd_sum
from .factors import MOST_K, MOST_ROWS, PANEL, ZERO_K, ElementType, Factor, place_of, value_of_integer
from .formats import Format, Rounding, decode_single, nearest

MOST_A_ROWS = 128
PRODUCTS_PER_INSTRUCTION = 64
"""So many take about as long as a simple instruction."""
_SINGLE_NAN = 0x7FFFFFFF


class Method(IntEnum):
    ALIGNED = 0
    """The rule of `aligned_sums.py`."""
    THROUGH_HALVES = 1
    """FP8 in `mma.sync` on Hopper and Blackwell. It is summed from zero as f16, those with k % 4 < 2 first.
    C is then added with a rounding to nearest."""
    INTEGER = 2
    XOR = 3
    DOUBLE = 4
    """Fused multiply-adds, in the order of K."""


class TensorCore(Struct):
    """D = A x B + D, for one instruction."""

    a: Factor
    b: Factor
    positions: Pointer[U8] = inline(MOST_A_ROWS * MOST_K)
    """If A is sparse: for each of its stored elements, the K that it has in B."""
    is_sparse: bool
    method: Method
    kept_bits: int
    block: int
    rounding: Rounding
    saturates: bool
    c_type: ElementType
    d_type: ElementType
    weight: float
    """C is multiplied by it."""
    terms: Terms = inline()


@inlined
def _k_in_b(core: TensorCore, row: int, k: int) -> int:
    return core.positions[row * MOST_K + k] if core.is_sparse else k


@inlined
def pitch_of(columns: int) -> int:
    """From one row of the codes of `multiply_rows` to the next."""
    return columns + PANEL - 1 & -PANEL


@inlined
def rows_at_once(core: TensorCore, columns: int) -> int:
    """A power of two, up to 8."""
    if core.is_sparse:
        return 1
    return min(8, MOST_SUMS >> bit_length(pitch_of(columns) - 1))


@native
def _add_aligned(core: TensorCore, row: int, column: int, sums: Pointer[Float32]) -> None:
    terms = core.terms
    terms.a = core.a
    terms.b = core.b
    terms.count = max(core.block, GROUP)
    terms.kept_bits = core.kept_bits
    terms.sum_type = core.d_type
    terms.weight = core.weight
    for first in range(0, core.a.k, core.block):
        for group in range(0, core.block, GROUP):
            for index in range(GROUP):
                terms.a_places[group + index] = place_of(row, first + group + index)
            for index in range(GROUP):
                terms.b_places[group + index] = place_of(column, first + group + index)
        for k in range(core.block if core.is_sparse else 0):
            terms.b_places[k] = place_of(column, _k_in_b(core, row, first + k))
        for k in range(core.block, GROUP):
            terms.a_places[k] = terms.b_places[k] = place_of(0, ZERO_K)
        add_terms(terms, sums)
        terms.weight = 1.0


@native
def _add_through_halves(core: TensorCore, row: int, column: int, sums: Pointer[Float32]) -> None:
    size = core.terms.rows * core.terms.pitch
    products = temporary_array(Float32, MOST_SUMS)
    fill_bytes(address_of(products), 0, 4 * size)
    _add_aligned(core, row, column, products)
    form = local_copy(Format, core.d_type.form)
    for index in range(size):
        sums[index] = decode_single(
            form, nearest(form, odd_sum(products[index], sums[index], Rounding.NEAREST))
        )


@inlined
def order_through_halves(k: int) -> int:
    """Where an element comes in the sum of `Method.THROUGH_HALVES`."""
    return k & -32 | (k & 2) << 3 | (k & 28) >> 1 | k & 1


@native
def _add_floats(core: TensorCore, row: int, column: int, sums: Pointer[Float32]) -> None:
    """`sums` has codes before and after, and values in between."""
    size = core.terms.rows * core.terms.pitch
    if core.c_type.bits == 16:
        form = local_copy(Format, core.c_type.form)
        for index in range(size):
            sums[index] = decode_single(form, single_bits(sums[index]))
    if core.method == Method.ALIGNED:
        _add_aligned(core, row, column, sums)
    else:
        _add_through_halves(core, row, column, sums)
    if core.d_type.bits == 16:
        form = local_copy(Format, core.d_type.form)
        for index in range(size):
            sums[index] = single_of(nearest(form, sums[index]))
        return
    for panel in range(0, size, PANEL):
        for index in range(PANEL):
            value = sums[panel + index]
            sums[panel + index] = value if value == value else single_of(_SINGLE_NAN)


@native
def _add_integers(core: TensorCore, row: int, column: int, codes: Pointer[U32], columns: int) -> None:
    sums = temporary_array(float, MOST_ROWS)
    for index in range(columns):
        sums[index] = value_of_integer(core.c_type, codes[index])
    is_xor = core.method == Method.XOR
    for k in range(core.a.k):
        a = core.a.singles[place_of(row, k)]
        b = pointer(Float32, address_of(core.b.singles) + 4 * place_of(column, _k_in_b(core, row, k)))
        for panel in range(0, columns, 8):
            for index in range(8):
                term = abs(a - b[panel + index]) if is_xor else a * b[panel + index]
                sums[panel + index] += term
    for index in range(columns):
        total = int(sums[index])
        codes[index] = min(max(total, -(1 << 31)), (1 << 31) - 1) if core.saturates else total


@native
def multiply_rows(
    core: TensorCore, first_row: int, first_column: int, codes: Pointer[U32], columns: int
) -> None:
    """Turn the codes of `rows_at_once` rows of C into those of D. The codes between the rows may change."""
    rows = rows_at_once(core, columns)
    pitch = pitch_of(columns)
    if core.method in (Method.INTEGER, Method.XOR):
        for row in range(rows):
            _add_integers(
                core,
                first_row + row,
                first_column,
                pointer(U32, address_of(codes) + 4 * row * pitch),
                columns,
            )
        return
    for row in range(rows if columns < pitch else 0):
        fill_bytes(address_of(codes) + 4 * (row * pitch + columns), 0, 4 * PANEL // 2)
    core.terms.rows = rows
    core.terms.pitch = pitch
    _add_floats(core, first_row, first_column, pointer(Float32, address_of(codes)))


@native
def sum_of_doubles(core: TensorCore, row: int, column: int, c: float) -> float:
    """An element of D for `Method.DOUBLE`."""
    for k in range(core.a.k):
        c = double_fma(
            core.a.doubles[place_of(row, k)], core.b.doubles[place_of(column, k)], c, core.rounding
        )
    return c


@native
def is_zero_group(core: TensorCore, row: int, group: int, bits: int) -> bool:
    """Past the edge of a matrix a copy fills both A and its metadata with zeros, which need no place."""
    count = 1 if bits == 32 else 4 if bits == 4 else 2
    is_zero = True
    for k in range(group * count, (group + 1) * count):
        is_zero &= core.a.is_zero(row, k)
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
