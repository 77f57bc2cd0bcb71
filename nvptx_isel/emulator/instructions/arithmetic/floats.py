"""Float arithmetic. An approximate instruction gives the value that is nearest to the true one."""

from enum import IntEnum
from functools import partial
from typing import Any

from ...native import Float32, inline, inlined
from ...native.primitives import (
    copysign,
    cos,
    double_of,
    log2,
    sin,
    single_bits,
    single_fma,
    single_of,
    sqrt,
    tanh,
)
from ...numbers.arithmetic import (
    double_fma,
    double_quotient,
    double_result,
    double_root,
    double_sum,
    extreme,
    narrow_exp2,
    odd_sum,
)
from ...numbers.formats import (
    FORMATS,
    ROUNDINGS,
    Format,
    Rounding,
    decode,
    decode_narrow,
    encode,
    flushed,
    is_nan,
)
from ..decoding.lanewise import Lanewise, Operation, Spread, lanewise
from ..decoding.reader import Decoder, Reader

FLOATS = "f32", "f64", "f16", "bf16", "f16x2", "bf16x2", "f32x2"
_OUT_OF_BOUNDS = 0x7FF7
"""The NaN that a tensor copy fills in."""
_UPPER_WORD = -1 << 32


class Clamp(IntEnum):
    NONE = 0
    UNIT = 1
    """`.sat`"""
    POSITIVE = 2
    """`.relu`"""


class Function(IntEnum):
    ADD = 0
    SUB = 1
    MUL = 2
    FMA = 3
    DIV = 4
    QUICK_DIV = 5
    RCP = 6
    SQRT = 7
    RSQRT = 8
    SIN = 9
    COS = 10
    LG2 = 11
    EX2 = 12
    TANH = 13


class FloatOp(Lanewise):
    form: Format = inline()
    source: Format = inline()
    """That of all operands but the last of a sum, which has the result's."""
    function: Function
    rounding: Rounding
    flushes: bool
    clamp: Clamp
    zeroes_out_of_bounds: bool


class _Extreme(FloatOp):
    is_max: bool
    keeps_nan: bool
    is_absolute: bool
    xors_signs: bool
    has_third: bool


@inlined
def clamped(clamp: int, value: float) -> float:
    if clamp == Clamp.UNIT:
        return min(value, 1.0) if value > 0.0 else 0.0
    return 0.0 if clamp == Clamp.POSITIVE and value <= 0.0 else value


@inlined
def _operand(op: FloatOp, form: Format, code: int) -> float:
    return decode_narrow(form, flushed(form, code) if op.flushes else code)


@inlined
def _rounded(op: FloatOp, value: float) -> int:
    """`.ftz` rounds an f32 as if its exponent had no floor, so it flushes some that would round up to a
    normal.
    """
    value = clamped(op.clamp, value)
    is_tiny = op.flushes and op.form.bits == 32 and abs(value) < 2.0**-126
    code = encode(op.form, 2.0 * value if is_tiny else value, op.rounding, False, 0)
    if is_tiny:
        code = code - (1 << 23) if code & op.form.magnitude == 2 << 23 else code & op.form.sign
    return flushed(op.form, code) if op.flushes else code


@lanewise(is_hot=True)
def _sum_or_product(op: FloatOp, a: int, b: int, c: int) -> int:
    """Of 32 bits and fewer, where a product is exact in a double."""
    multiplies = op.function >= Function.MUL
    term = _operand(op, op.source, a) * (_operand(op, op.source, b) if multiplies else 1.0)
    addend = _operand(op, op.form, c if multiplies else b)
    if op.function == Function.SUB:
        addend = -addend
    value = term if op.function == Function.MUL else odd_sum(term, addend, op.rounding)
    if op.zeroes_out_of_bounds and _OUT_OF_BOUNDS in (a, b):
        value = 0.0
    return _rounded(op, value)


@inlined
def _single_code(value: Float32) -> int:
    return single_bits(value) if value == value else 0x7FFFFFFF


# The commonest forms are the host's own: f32, rounded to nearest, with no other modifier.


@lanewise(is_hot=True)
def _single_sum(op: Lanewise, a: int, b: int, c: int) -> int:
    return _single_code(single_of(a) + single_of(b))


@lanewise(is_hot=True)
def _single_difference(op: Lanewise, a: int, b: int, c: int) -> int:
    return _single_code(single_of(a) - single_of(b))


@lanewise(is_hot=True)
def _single_product(op: Lanewise, a: int, b: int, c: int) -> int:
    return _single_code(single_of(a) * single_of(b))


