"""An atomic load or store of a vector that takes several registers aborts LLVM. It becomes an integer's."""

from collections.abc import Iterator

from ...ir.instructions import order_text
from ...ir.types import IntegerType
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    for _, access in subject.module.instructions("load atomic", "store atomic"):
        if not access.accessed.lanes or not access.accessed.scalar.bits:
            continue
        emit, whole = subject.emitter(), IntegerType(subject.layout.bits(access.accessed))
        head = " ".join([access.opcode, *access.flags])
        place = f"{access.pointer} {order_text(access.scope, access.orderings)}, align {access.align}"
        if access.opcode == "load":
            loaded = emit.define(whole, f"{head} {whole}, {place}")
            yield subject.replace(access, emit, emit.cast("bitcast", loaded, access.type))
        else:
            emit.do(f"{head} {emit.cast('bitcast', access.operands[0], whole)}, {place}")
            yield subject.replace(access, emit)


WORKAROUND = Workaround(find)
