"""With short pointers, a device function that has a `byval` parameter fails an assertion.

It takes the bytes as an array instead, which PTX passes in the same way, and copies them to its
stack. LLVM 24 sizes the pointer rightly; there is no upstream report.
"""

import re
from collections.abc import Iterator

from ...ir.source import Edit
from ...ir.symbols import Function, read_alignment
from ...ir.syntax import NAME, Operand, by_value_type, read_operand, spans, unmask
from .common import Repair, Subject, Workaround

_ENTRY = re.compile(rf"(?:\s*{NAME}:)?", re.A)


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
    text, renamed = subject.source.masked, {}
    entry = _ENTRY.match(text, function.body[0])
    at = entry.end() if entry else function.body[0]
    for start, end in spans(text, function.parameters_start, function.parameters_end - 1):
        operand = read_operand(text[start:end])
        passed = _passed_as(subject, operand)
        if not passed:
            continue
        if not operand.value:
            message = f"with short pointers, LLVM 22 cannot compile the byval parameter of {function.name}"
            raise subject.refusal(message, (start, end), "give the parameter a name")
        (type_, align), slot, pointer = passed, subject.name(), subject.name()
        renamed[operand.value] = pointer
        cast = "bitcast" if operand.type == "ptr" else "addrspacecast"
        yield start, end, unmask(f"{type_} alignstack({align}) {operand.value}")
        copy = (
            f" {slot} = alloca {type_}, align {align} store {type_} {operand.value}, ptr {slot}, align "
            f"{align}"
        )
        yield at, at, unmask(f"{copy} {pointer} = {cast} ptr {slot} to {operand.type}")
    for use in re.compile(f"%{NAME}", re.A).finditer(text, *function.body) if renamed else ():
        if use[0] in renamed:
            yield *use.span(), renamed[use[0]]


WORKAROUND = Workaround(find)