@lanewise(is_hot=True)
def _single_fma(op: Lanewise, a: int, b: int, c: int) -> int:
    return _single_code(single_fma(single_of(a), single_of(b), single_of(c)))


@lanewise(is_hot=True)
def _single_quotient(op: Lanewise, a: int, b: int, c: int) -> int:
    return _single_code(single_of(a) / single_of(b))


_ON_SINGLES = {
    Function.ADD: _single_sum,
    Function.SUB: _single_difference,
    Function.MUL: _single_product,
    Function.FMA: _single_fma,
    Function.DIV: _single_quotient,
}


@lanewise(is_hot=True)
def _exponential(op: FloatOp, a: int, b: int, c: int) -> int:
    return _rounded(op, narrow_exp2(_operand(op, op.form, a)))


@lanewise()
def _narrow_function(op: FloatOp, a: int, b: int, c: int) -> int:
    """A double is precise enough that a quotient or a root needs only one more rounding."""
    x = _operand(op, op.form, a)
    function = op.function
    if function in (Function.DIV, Function.QUICK_DIV):
        y = _operand(op, op.form, b)
        value = (
            x * copysign(0.0, y) if function == Function.QUICK_DIV and 2.0**126 < abs(y) < 2.0**128 else x / y
        )
    elif function == Function.RCP:
        value = 1.0 / x
    elif function == Function.SQRT:
        value = sqrt(x)
    elif function == Function.RSQRT:
        value = 1.0 / sqrt(x)
    elif function == Function.SIN:
        value = sin(x)
    elif function == Function.COS:
        value = cos(x)
    elif function == Function.LG2:
        value = log2(x)
    else:
        value = tanh(x)
    return _rounded(op, value)


@lanewise()
def _double_function(op: FloatOp, a: int, b: int, c: int) -> int:
    """The quick forms, which flush, read and give only the upper 32 bits."""
    x = double_of(flushed(op.form, a & _UPPER_WORD) if op.flushes else a)
    y = double_of(b)
    function = op.function
    if function == Function.FMA:
        value = double_fma(x, y, double_of(c), op.rounding)
    elif function == Function.MUL:
        value = double_fma(x, y, copysign(0.0, x * y), op.rounding)
    elif function <= Function.SUB:
        value = double_sum(x, y if function == Function.ADD else -y, op.rounding)
    elif function == Function.DIV:
        value = double_quotient(x, y, op.rounding)
    elif function == Function.RCP:
        value = double_quotient(1.0, x, op.rounding)
    elif function == Function.SQRT:
        value = double_root(x, op.rounding)
    else:
        value = 1.0 / sqrt(x)
    code = double_result(value, a, b, c)
    if op.flushes:
        return flushed(op.form, code) & _UPPER_WORD if value == value else op.form.nan & _UPPER_WORD
    return code


@lanewise(is_hot=True)
def _with_sign(op: FloatOp, a: int, b: int, c: int) -> int:
    """`neg` subtracts, and `abs` adds."""
    code = flushed(op.form, a) if op.flushes else a
    code = code ^ op.form.sign if op.function == Function.SUB else code & op.form.magnitude
    return op.form.nan if is_nan(op.form, a) and op.form.bits < 64 else code


@lanewise(Spread.BITWISE)
def _with_sign_of(op: FloatOp, a: int, b: int, c: int) -> int:
    return a & op.form.sign | b & op.form.magnitude


@lanewise(is_hot=True)
def _extreme_of(op: _Extreme, a: int, b: int, c: int) -> int:
    form = op.form
    kept = form.magnitude if op.is_absolute else -1
    first = (flushed(form, a) if op.flushes else a) & kept
    second = (flushed(form, b) if op.flushes else b) & kept
    third = (flushed(form, c) if op.flushes else c) & kept
    code = extreme(form, first, second, op.is_max, op.keeps_nan)
    if op.has_third:
        code = extreme(form, code, third, op.is_max, op.keeps_nan)
    return code | (a ^ b) & form.sign if op.xors_signs and not is_nan(form, code) else code


_CLASSES = {
    "finite": 0b0011,
    "infinite": 0b0100,
    "number": 0b0111,
    "notanumber": 0b1000,
    "normal": 0b0010,
    "subnormal": 0b0001,
}
"""With a bit each for subnormal, normal or zero, infinite, and NaN."""


@lanewise()
def _is_of_class(op: FloatOp, a: int, b: int, c: int) -> int:
    size = a & op.form.magnitude
    if size >= op.form.infinity:
        return op.bits >> (2 if size == op.form.infinity else 3)
    return op.bits >> (0 if 0 < size < 1 << op.form.fraction else 1)


