"""Add, multiply, divide and take roots so that one later rounding gives the right result.

For 32 bits and fewer that is done in doubles, with sums rounded to odd. Doubles use error-free
transformations where they can, and exact fractions otherwise.
"""

import math
import sys
from fractions import Fraction

import numpy as np

from ..base.arrays import Array

_NATIVE = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "sqrt": np.sqrt}
_LOW_BITS = (1 << 28) - 1
"""They are 0 in every float32, and in every number half way between two."""
_SAFE = 2.0**-900, 2.0**900


def calculate(operation: str, name: str, mode: str, *operands: Array) -> Array:
    """`operation` is `fma` or one of NumPy's five. The result is ready for `encode` with the same mode."""
    if mode == "rn" and name in ("f32", "f64") and operation != "fma":
        return _NATIVE[operation](*operands)
    wide = [operand.astype(np.float64, copy=False) for operand in operands]
    if operation == "sub":
        operation, wide = "add", [wide[0], -wide[1]]
    if name == "f64":
        return _double(operation, mode, np.broadcast_arrays(*wide))
    if operation == "fma":
        operation, wide = "add", [wide[0] * wide[1], wide[2]]
    if operation != "add":
        return _NATIVE[operation](*wide)
    if mode == "rm":  # Only then do opposite numbers sum to -0.
        return -_sum_for_narrowing(-wide[0], -wide[1])
    return _sum_for_narrowing(*wide)


def _sum_for_narrowing(a: Array, b: Array) -> Array:
    total: Array = a + b
    doubtful = (total.view(np.uint64) & _LOW_BITS == 0).nonzero()
    if len(doubtful[0]):
        a, b = np.broadcast_arrays(a, b)
        total[doubtful] = _odd_sum(a[doubtful], b[doubtful])
    return total


def _sum_and_error(a: Array, b: Array) -> tuple[Array, Array]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _odd_sum(a: Array, b: Array) -> Array:
    """An inexact sum takes the neighbour whose last bit is 1."""
    total, error = _sum_and_error(a, b)
    moves = (error != 0) & np.isfinite(total) & (total.view(np.uint64) & 1 == 0)
    if not moves.any():
        return total
    return np.where(moves, np.nextafter(total, np.copysign(np.inf, error)), total)


def _halves(a: Array) -> tuple[Array, Array]:
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


def _fused(a: Array, b: Array, c: Array) -> Array:
    """Boldo and Melquiond's fused multiply-add. It holds where nothing overflows or underflows."""
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    total, rest = _sum_and_error(c, product)
    return total + _odd_sum(rest, error)


def _double(operation: str, mode: str, operands: tuple[Array, ...]) -> Array:
    is_finite = np.logical_and.reduce([np.isfinite(operand) for operand in operands])
    if operation == "fma":
        a, b, c = operands
        is_product_finite = np.isfinite(a) & np.isfinite(b)
        result = np.where(is_product_finite & ~np.isfinite(c), c, a * b + c)
    else:
        result = _NATIVE[operation](*operands)
    is_slow = is_finite & ~np.isnan(result)
    if operation == "div":
        is_slow &= operands[1] != 0
    if operation == "fma" and mode == "rn":
        sizes = [np.abs(one) for one in (a, b, a * b)]
        is_safe = np.logical_and.reduce([(size > _SAFE[0]) & (size < _SAFE[1]) for size in sizes])
        is_safe &= np.abs(c) < _SAFE[1]
        result = np.where(is_safe, _fused(a, b, c), result)
        is_slow &= ~is_safe & (a != 0) & (b != 0)
    for index in zip(*is_slow.nonzero(), strict=True):
        result[index] = _exactly(operation, mode, *(float(operand[index]) for operand in operands))
    return result


def _exactly(operation: str, mode: str, a: float, b: float = 0.0, c: float = 0.0) -> float:
    if operation == "sqrt":
        nearest = math.sqrt(a)
        return _stepped(nearest, Fraction(a) - Fraction(nearest) ** 2, mode)
    if operation == "add":
        a, b, c = a, 1.0, b
    exact = Fraction(a) / Fraction(b) if operation == "div" else Fraction(a) * Fraction(b) + Fraction(c)
    if exact == 0 and operation in ("mul", "div"):
        return a * b
    if exact == 0:
        return -(-a * b - c) if mode == "rm" else a * b + c
    try:
        nearest = float(exact)
    except OverflowError:
        sign = 1 if exact > 0 else -1
        return sign * (math.inf if mode in ("rn", "rp" if sign > 0 else "rm") else sys.float_info.max)
    return _stepped(nearest, exact - Fraction(nearest), mode)


def _stepped(nearest: float, excess: Fraction, mode: str) -> float:
    """`excess` has the sign of the true value less the nearest."""
    if mode == "rz":
        mode = "rm" if math.copysign(1, nearest) > 0 else "rp"
    if mode == "rm" and excess < 0:
        return math.nextafter(nearest, -math.inf)
    if mode == "rp" and excess > 0:
        return math.nextafter(nearest, math.inf)
    return nearest


def from_integers(values: Array, name: str, mode: str) -> Array:
    """Doubles that are ready for `encode`."""
    if values.itemsize < 8:
        return values.astype(np.float64)
    high, low = (values >> 32).astype(np.float64) * 2.0**32, (values & 0xFFFFFFFF).astype(np.float64)
    if name != "f64":
        return _odd_sum(high, low)
    return np.where(values == 0, 0.0, calculate("add", name, mode, high, low))
