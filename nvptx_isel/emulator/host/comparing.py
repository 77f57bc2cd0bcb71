"""Compare an array with what a launch file expects of it."""

from fractions import Fraction

import numpy as np

from ..base.arrays import Array

_EXACT_IN_DOUBLES = 2**52


def are_close(got: Array, wanted: Array, rtol: float, atol: float) -> Array:
    """For each element, whether it is within `atol + rtol * abs(wanted)`. NaN is close to NaN alone."""
    with np.errstate(all="ignore"):
        wide_got = got.astype(np.float64).reshape(-1)
        wide_wanted = wanted.astype(np.float64).reshape(-1)
        is_close = np.isclose(wide_got, wide_wanted, rtol, atol, equal_nan=True)
    if got.dtype.kind in "iu" or wanted.dtype.kind in "iu":  # Doubles drop the low bits of large integers.
        sizes = np.maximum(np.abs(wide_got), np.abs(wide_wanted))
        is_large = np.isfinite(sizes) & (sizes >= _EXACT_IN_DOUBLES)
        if got.dtype == wanted.dtype:
            is_large &= (got != wanted).reshape(-1)
        for index in is_large.nonzero()[0]:
            exact = Fraction(wanted.item(index))
            distance = abs(Fraction(got.item(index)) - exact)
            is_close[index] = distance <= Fraction(atol) + Fraction(rtol) * abs(exact)
    return is_close.reshape(got.shape)
