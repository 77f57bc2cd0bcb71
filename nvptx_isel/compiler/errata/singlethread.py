"""`syncscope("singlethread")` aborts LLVM (llvm-project 185883)."""

from collections.abc import Iterator

from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    for _, access in *subject.module.atomic_accesses(), *subject.module.instructions("fence"):
        if access.scope == "singlethread" and access.opcode == "fence":
            yield Repair(access.opcode_span, [access.replaced('call void asm sideeffect "", "~{memory}"()')])
        elif access.scope == "singlethread":
            yield Repair(access.opcode_span, [access.with_order("block", access.orderings)])


WORKAROUND = Workaround(find)
