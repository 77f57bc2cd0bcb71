"""An `alloca` in address space 5 gets the frame's generic address (llvm-project 204346)."""

from collections.abc import Iterator

from ...ir.types import LOCAL, POINTER
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    allocas = [alloca for _, alloca in subject.module.instructions("alloca") if alloca.type.space == LOCAL]
    for alloca in allocas:
        emit, align = subject.emitter(), [f"align {alloca.align}"] if alloca.align else []
        slot = emit.define(
            POINTER, f"alloca {', '.join([alloca.element, *map(str, alloca.operands), *align])}"
        )
        yield Repair(
            alloca.opcode_span, [emit.in_place_of(alloca, emit.cast("addrspacecast", slot, alloca.type))]
        )
    for _, marker in subject.module.calls("@llvm.lifetime.") if allocas else ():  # These take only an alloca.
        if any(operand.type.space == LOCAL for operand in marker.operands):
            yield Repair(marker.opcode_span, [marker.span.replaced("")])


WORKAROUND = Workaround(find)
