"""Below sm_90, `syncscope("cluster")` is printed as `.cluster` or aborts LLVM (llvm-project 185883)."""

from collections.abc import Iterator

from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    if subject.target.sm < 90:  # There a cluster is one block.
        for _, access in *subject.module.atomic_accesses(), *subject.module.instructions("fence"):
            if access.scope == "cluster":
                yield Repair(access.opcode_span, [access.with_order("block", access.orderings)])


WORKAROUND = Workaround(find)
