"""The sum inside a tensor core, against its rule written again in exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from launching import ptx

from nvptx_isel.emulator import run

# For products of float16: the terms that are summed at once, and the bits kept after the point.
RULES = {"sm_80": (8, 24), "sm_89": (8, 24), "sm_90a": (16, 25), "sm_100a": (16, 25)}
HALVES = st.floats(width=16) | st.floats(-4, 4, width=16) | st.floats(-(2.0**-13), 2.0**-13, width=16)
ROWS = st.lists(st.floats(-64, 64, width=16), min_size=16, max_size=16) | st.lists(
    HALVES, min_size=16, max_size=16
)
PRODUCT = """setp.lt.u32 p, thread, 4; mad.wide.u32 d, thread, 4, given;
mov.b32 r0, 0; mov.b32 r1, 0; mov.b32 r2, 0; mov.b32 r3, 0; mov.b32 r4, 0;
@p ld.global.b32 r0, [d]; @p ld.global.b32 r1, [d + 16];
@p ld.global.b32 r2, [d + 32]; @p ld.global.b32 r3, [d + 48];
ld.global.b32 r5, [out]; bar.warp.sync -1;
mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {r6, r7, r8, r9},
  {r0, r4, r1, r4}, {r2, r3}, {r5, r4, r4, r4};
@leader st.global.b32 [out], r6;"""


def exponent(value, least):
    return max(math.frexp(value)[1] - 1, least)


def truncated(value, power):
    return math.trunc(value / Fraction(2) ** power) * Fraction(2) ** power


def block_sum(pairs, addend, kept, least):
    """Products are exact, and keep the sum of their factors' exponents. All terms are cut to the largest."""
    plain = sum(a * b for a, b in pairs) + addend
    if not math.isfinite(plain):
        return plain
    terms = [
        (Fraction(a) * Fraction(b), exponent(a, least) + exponent(b, least)) for a, b in pairs if a and b
    ]
    terms += [(Fraction(addend), exponent(addend, -126))] if addend else []
    largest = max((power for _, power in terms), default=0)
    total = sum(truncated(value, largest - kept) for value, _ in terms)
    if abs(total) >= 2**128:
        return math.copysign(math.inf, total)
    return float(truncated(total, exponent(total, -126) - 23)) if total else 0.0


def check(target, type_, row, column, addend):
    out = np.array([addend], np.float32)
    factors = np.array(row + column, np.float32)
    codes = (
        factors.astype(np.float16) if type_ == "f16" else (factors.view(np.uint32) >> 16).astype(np.uint16)
    )
    run(ptx(PRODUCT.replace("f16", type_), pointers="given out", target=target), [codes, out], block=32)
    size, kept = RULES[target]
    pairs = list(zip(row, column, strict=True))
    for start in range(0, 16, size):
        addend = block_sum(pairs[start : start + size], addend, kept, -14 if type_ == "f16" else -126)
    assert out[0] == addend or (math.isnan(addend) and out.view(np.uint32)[0] == 0x7FFFFFFF)


ADDENDS = st.floats(width=32) | st.floats(-100, 100, width=32)


@pytest.mark.parametrize("target", RULES)
@given(ROWS, ROWS, ADDENDS)
@example([2 - 2.0**-10] * 16, [2 - 2.0**-10] * 16, 2 - 2.0**-23)  # The largest sum of cut terms.
@example([0.0] * 16, [1.0] * 16, 3 * 2.0**-149)
def test_a_product_of_halves_has_the_bits_of_the_rule(target, row, column, addend):
    check(target, "f16", row, column, addend)


def bfloats(power):
    """Some of these powers are at the edges of what the emulator sums in 32 bits."""
    value = st.builds(math.ldexp, st.integers(-255, 255), st.integers(power - 9, power - 7))
    return st.lists(value, min_size=16, max_size=16)


BFLOAT_ROWS = st.sampled_from([-124, -70, -49, -47, -40, 0, 48, 49, 70, 127]).flatmap(bfloats)


@pytest.mark.parametrize("target", ["sm_80", "sm_90a"])
@given(BFLOAT_ROWS, BFLOAT_ROWS, ADDENDS)
def test_so_has_one_of_bfloats_of_any_size(target, row, column, addend):
    check(target, "bf16", row, column, addend)


WHOLE_ROWS = st.sampled_from([3, 256, 2048]).flatmap(
    lambda most: st.lists(st.integers(-most, most).map(float), min_size=16, max_size=16)
)


@pytest.mark.parametrize("target", ["sm_80", "sm_90a"])
@given(WHOLE_ROWS, WHOLE_ROWS, st.integers(-(2**24), 2**24).map(float) | ADDENDS)
@example([255.0] * 16, [255.0] * 15 + [2.0], 2.0**24 - 2)
@example([256.0] * 16, [256.0] * 16, 0.1015625)
def test_so_has_one_of_whole_numbers(target, row, column, addend):
    check(target, "f16", row, column, addend)
