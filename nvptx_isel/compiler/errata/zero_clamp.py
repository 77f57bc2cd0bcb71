"""A select between `x` and a zero becomes `min` or `max`, which may give the other zero.

There is no upstream report. A `freeze` would not hide the pattern, as LLVM drops it from a value
that is `noundef`.
"""

from collections.abc import Iterator

from ...ir.body import Body
from ...ir.instructions import Instruction
from ...ir.values import Value
from ..analysis.values import Values
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    for function, select in subject.module.instructions("select"):
        if (
            select.type.float_bits
            and keeps_signs(select)
            and (arm := _arm_at_risk(subject.values(function), select))
        ):
            yield fenced(subject, select, arm)


def keeps_signs(instruction: Instruction) -> bool:
    return "nsz" not in instruction.flags and "fast" not in instruction.flags


def fenced(subject: Subject, instruction: Instruction, index: int) -> Repair:
    emit = subject.emitter()
    value = emit.intrinsic("arithmetic.fence", instruction.operands[index])
    return Repair(
        instruction.opcode_span, [instruction.before(*emit.lines), instruction.with_operand(index, value)]
    )


def zeros(values: Values, value: Value) -> set[str]:
    """The signs of the zeros among the lanes of a value."""
    signs = {0: "+", 1 << value.type.float_bits - 1: "-"} if value.type.float_bits else {}
    return {signs[lane.bits] for lane in values.lanes(value) if lane.bits in signs}


def _comparison(body: Body, condition: Value) -> tuple[Instruction | None, bool]:
    """The `fcmp` behind a condition, and whether it is negated."""
    is_negated, instruction, seen = False, body.definition(condition), set()
    while instruction and instruction.opcode in ("xor", "freeze") and instruction not in seen:
        seen.add(instruction)
        is_negated ^= instruction.opcode == "xor"
        instruction = next(filter(None, map(body.definition, instruction.operands)), None)
    return instruction if instruction and instruction.opcode == "fcmp" else None, is_negated


def _arm_at_risk(values: Values, select: Instruction) -> int | None:
    body, operands = values.frame.body, select.operands
    for arm, other in (1, 2), (2, 1):
        signs = zeros(values, operands[other]) if operands[arm].kind == "local" else None
        compare, is_negated = _comparison(body, operands[0]) if signs else (None, False)
        predicate = compare.flags[-1][1:] if compare else ""
        if not signs or not compare or predicate not in ("lt", "le", "gt", "ge"):
            continue
        for x, zero in (0, 1), (1, 0):
            if not _is_same(body, compare.operands[x], operands[arm]) or not zeros(
                values, compare.operands[zero]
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


def _is_same(body: Body, a: Value, b: Value) -> bool:
    """LLVM merges equal instructions before it selects."""
    first, second = body.definition(a), body.definition(b)
    return a == b or bool(
        first and second and (first.opcode, first.operands) == (second.opcode, second.operands)
    )


WORKAROUND = Workaround(find, is_last=True)
