"""With short pointers, a device function that has a `byval` parameter fails an assertion.

It takes the bytes as an array instead, which PTX passes in the same way, and copies them to its
stack. LLVM 24 sizes the pointer rightly; there is no upstream report.
"""

from collections.abc import Iterator

from ...ir.entities import Function
from ...ir.instructions import Argument
from ...ir.source import Edit
from ...ir.types import POINTER, ArrayType, IntegerType, Type
from .parameters import retyped
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    module = subject.module
    for function in module.functions if subject.short_ptr else ():
        if module.is_kernel(function) or not (edits := list(_definition(subject, function))):
            continue
        yield Repair(function.name_span, edits)
        for call in (
            call
            for caller in module.callers.get(function.name, ())
            for call in caller.body.calls_of(function.name)
        ):
            for argument, place in zip(call.arguments, call.argument_places(), strict=True):
                if passed := _passed_as(subject, argument):
                    (type_, align), emit = passed, subject.emitter()
                    value = emit.define(type_, f"load {type_}, {argument.value}, align {align}")
                    new = place.whole.replaced(f"{type_} alignstack({align}) {value.text}")
                    yield Repair(call.opcode_span, [call.before(*emit.lines), new])


def _passed_as(subject: Subject, argument: Argument) -> tuple[Type, int] | None:
    shape = subject.layout.shape(argument.by_value) if argument.by_value else None
    if not shape:
        return None
    align = argument.align or shape.align
    word = next(size for size in (8, 4, 2, 1) if size <= align and not shape.size % size)
    return ArrayType(shape.size // word, IntegerType(8 * word)), align


def _definition(subject: Subject, function: Function) -> Iterator[Edit]:
    for position, parameter in enumerate(function.parameters):
        if passed := _passed_as(subject, function.arguments[position]):
            (type_, align), emit = passed, subject.emitter()
            slot = emit.define(POINTER, f"alloca {type_}, align {align}")
            emit.do(f"store {type_} {parameter.text}, {slot}, align {align}")
            pointer = emit.cast("addrspacecast", slot, parameter.type)
            yield from retyped(subject, function, position, f"{type_} alignstack({align})", emit, pointer)


WORKAROUND = Workaround(find)
