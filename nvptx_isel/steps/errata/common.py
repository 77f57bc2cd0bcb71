"""What every workaround is given, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ...diagnostics import CompileError
from ...ir.instructions import Instruction, find_instructions
from ...ir.layout import Layout
from ...ir.source import Edit, Source, Span
from ...ir.symbols import Symbols
from ...ir.syntax import fresh_prefix
from ...tables.rules import Target


class Subject:
    def __init__(self, source: Source, target: Target, short_ptr: bool) -> None:
        self.source = source
        self.target = target
        self.short_ptr = short_ptr
        self.symbols = Symbols(source)
        self.layout = Layout(self.symbols, short_ptr)
        self._count = 0

    def instructions(self, opcode: str, followed_by: str = "") -> Iterator[Instruction]:
        return find_instructions(self.symbols, opcode, followed_by)

    def calls(self, name: str) -> Iterator[Instruction]:
        """The calls of the functions whose names start so."""
        if not self.source.may_have(name):
            return
        for call in self.instructions("call", rf'[^@=]*@(?:{name.replace(".", "[.]")}|")'):
            if call.expression.tail.startswith(f"@{name}") and call.expression.operands:
                yield call

    @cached_property
    def _prefix(self) -> str:
        return fresh_prefix(self.source.text, "fix")

    def name(self) -> str:
        """For a new value."""
        self._count += 1
        return f"%{self._prefix}{self._count}"

    def refusal(self, message: str, span: Span, advice: str) -> CompileError:
        return CompileError(self.source.report("unsupported", message, span, help=[advice]))


class Repair(NamedTuple):
    at: int
    """Where the trigger stands."""
    edits: Sequence[Edit] = ()
    marks: Sequence[Edit] = ()
    """An opening and a closing one, for the patch to find."""


class Workaround(NamedTuple):
    find: Callable[[Subject], Iterator[Repair]]
    settings: Mapping[str, str] = {}
    """Options of LLVM."""
    patch: Callable[[str], str] | None = None
    """A change to the PTX."""
