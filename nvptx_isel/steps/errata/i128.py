"""A conversion between a float and an integer above 64 bits wants a library (llvm-project 201679)."""

from collections.abc import Iterator

from ...ir.syntax import integer_width
from .common import Repair, Subject, Workaround

_WIDE = r"[^=]{0,200}?\bi(?:\d{3}|[6-9]\d(?<!6[0-4]))"


def find(subject: Subject) -> Iterator[Repair]:
    for opcode in "sitofp", "uitofp", "fptosi", "fptoui":
        for cast in subject.instructions(opcode, _WIDE):
            widths = integer_width(cast.expression.type), integer_width(cast.expression.operands[0][0])
            if any(width and width > 64 for width in widths):
                yield Repair(cast.at)


WORKAROUND = Workaround(find, settings={"expand-fp-convert-bits": "64"})
