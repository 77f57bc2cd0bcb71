"""The optimiser narrows `x > 0 ? 0 : x` where `x` is an `fpext`, and then gives +0 for -0.

There is no upstream report; tools/differential.py found it. The select may only appear once stack
slots are promoted and calls inlined, so any compare with zero whose operand could be such an `x`
gets a fence.
"""

from collections.abc import Iterator

from ...ir.entities import Function
from ...ir.instructions import Call
from ...ir.values import Value
from .subject import Repair, Subject, Workaround
from .zero_clamp import fenced, keeps_signs, zeros


def find(subject: Subject) -> Iterator[Repair]:
    module = subject.module
    for function, compare in module.instructions("fcmp") if any(module.instructions("fpext")) else ():
        is_ordering = compare.flags[-1][1:] in ("lt", "le", "gt", "ge")
        if not is_ordering or not keeps_signs(compare) or compare.operands[0].type.float_bits < 32:
            continue
        for x, zero in (0, 1), (1, 0):
            has_zero = zeros(subject.values(function), compare.operands[zero])
            if has_zero and _may_be_widened(subject, function, compare.operands[x]):
                yield fenced(subject, compare, x)


def _may_be_widened(subject: Subject, function: Function, value: Value) -> bool:
    instruction = function.body.definition(value)
    if not instruction:
        return bool(function.argument(value)) and not subject.module.is_kernel(function)
    if instruction.opcode == "load":
        slot = function.body.definition(instruction.pointer)
        return bool(slot and slot.opcode == "alloca")
    if isinstance(instruction, Call):
        return not instruction.asm and not instruction.callee.startswith("@llvm.")
    return instruction.opcode in ("fpext", "phi")


WORKAROUND = Workaround(find, is_last=True)
