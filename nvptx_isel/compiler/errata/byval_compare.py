"""Comparing a pointer into a kernel's `byval` parameter aborts LLVM. There is no upstream report."""

from collections.abc import Iterator

from ...ir.types import I64
from ..analysis.slots import users_of_derived
from .subject import Repair, Subject, Workaround

_KEEP_THE_OBJECT = "getelementptr", "bitcast", "addrspacecast", "phi", "select", "freeze"


def find(subject: Subject) -> Iterator[Repair]:
    for kernel in subject.module.kernels:
        names = [parameter.text for parameter in kernel.byval_parameters]
        for compare in users_of_derived(kernel.body, names, _KEEP_THE_OBJECT):
            if compare.opcode == "icmp":
                emit = subject.emitter()
                a, b = (emit.cast("ptrtoint", side, side.type.with_scalar(I64)) for side in compare.operands)
                yield subject.replace(compare, emit, emit.compare(compare.flags[-1], a, b))


WORKAROUND = Workaround(find)
