"""`va_arg` reads a generic address with `ld.local` (llvm-project 201156)."""

from collections.abc import Iterator

from ...ir.types import I64, POINTER
from ...ir.values import integer
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    for _, read in subject.module.instructions("va_arg"):
        if shape := subject.layout.shape(read.type):
            emit, cursor = subject.emitter(), read.operands[0]
            old = emit.define(POINTER, f"load ptr, {cursor}")
            past = emit.define(POINTER, f"getelementptr i8, {old}, i64 {shape.align - 1}")
            aligned = emit.call(POINTER, "@llvm.ptrmask.p0.i64", past, integer(I64, -shape.align))
            new = emit.define(POINTER, f"getelementptr i8, {aligned}, i64 {shape.size}")
            emit.do(f"store {new}, {cursor}")
            emit.do(f"load {read.type}, {aligned}, align {shape.align}")
            yield Repair(read.opcode_span, [emit.in_place_of(read)])


WORKAROUND = Workaround(find)
