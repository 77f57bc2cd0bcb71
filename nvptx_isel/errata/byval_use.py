"""LLVM takes a kernel's `byval` parameter for read-only unless it sees why not, and then aborts on any use
that it does not know, such as `freeze` or `ptrtoaddr`. There is no upstream report.

An empty asm that takes the pointer makes it give the parameter an ordinary address.
"""

from collections.abc import Iterator

from ..ir.asm import constraint
from ..ir.body import Body
from ..ir.instructions import Instruction
from .subject import Repair, Subject, Workaround

_DERIVE = "getelementptr", "bitcast", "addrspacecast"
_KNOWN = "load", "store", "call", "ptrtoint", "phi", "select"


def find(subject: Subject) -> Iterator[Repair]:
    for kernel in subject.module.kernels:
        for argument, parameter in zip(kernel.arguments, kernel.parameters, strict=False):
            user = _unknown_user(kernel.body, parameter.text) if argument.by_value else None
            if user:
                letter = constraint(parameter.type, subject.short_ptr)
                escape = f'call void asm sideeffect "", "{letter}"({parameter})'
                yield Repair(user.opcode_span, [kernel.body.at_entry(escape)])


def _unknown_user(body: Body, name: str) -> Instruction | None:
    waiting = [name]
    seen = {name}
    while waiting:
        for user in body.users(waiting.pop()):
            if user.opcode not in _DERIVE and user.opcode not in _KNOWN:
                return user
            if user.opcode in _DERIVE and user.name not in seen:
                seen.add(user.name)
                waiting.append(user.name)
    return None


WORKAROUND = Workaround(find)
