"""A conversion from a float to `i1` computes `x == 0` (llvm-project 200718)."""

import re
from collections.abc import Iterator

from ...ir.syntax import integer_width, splat
from .common import Repair, Subject, Workaround

_TESTS = {"fptoui": ("oge", "1.0"), "fptosi": ("ole", "-1.0")}


def find(subject: Subject) -> Iterator[Repair]:
    for opcode, (predicate, bound) in _TESTS.items():
        plain = (cast for cast in subject.instructions(opcode) if integer_width(cast.expression.type) == 1)
        saturating = subject.calls(f"llvm.{opcode}.sat.")
        for cast in *plain, *(call for call in saturating if re.search(r"\bi1\b", call.expression.flags)):
            type_, value = cast.expression.operands[0]
            yield Repair(cast.at, [cast.replaced(f"fcmp {predicate} {type_} {value}, {splat(type_, bound)}")])


WORKAROUND = Workaround(find)
