"""Where f32 denormals are flushed, a compare of `bfloat` gets an `.ftz` that PTX lacks (llvm-project 211128).

Comparing as f32 instead would flush the denormals of bf16.
"""

from collections.abc import Iterator

from ..lower.floats import flushes_denormals
from ..ptx.body import Statement
from ..ptx.marks import rewrite_own
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    for function in subject.module.functions if subject.target.sm >= 90 else ():
        for compare in function.body.having("fcmp") if flushes_denormals(subject.module, function) else ():
            if compare.operands[0].type.scalar == "bfloat":
                yield Repair(compare.opcode_span)


def _without_ftz(statement: Statement) -> str | None:
    words = statement.words
    if words[0] not in ("set", "setp") or "ftz" not in words or not words[-1].startswith("bf16"):
        return None
    return f"{'.'.join(word for word in words if word != 'ftz')}{statement.text};"


def patch(ptx: str) -> str:
    """Intrinsics are expanded to compares as well, so this mends more than `find` shows."""
    return rewrite_own(ptx, ".ftz.bf16", _without_ftz)


WORKAROUND = Workaround(find, patch=patch)
