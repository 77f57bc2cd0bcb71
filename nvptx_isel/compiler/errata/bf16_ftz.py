"""Where f32 denormals are flushed, a compare of `bfloat` gets an `.ftz` that PTX lacks (llvm-project 211128).

Comparing as f32 instead would flush the denormals of bf16.
"""

from collections.abc import Iterator

from ...ir.body import Body
from ...ir.instructions import Instruction
from ...ptx.body import Statement
from ...ptx.marks import rewrite_own
from ..lower.floats import flushes_denormals
from .float_operations import moved_out
from .subject import Repair, Subject, Workaround

_NO_COMPARE = "@llvm.nvvm.", "@llvm.dbg.", "@llvm.fake.", "@llvm.fma.", "@llvm.fmuladd.", "@llvm.fabs."


def find(subject: Subject) -> Iterator[Repair]:
    """Where the PTX cannot be changed, what may compare moves to a function that flushes nothing."""
    for function in subject.module.functions if subject.target.sm >= 90 else ():
        for one in _compares(function.body) if flushes_denormals(subject.module, function) else ():
            yield moved_out(subject, one) if subject.is_portable else Repair(one.opcode_span)


def _compares(body: Body) -> Iterator[Instruction]:
    """LLVM expands many intrinsics to compares."""
    names = (callee for callee in body.callees if isinstance(callee, str) and callee.startswith("@llvm."))
    calls = body.calls_of(*(name for name in names if not name.startswith(_NO_COMPARE)))
    for one in *body.having("fcmp", "frem"), *calls:
        if len(one.operands) <= 3 and any(operand.type.scalar == "bfloat" for operand in one.operands):
            yield one


def _without_ftz(statement: Statement) -> str | None:
    words = statement.words
    if words[0] not in ("set", "setp") or "ftz" not in words or not words[-1].startswith("bf16"):
        return None
    return f"{'.'.join(word for word in words if word != 'ftz')}{statement.text};"


def patch(ptx: str) -> str:
    """Intrinsics are expanded to compares as well, so this mends more than `find` shows."""
    return rewrite_own(ptx, ".ftz.bf16", _without_ftz)


WORKAROUND = Workaround(find, patch=patch)
