"""`lround`, `lrint` and `modf` want a library that a GPU does not have (llvm-project 183901, 179434)."""

from collections.abc import Iterator

from ...ir.values import zero
from .subject import Repair, Subject, Workaround

_TO_INTEGER = {"lround": "round", "llround": "round", "lrint": "rint", "llrint": "rint"}


def find(subject: Subject) -> Iterator[Repair]:
    for _, call in subject.module.calls(*(f"@llvm.{name}." for name in [*_TO_INTEGER, "modf"])):
        if len(call.operands) != 1:
            continue
        emit, name, value = subject.emitter(), call.callee.split(".")[1], call.operands[0]
        if name in _TO_INTEGER:
            result = emit.cast("fptosi", emit.intrinsic(_TO_INTEGER[name], value), call.type)
        else:
            whole = emit.intrinsic("trunc", value)
            is_whole = emit.compare("oeq", value, whole)  # So that infinity has no fraction.
            part = emit.select(is_whole, zero(value.type), emit.binary("fsub", value, whole))
            result = emit.struct(call.type, [emit.intrinsic("copysign", part, value), whole])
        yield subject.replace(call, emit, result)


WORKAROUND = Workaround(find)
