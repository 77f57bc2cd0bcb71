"""Comparing a pointer into a kernel's `byval` parameter aborts LLVM. There is no upstream report."""

from collections.abc import Iterator

from ...ir.symbols import Function
from ...ir.syntax import by_value_type, plain_name, vector, with_element
from .common import Repair, Subject, Workaround

_KEEP_THE_OBJECT = "getelementptr", "bitcast", "addrspacecast", "phi", "select", "freeze"


def find(subject: Subject) -> Iterator[Repair]:
    for compare in subject.instructions("icmp", r"[\w\s<]*\bptr\b"):
        operands = compare.expression.operands
        if compare.function.is_kernel and _points_into_parameter(
            compare.function, [value for _, value in operands]
        ):
            (type_, a), (_, b) = operands
            wide, left, right = with_element(type_, "i64"), subject.name(), subject.name()
            casts = f"{left} = ptrtoint {type_} {a} to {wide}", f"{right} = ptrtoint {type_} {b} to {wide}"
            yield Repair(
                compare.at,
                [compare.replaced(*casts, f"icmp {compare.expression.flags} {wide} {left}, {right}")],
            )


def _points_into_parameter(function: Function, values: list[str]) -> bool:
    seen = set(values)
    while values:
        value = values.pop()
        if (parameter := function.parameters.get(plain_name(value))) and by_value_type(parameter[1]):
            return True
        expression = function.expression(value)
        if expression and expression.opcode in _KEEP_THE_OBJECT:
            pointers = {
                operand for type_, operand in expression.operands if vector(type_)[1].startswith("ptr")
            }
            values += pointers - seen
            seen |= pointers
    return False


WORKAROUND = Workaround(find)
