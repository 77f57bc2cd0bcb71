"""Where f32 denormals are flushed, a compare of `bfloat` gets an `.ftz` that PTX lacks (llvm-project 211128).

Comparing as f32 instead would flush the denormals of bf16.
"""

import re
from collections.abc import Iterator

from ...ir.syntax import hidden
from ...ptx.module import split_asm
from ...regexes import regex
from .common import Repair, Subject, Workaround

_COMPARE = regex(r"(\tsetp?\.\w+)\.ftz(?=\.bf16)")


def find(subject: Subject) -> Iterator[Repair]:
    """Intrinsics are expanded to compares as well, so any use of the type counts."""
    text = subject.source.masked
    for function in subject.symbols.functions if subject.target.sm >= 90 else ():
        if (
            hidden("preserve-sign") in function.attributes
            and (use := text.find("bfloat", function.start, function.end)) >= 0
        ):
            compares = re.compile(r"\bfcmp\b[\w\s<]*\bbfloat\b").finditer(text, function.start, function.end)
            yield from map(Repair, [compare.start() for compare in compares] or [use])


def patch(ptx: str) -> str:
    parts = split_asm(ptx)
    parts[::2] = [_COMPARE.sub(r"\1", part) for part in parts[::2]]
    return "".join(parts)


WORKAROUND = Workaround(find, patch=patch)
