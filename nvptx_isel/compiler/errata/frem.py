"""`frem` becomes `x - trunc(x / y) * y`, which is wrong for a large quotient (llvm-project 224141)."""

from collections.abc import Iterator
from functools import partial

from ...ir.emitter import Emitter
from ...ir.types import DOUBLE, FLOAT, I64, IntegerType, Type
from ...ir.values import Value
from .subject import Repair, Subject, Workaround

_FRACTION_BITS: dict[Type, int] = {FLOAT: 23, DOUBLE: 52}

# Long division of the significands, as many bits at a time as fit in 64. Both are magnitudes.
_REMAINDER = """\
entry:
  %not.finite = icmp uge i64 %a, {infinity}
  %b.less.one = sub i64 %b, 1
  %bad.divisor = icmp uge i64 %b.less.one, {infinity}
  %is.nan = or i1 %not.finite, %bad.divisor
  %is.small = icmp ult i64 %a, %b
  %is.plain = or i1 %is.nan, %is.small
  %plain = select i1 %is.nan, i64 {nan}, i64 %a
  br i1 %is.plain, label %done, label %split
split:
  %a.field = lshr i64 %a, {fraction}
  %b.field = lshr i64 %b, {fraction}
  %a.power = call i64 @llvm.usub.sat.i64(i64 %a.field, i64 1)
  %b.power = call i64 @llvm.usub.sat.i64(i64 %b.field, i64 1)
  %a.high = shl i64 %a.power, {fraction}
  %b.high = shl i64 %b.power, {fraction}
  %dividend = sub i64 %a, %a.high
  %divisor = sub i64 %b, %b.high
  %distance = sub i64 %a.power, %b.power
  br label %divide
divide:
  %rest = phi i64 [ %dividend, %split ], [ %remainder, %divide ]
  %left = phi i64 [ %distance, %split ], [ %still.left, %divide ]
  %step = call i64 @llvm.umin.i64(i64 %left, i64 {room})
  %widened = shl i64 %rest, %step
  %remainder = urem i64 %widened, %divisor
  %still.left = sub i64 %left, %step
  %is.last = icmp eq i64 %still.left, 0
  br i1 %is.last, label %join, label %divide
join:
  %zeros = call i64 @llvm.ctlz.i64(i64 %remainder, i1 false)
  %to.normal = sub i64 %zeros, {room}
  %shift = call i64 @llvm.umin.i64(i64 %to.normal, i64 %b.power)
  %power = sub i64 %b.power, %shift
  %high = shl i64 %power, {fraction}
  %low = shl i64 %remainder, %shift
  %joined = add i64 %high, %low
  %is.zero = icmp eq i64 %remainder, 0
  %magnitude = select i1 %is.zero, i64 0, i64 %joined
  br label %done
done:
  %result = phi i64 [ %plain, %entry ], [ %magnitude, %join ]
  ret i64 %result"""


def find(subject: Subject) -> Iterator[Repair]:
    for _, frem in subject.module.instructions("frem"):
        if frem.type.float_bits <= 64 and not {"afn", "fast"} & {*frem.flags}:
            emit = subject.emitter()
            yield subject.replace(
                frem, emit, emit.each_lane(frem.type, partial(_exact, subject, emit), *frem.operands)
            )


def _exact(subject: Subject, emit: Emitter, x: Value, y: Value) -> Value:
    """16-bit floats are computed as double, which has no denormal among them."""
    wide = FLOAT if x.type == FLOAT else DOUBLE
    whole, fraction, sign = IntegerType(wide.bits), _FRACTION_BITS[wide], 1 << wide.bits - 1
    infinity = sign - (1 << fraction)
    body = _REMAINDER.format(infinity=infinity, nan=sign - 1, fraction=fraction, room=63 - fraction)
    a, b = (emit.cast("bitcast", emit.cast("fpext", one, wide), whole) for one in (x, y))
    magnitudes = [emit.resized(emit.binary("and", one, sign - 1), I64) for one in (a, b)]
    magnitude = emit.resized(subject.call_helper(emit, I64, body, *magnitudes), whole)
    signed = emit.binary("or", magnitude, emit.binary("and", a, sign))
    return emit.cast("fptrunc", emit.cast("bitcast", signed, wide), x.type)


WORKAROUND = Workaround(find)
