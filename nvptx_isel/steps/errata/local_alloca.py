"""An `alloca` in address space 5 gets the frame's generic address (llvm-project 204346)."""

from collections.abc import Iterator

from ...regexes import regex
from .common import Repair, Subject, Workaround

_LOCAL = regex(r",\s*addrspace\s*\(\s*5\s*\)")


def find(subject: Subject) -> Iterator[Repair]:
    text, is_found = subject.source.masked, False
    for alloca in subject.instructions("alloca"):
        if _LOCAL.search(alloca.expression.tail):
            is_found, slot = True, subject.name()
            generic = f"{slot} = {_LOCAL.sub('', text[alloca.at : alloca.expression.end])}"
            yield Repair(
                alloca.at, [alloca.replaced(generic, f"addrspacecast ptr {slot} to ptr addrspace(5)")]
            )
    for marker in subject.calls("llvm.lifetime.") if is_found else ():  # These take nothing but an alloca.
        if any(type_ == "ptr addrspace(5)" for type_, _ in marker.expression.operands):
            yield Repair(marker.at, [(marker.start, marker.end, "")])


WORKAROUND = Workaround(find)
