"""From sm_90, `sitofp` of a true `i1` to `bfloat` gives 1 and not -1 (llvm-project 188118)."""

from collections.abc import Iterator

from ...ir.values import Value, splat, zero
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    for _, cast in subject.module.instructions("sitofp") if subject.target.sm >= 90 else ():
        if cast.operands[0].type.integer_bits == 1 and cast.type.scalar == "bfloat":
            minus_one = splat(cast.type, Value(cast.type.scalar, "float", "-1.0"))
            yield Repair(
                cast.opcode_span,
                [cast.replaced(f"select {cast.operands[0]}, {minus_one}, {zero(cast.type)}")],
            )


WORKAROUND = Workaround(find)
