"""`shl nsw` into the sign bit is folded into `mul.wide.s` by a negative constant (llvm-project 200924)."""

from collections.abc import Iterator

from ...ir.body import Body
from ...ir.instructions import Call
from ...ir.values import Value
from .subject import Repair, Subject, Workaround

_RUN_TIME = "load", "atomicrmw", "extractvalue"


def find(subject: Subject) -> Iterator[Repair]:
    for function, shift in subject.module.instructions("shl"):
        amount, bits = shift.operands[1], shift.type.integer_bits
        if "nsw" not in shift.flags or bits not in (16, 32):
            continue
        known = {lane.integer for lane in subject.values(function).lanes(amount)}
        if bits - 1 in known or (not known and _may_fold(function.body, amount)):
            yield Repair(
                shift.opcode_span, [shift.with_flags([flag for flag in shift.flags if flag != "nsw"])]
            )


def _may_fold(body: Body, value: Value) -> bool:
    """LLVM knows more ways to find a constant than the analysis does."""
    for _ in range(8):
        operation = body.operation(value)
        if isinstance(operation, Call):
            return operation.callee.startswith("@llvm.") and not operation.callee.startswith("@llvm.nvvm.")
        if not operation or operation.opcode in _RUN_TIME:
            return False
        if operation.opcode not in ("zext", "sext", "trunc"):
            break
        value = operation.operands[0]
    return True


WORKAROUND = Workaround(find, is_last=True)
