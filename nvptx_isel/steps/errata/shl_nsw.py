"""`shl nsw` into the sign bit is folded into `mul.wide.s` by a negative constant (llvm-project 200924)."""

from collections.abc import Iterator

from ...ir.constants import integers
from ...ir.symbols import Function
from ...ir.syntax import integer_width
from .common import Repair, Subject, Workaround

_NSW = r"(?:\s+nuw)?\s+nsw\b(?![\w\s]*\s%[-\w.$]+,\s*(?:\d|1[0-46-9]|2\d|30)\b)"
"""Most shift by a literal that is plainly no last bit."""
_RUN_TIME = "load", "call", "asm", "atomicrmw", "extractvalue"


def find(subject: Subject) -> Iterator[Repair]:
    for shift in subject.instructions("shl", _NSW):
        type_, amount = shift.expression.operands[-1]
        width, known = integer_width(type_), integers(shift.function, type_, amount)
        if width not in (16, 32):
            continue
        if known & {15, 31} & {(width or 0) - 1} or (not known and _may_fold(shift.function, amount)):
            at = subject.source.masked.index("nsw", shift.at)
            yield Repair(shift.at, [(at, at + len("nsw"), "")])


def _may_fold(function: Function, value: str) -> bool:
    """LLVM knows more ways to find a constant than `integers` does."""
    for _ in range(8):
        expression = function.expression(value)
        if not expression or expression.opcode in _RUN_TIME:
            return bool(expression and expression.tail.startswith("@llvm.") and "nvvm" not in expression.tail)
        if expression.opcode not in ("zext", "sext", "trunc"):
            break
        value = expression.operands[0][1]
    return True


WORKAROUND = Workaround(find)
