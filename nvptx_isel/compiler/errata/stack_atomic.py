"""An atomic operation on a stack slot becomes an `atom`, which local memory lacks (rust-lang/rust 146686).

No other thread sees a slot, so a load and a store do. Where a pointer may be to a slot or to other memory,
the choice is made at run time.
"""

from collections.abc import Iterator, Sequence

from ...ir.atomics import updated
from ...ir.emitter import Emitter
from ...ir.instructions import Instruction, order_text
from ...ir.types import GENERIC, I1, LOCAL, StructType, Type
from ...ir.values import Value
from ..analysis.slots import is_to_a_slot, may_be_to_slots
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    module = subject.module
    accesses = list(module.atomic_accesses())
    doubtful = may_be_to_slots(module) if accesses else set()
    for function, access in accesses:
        emit, pointer = subject.emitter(), access.pointer
        if pointer.type.space == LOCAL or is_to_a_slot(function, pointer):
            yield subject.replace(access, emit, _plainly(emit, access, access.operands))
        elif (
            pointer.type.space == GENERIC
            and (function, pointer.text) in doubtful
            and access.opcode != "store"
        ):
            body = _either_way(subject, access)
            result = subject.call_helper(emit, _result_type(access), body, *access.operands)
            yield subject.replace(access, emit, result)


def _result_type(access: Instruction) -> Type:
    return StructType([access.accessed, I1]) if access.opcode == "cmpxchg" else access.accessed


def _either_way(subject: Subject, access: Instruction) -> str:
    operands = [
        Value(one.type, "local", f"%{name}") for one, name in zip(access.operands, "abc", strict=False)
    ]
    emit, type_ = subject.emitter(), _result_type(access)
    plain = _plainly(emit, access, operands)
    listed = ", ".join([*([type_] if access.opcode == "load" else []), *map(str, operands)])
    align = f", align {access.align}" if access.align else ""
    atomic = (
        " ".join([access.opcode, *access.flags, listed, order_text(access.scope, access.orderings)]) + align
    )
    return f"""\
  %is.local = call i1 @llvm.nvvm.isspacep.local(ptr %a)
  br i1 %is.local, label %plain, label %atomic
plain:
  {" ".join(emit.lines)}
  ret {plain}
atomic:
  %old = {atomic}
  ret {type_} %old"""


def _plainly(emit: Emitter, access: Instruction, operands: Sequence[Value]) -> Value | None:
    align = f", align {access.align}" if access.align else ""
    if access.opcode == "store":
        emit.do(f"store {operands[0]}, {operands[1]}{align}")
        return None
    pointer = operands[0]
    result = old = emit.define(access.accessed, f"load {access.accessed}, {pointer}{align}")
    if access.opcode == "cmpxchg":
        is_equal = emit.compare("eq", old, operands[1])
        emit.do(f"store {emit.select(is_equal, operands[2], old)}, {pointer}{align}")
        result = emit.struct(_result_type(access), [old, is_equal])
    elif access.opcode == "atomicrmw":
        emit.do(f"store {updated(emit, access.flags[-1], old, operands[1])}, {pointer}{align}")
    return result


WORKAROUND = Workaround(find)
