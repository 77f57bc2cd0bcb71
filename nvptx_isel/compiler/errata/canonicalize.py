"""`llvm.canonicalize` of a 16-bit float cannot be selected. There is no upstream report."""

from collections.abc import Iterator

from ...ir.types import DOUBLE
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    for _, call in subject.module.calls("@llvm.canonicalize."):
        if call.type.float_bits == 16 and len(call.operands) == 1:
            emit = subject.emitter()
            wide = emit.intrinsic(
                "canonicalize", emit.cast("fpext", call.operands[0], call.type.with_scalar(DOUBLE))
            )
            yield subject.replace(call, emit, emit.cast("fptrunc", wide, call.type))


WORKAROUND = Workaround(find)
