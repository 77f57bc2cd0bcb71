"""The formats of floats. A code is the bits of a float, as an unsigned integer."""

from functools import cache
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from ..base.arrays import UNSIGNED, Array


class Format(NamedTuple):
    dtype: Any
    bits: int
    fraction: int
    """Bits after the point."""
    lowest: int
    """The exponent of the smallest normal number."""
    largest: float
    nan: int
    """The code that the GPU gives for NaN. A format that has none gives its largest number."""

    @property
    def code(self) -> np.dtype[Any]:
        return UNSIGNED[np.dtype(self.dtype).itemsize]


def _format(dtype: Any, nan: int) -> Format:
    facts = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    return Format(dtype, facts.bits, facts.nmant, facts.minexp, float(facts.max), nan)


FORMATS = {
    "f64": _format(np.float64, 0x7FFFFFFFFFFFFFFF),
    "f32": _format(np.float32, 0x7FFFFFFF),
    "tf32": Format(np.float32, 32, 10, -126, (2 - 2**-10) * 2.0**127, 0x7FFFE000),
    "f16": _format(np.float16, 0x7FFF),
    "bf16": _format(ml_dtypes.bfloat16, 0x7FFF),
    "e4m3": _format(ml_dtypes.float8_e4m3fn, 0x7F),
    "ue4m3": _format(ml_dtypes.float8_e4m3fn, 0x7F),
    "e5m2": _format(ml_dtypes.float8_e5m2, 0x7F),
    "e2m3": _format(ml_dtypes.float6_e2m3fn, 0x1F),
    "e3m2": _format(ml_dtypes.float6_e3m2fn, 0x1F),
    "e2m1": _format(ml_dtypes.float4_e2m1fn, 0x7),
    "ue8m0": Format(ml_dtypes.float8_e8m0fnu, 8, 0, -127, 2.0**127, 0xFF),
}


def _away(scaled: Array) -> Array:
    return np.copysign(np.floor(np.abs(scaled) + 0.5), scaled)


TO_INTEGER: dict[str, Any] = {"rn": np.rint, "rz": np.trunc, "rm": np.floor, "rp": np.ceil, "rna": _away}


@cache
def _values(name: str) -> Array:
    form = FORMATS[name]
    used = (1 << form.bits - (name == "ue4m3")) - 1
    codes = np.arange(1 << 8 * form.code.itemsize) & used
    with np.errstate(invalid="ignore"):
        return codes.astype(form.code).view(form.dtype).astype(np.float32)


def decode(name: str, codes: Array) -> Array:
    """As float32, which holds all but `f64` exactly."""
    if name == "tf32":
        return (codes & np.uint32(0xFFFFE000)).view(np.float32)
    if name in ("f32", "f64"):
        return codes.view(FORMATS[name].dtype)
    return _values(name).take(codes)


def encode(name: str, values: Array, mode: str = "rn", is_finite: bool = False) -> Array:
    """Round to a format. `is_finite` turns what is too large into the largest number."""
    form = FORMATS[name]
    if name == "ue8m0":
        values = np.abs(values)
    if is_finite:
        values = values.clip(-form.largest, form.largest)
    is_native = name in ("f32", "f16") or (form.dtype is ml_dtypes.bfloat16 and values.dtype == np.float32)
    if values.dtype != form.dtype or name == "tf32":
        values = values if is_native and mode == "rn" else _rounded(form, values.astype(np.float64), mode)
    if name == "ue8m0":
        values = np.maximum(values, 2.0**form.lowest)
    codes = values.astype(form.dtype, copy=False).view(form.code)
    if name != "f64" and np.isnan(values.max()):
        return np.where(np.isnan(values), form.code.type(form.nan), codes)
    return codes


def _rounded(form: Format, values: Array, mode: str) -> Array:
    exponents = np.maximum(np.frexp(values)[1] - 1, form.lowest) - form.fraction
    rounded: Array = np.ldexp(TO_INTEGER[mode](np.ldexp(values, -exponents)), exponents)
    highest = form.largest if mode in ("rz", "rm") else np.inf
    lowest = -form.largest if mode in ("rz", "rp") else -np.inf
    is_finite = np.isfinite(values)
    rounded = np.where(is_finite & (rounded > form.largest), highest, rounded)
    return np.where(is_finite & (rounded < -form.largest), lowest, rounded)


def flushed(name: str, codes: Array) -> Array:
    """With a zero of the same sign for each subnormal number."""
    form = FORMATS[name]
    sign = form.code.type(1 << form.bits - 1)
    return np.where(codes & ~sign < 1 << form.fraction, codes & sign, codes)
