"""`cvt`."""

from collections.abc import Callable

import numpy as np

from ..base.arrays import Array
from ..base.faults import unsupported
from ..numbers.arithmetic import from_integers
from ..numbers.formats import FORMATS, TO_INTEGER, decode, encode, flushed
from .floats import ROUNDINGS, not_negative, scalar, unit_range
from .operands import DTYPES
from .reader import Decoder, Reader

_INTEGERS = [f"{kind}{bits}" for kind in "su" for bits in (8, 16, 32, 64)]
_FLOATS = [name for name in DTYPES if scalar(name) in FORMATS and name not in ("f32x2", "e4m3", "e5m2")]
_NARROW = {"u2": 2, "s2": 2, "u4": 4, "s4": 4, "u8": 8, "s8": 8, "u16": 16, "s16": 16}


def _clamped(values: Array, type_: str) -> Array:
    theirs, ours = np.iinfo(DTYPES[type_]), np.iinfo(values.dtype)
    return values.clip(max(theirs.min, ours.min), min(theirs.max, ours.max))


def _to_integer(values: Array, source: str, type_: str) -> Array:
    dtype, facts = DTYPES[type_], np.iinfo(DTYPES[type_])
    for_nan = 1 << facts.bits - 1 if source == "f64" or facts.bits == 64 else 0
    values = values.astype(np.float64)
    is_high, is_nan = values >= float(facts.max + 1), np.isnan(values)
    integers = np.where(is_high | is_nan, 0, np.maximum(values, facts.min)).astype(dtype)
    integers = np.where(is_high, dtype.type(facts.max), integers)
    return np.where(is_nan, np.array(for_nan, np.uint64).astype(dtype), integers)


def _half_bits(type_: str) -> int:
    return 4 * DTYPES[type_].itemsize


def _halves(type_: str, codes: Array) -> list[Array]:
    """The codes of a pair, the upper first."""
    bits, code = _half_bits(type_), FORMATS[scalar(type_)].code
    return [(codes >> bits).astype(code), (codes & (1 << bits) - 1).astype(code)]


def _float_result(reader: Reader, type_: str, mode: str, is_flushed: bool) -> Callable[[Array], Array]:
    clamp = {"sat": unit_range, "relu": not_negative}.get(reader.take("sat", "relu"))
    is_finite, has_no_minus_zero = reader.has("satfinite"), reader.has("pzo")
    name = scalar(type_)

    def result(values: Array) -> Array:
        codes = encode(name, clamp(values) if clamp else values, mode, is_finite)
        if is_flushed and name == "f32":
            codes = flushed(name, codes)
        return np.where(decode(name, codes) == 0, 0, codes) if has_no_minus_zero else codes

    return result


def _convert(reader: Reader) -> None:
    type_, source = reader.need(*_INTEGERS, *_FLOATS), reader.need(*_INTEGERS, *_FLOATS)
    if type_ in _INTEGERS and source in _INTEGERS:
        is_clamped = reader.has("sat")
        reader.simple(
            lambda a: (_clamped(a, type_) if is_clamped else a).astype(DTYPES[type_]), type_, source
        )
        return
    whole = TO_INTEGER.get(reader.take(*(f"{mode}i" for mode in ROUNDINGS))[:2])
    mode, is_flushed = reader.take(*ROUNDINGS, "rna") or "rn", reader.has("ftz")

    def value(codes: Array) -> Array:
        if source in _INTEGERS:
            return from_integers(codes, type_, mode)
        values = decode(scalar(source), flushed(source, codes) if is_flushed and source == "f32" else codes)
        return whole(values) if whole else values

    if (source.endswith("x2") and not type_.endswith("x2")) or (type_ in _INTEGERS and not whole):
        raise unsupported("this form of cvt")
    if type_ in _INTEGERS:
        reader.take("sat")
        reader.simple(lambda a: _to_integer(value(a), source, type_), type_, source)
        return
    result = _float_result(reader, type_, mode, is_flushed)

    def pair(upper: Array, lower: Array) -> Array:
        return result(value(upper)).astype(DTYPES[type_]) << _half_bits(type_) | result(value(lower))

    if source.endswith("x2"):
        reader.simple(lambda a: pair(*_halves(source, a)), type_, source)
    elif type_.endswith("x2"):
        reader.simple(pair, type_, source, source)
    else:
        reader.simple(lambda a: result(value(a)), type_, source)


def _pack(reader: Reader) -> None:
    _, type_, _ = reader.need("sat"), reader.need(*_NARROW), reader.need("s32")
    bits = _NARROW[type_]
    lowest = -(1 << bits - 1) if type_[0] == "s" else 0

    def packed(a: Array, b: Array, rest: Array | int = 0) -> Array:
        upper, lower = (
            one.clip(lowest, lowest + (1 << bits) - 1).view(np.uint32) & (1 << bits) - 1 for one in (a, b)
        )
        return upper << bits | lower | rest << 2 * bits

    reader.simple(packed, "b32", "s32", "s32", *([reader.need("b32")] if bits < 16 else []))


DECODERS: dict[str, Decoder] = {"cvt": _convert, "cvt.pack": _pack}
