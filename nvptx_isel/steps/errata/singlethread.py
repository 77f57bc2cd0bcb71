"""`syncscope("singlethread")` aborts LLVM (llvm-project 185883)."""

import re
from collections.abc import Iterator

from ...ir.syntax import START, hidden
from ...regexes import regex
from .common import Repair, Subject, Workaround

_SCOPE = regex(rf'({START}fence\s+)?syncscope\s*\(\s*"{hidden("singlethread")}"\s*\)(?(1)\s*\w+)', re.A)


def find(subject: Subject) -> Iterator[Repair]:
    for found in _SCOPE.finditer(subject.source.masked):
        new = 'call void asm sideeffect "", "~{memory}"()' if found[1] else 'syncscope("block")'
        yield Repair(found.start(), [(*found.span(), new)])


WORKAROUND = Workaround(find)
