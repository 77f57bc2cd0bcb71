"""A conversion from a float to `i1` computes `x == 0` (llvm-project 200718)."""

from collections.abc import Iterator

from ...ir.values import Value, splat
from .subject import Repair, Subject, Workaround

_TESTS = {"fptoui": ("oge", "1.0"), "fptosi": ("ole", "-1.0")}


def find(subject: Subject) -> Iterator[Repair]:
    module = subject.module
    for opcode, (predicate, bound) in _TESTS.items():
        for _, cast in *module.instructions(opcode), *module.calls(f"@llvm.{opcode}.sat."):
            if cast.type.integer_bits == 1 and cast.operands:
                value = cast.operands[0]
                limit = splat(value.type, Value(value.type.scalar, "float", bound))
                yield Repair(cast.opcode_span, [cast.replaced(f"fcmp {predicate} {value}, {limit.text}")])


WORKAROUND = Workaround(find)
