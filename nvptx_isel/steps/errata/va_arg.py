"""`va_arg` reads a generic address with `ld.local` (llvm-project 201156)."""

from collections.abc import Iterator

from .common import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    for read in subject.instructions("va_arg"):
        type_, shape = read.expression.type, subject.layout.shape(read.expression.type)
        if not shape:
            continue
        cursor = " ".join(read.expression.operands[0])
        old, past, aligned, new = (subject.name() for _ in range(4))
        steps = (
            f"{old} = load ptr, {cursor}",
            f"{past} = getelementptr i8, ptr {old}, i64 {shape.align - 1}",
            f"{aligned} = call ptr @llvm.ptrmask.p0.i64(ptr {past}, i64 {-shape.align})",
            f"{new} = getelementptr i8, ptr {aligned}, i64 {shape.size}",
            f"store ptr {new}, {cursor}",
            f"load {type_}, ptr {aligned}, align {shape.align}",
        )
        yield Repair(read.at, [read.replaced(*steps)])


WORKAROUND = Workaround(find)
