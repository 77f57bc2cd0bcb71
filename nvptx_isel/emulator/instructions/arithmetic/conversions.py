"""`cvt`."""

from typing import Any

from ...base.faults import unsupported
from ...native import inlined
from ...native.primitives import ceil, double_bits, floor, is_below, rint, trunc, unsigned_shift
from ...numbers.arithmetic import double_sum, odd_sum
from ...numbers.formats import FORMATS, QUIET, ROUNDINGS, Rounding, decode, encode, flushed, power_of_two
from ...numbers.packing import extended, low_bits
from ..decoding.lanewise import Lanewise, Operation, Spread, lanewise
from ..decoding.reader import TYPE_BITS, Decoder, Part, Reader, sign_of
from ..decoding.steps import ZERO, Operand, constant_operand
from .bits import mirrored, permuted
from .floats import FloatOp, clamped, read_clamp, scalar

_INTEGERS = [f"{kind}{bits}" for kind in "su" for bits in (8, 16, 32, 64)]
_FLOATS = [
    name for name in TYPE_BITS if scalar(name) in [*FORMATS, "s2f6"] and name not in ("f32x2", "e4m3", "e5m2")
]
_NARROW = {"u2": 2, "s2": 2, "u4": 4, "s4": 4, "u8": 8, "s8": 8, "u16": 16, "s16": 16}
_MODES = {**ROUNDINGS, "rna": Rounding.AWAY, "rs": Rounding.STOCHASTIC}
_TO_WHOLE = {f"{name}i": rounding for name, rounding in ROUNDINGS.items()}
_SCALED = "scaled::n1::ue8m0", "scaled::n2::ue8m0"
_SCALE_OF_ONE = 0x7F


class _Resize(Lanewise):
    result_bits: int
    result_sign: int


class _Convert(FloatOp):
    result_bits: int
    result_sign: int
    """Of an integer."""
    flushes_result: bool
    saturates: bool
    has_no_minus_zero: bool
    random_shift: int
    scale_direction: int
    """1 multiplies by the scale, and -1 divides."""


@lanewise(Spread.BITWISE, is_hot=True)
def _resized(op: _Resize, a: int, b: int, c: int) -> int:
    return extended(extended(a & low_bits(op.bits), op.sign) & low_bits(op.result_bits), op.result_sign)


@lanewise()
def _saturated(op: _Resize, a: int, b: int, c: int) -> int:
    value = extended(a & low_bits(op.bits), op.sign)
    if a & op.sign:
        return max(value, -op.result_sign)
    highest = low_bits(op.result_bits) ^ op.result_sign
    return value if is_below(value, highest) else highest


@lanewise()
def _packed_pair(op: _Resize, a: int, b: int, c: int) -> int:
    mask = low_bits(op.result_bits)
    return (c << op.result_bits | _saturated(op, a, 0, 0) & mask) << op.result_bits | _saturated(
        op, b, 0, 0
    ) & mask


@inlined
def _source_value(op: _Convert, a: int) -> float:
    return decode(op.source, flushed(op.source, a) if op.flushes else a)


@inlined
def _whole(op: _Convert, value: float) -> float:
    if op.rounding == Rounding.NEAREST:
        return rint(value)
    if op.rounding == Rounding.ZERO:
        return trunc(value)
    return floor(value) if op.rounding == Rounding.DOWN else ceil(value)


@inlined
def _result_code(op: _Convert, value: float, random: int) -> int:
    value = clamped(op.clamp, value)
    if op.form.bits == 64:
        return double_bits(value) | (QUIET if value != value else 0)
    code = encode(op.form, value, op.rounding, op.saturates, random << op.random_shift & 0xFFFF)
    code = flushed(op.form, code) if op.flushes_result else code
    return 0 if op.has_no_minus_zero and code == op.form.sign << op.form.unused else code


@inlined
def _scaled(op: _Convert, value: float, scale: int) -> float:
    """By a `ue8m0`."""
    factor = power_of_two((scale - _SCALE_OF_ONE) * op.scale_direction)
    return value * (factor if scale != 0xFF else (factor - factor) / 0.0)


@lanewise(is_hot=True)
def _float_to_float(op: _Convert, a: int, b: int, c: int) -> int:
    """`b` has the random bits, and `c` the scale."""
    value = _source_value(op, a)
    return _result_code(op, _scaled(op, value, c) if op.scale_direction else value, b)


@lanewise()
def _float_to_whole_float(op: _Convert, a: int, b: int, c: int) -> int:
    return _result_code(op, _whole(op, _source_value(op, a)), 0)


@lanewise()
def _float_to_integer(op: _Convert, a: int, b: int, c: int) -> int:
    value = _whole(op, _source_value(op, a))
    top = 1 << op.result_bits - 1
    if value != value:
        return extended(top, op.result_sign) if op.source.bits == 64 or op.result_bits == 64 else 0
    if op.result_sign:
        return max(-top, min(int(value), top - 1))
    if op.result_bits == 64 and value >= 2.0**63:
        return int(value - 2.0**63) | top
    return max(0, int(value)) if op.result_bits == 64 else max(0, min(int(value), 2 * top - 1))


@lanewise()
def _integer_to_float(op: _Convert, a: int, b: int, c: int) -> int:
    value = extended(a & low_bits(op.bits), op.sign)
    if op.bits < 64 or not value:
        return _result_code(op, float(value), 0)
    high = float(value >> 32 if op.sign else unsigned_shift(value, 32)) * 2.0**32
    low = float(value & 0xFFFFFFFF)
    return _result_code(
        op, double_sum(high, low, op.rounding) if op.form.bits == 64 else odd_sum(high, low, 0), 0
    )


