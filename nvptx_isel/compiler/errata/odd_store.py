"""A store of something that is not whole bytes aborts LLVM, or writes the wrong bits (llvm-project 197699).

That is a vector of `i1` or `i43`, or an `i65`. It is packed into an integer of whole bytes first, and a load
of such a vector is unpacked in the same way.
"""

from collections.abc import Iterator
from math import gcd

from ...ir.emitter import Emitter
from ...ir.instructions import Instruction
from ...ir.layout import Layout, round_up
from ...ir.types import I8, I64, ArrayType, IntegerType, StructType, Type
from ...ir.values import Value, integer, poison
from .subject import Repair, Subject, Workaround

Leaf = tuple[Type, int, str]
"""A part of an aggregate, its offset, and its indices."""


def is_odd(type_: Type) -> bool:
    bits = type_.integer_bits
    if type_.lanes:
        return 0 < bits < 8 or bits.bit_count() > 1
    return bits > 1 and bits % 8 == 1


def find(subject: Subject) -> Iterator[Repair]:
    module, layout = subject.module, subject.layout
    for _, access in module.instructions("load", "store") if module.may_have_odd_types else ():
        if access.orderings or not any(map(is_odd, layout.leaves(access.accessed))):
            continue
        emit, result = subject.emitter(), poison(access.accessed)
        for type_, offset, indices in _leaves(layout, access.accessed):
            if access.opcode == "store":
                value = access.operands[0]
                part = emit.define(type_, f"extractvalue {value}{indices}") if indices else value
                emit.do(f"{_head(access)} {_packed(emit, part)}, {_place(emit, access, offset)}")
            else:
                whole = _whole(type_)
                loaded = emit.define(whole, f"{_head(access)} {whole}, {_place(emit, access, offset)}")
                part = _unpacked(emit, loaded, type_)
                result = (
                    emit.define(result.type, f"insertvalue {result}, {part}{indices}") if indices else part
                )
        yield subject.replace(access, emit, result if access.opcode == "load" else None)


def _leaves(layout: Layout, whole: Type) -> Iterator[Leaf]:
    waiting: list[Leaf] = [(whole, 0, "")]
    while waiting:
        type_, offset, indices = waiting.pop()
        body, shape = layout.resolved(type_), layout.shape(type_)
        if isinstance(body, StructType) and shape:
            parts = list(zip(body.members, shape.offsets, strict=True))
        elif isinstance(body, ArrayType):
            parts = [(body.element, i * layout.size(body.element)) for i in range(body.length)]
        else:
            yield type_, offset, indices
            continue
        waiting += reversed([(part, offset + at, f"{indices}, {i}") for i, (part, at) in enumerate(parts)])


def _head(access: Instruction) -> str:
    return " ".join([access.opcode, *access.flags])


def _place(emit: Emitter, access: Instruction, offset: int) -> str:
    pointer = access.pointer
    if offset:
        pointer = emit.define(pointer.type, f"getelementptr {I8}, {pointer}, {integer(I64, offset)}")
    return f"{pointer}, align {gcd(access.align or 1, offset)}"


def _whole(type_: Type) -> Type:
    return IntegerType(round_up((type_.lanes or 1) * type_.integer_bits, 8)) if is_odd(type_) else type_


def _packed(emit: Emitter, value: Value) -> Value:
    if not is_odd(value.type):
        return value
    packed = integer(_whole(value.type), 0)
    for position, lane in enumerate(emit.lanes(value)):
        frozen = emit.resized(emit.define(lane.type, f"freeze {lane}"), packed.type)
        packed = emit.binary("or", packed, emit.binary("shl", frozen, position * lane.type.bits))
    return packed


def _unpacked(emit: Emitter, packed: Value, type_: Type) -> Value:
    if not is_odd(type_):
        return packed
    shifted = [emit.binary("lshr", packed, lane * type_.integer_bits) for lane in range(type_.lanes or 1)]
    return emit.vector(type_, [emit.resized(one, type_.scalar) for one in shifted])


WORKAROUND = Workaround(find)
