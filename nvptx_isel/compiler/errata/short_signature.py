"""A pointer of 32 bits is declared with 64 as a function's result, and in the prototype of an indirect call.

ptxas then refuses the call. The pointer is passed as an `i32` instead.
"""

from collections.abc import Iterator

from ...ir.emitter import Emitter
from ...ir.types import I32, PointerType, Type
from ...ir.values import Value
from .signatures import Passing, repassed
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    def result(type_: Type) -> Type:
        return I32 if isinstance(type_, PointerType) and subject.layout.bits(type_) == 32 else type_

    def argument(type_: Type, is_direct: bool) -> Type:
        return type_ if is_direct else result(type_)

    return repassed(subject, Passing(result, argument, _cast))


def _cast(_: Emitter, emit: Emitter, value: Value, type_: Type) -> Value:
    return emit.cast("ptrtoint" if type_ == I32 else "inttoptr", value, type_)


WORKAROUND = Workaround(find)
