"""With short pointers, a device function that has a `byval` parameter fails an assertion.

It takes the bytes as an array instead, which PTX passes in the same way, and copies them to its
stack. LLVM 24 sizes the pointer rightly; there is no upstream report.
"""

from collections.abc import Iterator

from ...ir.source import Edit
from ...ir.symbols import Function, read_alignment
from ...ir.syntax import Operand, by_value_type, read_operand, spans
from .common import Repair, Subject, Workaround
from .parameters import at_entry, placed_parameters, retyped


def find(subject: Subject) -> Iterator[Repair]:
    if not subject.short_ptr:
        return
    changed = set()
    for function in subject.symbols.functions:
        if not function.is_kernel and (edits := list(_definition(subject, function))):
            changed.add(function.name)
            yield Repair(function.name_span[0], edits)
    for call in subject.instructions("call") if changed else ():
        if call.expression.tail not in changed:
            continue
        text = subject.source.masked
        opening = text.index("(", text.index("@", call.at))
        for start, end in spans(text, opening + 1, call.expression.end - 1):
            operand = read_operand(text[start:end])
            if passed := _passed_as(subject, operand):
                type_, align, value = *passed, subject.name()
                load = f"{value} = load {type_}, {operand.type} {operand.value}, align {align}"
                yield Repair(
                    call.at, [call.before(load), (start, end, f"{type_} alignstack({align}) {value}")]
                )


def _passed_as(subject: Subject, operand: Operand) -> tuple[str, int] | None:
    shape = subject.layout.shape(by_value_type(operand) or "")
    if not shape:
        return None
    align = read_alignment(operand.attributes) or shape.align
    word = next(size for size in (8, 4, 2, 1) if size <= align and not shape.size % size)
    return f"[{shape.size // word} x i{8 * word}]", align


def _definition(subject: Subject, function: Function) -> Iterator[Edit]:
    for name, parameter, place in placed_parameters(subject, function):
        if passed := _passed_as(subject, parameter):
            (type_, align), slot, pointer = passed, subject.name(), subject.name()
            cast = "bitcast" if parameter.type == "ptr" else "addrspacecast"
            copy = (
                f"{slot} = alloca {type_}, align {align}",
                f"store {type_} {name}, ptr {slot}, align {align}",
            )
            yield at_entry(subject, function, *copy, f"{pointer} = {cast} ptr {slot} to {parameter.type}")
            yield from retyped(subject, function, name, place, f"{type_} alignstack({align})", pointer)


WORKAROUND = Workaround(find)
