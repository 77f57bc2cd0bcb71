"""Inline asm: where it stands in a module, and NVPTX's constraints."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .source import Source, Span
from .syntax import Operand, OperandReader, address_space, closing, unescape, unmask

_CALLEE = r'(?:\s+(?:sideeffect|alignstack|inteldialect|unwind))*\s*"([^"]*)"\s*,\s*"([^"]*)"\s*\('
# LLVM 24 takes properties in brackets, and any number of lines.
_AT_FILE_SCOPE = r'\s+asm\s*(?:\([^()]*\)\s*)?((?:\s*"[^"]*")+)'

_LETTERS = {
    "i1": "b",
    "i16": "h",
    "half": "h",
    "bfloat": "h",
    "i32": "r",
    "<2 x i16>": "r",
    "<2 x half>": "r",
    "<2 x bfloat>": "r",
    "<4 x i8>": "r",
    "i64": "l",
    "i128": "q",
    "float": "f",
    "double": "d",
}
_TENSOR_MEMORY = 6
SHORT_SPACES = 3, 4, 5, 7
"""The address spaces whose pointers the short-pointer option makes 32 bits wide."""


def pointer_bytes(space: int, short_ptr: bool) -> int:
    return 4 if space == _TENSOR_MEMORY or (short_ptr and space in SHORT_SPACES) else 8


def constraint(type_: str, short_ptr: bool) -> str | None:
    """The letter of the register class that holds a type."""
    space = address_space(type_)
    if space is None:
        return _LETTERS.get(type_)
    return "r" if pointer_bytes(space, short_ptr) == 4 else "l"


class AsmCall(NamedTuple):
    template: str
    """Masked, and with its escapes."""
    constraints: str
    span: Span
    """From `asm` to the end of the template."""
    opening: int
    """Where the `(` stands. A `module asm` has none."""

    def text(self) -> str:
        return unescape(unmask(self.template))

    def operands(self, source: Source, reader: OperandReader) -> list[Operand | None]:
        end = closing(source.masked, self.opening) if self.opening else -1
        arguments = reader.read_list(source.masked[self.opening + 1 : end - 1]) if end > 0 else ()
        return numbered(unmask(self.constraints), arguments)


def numbered(constraints: str, arguments: tuple[Operand, ...]) -> list[Operand | None]:
    """What `$0`, `$1` and so on stand for. An output is None."""
    outputs = [code for code in constraints.split(",") if code.startswith("=") and "*" not in code]
    return [*(None for _ in outputs), *arguments]


def find_asm(source: Source) -> Iterator[AsmCall]:
    for found in source.find_word("asm", _CALLEE):
        yield AsmCall(found[1], found[2], (found.start(), found.end(1) + 1), found.end() - 1)
    for span, lines in file_scope_asm(source):
        yield AsmCall("\n".join(lines), "", span, 0)


def file_scope_asm(source: Source) -> Iterator[tuple[Span, list[str]]]:
    """Each `module asm`, with its masked lines."""
    if not source.may_have("module asm"):
        return
    for found in source.find_word("module", _AT_FILE_SCOPE):
        yield found.span(), re.findall('"([^"]*)"', found[1])
