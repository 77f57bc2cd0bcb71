"""Find an index of a `getelementptr` that is computed in fewer bits than the address, and may wrap."""

from collections.abc import Iterator

from ...ir.asm import pointer_bytes
from ...ir.constants import integers
from ...ir.expressions import Expression
from ...ir.instructions import Instruction
from ...ir.symbols import Function
from ...ir.syntax import address_space, integer_width, vector
from .common import Subject

_SUMS = "add", "sub", "or", "xor"
_FOLLOWED = *_SUMS, "mul", "shl", "sext", "zext", "trunc", "freeze"


def wrapping_indices(subject: Subject, needs_constant: bool) -> Iterator[Instruction]:
    """The first in each function. The options that mend them hold for the whole module."""
    done, seen = None, set[tuple[Function, str, str]]()
    for address in subject.instructions("getelementptr", r"[^%=]*(?:%[^%=]*){1,2}?\bi\d+>?\s+%"):
        function = address.function
        if function is done or not address.expression.operands:
            continue
        (pointer, _), *indices = address.expression.operands
        width = 8 * pointer_bytes(address_space(vector(pointer)[1]) or 0, subject.short_ptr)
        if any(_may_wrap(function, value, width, needs_constant, seen) for _, value in indices):
            done = function
            yield address


def _may_wrap(
    function: Function, index: str, width: int, needs_constant: bool, seen: set[tuple[Function, str, str]]
) -> bool:
    """A state is a value, and the flag that would make its extension safe, or "" if none does any more."""
    waiting = [(index, "nsw")]
    while waiting:
        value, flag = waiting.pop()
        expression = function.expression(value) if value.startswith("%") else None
        if not expression or expression.opcode not in _FOLLOWED or (function, value, flag) in seen:
            continue
        seen.add((function, value, flag))
        opcode, is_narrow = expression.opcode, (integer_width(expression.operands[0][0]) or 0) < width
        if opcode == "zext":
            flag = "nuw"
        elif opcode == "sext" and flag:
            flag = "nsw"
        elif opcode == "trunc":
            flag = flag if (integer_width(expression.type) or 0) >= width else ""
        elif opcode in ("mul", "shl") and is_narrow and flag not in expression.flags:
            flag = ""
        elif opcode in _SUMS and (is_narrow or not flag) and _wraps(expression, flag):
            has_constant = any(not operand.startswith("%") for _, operand in expression.operands)
            if has_constant or not needs_constant:
                return True
        waiting += ((operand, flag) for _, operand in expression.operands)
    return False


def _wraps(expression: Expression, flag: str) -> bool:
    if not flag:
        return True
    if expression.opcode == "xor":  # With the sign bit it is an addition.
        is_one_bit = integer_width(expression.operands[0][0]) == 1
        constants = (number for operand in expression.operands for number in integers(None, *operand))
        return any(number < 0 or is_one_bit for number in constants)
    return expression.opcode != "or" and flag not in expression.flags
