"""Comparing a pointer into a kernel's `byval` parameter aborts LLVM. There is no upstream report."""

from collections.abc import Iterator

from ..ir.entities import Function
from ..ir.types import I64
from ..ir.values import Value
from .subject import Repair, Subject, Workaround

_KEEP_THE_OBJECT = "getelementptr", "bitcast", "addrspacecast", "phi", "select", "freeze"


def find(subject: Subject) -> Iterator[Repair]:
    for kernel in subject.module.kernels:
        for compare in kernel.body.having("icmp") if any(one.by_value for one in kernel.arguments) else ():
            if _points_into_parameter(kernel, list(compare.operands)):
                emit = subject.emitter()
                a, b = (emit.cast("ptrtoint", side, side.type.with_scalar(I64)) for side in compare.operands)
                yield Repair(
                    compare.opcode_span, [emit.in_place_of(compare, emit.compare(compare.flags[-1], a, b))]
                )


def _points_into_parameter(function: Function, values: list[Value]) -> bool:
    seen = set(values)
    while values:
        value = values.pop()
        if value.type.scalar.space is None:
            continue
        if (argument := function.argument(value)) and argument.by_value:
            return True
        operation = function.body.operation(value)
        if operation and operation.opcode in _KEEP_THE_OBJECT:
            values += set(operation.operands) - seen
            seen.update(operation.operands)
    return False


WORKAROUND = Workaround(find)