@lanewise()
def _float_to_fixed(op: _Convert, a: int, b: int, c: int) -> int:
    """An `s2f6` is a signed byte over 64."""
    value = _whole(op, 64.0 * clamped(op.clamp, _scaled(op, _source_value(op, a), c)))
    return max(-128, min(int(value), 127)) if value == value else 127


@lanewise()
def _fixed_to_float(op: _Convert, a: int, b: int, c: int) -> int:
    return _result_code(op, _scaled(op, float(extended(a & 0xFF, 0x80)) / 64.0, c), 0)


def _integer_result(type_: str) -> dict[str, int]:
    return {"result_bits": TYPE_BITS[type_], "result_sign": sign_of(type_)}


def _convert(reader: Reader) -> None:
    type_ = reader.need(*_INTEGERS, *_FLOATS)
    source = reader.need(*_INTEGERS, *_FLOATS)
    if type_ in _INTEGERS and source in _INTEGERS:
        reader.simple(_saturated if reader.has("sat") else _resized, type_, source, **_integer_result(type_))
        return
    whole = reader.take(*_TO_WHOLE)
    rounding = _TO_WHOLE[whole] if whole else _MODES.get(reader.take(*_MODES), Rounding.NEAREST)
    flushes = reader.has("ftz")
    fields: dict[str, Any] = {
        "rounding": rounding,
        "flushes": flushes and source == "f32",
        "clamp": read_clamp(reader),
    }
    if scalar(source) in FORMATS:
        fields["source"] = FORMATS[scalar(source)]
    if scalar(type_) in FORMATS:
        fields["form"] = FORMATS[scalar(type_)]
    is_packed = scalar(type_) != type_
    if (scalar(source) != source and not is_packed) or (type_ in _INTEGERS and not whole):
        raise unsupported("this form of cvt")
    if type_ in _INTEGERS:
        reader.simple(_float_to_integer, type_, source, **fields, **_integer_result(type_))
        return
    fields["flushes_result"] = flushes and type_ == "f32"
    fields["saturates"] = reader.has("satfinite")
    fields["has_no_minus_zero"] = reader.has("pzo")
    if is_packed and source not in _INTEGERS:
        _convert_several(reader, type_, source, fields)
    elif is_packed or rounding == Rounding.STOCHASTIC:
        raise unsupported("this form of cvt")
    else:
        operation = (
            _integer_to_float if source in _INTEGERS else _float_to_whole_float if whole else _float_to_float
        )
        reader.simple(operation, type_, source, **fields)


def _convert_several(reader: Reader, type_: str, source: str, fields: dict[str, Any]) -> None:
    count = int(type_[-1])
    values, position = _elements(reader, source, count)
    randoms: list[Part] = [(ZERO, 0, 64)] * count
    scales: list[Part] = [(constant_operand(_SCALE_OF_ONE), 0, 8)] * count
    if fields["rounding"] == Rounding.STOCHASTIC:
        randoms = _random_parts(reader, type_, reader.value(position, "b32"))
        fields["random_shift"] = 3 if type_ == "f16x2" else 0
        position += 1
    elif (scaled := reader.take(*_SCALED)) and position < len(reader.items):
        each = 8 * _SCALED.index(scaled)
        scale = reader.value(position, "b16" if each else "b8")
        scales = [(scale, each * index, 8) for index in range(count)]
        fields["scale_direction"] = 1 if type_ == "bf16x2" else -1
        position += 1
    reader.count(position)
    operation: Operation = (
        _float_to_fixed if type_ == "s2f6x2" else _fixed_to_float if source == "s2f6x2" else _float_to_float
    )
    elements = list(zip(values, randoms, scales, strict=True))
    reader.pack(operation, reader.result(0, type_), TYPE_BITS[type_] // count, elements, **fields)


def _elements(reader: Reader, source: str, count: int) -> tuple[list[Part], int]:
    """From the lowest. Gives the position of the next operand too."""
    if source.endswith("x2") and count == 2:
        half = TYPE_BITS[source] // 2
        pair = reader.value(1, source)
        return [(pair, 0, half), (pair, half, half)], 2
    if source != "f32":
        raise unsupported("this form of cvt")
    values = reader.values(1, source, 4) if count == 4 else [reader.value(1, source), reader.value(2, source)]
    return [(value, 0, 32) for value in reversed(values)], 2 if count == 4 else 3


def _random_parts(reader: Reader, type_: str, random: Operand) -> list[Part]:
    """Of four elements, every second takes its neighbour's bits in reverse."""
    if type_.endswith("x2"):
        return [(random, 0, 16), (random, 16, 16)]
    if type_ == "e2m1x4":
        random = reader.computed(permuted, 32, random, ZERO, constant_operand(0x3120))
    reverse = reader.computed(mirrored, 32, random, bits=32)
    return [(random, 0, 16), (reverse, 16, 16), (random, 16, 16), (reverse, 0, 16)]


def _pack(reader: Reader) -> None:
    reader.need("sat")
    type_ = reader.need(*_NARROW)
    bits = _NARROW[type_]
    types = [reader.need("s32"), "s32", *([reader.need("b32")] if bits < 16 else [])]
    reader.simple(_packed_pair, "b32", *types, result_bits=bits, result_sign=(type_[0] == "s") << bits - 1)


DECODERS: dict[str, Decoder] = {"cvt": _convert, "cvt.pack": _pack}
