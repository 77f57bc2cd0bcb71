"""Give a parameter another type, and its uses a value that is made from it."""

from collections.abc import Iterator

from ...ir.emitter import Emitter
from ...ir.entities import Function
from ...ir.source import Edit
from ...ir.values import Value
from .subject import Subject


def retyped(
    subject: Subject, function: Function, position: int, type_: str, emit: Emitter, value: Value
) -> Iterator[Edit]:
    """`emit` has the instructions that make `value` from the parameter."""
    name = function.parameters[position].text
    yield function.argument_places()[position].whole.replaced(f"{type_} {name}")
    yield function.body.at_entry(*emit.lines)
    yield from (span.replaced(value.text) for _, span in subject.module.uses([name], function))
