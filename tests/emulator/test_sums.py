"""The sum inside a tensor core, against its rule written again in exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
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


def block_sum(pairs, addend, kept):
    """Products are exact, and keep the sum of their factors' exponents. All terms are cut to the largest."""
    plain = sum(a * b for a, b in pairs) + addend
    if not math.isfinite(plain):
        return plain
    terms = [(Fraction(a) * Fraction(b), exponent(a, -14) + exponent(b, -14)) for a, b in pairs if a and b]
    terms += [(Fraction(addend), exponent(addend, -126))] if addend else []
    largest = max((power for _, power in terms), default=0)
    total = sum(truncated(value, largest - kept) for value, _ in terms)
    return float(truncated(total, exponent(total, -126) - 23)) if total else 0.0


@pytest.mark.parametrize("target", RULES)
@given(ROWS, ROWS, st.floats(width=32) | st.floats(-100, 100, width=32))
def test_a_product_of_halves_has_the_bits_of_the_rule(target, row, column, addend):
    out = np.array([addend], np.float32)
    run(
        ptx(PRODUCT, pointers="given out", target=target), [np.array(row + column, np.float16), out], block=32
    )
    size, kept = RULES[target]
    pairs = list(zip(row, column, strict=True))
    for start in range(0, 16, size):
        addend = block_sum(pairs[start : start + size], addend, kept)
    assert out[0] == addend or (math.isnan(addend) and out.view(np.uint32)[0] == 0x7FFFFFFF)
