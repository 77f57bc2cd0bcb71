"""The guard of a shift by a 64-bit amount is dropped, though PTX reads 32 bits of it (llvm-project 201165).

Masking the amount changes only results that are poison, and hides the pattern.
"""

from collections.abc import Iterator

from ...ir.body import Body
from ...ir.values import Value
from ..analysis.values import Values
from .subject import Repair, Subject, Workaround

_BOUNDS = {15, 16, 31, 32, 63, 64}


def find(subject: Subject) -> Iterator[Repair]:
    guarded = {}
    for function, shift in subject.module.instructions(
        "shl", "lshr", "ashr"
    ):  # LLVM makes an lshr of some ashr.
        amount, bits = shift.operands[1], shift.type.integer_bits
        if amount.kind != "local" or bits not in (16, 32, 64):
            continue
        if function not in guarded:
            guarded[function] = _guarded(subject.values(function))
        if _uncast(function.body, amount) in guarded[function]:
            emit = subject.emitter()
            masked = emit.binary("and", amount, bits - 1)
            yield Repair(shift.opcode_span, [shift.before(*emit.lines), shift.with_operand(1, masked)])


def _guarded(values: Values) -> set[Value]:
    """The wide values that are compared with the width of some type."""
    body, found = values.frame.body, set()
    for compare in body.having("icmp"):
        for amount, bound in compare.operands, compare.operands[::-1]:
            if amount.type.integer_bits > 32 and any(lane.integer in _BOUNDS for lane in values.lanes(bound)):
                found.add(_uncast(body, amount))
    return found


def _uncast(body: Body, value: Value) -> Value:
    seen = set()
    while (
        (cast := body.definition(value)) and cast.opcode in ("trunc", "zext", "freeze") and cast not in seen
    ):
        seen.add(cast)
        value = cast.operands[0]
    return value


WORKAROUND = Workaround(find, is_last=True)
