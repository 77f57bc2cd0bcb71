"""`llvm.frexp` and `llvm.ldexp` are right only for a float or a double with an `i32` exponent.

On vectors they abort or give other lanes' values, and a wider exponent loses its high bits.
"""

from collections.abc import Iterator
from functools import partial

from ...ir.emitter import Emitter
from ...ir.instructions import Call
from ...ir.types import DOUBLE, I32, StructType
from ...ir.values import Value, integer
from .subject import Repair, Subject, Workaround

_PAST_EVERY_RANGE = 1 << 20


def find(subject: Subject) -> Iterator[Repair]:
    for _, call in subject.module.calls("@llvm.ldexp."):
        if len(call.operands) == 2 and (call.operands[1].type != I32 or call.type.float_bits == 16):
            emit = subject.emitter()
            yield subject.replace(
                call, emit, emit.each_lane(call.type, partial(_scaled, emit), *call.operands)
            )
    for _, call in subject.module.calls("@llvm.frexp."):
        returned = subject.layout.resolved(call.type)
        if not isinstance(returned, StructType) or len(returned.members) != 2 or len(call.operands) != 1:
            continue
        if returned.members[1] != I32 or returned.members[0].bits == 16:
            emit = subject.emitter()
            yield subject.replace(call, emit, _split(emit, call, returned))


def _widened(emit: Emitter, value: Value) -> Value:
    """A double holds every 16-bit float as a normal number, so there is only one rounding."""
    return emit.cast("fpext", value, DOUBLE) if value.type.bits == 16 else value


def _scaled(emit: Emitter, value: Value, exponent: Value) -> Value:
    if exponent.type.bits > 32:
        exponent = emit.intrinsic("smin", exponent, integer(exponent.type, _PAST_EVERY_RANGE))
        exponent = emit.intrinsic("smax", exponent, integer(exponent.type, -_PAST_EVERY_RANGE))
    wide = _widened(emit, value)
    scaled = emit.call(
        wide.type, f"@llvm.ldexp{wide.type.suffix}.i32", wide, emit.resized(exponent, I32, "sext")
    )
    return emit.cast("fptrunc", scaled, value.type)


def _split(emit: Emitter, call: Call, returned: StructType) -> Value:
    (floats, integers), fractions, exponents = returned.members, [], []
    for lane in emit.lanes(call.operands[0]):
        wide = _widened(emit, lane)
        pair = emit.call(StructType([wide.type, I32]), f"@llvm.frexp{wide.type.suffix}.i32", wide)
        fractions.append(emit.cast("fptrunc", emit.define(wide.type, f"extractvalue {pair}, 0"), lane.type))
        exponents.append(emit.resized(emit.define(I32, f"extractvalue {pair}, 1"), integers.scalar, "sext"))
    return emit.struct(call.type, [emit.vector(floats, fractions), emit.vector(integers, exponents)])


WORKAROUND = Workaround(find)
