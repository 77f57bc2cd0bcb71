"""The optimiser narrows `x > 0 ? 0 : x` where `x` is an `fpext`, and then gives +0 for -0.

There is no upstream report; tools/differential.py found it. The select may only appear once stack
slots are promoted and calls inlined, so any compare with zero whose operand could be such an `x`
gets a fence.
"""

from collections.abc import Iterator

from ...ir.constants import zeros
from ...ir.symbols import Function
from ...ir.syntax import plain_name, type_suffix
from .common import Repair, Subject, Workaround

_ORDERING = r"(?![\w\s]*\b(?:nsz|fast)\b)[\w\s]*?\b[ou][lg][te]\s+(?:<\s*\d+\s+x\s+)?(?:float|double)\b"


def find(subject: Subject) -> Iterator[Repair]:
    for compare in subject.instructions("fcmp", _ORDERING):
        function, operands = compare.function, compare.expression.operands
        for x, zero in (0, 1), (1, 0):
            type_, value = operands[x]
            if zeros(function, *operands[zero]) and _may_be_widened(function, value):
                fenced = subject.name()
                fence = f"{fenced} = call {type_} @llvm.arithmetic.fence{type_suffix(type_)}({type_} {value})"
                yield Repair(compare.at, [compare.before(fence), compare.with_operand(x, fenced)])


def _may_be_widened(function: Function, value: str) -> bool:
    expression = function.expression(value)
    if not expression:
        return plain_name(value) in function.parameters and not function.is_kernel
    if expression.opcode == "load":
        slot = function.expression(expression.operands[0][1])
        return bool(slot and slot.opcode == "alloca")
    return expression.opcode in ("fpext", "phi") or (
        expression.opcode == "call" and "@llvm." not in expression.tail
    )


WORKAROUND = Workaround(find)
