"""The guard of a shift by a 64-bit amount is dropped, though PTX reads 32 bits of it (llvm-project 201165).

Masking the amount changes only results that are poison, and hides the pattern.
"""

from collections.abc import Iterator

from ...ir.constants import integers
from ...ir.symbols import Function
from ...ir.syntax import integer_width, splat
from .common import Repair, Subject, Workaround

_WIDE = r"[\w\s]*?(?:<\s*\d+\s+x\s+)?\bi(?:[4-9]\d|3[3-9]|\d{3})\b"
_BOUNDS = {15, 16, 31, 32, 63, 64}


def find(subject: Subject) -> Iterator[Repair]:
    guarded = set()
    for compare in subject.instructions("icmp", _WIDE):
        function, operands = compare.function, compare.expression.operands
        for (_, amount), bound in zip(operands, reversed(operands), strict=True):
            if amount.startswith("%") and integers(function, *bound) & _BOUNDS:
                guarded.add((function, _uncast(function, amount)))
    for opcode in ("shl", "lshr", "ashr") if guarded else ():  # LLVM makes an lshr of some ashr.
        for shift in subject.instructions(opcode):
            type_, amount = shift.expression.operands[-1]
            width = integer_width(type_)
            if width in (16, 32, 64) and (shift.function, _uncast(shift.function, amount)) in guarded:
                masked = subject.name()
                mask = f"{masked} = and {type_} {amount}, {splat(type_, str((width or 0) - 1))}"
                yield Repair(shift.at, [shift.before(mask), shift.with_operand(1, masked)])


def _uncast(function: Function, value: str) -> str:
    for _ in range(8):
        expression = function.expression(value)
        if not expression or expression.opcode not in ("trunc", "zext", "freeze"):
            break
        value = expression.operands[0][1]
    return value


WORKAROUND = Workaround(find)
