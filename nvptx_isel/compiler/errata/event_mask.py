"""The mask of `pmevent` is printed with its sign extended, which ptxas refuses (no upstream report)."""

from collections.abc import Iterator

from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    for _, call in subject.module.calls("@llvm.nvvm.pm.event.mask"):
        mask = call.operands[0].integer or 0
        if mask < 0:
            asm = f'call void asm sideeffect "pmevent.mask {mask & 0xFFFF:#x};", ""()'
            yield Repair(call.opcode_span, [call.replaced(asm)])


WORKAROUND = Workaround(find)