@inlined
def value_of_operand(op: FloatOp, code: int) -> float:
    """Of any width."""
    return decode(op.source, flushed(op.source, code) if op.flushes else code)


def scalar(type_: str) -> str:
    return type_.removesuffix("x2").removesuffix("x4")


def read_clamp(reader: Reader) -> Clamp:
    return {"sat": Clamp.UNIT, "relu": Clamp.POSITIVE}.get(reader.take("sat", "relu"), Clamp.NONE)


def _emit(reader: Reader, operation: Operation, type_: str, count: int, **fields: Any) -> None:
    if issubclass(operation.kind, FloatOp):
        fields |= {"form": FORMATS[scalar(type_)], "source": FORMATS[scalar(type_)]}
    if type_.endswith("x2"):
        reader.by_halves(operation, type_, count, **fields)
    else:
        reader.simple(operation, type_, *[type_] * count, **fields)


def _calculate(reader: Reader, function: Function, type_: str, count: int) -> None:
    rounding = ROUNDINGS.get(reader.take(*ROUNDINGS), Rounding.NEAREST)
    modifiers = {"rounding": rounding, "flushes": reader.has("ftz"), "clamp": read_clamp(reader)}
    narrow = (
        reader.take("f16", "bf16")
        if type_ == "f32" and function in (Function.ADD, Function.SUB, Function.FMA)
        else ""
    )
    if function == Function.FMA and scalar(type_) in ("f16", "bf16"):
        modifiers["zeroes_out_of_bounds"] = reader.has("oob")
    if narrow:
        forms = {"form": FORMATS[type_], "source": FORMATS[narrow]}
        reader.simple(
            _sum_or_product, type_, *[narrow] * (count - 1), type_, function=function, **forms, **modifiers
        )
    elif scalar(type_) == "f32" and function in _ON_SINGLES and not any(modifiers.values()):
        _emit(reader, _ON_SINGLES[function], type_, count)
    elif function == Function.EX2:
        _emit(reader, _exponential, type_, count, **modifiers)
    elif type_ == "f64":
        _emit(reader, _double_function, type_, count, function=function, **modifiers)
    else:
        operation = _sum_or_product if function <= Function.FMA else _narrow_function
        _emit(reader, operation, type_, count, function=function, **modifiers)


def _arithmetic(function: Function, count: int, reader: Reader) -> None:
    _calculate(reader, function, reader.need(*FLOATS), count)


def _divide(reader: Reader) -> None:
    kind = reader.take("approx", "full")
    type_ = reader.need("f32") if kind else reader.need("f32", "f64")
    _calculate(reader, Function.QUICK_DIV if kind == "approx" else Function.DIV, type_, 2)


def _of_one(function: Function, reader: Reader) -> None:
    reader.take("approx")
    types = FLOATS[:2] if function <= Function.RSQRT else (FLOATS[0], *FLOATS[2:6])
    _calculate(reader, function, reader.need(*types), 1)


def _sign(function: Function, reader: Reader) -> None:
    _emit(reader, _with_sign, reader.need(*FLOATS), 1, function=function, flushes=reader.has("ftz"))


def _copy_sign(reader: Reader) -> None:
    _emit(reader, _with_sign_of, reader.need("f32", "f64"), 2)


def _extreme(reader: Reader) -> None:
    count = reader.count(3, 4) - 1
    _emit(
        reader,
        _extreme_of,
        reader.need(*FLOATS),
        count,
        is_max=reader.key == "max",
        flushes=reader.has("ftz"),
        keeps_nan=reader.has("NaN"),
        is_absolute=reader.has("abs"),
        xors_signs=reader.has("xorsign"),
        has_third=count == 3,
    )


def _test(reader: Reader) -> None:
    classes = _CLASSES[reader.need(*_CLASSES)]
    type_ = reader.need("f32", "f64")
    reader.simple(_is_of_class, "pred", type_, form=FORMATS[type_], bits=classes)


DECODERS: dict[str, Decoder] = {
    **{name: partial(_arithmetic, Function[name.upper()], 2) for name in ("add", "sub", "mul")},
    **dict.fromkeys(["fma", "mad"], partial(_arithmetic, Function.FMA, 3)),
    **{
        name: partial(_of_one, Function[name.upper()])
        for name in ["rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "tanh"]
    },
    **dict.fromkeys(["min", "max"], _extreme),
    "abs": partial(_sign, Function.ADD),
    "neg": partial(_sign, Function.SUB),
    "div": _divide,
    "copysign": _copy_sign,
    "testp": _test,
}
