"""How a tensor core sums floats.

The rule is that of Khattak and Mikaitis. A product is taken a block of K at a time:

1. Each term is exact. Its exponent is the sum of its factors', where a subnormal has the least normal one.
2. The terms and C are cut toward zero, to a multiple of 2^(E - F). E is the largest of their exponents.
3. They are added exactly. An f32 result is cut toward zero, and an f16 result is rounded to nearest.

Doubles hold all of that exactly. So do f32 and 32-bit integers if both factors are moderate, and the host
takes twice as many of those at once: a term has at most 22 bits, and eight that are cut sum to under 2^31.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..native import I32, U32, Float32, Pointer, Struct, inline, inlined, native
from ..native.primitives import (
    address_of,
    copy_bytes,
    copysign,
    double_bits,
    double_of,
    fill_bytes,
    local_copy,
    single_bits,
    single_fma,
    single_of,
    single_to_int,
    temporary_array,
    to_single,
    trunc,
    unrolled,
)
from .factors import PANEL, ElementType, Factor, double_power, single_power, unless_whole
from .formats import INFINITY, SINGLE_INFINITY, Format, decode_single, nearest, power_of_two
from .packing import has_set_bits

GROUP = 8
"""Terms that are added in one pass over a row."""
LONGEST_BLOCK = 32
MOST_SUMS = 256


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


class Terms(Struct):
    """One block of K, for some rows of A and some of B."""

    a: Factor
    b: Factor
    rows: int
    pitch: int
    """From one row of sums to the next: a whole number of panels. There are at most `MOST_SUMS` in all."""
    count: int
    """A multiple of `GROUP`."""
    a_places: Pointer[int] = inline(LONGEST_BLOCK)
    b_places: Pointer[int] = inline(LONGEST_BLOCK)
    """For each term: its elements in the first rows of A and of B."""
    kept_bits: int
    sum_type: ElementType
    weight: float
    """C is multiplied by it."""


class _Precision(NamedTuple):
    """The numbers of the host that a sum is worked in."""

    name: str
    real: Any
    whole: Any
    """The types that hold a term, and a sum of cut terms."""
    tiny: float
    """A normal number that is less than any power of a term."""
    of_double: Callable[[float], float]
    cut: Callable[[float], float]
    """Toward zero, to a whole number."""
    power: Callable[[float], float]
    """2 to the exponent of a normal number."""
    inverse: Callable[[float], float]
    """2 / x, for a power of two."""
    values: Callable[[Factor], Pointer[float]]
    powers: Callable[[Factor], Pointer[float]]
    result: Callable[[float, float], float]
    """The f32 for a sum of at most 24 bits, and the power of two that is its unit."""


@inlined
def _same(value: float) -> float:
    return value


@inlined
def _double_inverse(power: float) -> float:
    return double_of(INFINITY - double_bits(power))


@inlined
def _doubles(factor: Factor) -> Pointer[float]:
    return factor.doubles


@inlined
def _double_powers(factor: Factor) -> Pointer[float]:
    return factor.double_powers


@inlined
def _any_result(total: float, unit: float) -> Float32:
    value = total * unit
    if abs(value) < 2.0**-126:
        value = trunc(value * 2.0**149) * 2.0**-149
    return to_single(copysign(double_of(INFINITY), value) if abs(value) >= 2.0**128 else value)


@inlined
def _single_inverse(power: Float32) -> Float32:
    return single_of(SINGLE_INFINITY - single_bits(power))


@inlined
def _singles(factor: Factor) -> Pointer[Float32]:
    return factor.singles


@inlined
def _single_powers(factor: Factor) -> Pointer[Float32]:
    return factor.single_powers


@inlined
def _moderate_result(total: float, unit: Float32) -> Float32:
    """Moderate terms make no sum overflow, and it is subnormal only if it is C."""
    return to_single(total) * unit


def _block_sum(host: _Precision) -> Callable[[Terms, Pointer[float]], None]:
    @native
    def add_block(terms: Terms, sums: Pointer[Float32]) -> None:
        """Steps 1 to 3. Each inner loop is over one panel, which LLVM turns into vectors."""
        form = terms.sum_type.form
        pitch = terms.pitch
        size = terms.rows * pitch
        least = host.of_double(power_of_two(form.lowest))
        weight = host.of_double(terms.weight)
        half_steps = host.of_double(power_of_two(terms.kept_bits - 1))
        tops = temporary_array(host.real, MOST_SUMS)
        partials = temporary_array(host.whole, LONGEST_BLOCK // GROUP * MOST_SUMS)
        left = temporary_array(host.real, GROUP)

        # Find 2^E.
        for panel in range(0, size, PANEL):
            for index in range(PANEL):
                c = sums[panel + index] * weight
                tops[panel + index] = host.tiny if c == 0.0 else min(max(host.power(c), least), 2.0**127)
        right = host.powers(terms.b)
        for first in range(0, terms.count, GROUP):
            for row in range(terms.rows):
                for k in unrolled(GROUP):
                    left[k] = host.powers(terms.a)[terms.a_places[first + k] + row]
                for panel in range(0, pitch, PANEL):
                    for index in range(PANEL):
                        place = row * pitch + panel + index
                        top = tops[place]
                        for k in unrolled(GROUP):
                            top = max(top, left[k] * right[terms.b_places[first + k] + panel + index])
                        tops[place] = top

        # Cut the terms, in units of 2^(E - F).
        right = host.values(terms.b)
        for first in range(0, terms.count, GROUP):
            for row in range(terms.rows):
                for k in unrolled(GROUP):
                    left[k] = host.values(terms.a)[terms.a_places[first + k] + row] * half_steps
                for panel in range(0, pitch, PANEL):
                    for index in range(PANEL):
                        place = row * pitch + panel + index
                        scale = host.inverse(tops[place])
                        partial = host.cut(host.of_double(0.0))
                        for k in unrolled(GROUP):
                            term = left[k] * right[terms.b_places[first + k] + panel + index]
                            partial += host.cut(term * scale)
                        partials[first // GROUP * MOST_SUMS + place] = partial

        # Add them to C.
        totals = temporary_array(float, MOST_SUMS)
        for panel in range(0, size, PANEL):
            for index in range(PANEL):
                c = sums[panel + index] * weight * host.inverse(tops[panel + index]) * half_steps
                totals[panel + index] = trunc(c) + partials[panel + index]
        for group in range(1, terms.count // GROUP):
            for panel in range(0, size, PANEL):
                for index in range(PANEL):
                    totals[panel + index] += partials[group * MOST_SUMS + panel + index]
        step = power_of_two(-terms.kept_bits)
        if form.bits == 16:
            half = local_copy(Format, form)
            for place in range(size):
                sums[place] = decode_single(half, nearest(half, totals[place] * step * tops[place]))
            return
        mask = -1 << 52 - min(terms.kept_bits, 23)
        for panel in range(0, size, PANEL):
            for index in range(PANEL):
                total = double_of(double_bits(totals[panel + index]) & mask) * step
                sums[panel + index] = host.result(total, tops[panel + index])

    return add_block


_add_in_doubles = _block_sum(
    _Precision(
        "f64",
        float,
        float,
        2.0**-900,
        _same,
        trunc,
        double_power,
        _double_inverse,
        _doubles,
        _double_powers,
        _any_result,
    )
)
_add_in_singles = _block_sum(
    _Precision(
        "f32",
        Float32,
        I32,
        2.0**-126,
        to_single,
        single_to_int,
        single_power,
        _single_inverse,
        _singles,
        _single_powers,
        _moderate_result,
    )
)


@inlined
def _is_nothing_cut(terms: Terms, sums: Pointer[Float32]) -> bool:
    """Whether all are whole numbers, whose sums stay under 2^23. The inputs of tests often are."""
    if not (terms.a.is_small_and_whole and terms.b.is_small_and_whole):
        return False
    if terms.kept_bits < 23 or terms.sum_type.bits != 32 or terms.weight != 1.0:
        return False
    excess = temporary_array(U32, PANEL)
    fill_bytes(address_of(excess), 0, 4 * PANEL)
    for panel in range(0, terms.rows * terms.pitch, PANEL):
        for index in range(PANEL):
            excess[index] |= unless_whole(sums[panel + index], 2.0**22)
    return not has_set_bits(address_of(excess), 4 * PANEL)


@native
def _add_plainly(terms: Terms, sums: Pointer[Float32]) -> None:
    pitch = terms.pitch
    left = temporary_array(Float32, GROUP)
    totals = temporary_array(Float32, MOST_SUMS)
    for panel in range(0, terms.rows * pitch, PANEL):
        for index in range(PANEL):
            totals[panel + index] = sums[panel + index] + 0.0
    right = terms.b.singles
    for first in range(0, terms.count, GROUP):
        for row in range(terms.rows):
            for k in unrolled(GROUP):
                left[k] = terms.a.singles[terms.a_places[first + k] + row]
            for panel in range(0, pitch, PANEL):
                for index in range(PANEL):
                    total = totals[row * pitch + panel + index]
                    for k in unrolled(GROUP):
                        total = single_fma(left[k], right[terms.b_places[first + k] + panel + index], total)
                    totals[row * pitch + panel + index] = total
    copy_bytes(address_of(sums), address_of(totals), 4 * terms.rows * pitch)


@inlined
def add_terms(terms: Terms, sums: Pointer[Float32]) -> None:
    if _is_nothing_cut(terms, sums):
        _add_plainly(terms, sums)
    elif terms.a.is_moderate and terms.b.is_moderate and terms.weight == 1.0:
        _add_in_singles(terms, sums)
    else:
        terms.a.widen()
        terms.b.widen()
        _add_in_doubles(terms, sums)
