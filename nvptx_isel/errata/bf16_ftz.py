"""Where f32 denormals are flushed, a compare of `bfloat` gets an `.ftz` that PTX lacks (llvm-project 211128).

Comparing as f32 instead would flush the denormals of bf16.
"""

from collections.abc import Iterator

from ..ir.body import Body
from ..ir.instructions import Call, Instruction
from ..ir.types import I32
from ..lower.floats import flushes_denormals
from ..ptx.body import Statement
from ..ptx.marks import rewrite_own
from .subject import Repair, Subject, Workaround

_NO_COMPARE = "@llvm.nvvm.", "@llvm.dbg.", "@llvm.fake.", "@llvm.fma.", "@llvm.fmuladd.", "@llvm.fabs."


def find(subject: Subject) -> Iterator[Repair]:
    """Where the PTX cannot be changed, what may compare moves to a function that flushes nothing."""
    for function in subject.module.functions if subject.target.sm >= 90 else ():
        for one in _compares(function.body) if flushes_denormals(subject.module, function) else ():
            yield _moved_out(subject, one) if subject.is_portable else Repair(one.opcode_span)


def _compares(body: Body) -> Iterator[Instruction]:
    """LLVM expands many intrinsics to compares."""
    names = (callee for callee in body.callees if isinstance(callee, str) and callee.startswith("@llvm."))
    calls = body.calls_of(*(name for name in names if not name.startswith(_NO_COMPARE)))
    for one in *body.having("fcmp", "frem"), *calls:
        if len(one.operands) <= 3 and any(operand.type.scalar == "bfloat" for operand in one.operands):
            yield one


def _moved_out(subject: Subject, one: Instruction) -> Repair:
    """Constants move with it, as an intrinsic may need them."""
    emit, passed = subject.emitter(), [operand for operand in one.operands if operand.kind == "local"]
    names = {operand: f"%{name}" for operand, name in zip(passed, "abc", strict=False)}
    operands = [operand._replace(text=names.get(operand, operand.text)) for operand in one.operands]
    if isinstance(one, Call):
        text = f"{one.type} {one.callee}({', '.join(map(str, operands))})"
    else:
        text = f"{operands[0]}, {operands[1].text}"
    body = f"  %result = {' '.join([one.opcode, *one.flags])} {text}\n"
    if one.type.scalar != "i1":
        result = subject.call_helper(emit, one.type, f"{body}  ret {one.type} %result", *passed)
        return subject.replace(one, emit, result)
    words = one.type.with_scalar(I32)  # PTX has no parameter of predicates.
    body += f"  %words = zext {one.type} %result to {words}\n  ret {words} %words"
    return subject.replace(one, emit, emit.compare("ne", subject.call_helper(emit, words, body, *passed), 0))


def _without_ftz(statement: Statement) -> str | None:
    words = statement.words
    if words[0] not in ("set", "setp") or "ftz" not in words or not words[-1].startswith("bf16"):
        return None
    return f"{'.'.join(word for word in words if word != 'ftz')}{statement.text};"


def patch(ptx: str) -> str:
    """Intrinsics are expanded to compares as well, so this mends more than `find` shows."""
    return rewrite_own(ptx, ".ftz.bf16", _without_ftz)


WORKAROUND = Workaround(find, patch=patch)
