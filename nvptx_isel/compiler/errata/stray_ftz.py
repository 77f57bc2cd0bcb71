"""Where floats are flushed, LLVM puts `.ftz` on more than their arithmetic. There is no upstream report.

`fneg` and `fabs` only change a bit, whatever the mode, so they become asm unless all their users flush
anyway. Arithmetic on `half` and `bfloat` has a mode of its own, so it moves to another function.
"""

from collections.abc import Iterator
from functools import partial

from ...ir.asm import constraint
from ...ir.emitter import Emitter
from ...ir.entities import Function
from ...ir.instructions import Instruction
from ...ir.types import FloatType
from ...ir.values import Value
from ..lower.floats import denormal_mode, flushes_denormals
from .float_operations import float_operations, moved_out
from .subject import Repair, Subject, Workaround

_HALF = FloatType("half")
_CONVERSIONS = "fpext", "fptrunc", "fptosi", "fptoui"


def find(subject: Subject) -> Iterator[Repair]:
    module = subject.module
    for function in module.functions:
        if not flushes_denormals(module, function):
            continue
        operations = float_operations(function.body)
        if denormal_mode(module, function, _HALF).output != "preserve-sign":
            yield from (moved_out(subject, one) for one in operations if _would_flush_halves(subject, one))
        yield from _changes_of_sign(subject, function, set(operations))


def _would_flush_halves(subject: Subject, operation: Instruction) -> bool:
    """A conversion of `half` goes through no denormal float, and one of `bfloat` does."""
    types = {operand.type.scalar for operand in operation.operands}
    if operation.opcode == "fcmp" and "bfloat" in types and subject.target.sm >= 90:
        return False  # `bf16_ftz` mends that at no cost.
    if operation.opcode not in _CONVERSIONS:
        return "half" in types or "bfloat" in types
    return {*types, operation.type.scalar} == {"bfloat", "double"}


def _changes_of_sign(subject: Subject, function: Function, operations: set[Instruction]) -> Iterator[Repair]:
    body = function.body
    names = [name for name in body.callees if isinstance(name, str) and name.startswith("@llvm.fabs.")]
    for one in *body.having("fneg"), *body.calls_of(*names):
        is_flushed_anyway = one.type.float_bits == 32 and operations.issuperset(body.users(one.name))
        if one.type.float_bits in (16, 32) and not is_flushed_anyway:
            emit = subject.emitter()
            one_lane = partial(_with_sign, emit, one.opcode == "fneg")
            yield subject.replace(one, emit, emit.each_lane(one.type, one_lane, one.operands[0]))


def _with_sign(emit: Emitter, is_negated: bool, value: Value) -> Value:
    bits = value.type.bits
    sign = 1 << bits - 1
    text = f"xor.b{bits} $0, $1, {sign:#x};" if is_negated else f"and.b{bits} $0, $1, {sign - 1:#x};"
    letter = constraint(value.type, False)
    return emit.define(
        value.type, f'call {value.type} asm "{text}", "={letter},{letter}"({value}) memory(none)'
    )


WORKAROUND = Workaround(find)
