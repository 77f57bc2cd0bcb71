"""A select between `x` and a zero becomes `min` or `max`, which may give the other zero.

There is no upstream report. A `freeze` would not hide the pattern, as LLVM drops it from a value
that is `noundef`.
"""

import re
from collections.abc import Iterator

from ...ir.constants import zeros
from ...ir.expressions import Expression
from ...ir.instructions import Instruction
from ...ir.symbols import Function
from ...ir.syntax import type_suffix
from .common import Repair, Subject, Workaround

_OF_FLOATS = r"[^,=]*,\s*(?:<\s*\d+\s+x\s+)?(?:half|bfloat|float|double)\b"


def find(subject: Subject) -> Iterator[Repair]:
    for select in subject.instructions("select", _OF_FLOATS):
        if not re.search("nsz|fast", select.expression.flags) and (arm := _arm_at_risk(select)):
            (type_, value), fenced = select.expression.operands[arm], subject.name()
            fence = f"{fenced} = call {type_} @llvm.arithmetic.fence{type_suffix(type_)}({type_} {value})"
            yield Repair(select.at, [select.before(fence), select.with_operand(arm, fenced)])


def _comparison(function: Function, condition: str) -> tuple[Expression | None, bool]:
    """The `fcmp` behind a condition, and whether it is negated."""
    is_negated = False
    for _ in range(8):
        expression = function.expression(condition)
        if not expression or expression.opcode not in ("xor", "freeze"):
            return (expression if expression and expression.opcode == "fcmp" else None), is_negated
        is_negated ^= expression.opcode == "xor"
        condition = next((value for _, value in expression.operands if value.startswith("%")), "")
    return None, False


def _arm_at_risk(select: Instruction) -> int | None:
    function, operands = select.function, select.expression.operands
    for arm, other in (1, 2), (2, 1):
        signs = zeros(function, *operands[other]) if operands[arm][1].startswith("%") else None
        compare, is_negated = _comparison(function, operands[0][1]) if signs else (None, False)
        if not signs or not compare:
            continue
        predicate = compare.flags.split()[-1][1:]
        for x, zero in (0, 1), (1, 0):
            is_x = _is_same(function, compare.operands[x][1], operands[arm][1])
            if (
                predicate not in ("lt", "le", "gt", "ge")
                or not is_x
                or not zeros(function, *compare.operands[zero])
            ):
                continue
            takes_x_if_true = (arm == 1) != is_negated
            is_minimum = ((predicate[0] == "l") == (x == 0)) == takes_x_if_true
            takes_x_on_a_tie = (predicate[1] == "e") == takes_x_if_true
            # Of two zeros, `min` gives -0 and `max` gives +0. A tie must go to the arm that may be it.
            winner = "-" if is_minimum else "+"
            if any((sign == winner) == takes_x_on_a_tie for sign in signs):
                return arm
    return None


def _is_same(function: Function, a: str, b: str) -> bool:
    """LLVM merges equal instructions before it selects."""
    first, second = function.expression(a), function.expression(b)
    return a == b or bool(first and second and first[:4] == second[:4] and first.tail == second.tail)


WORKAROUND = Workaround(find)
