"""`llvm.powi` wants a library for a constant power under `optsize`, and reads only 32 bits of an exponent."""

from collections.abc import Iterator
from functools import partial

from ...ir.emitter import Emitter
from ...ir.types import DOUBLE, FLOAT
from ...ir.values import Value
from .subject import Repair, Subject, Workaround

_POWER = """\
entry:
  %count = call {int} @llvm.abs.{int}({int} %b, i1 false)
  br label %square
square:
  %base = phi {float} [ %a, %entry ], [ %squared, %square ]
  %product = phi {float} [ 1.0, %entry ], [ %next, %square ]
  %bits = phi {int} [ %count, %entry ], [ %higher, %square ]
  %is.odd = trunc {int} %bits to i1
  %times = fmul {float} %product, %base
  %next = select i1 %is.odd, {float} %times, {float} %product
  %squared = fmul {float} %base, %base
  %higher = lshr {int} %bits, 1
  %is.last = icmp eq {int} %higher, 0
  br i1 %is.last, label %done, label %square
done:
  %is.negative = icmp slt {int} %b, 0
  %above = select i1 %is.negative, {float} 1.0, {float} %next
  %below = select i1 %is.negative, {float} %next, {float} 1.0
  %result = fdiv {float} %above, %below
  ret {float} %result"""


def find(subject: Subject) -> Iterator[Repair]:
    module = subject.module
    for function, call in module.calls("@llvm.powi."):
        if len(call.operands) != 2 or not 0 < call.type.float_bits <= 64:
            continue
        exponent = call.operands[1]
        is_for_size = module.attribute(function, "optsize") or module.attribute(function, "minsize")
        if exponent.type.bits > 32 or (exponent.integer is not None and is_for_size):
            emit = subject.emitter()
            yield subject.replace(
                call, emit, emit.each_lane(call.type, partial(_power, subject, emit), *call.operands)
            )


def _power(subject: Subject, emit: Emitter, base: Value, exponent: Value) -> Value:
    wide = DOUBLE if base.type == DOUBLE else FLOAT
    body = _POWER.format(float=wide, int=exponent.type)
    power = subject.call_helper(emit, wide, body, emit.cast("fpext", base, wide), exponent)
    return emit.cast("fptrunc", power, base.type)


WORKAROUND = Workaround(find)
