"""From sm_90, `sitofp` of a true `i1` to `bfloat` gives 1 and not -1 (llvm-project 188118)."""

from collections.abc import Iterator

from ...ir.syntax import integer_width, splat, vector
from .common import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    for cast in subject.instructions("sitofp") if subject.target.sm >= 90 else ():
        result, (type_, value) = cast.expression.type, cast.expression.operands[0]
        if integer_width(type_) == 1 and vector(result)[1] == "bfloat":
            choice = f"select {type_} {value}, {result} {splat(result, '-1.0')}, {result} zeroinitializer"
            yield Repair(cast.at, [cast.replaced(choice)])


WORKAROUND = Workaround(find)
