"""For a caller's own LLVM, whose passes we cannot turn off: hide each narrow value that may have wrapped."""

from collections.abc import Iterator

from ...ir.body import Body
from ...ir.instructions import Call, Instruction
from ...ir.types import I16, I32, I64
from ...ir.values import Value
from .subject import Repair, Subject

_REGISTERS = {I16: "h", I32: "r", I64: "l"}
_MAY_WRAP = "add", "sub", "mul", "shl"
_NO_SUM = "icmp", "fcmp", "fptosi", "fptoui", "atomicrmw"
_MOST_VALUES = 200


def hide(subject: Subject, body: Body, user: Instruction, position: int, flag: str) -> Iterator[Repair]:
    """Pass an operand through empty asm, unless `flag`, `nsw` or `nuw`, makes extending it harmless."""
    value = user.operands[position]
    if value.type.lanes or value.type.bits >= 64 or not _may_have_wrapped(body, value, flag):
        return
    emit, register = subject.emitter(), next(one for one in _REGISTERS if one.bits >= value.type.bits)
    asm = f'asm "", "={_REGISTERS[register]},0"({emit.resized(value, register)}) nounwind memory(none)'
    hidden = emit.resized(emit.define(register, f"call {register} {asm}"), value.type)
    yield Repair(user.opcode_span, [user.before(*emit.lines), user.with_operand(position, hidden)])


def _may_have_wrapped(body: Body, value: Value, flag: str) -> bool:
    waiting, seen = [(value, flag)], set()
    while waiting:
        value, flag = state = waiting.pop()
        made = body.definition(value)
        if not made or made.opcode in _NO_SUM or state in seen:
            continue
        seen.add(state)
        if isinstance(made, Call):
            if not made.asm and not made.callee.startswith("@llvm.nvvm."):  # It may be inlined or expanded.
                return True
        elif made.opcode == "load":
            if "alloca" in body.opcodes or "store" in body.opcodes:  # What was stored may be forwarded.
                return True
        elif _wraps(body, made, flag) or len(seen) > _MOST_VALUES:
            return True
        else:
            inner = {"sext": "nsw", "zext": "nuw"}.get(made.opcode, flag)
            waiting += ((operand, inner) for operand in made.operands)
    return False


def _wraps(body: Body, made: Instruction, flag: str) -> bool:
    if made.opcode == "trunc":
        return body.definition(made.operands[0]) is not None
    if made.opcode == "xor":  # To flip the sign bit is to add it.
        return not any((operand.integer or 0) > 0 and made.type.bits > 1 for operand in made.operands)
    return made.opcode in _MAY_WRAP and flag not in made.flags
