"""A vector of `i1` or `i9` is passed with whole bytes for each lane, in the room that its packed bits need.

So lanes fall outside the parameter, or on its next member. Whatever holds such a vector is passed as the
bytes that it has in memory. This mends results and calls. `odd_parameter` then mends the parameters, since
the edits of their uses would overlap with these.
"""

from collections.abc import Iterator

from ...ir.emitter import Emitter
from ...ir.layout import Layout
from ...ir.types import I8, POINTER, ArrayType, Type, VectorType
from ...ir.values import Value
from .odd_store import is_odd
from .signatures import Passing, repassed
from .subject import Repair, Subject, Workaround


def carrier(layout: Layout, type_: Type) -> Type:
    """Bytes of the same size and alignment, or the type itself if LLVM passes it rightly."""
    shape = layout.shape(type_)
    if shape and any(leaf.lanes and is_odd(leaf) for leaf in layout.leaves(type_)):
        return ArrayType(shape.size // shape.align, VectorType(shape.align, I8))
    return type_


def through_memory(entry: Emitter, emit: Emitter, value: Value, type_: Type) -> Value:
    slot = entry.define(POINTER, f"alloca {type_}")
    emit.do(f"store {value}, {slot}")
    return emit.define(type_, f"load {type_}, {slot}")


def find(subject: Subject) -> Iterator[Repair]:
    def result(type_: Type) -> Type:
        return carrier(subject.layout, type_)

    if subject.module.may_have_odd_types:
        yield from repassed(subject, Passing(result, lambda type_, _: result(type_), through_memory))
        yield from _copies(subject)


def _copies(subject: Subject) -> Iterator[Repair]:
    """To copy a `byval` argument, LLVM makes stores of the kind that it aborts on."""
    for _, call in subject.module.ordinary_calls():
        for argument, place in zip(call.arguments, call.argument_places(), strict=True):
            bytes_ = argument.by_value and carrier(subject.layout, argument.by_value)
            if bytes_ != argument.by_value:
                align = f" align {argument.align}" if argument.align else ""
                new = f"{argument.value.type} byval({bytes_}){align} {argument.value.text}"
                yield Repair(call.opcode_span, [place.whole.replaced(new)])


WORKAROUND = Workaround(find)
