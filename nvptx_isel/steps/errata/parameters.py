"""Give a parameter another type, and its uses a value that is made from it."""

import re
from collections.abc import Iterator

from ...ir.instructions import mentions
from ...ir.source import Edit, Span
from ...ir.symbols import Function
from ...ir.syntax import NAME, Operand, spans, unmask
from ...regexes import regex
from .common import Subject

_ENTRY_LABEL = regex(rf"(?:\s*{NAME}:)?", re.A)


def placed_parameters(subject: Subject, function: Function) -> Iterator[tuple[str, Operand, Span]]:
    """Each with a name by which the body can use it, and its place."""
    places = spans(subject.source.masked, function.parameters_start, function.parameters_end - 1)
    for (name, (_, parameter)), place in zip(function.parameters.items(), places, strict=False):
        yield parameter.value or name, parameter, place


def at_entry(subject: Subject, function: Function, *instructions: str) -> Edit:
    label = _ENTRY_LABEL.match(subject.source.masked, function.body[0])
    at = label.end() if label else function.body[0]
    return at, at, unmask("".join(f" {instruction}" for instruction in instructions))


def retyped(
    subject: Subject, function: Function, name: str, place: Span, type_: str, value: str
) -> Iterator[Edit]:
    yield *place, unmask(f"{type_} {name}")
    yield from ((*use.span(), value) for use in mentions(subject.symbols, function, name))
