"""A conversion between a float and an integer above 64 bits wants a library (llvm-project 201679)."""

from collections.abc import Iterator

from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    for _, cast in subject.module.instructions("sitofp", "uitofp", "fptosi", "fptoui"):
        if max(cast.type.integer_bits, cast.operands[0].type.integer_bits) > 64:
            yield Repair(cast.opcode_span)


WORKAROUND = Workaround(find, settings={"expand-fp-convert-bits": "64"})
