"""The instructions that a denormal mode applies to, and how to take one out of its function's mode."""

from ...ir.body import Body
from ...ir.instructions import Call, Instruction
from ...ir.types import I32
from .subject import Repair, Subject

_OPCODES = "fadd", "fsub", "fmul", "fdiv", "frem", "fcmp", "fpext", "fptrunc", "fptosi", "fptoui"
_INTRINSICS = """
    fma fmuladd sqrt canonicalize floor ceil trunc rint nearbyint round roundeven lround llround lrint llrint
    minnum maxnum minimum maximum minimumnum maximumnum pow powi exp exp2 exp10 log log2 log10 sin cos tan
    asin acos atan atan2 sinh cosh tanh sincos ldexp frexp modf fptosi fptoui fptrunc experimental.constrained
    vector.reduce
"""
_PREFIXES = tuple(f"@llvm.{name}." for name in _INTRINSICS.split())


def float_operations(body: Body) -> list[Instruction]:
    """Not those that only move bits, such as `fneg` and `select`, nor NVVM's, whose names say their mode."""
    names = [name for name in body.callees if isinstance(name, str) and name.startswith(_PREFIXES)]
    return [*body.having(*_OPCODES), *body.calls_of(*names)]


def moved_out(subject: Subject, one: Instruction) -> Repair:
    """To a function that keeps denormals. Constants move with it, as an intrinsic may need them."""
    emit = subject.emitter()
    passed = list(dict.fromkeys(operand for operand in one.operands if operand.kind == "local"))
    names = {operand: f"%{name}" for operand, name in zip(passed, "abcde", strict=False)}
    operands = [operand._replace(text=names.get(operand, operand.text)) for operand in one.operands]
    if isinstance(one, Call):
        text = f"{one.type} {one.callee}({', '.join(map(str, operands))})"
    elif len(operands) == 1:
        text = f"{operands[0]} to {one.type}"
    else:
        text = f"{operands[0]}, {operands[1].text}"
    body = f"  %result = {' '.join([one.opcode, *one.flags])} {text}\n"
    if one.type.scalar != "i1":
        result = subject.call_helper(emit, one.type, f"{body}  ret {one.type} %result", *passed)
        return subject.replace(one, emit, result)
    words = one.type.with_scalar(I32)  # PTX has no parameter of predicates.
    body += f"  %words = zext {one.type} %result to {words}\n  ret {words} %words"
    return subject.replace(one, emit, emit.compare("ne", subject.call_helper(emit, words, body, *passed), 0))
