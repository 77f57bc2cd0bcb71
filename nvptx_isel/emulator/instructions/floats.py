"""Float arithmetic. An approximate instruction gives the nearest value that NumPy does."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from ..base.arrays import Array
from ..numbers.arithmetic import calculate
from ..numbers.formats import FORMATS, decode, encode, flushed
from .operands import DTYPES
from .reader import Decoder, Reader

FLOATS = "f32", "f64", "f16", "bf16", "f16x2", "bf16x2", "f32x2"
ROUNDINGS = "rn", "rz", "rm", "rp"
_SMALLEST_NORMAL = 2.0**-126
_OUT_OF_BOUNDS = 0x7FF7
"""The NaN that a tensor copy fills in."""


def scalar(type_: str) -> str:
    return type_.removesuffix("x2")


def unpacked(type_: str, codes: Array, is_flushed: bool = False) -> Array:
    """The values. A pair has an axis for its two."""
    if type_.endswith("x2"):
        codes = np.ascontiguousarray(codes).view(FORMATS[scalar(type_)].code).reshape(-1, 2)
    return decode(scalar(type_), flushed(scalar(type_), codes) if is_flushed else codes)


def packed(type_: str, values: Array, mode: str = "rn", is_flushed: bool = False) -> Array:
    codes = encode(scalar(type_), values, mode)
    if is_flushed:
        codes = flushed(scalar(type_), codes)
    return codes.view(DTYPES[type_]).reshape(-1) if type_.endswith("x2") else codes


def unit_range(values: Array) -> Array:
    """`.sat`"""
    return np.where(values > 0, np.minimum(values, 1), 0)


def not_negative(values: Array) -> Array:
    """`.relu`"""
    return np.where(values <= 0, 0, values)


def _emit(reader: Reader, function: Callable[..., Array], mode: str, result: str, *types: str) -> None:
    is_flushed = reader.has("ftz")
    clamp = {"sat": unit_range, "relu": not_negative}.get(reader.take("sat", "relu"))

    def run(*operands: Array) -> Array:
        values = function(
            *[unpacked(type_, one, is_flushed) for type_, one in zip(types, operands, strict=True)]
        )
        return packed(result, clamp(values) if clamp else values, mode, is_flushed)

    reader.simple(run, result, *types)


def _arithmetic(operation: str, arity: int, reader: Reader) -> None:
    """A second type is that of all operands but the last."""
    mode, type_ = reader.take(*ROUNDINGS) or "rn", reader.need(*FLOATS)
    narrow = type_ == "f32" and operation != "mul" and reader.take("f16", "bf16")
    function = partial(calculate, operation, scalar(type_), mode)
    if operation == "fma" and scalar(type_) in ("f16", "bf16") and reader.has("oob"):
        function = partial(_zero_out_of_bounds, scalar(type_), function)
    if scalar(type_) == "f32" and "ftz" in reader.words:
        function = partial(_without_tiny_results, function, mode)
    _emit(reader, function, mode, type_, *[narrow or type_] * (arity - 1), type_)


def _without_tiny_results(function: Callable[..., Array], mode: str, *operands: Array) -> Array:
    """`.ftz` rounds as if the exponent had no floor, so it flushes some that would round up to a normal."""
    values = function(*operands)
    sizes = np.abs(values)
    if not ((sizes <= _SMALLEST_NORMAL) & (sizes > _SMALLEST_NORMAL / 2)).any():
        return values
    exact = function(*(operand.astype(np.float64) for operand in operands))
    is_tiny = np.abs(decode("f32", encode("f32", 2 * exact, mode))) < 2 * _SMALLEST_NORMAL
    return np.where(is_tiny, np.copysign(0, exact), exact)


def _zero_out_of_bounds(name: str, fma: Callable[..., Array], a: Array, b: Array, c: Array) -> Array:
    marker = decode(name, np.array([_OUT_OF_BOUNDS], np.uint16)).view(np.uint32)
    return np.where((a.view(np.uint32) == marker) | (b.view(np.uint32) == marker), 0.0, fma(a, b, c))


def _approximate_quotient(a: Array, b: Array) -> Array:
    return np.where((np.abs(b) > 2.0**126) & np.isfinite(b), a * (1 / b * 0), a / b)


def _divide(reader: Reader) -> None:
    kind = reader.take("approx", "full")
    if kind:
        function = _approximate_quotient if kind == "approx" else np.divide
        _emit(reader, function, "rn", reader.need("f32"), "f32", "f32")
    else:
        _arithmetic("div", 2, reader)


def _upper_word(values: Array) -> Array:
    """The quick forms for doubles read and give 32 bits."""
    return (values.view(np.uint64) >> 32 << 32).view(np.float64)


def _approximate(function: Callable[[Array], Array], reader: Reader) -> None:
    type_, _ = reader.need(*FLOATS), reader.need("approx")
    if type_ == "f64" and "ftz" in reader.words:
        _emit(reader, lambda a: _upper_word(function(_upper_word(a))), "rn", type_, type_)
    else:
        _emit(reader, lambda a: function(a.astype(np.float64)), "rn", type_, type_)


def _root(reader: Reader) -> None:
    if "approx" in reader.words:
        _approximate(np.sqrt, reader)
    else:
        _arithmetic("sqrt", 1, reader)


def _reciprocal(reader: Reader) -> None:
    if "approx" in reader.words:
        _approximate(np.reciprocal, reader)
    else:
        mode, type_ = reader.need(*ROUNDINGS), reader.need("f32", "f64")
        _emit(reader, lambda a: calculate("div", type_, mode, np.ones(1, a.dtype), a), mode, type_, type_)


def _sign_bits(type_: str) -> Array:
    form = FORMATS[scalar(type_)]
    return np.full(DTYPES[type_].itemsize // form.code.itemsize, 1 << form.bits - 1, form.code).view(
        DTYPES[type_]
    )


def _sign(reader: Reader) -> None:
    type_, is_flushed = reader.need(*FLOATS), reader.has("ftz")
    signs, is_negation = _sign_bits(type_), reader.key == "neg"

    def changed(a: Array) -> Array:
        if is_flushed:
            a = flushed(scalar(type_), np.ascontiguousarray(a).view(FORMATS[scalar(type_)].code)).view(
                a.dtype
            )
        return a ^ signs if is_negation else a & ~signs

    reader.simple(changed, type_, type_)


def _copy_sign(reader: Reader) -> None:
    type_ = reader.need("f32", "f64")
    signs = _sign_bits(type_)
    reader.simple(lambda a, b: a & signs | b & ~signs, type_, type_, type_)


def extreme(kind: str, keeps_nan: bool, a: Array, b: Array) -> Array:
    """-0 is less than +0."""
    if kind == "max":
        result: Array = np.maximum(a, b) if keeps_nan else np.fmax(a, b)
    else:
        result = np.minimum(a, b) if keeps_nan else np.fmin(a, b)
    if result.all():
        return result
    return np.where((a == 0) & (b == 0), a + b if kind == "max" else -(-a - b), result)


def _extreme(reader: Reader) -> None:
    type_, choose = reader.need(*FLOATS), partial(extreme, reader.key, reader.has("NaN"))
    is_absolute, is_xor = reader.has("abs"), reader.has("xorsign")

    def chosen(*operands: Array) -> Array:
        result = reduce(choose, map(np.abs, operands) if is_absolute else operands)
        return (
            np.where(np.signbit(operands[0]) != np.signbit(operands[1]), -result, result)
            if is_xor
            else result
        )

    _emit(reader, chosen, "rn", type_, *[type_] * (reader.count(3, 4) - 1))


def _test(reader: Reader) -> None:
    tests: dict[str, Callable[[Array], Array]] = {
        "finite": np.isfinite,
        "infinite": np.isinf,
        "number": lambda a: ~np.isnan(a),
        "notanumber": np.isnan,
        "normal": lambda a: np.isfinite(a) & ~tests["subnormal"](a),
        "subnormal": lambda a: (a != 0) & (np.abs(a) < np.finfo(a.dtype).tiny),
    }
    test, type_ = tests[reader.need(*tests)], reader.need("f32", "f64")
    reader.simple(lambda a: test(decode(type_, a)), "pred", type_)


DECODERS: dict[str, Decoder] = {
    **{operation: partial(_arithmetic, operation, 2) for operation in ("add", "sub", "mul")},
    **dict.fromkeys(["fma", "mad"], partial(_arithmetic, "fma", 3)),
    **dict.fromkeys(["abs", "neg"], _sign),
    **dict.fromkeys(["min", "max"], _extreme),
    "div": _divide,
    "sqrt": _root,
    "rcp": _reciprocal,
    "rsqrt": partial(_approximate, lambda a: 1 / np.sqrt(a)),
    "sin": partial(_approximate, np.sin),
    "cos": partial(_approximate, np.cos),
    "lg2": partial(_approximate, np.log2),
    "ex2": partial(_approximate, np.exp2),
    "tanh": partial(_approximate, np.tanh),
    "copysign": _copy_sign,
    "testp": _test,
}
