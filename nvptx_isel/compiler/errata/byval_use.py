"""LLVM takes a kernel's `byval` parameter for read-only unless it sees why not, and then aborts on any use
that it does not know, such as `freeze` or `ptrtoaddr`. There is no upstream report.

An empty asm that takes the pointer makes it give the parameter an ordinary address.
"""

from collections.abc import Iterator

from ...ir.asm import constraint
from ..analysis.slots import users_of_derived
from .subject import Repair, Subject, Workaround

_DERIVE = "getelementptr", "bitcast", "addrspacecast"
_KNOWN = *_DERIVE, "load", "store", "call", "ptrtoint", "phi", "select"


def find(subject: Subject) -> Iterator[Repair]:
    for kernel in subject.module.kernels:
        for parameter in kernel.byval_parameters:
            users = users_of_derived(kernel.body, [parameter.text], _DERIVE)
            unknown = next((user for user in users if user.opcode not in _KNOWN), None)
            if unknown:
                letter = constraint(parameter.type, subject.short_ptr)
                escape = f'call void asm sideeffect "", "{letter}"({parameter})'
                yield Repair(unknown.opcode_span, [kernel.body.at_entry(escape)])


WORKAROUND = Workaround(find)
