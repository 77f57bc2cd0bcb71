"""Add, multiply, divide and take roots so that one later rounding gives the right result.

For 32 bits and fewer that is done in doubles, with sums rounded to odd (Boldo and Melquiond, 2008). Doubles
that are not rounded to nearest go through exact fractions, but for their sums.
"""

import math
import sys
from fractions import Fraction

from ..native import inlined, native
from ..native.primitives import double_bits, double_of, fma, sqrt, unrolled
from .formats import INFINITY, QUIET, Format, Rounding, is_nan

INVALID = 0xFFF8 << 48
"""The NaN of an invalid operation on doubles."""
_LARGEST = sys.float_info.max
_ROUNDER = 1.5 * 2.0**52
"""A sum with it is rounded to a whole number, which is in its low bits."""
_EXP2_SERIES = tuple(math.log(2) ** power / math.factorial(power) for power in range(13, -1, -1))


@inlined
def _error_of_sum(a: float, b: float) -> float:
    """Knuth's two-sum."""
    total = a + b
    part = total - a
    return (a - (total - part)) + (b - part)


@inlined
def odd_sum(a: float, b: float, rounding: int) -> float:
    """An inexact sum takes the neighbour whose last bit is 1. `rounding` decides only the sign of a zero."""
    total = -(-a - b) if rounding == Rounding.DOWN else a + b
    error = _error_of_sum(a, b)
    bits = double_bits(total)
    if abs(error) > 0.0:
        bits = (bits - 1 if (error < 0.0) != (total < 0.0) else bits) | 1
    return double_of(bits)


@native
def double_sum(a: float, b: float, rounding: int) -> float:
    total = a + b
    if rounding == Rounding.NEAREST or not (abs(a) <= _LARGEST and abs(b) <= _LARGEST):
        return total
    if total == 0.0:
        return -(-a - b) if rounding == Rounding.DOWN else total
    if max(abs(a), abs(b)) > 2.0**1020:
        return _exact_fma(a, 1.0, b, rounding)
    excess = _error_of_sum(a, b) if total > 0.0 else -_error_of_sum(a, b)
    is_outward = rounding == (Rounding.UP if total > 0.0 else Rounding.DOWN)
    if is_outward:
        return double_of(double_bits(total) + (excess > 0.0))
    return double_of(double_bits(total) - (excess < 0.0))


@native
def double_fma(a: float, b: float, c: float, rounding: int) -> float:
    if rounding != Rounding.NEAREST and abs(a) <= _LARGEST and abs(b) <= _LARGEST and abs(c) <= _LARGEST:
        return _exact_fma(a, b, c, rounding)
    return fma(a, b, c)


@native
def double_quotient(a: float, b: float, rounding: int) -> float:
    if rounding != Rounding.NEAREST and 0.0 < abs(a) <= _LARGEST and 0.0 < abs(b) <= _LARGEST:
        return _exact_quotient(a, b, rounding)
    return a / b


@native
def double_root(a: float, rounding: int) -> float:
    if rounding != Rounding.NEAREST and 0.0 < a <= _LARGEST:
        return _exact_root(a, rounding)
    return sqrt(a)


@inlined
def double_result(value: float, a: int, b: int, c: int) -> int:
    """Its code. A NaN keeps the sign and the payload of the first operand that is one."""
    if value == value:
        return double_bits(value)
    code = c if c & (1 << 63) - 1 > INFINITY else INVALID
    code = b if b & (1 << 63) - 1 > INFINITY else code
    return (a if a & (1 << 63) - 1 > INFINITY else code) | QUIET


@inlined
def narrow_exp2(x: float) -> float:
    """As near as the C library's, wherever an f32 can tell.

    It has no branches, and is the same on all hosts.
    """
    clamped = min(max(x, -200.0), 200.0)
    whole = clamped + _ROUNDER
    fraction = clamped - (whole - _ROUNDER)
    series = 0.0
    for index in unrolled(len(_EXP2_SERIES)):
        series = series * fraction + _EXP2_SERIES[index]
    return series * double_of(double_bits(whole) + 1023 << 52)


@inlined
def extreme(form: Format, a: int, b: int, is_max: bool, keeps_nan: bool) -> int:
    """The smaller or the larger of two codes. -0 is less than +0."""
    first = ~(a & form.magnitude) if a & form.sign else a
    second = ~(b & form.magnitude) if b & form.sign else b
    code = a if (first > second) == is_max else b
    if is_nan(form, a):
        code = a if keeps_nan else b
    if is_nan(form, b):
        code = b if keeps_nan else a
    if is_nan(form, code):
        code = code | QUIET if form.bits == 64 else form.nan
    return code


def _exact_fma(a: float, b: float, c: float, rounding: int) -> float:
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    if exact == 0:
        return -(-a * b - c) if rounding == Rounding.DOWN else a * b + c
    return _rounded(exact, rounding)


def _exact_quotient(a: float, b: float, rounding: int) -> float:
    return _rounded(Fraction(a) / Fraction(b), rounding)


def _exact_root(a: float, rounding: int) -> float:
    root = math.sqrt(a)
    return _stepped(root, Fraction(a) - Fraction(root) ** 2, rounding)


def _rounded(exact: Fraction, rounding: int) -> float:
    near = float(max(-Fraction(_LARGEST), min(exact, Fraction(_LARGEST))))
    return _stepped(near, exact - Fraction(near), rounding)


def _stepped(near: float, excess: Fraction, rounding: int) -> float:
    """`excess` has the sign of the true value less the nearest."""
    if rounding == Rounding.ZERO:
        rounding = Rounding.DOWN if math.copysign(1, near) > 0 else Rounding.UP
    if rounding == Rounding.DOWN and excess < 0:
        return math.nextafter(near, -math.inf)
    if rounding == Rounding.UP and excess > 0:
        return math.nextafter(near, math.inf)
    return near
