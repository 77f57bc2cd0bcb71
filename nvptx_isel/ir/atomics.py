"""An `atomicrmw` written out: what it computes, and the loop of compare-and-swap that does it."""

from .emitter import Emitter, Names
from .instructions import Instruction, order_text
from .types import IntegerType
from .values import Value, zero

_BINARY = "add", "sub", "and", "or", "xor", "fadd", "fsub"
_INTRINSICS = {
    "max": "smax",
    "min": "smin",
    "umax": "umax",
    "umin": "umin",
    "fmax": "maxnum",
    "fmin": "minnum",
    "fmaximum": "maximum",
    "fminimum": "minimum",
    "usub_sat": "usub.sat",
}
_ON_FAILURE = {"release": "monotonic", "acq_rel": "acquire"}


def updated(emit: Emitter, operation: str, old: Value, value: Value) -> Value:
    """What an `atomicrmw` leaves in memory."""
    if operation in _BINARY:
        return emit.binary(operation, old, value)
    if operation in _INTRINSICS:
        return emit.intrinsic(_INTRINSICS[operation], old, value)
    if operation == "nand":
        return emit.binary("xor", emit.binary("and", old, value), -1)
    if operation == "uinc_wrap":
        return emit.select(emit.compare("uge", old, value), zero(old.type), emit.binary("add", old, 1))
    if operation == "udec_wrap":
        less = emit.binary("sub", old, 1)
        return emit.select(emit.compare("uge", less, value), value, less)
    if operation == "usub_cond":
        return emit.select(emit.compare("uge", old, value), emit.binary("sub", old, value), old)
    return value


def swap_loop(names: Names, access: Instruction, size: int) -> str:
    """The body of a function that does it to `size` bytes. `%a` is the pointer, and `%b` the operand."""
    whole = IntegerType(8 * size)
    pointer = Value(access.pointer.type, "local", "%a")
    align = access.align or size
    is_pointer = access.type.space is not None
    step = Emitter(names)
    old = step.cast("inttoptr" if is_pointer else "bitcast", Value(whole, "local", "%seen"), access.type)
    new = updated(step, access.flags[-1], old, Value(access.type, "local", "%b"))
    new = step.cast("ptrtoint" if is_pointer else "bitcast", new, whole)
    order = access.orderings[0]
    orders = order_text(access.scope, [order, _ON_FAILURE.get(order, order)])
    first = f"load atomic {whole}, {pointer} {order_text(access.scope, ['monotonic'])}, align {align}"
    if size > 8:  # Such a load is itself a swap, so a guess is no slower.
        first = f"freeze {whole} 0"
    return f"""\
entry:
  %first = {first}
  br label %again
again:
  %seen = phi {whole} [ %first, %entry ], [ %found, %again ]
  {" ".join(step.lines)}
  %pair = cmpxchg volatile {pointer}, {whole} %seen, {new} {orders}, align {align}
  %found = extractvalue {{ {whole}, i1 }} %pair, 0
  %is.done = extractvalue {{ {whole}, i1 }} %pair, 1
  br i1 %is.done, label %done, label %again
done:
  ret {old}"""
