"""Below sm_90, `syncscope("cluster")` is printed as `.cluster` or aborts LLVM (llvm-project 185883)."""

from collections.abc import Iterator

from ...ir.syntax import hidden
from .common import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    if subject.target.sm < 90:  # There a cluster is one block.
        for found in subject.source.find_word("syncscope", rf'\s*\(\s*"{hidden("cluster")}"\s*\)'):
            yield Repair(found.start(), [(*found.span(), 'syncscope("block")')])


WORKAROUND = Workaround(find)
