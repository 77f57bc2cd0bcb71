"""Find the instructions with some opcode, and make the edits that put others round or in place of one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from .expressions import Expression, attachments, debug_location, lead_in, read_expression
from .source import Edit
from .symbols import Function, Symbols
from .syntax import END, NAME, plain_name, unmask


class Instruction:
    def __init__(self, symbols: Symbols, function: Function, at: int, expression: Expression) -> None:
        self.function = function
        self.at = at
        """Where the opcode stands."""
        self.expression = expression
        self._text = symbols.source.masked

    @cached_property
    def _lead_in(self) -> tuple[int, str]:
        return lead_in(self._text, self.at)

    @cached_property
    def _attachments(self) -> tuple[str, int]:
        return attachments(self._text, self.expression.end)

    @property
    def start(self) -> int:
        return self._lead_in[0]

    @property
    def name(self) -> str:
        """Of its result, masked. A result that the text does not name has none."""
        return self._lead_in[1]

    @property
    def end(self) -> int:
        return self._attachments[1]

    @property
    def metadata(self) -> str:
        return self._attachments[0]

    def _sequence(self, instructions: tuple[str, ...]) -> list[str]:
        """Each has the source line of this one."""
        location = debug_location(self.metadata)
        return [unmask(text) + location for text in instructions]

    def before(self, *instructions: str) -> Edit:
        return self.start, self.start, "".join(f"{text} " for text in self._sequence(instructions))

    def after(self, *instructions: str) -> Edit:
        return self.end, self.end, "".join(f" {text}" for text in self._sequence(instructions))

    def replaced(self, *instructions: str) -> Edit:
        """The last one defines the result."""
        *first, last = instructions
        result = f"{self.name} = {last}" if self.name else last
        return self.start, self.end, " ".join(self._sequence((*first, result)))

    def with_operand(self, index: int, value: str) -> Edit:
        return *self.expression.spans[index], unmask(value)


def instruction_at(symbols: Symbols, at: int) -> Instruction | None:
    function = symbols.function_at(at)
    expression = read_expression(symbols.source.masked, at) if function else None
    if not function or not expression or expression.flags.endswith("("):  # That is a constant expression.
        return None
    return Instruction(symbols, function, at, expression)


def find_instructions(symbols: Symbols, opcode: str, followed_by: str = "") -> Iterator[Instruction]:
    """A pattern for what follows the opcode saves reading the instructions that are of no interest."""
    for found in symbols.source.find_word(opcode, f"{END}(?={followed_by})"):
        if instruction := instruction_at(symbols, found.start()):
            yield instruction


def mentions(symbols: Symbols, function: Function, name: str) -> list[re.Match[str]]:
    """Where a value stands in the body of a function, its definition included."""
    found = re.compile(f"%{NAME}", re.A).finditer(symbols.source.masked, *function.body)
    wanted = plain_name(name)
    return [mention for mention in found if plain_name(mention[0]) == wanted]
