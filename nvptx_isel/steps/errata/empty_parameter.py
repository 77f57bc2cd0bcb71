"""A parameter of no size aborts LLVM (llvm-project 207057). It is removed from definitions and calls."""

import re
from collections.abc import Iterator

from ...ir.instructions import mentions
from ...ir.source import Edit, Span
from ...ir.syntax import NAME, Operand, by_value_type, closing, plain_name, read_operand, read_type, spans
from ...regexes import regex
from .common import Repair, Subject, Workaround

_MAY_BE_EMPTY = r"[(,]\s*+(?=\{|<\s*\{|\[\s*\d+\s+x"
_EMPTY_PART = regex(r"\{(?<!!\{)\s*\}")
_NO_ELEMENTS = regex(r"\[(?<!global \[)\s*0\s+x")
_LIST = regex(rf"(?:([@%]{NAME})\s*|(?<=[\w>\]}})])\s+)\(", re.A)
_BEFORE_CALLEE = regex(r"\s*[@%]")


def find(subject: Subject) -> Iterator[Repair]:
    def is_empty(type_: str) -> bool:
        shape = subject.layout.shape(type_)
        return shape is not None and not shape.size

    text = subject.source.masked
    if not any(_EMPTY_PART.finditer(text)) and not any(_NO_ELEMENTS.finditer(text)):
        return
    named = "|%" if "type" in text and any(map(is_empty, subject.symbols.types.values())) else ""
    if not any(
        is_empty(read_type(text, found.end())[0]) for found in re.finditer(f"{_MAY_BE_EMPTY}{named})", text)
    ):
        return
    for found in _LIST.finditer(text):
        end = closing(text, found.end() - 1)
        is_function_type = not found[1] and _BEFORE_CALLEE.match(text, end)
        if end < 0 or not (is_function_type or (found[1] and not plain_name(found[1]).startswith("@llvm."))):
            continue
        places = spans(text, found.end(), end - 1)
        operands = [read_operand(text[start:stop]) for start, stop in places]
        empty = [i for i, operand in enumerate(operands) if is_empty(by_value_type(operand) or operand.type)]
        if empty:
            yield Repair(
                places[empty[0]][0],
                [*_removals(places, empty), *_uses(subject, found.end(), operands, empty)],
            )


def _removals(places: list[Span], empty: list[int]) -> Iterator[Edit]:
    """Each goes with the comma before it, or else with the one after."""
    first_kept = next((i for i in range(len(places)) if i not in empty), None)
    if first_kept != 0:
        yield places[0][0], places[-1][1] if first_kept is None else places[first_kept][0], ""
    for i in empty:
        if first_kept is not None and i > first_kept:
            yield places[i - 1][1], places[i][1], ""


def _uses(subject: Subject, start: int, operands: list[Operand], empty: list[int]) -> Iterator[Edit]:
    function = subject.symbols.function_at(start)
    if not function or function.parameters_start != start:
        return
    # The numbers of unnamed values, and the positions in an annotation, would shift.
    has_numbers = any(not operand.value or operand.value[1:].isdecimal() for operand in operands)
    if function.annotation("grid_constant") or not all(operand.value for operand in operands):
        message = f"LLVM 22 cannot compile {function.name}, which has a parameter of no size"
        raise subject.refusal(message, function.name_span, "remove that parameter")
    for i in empty:
        value = "null" if operands[i].type.startswith("ptr") else "zeroinitializer"
        yield from ((*use.span(), value) for use in mentions(subject.symbols, function, operands[i].value))
    body = function.body[0]
    if has_numbers and not re.compile(rf"\s*{NAME}:", re.A).match(subject.source.masked, body):
        yield body, body, f" {sum(operand.value[1:].isdecimal() for operand in operands)}:"


WORKAROUND = Workaround(find)
