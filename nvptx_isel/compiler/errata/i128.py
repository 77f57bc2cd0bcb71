"""A conversion between a float and an integer above 64 bits wants a library (llvm-project 201679)."""

from collections.abc import Iterator
from functools import partial

from ...ir.emitter import Emitter
from ...ir.instructions import Call
from ...ir.types import DOUBLE, I1, I64, Type
from ...ir.values import Value, integer, zero
from .subject import Repair, Subject, Workaround

_FRACTION, _BIAS = 52, 1023
"""Of a double."""


def find(subject: Subject) -> Iterator[Repair]:
    module = subject.module
    casts = module.instructions("sitofp", "uitofp", "fptosi", "fptoui")
    for _, cast in *casts, *module.calls("@llvm.fptosi.sat.", "@llvm.fptoui.sat."):
        types = [cast.type, *(operand.type for operand in cast.operands)]
        if max(one.integer_bits for one in types) <= 64 or not 0 < max(one.float_bits for one in types) <= 64:
            continue
        emit, name = subject.emitter(), cast.callee if isinstance(cast, Call) else cast.opcode
        convert = _to_float if cast.type.float_bits else _to_integer
        lane = partial(convert, emit, cast.type.scalar, "si" in name)
        yield subject.replace(cast, emit, emit.each_lane(cast.type, lane, cast.operands[0]))


def _to_float(emit: Emitter, type_: Type, is_signed: bool, value: Value) -> Value:
    """Round the top 64 bits, whose lowest stands for all below it, and scale that."""
    is_negative = emit.compare("slt", value, 0) if is_signed else None
    magnitude = (
        emit.select(is_negative, emit.binary("sub", zero(value.type), value), value) if is_negative else value
    )
    high = emit.binary("lshr", magnitude, 64)
    zeros = emit.call(value.type, f"@llvm.ctlz{value.type.suffix}", high, integer(I1, 0))
    shift = emit.binary("sub", integer(value.type, value.type.bits), zeros)
    top = emit.binary("lshr", magnitude, shift)
    is_inexact = emit.compare("ne", emit.binary("shl", top, shift), magnitude)
    sticky = emit.binary("or", emit.resized(top, I64), emit.resized(is_inexact, I64))
    power = emit.intrinsic("umin", emit.resized(shift, I64), integer(I64, _BIAS))
    scale = emit.cast("bitcast", emit.binary("shl", emit.binary("add", power, _BIAS), _FRACTION), DOUBLE)
    result = emit.binary("fmul", emit.cast("uitofp", sticky, type_), emit.cast("fptrunc", scale, type_))
    return emit.select(is_negative, emit.define(type_, f"fneg {result}"), result) if is_negative else result


def _to_integer(emit: Emitter, type_: Type, is_signed: bool, value: Value) -> Value:
    """Shift the significand of a double. It saturates, which a plain conversion may do too."""
    wide = emit.cast("fpext", value, DOUBLE)
    bits = emit.cast("bitcast", wide, I64)
    field = emit.binary("and", emit.binary("lshr", bits, _FRACTION), 2 * _BIAS + 1)
    significand = emit.binary("or", emit.binary("and", bits, (1 << _FRACTION) - 1), 1 << _FRACTION)
    whole = integer(I64, _BIAS + _FRACTION)
    right = emit.intrinsic("umin", emit.intrinsic("usub.sat", whole, field), integer(I64, 63))
    left = emit.resized(emit.intrinsic("usub.sat", field, whole), type_)
    magnitude = emit.binary("shl", emit.resized(emit.binary("lshr", significand, right), type_), left)
    width, is_negative = type_.bits - is_signed, emit.compare("slt", bits, 0)
    is_large = emit.compare("uge", field, min(_BIAS + width, 2 * _BIAS + 1))
    positive = emit.select(is_large, integer(type_, (1 << width) - 1), magnitude)
    negative = zero(type_)
    if is_signed:
        negative = emit.select(is_large, integer(type_, 1 << width), emit.binary("sub", negative, magnitude))
    return emit.select(
        emit.compare("uno", wide, wide), zero(type_), emit.select(is_negative, negative, positive)
    )


WORKAROUND = Workaround(find)
