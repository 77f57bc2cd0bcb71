"""A call, or a statement of inline asm, with the form that it stands for."""

from typing import TYPE_CHECKING, NamedTuple

from ..ir.asm import AsmCall
from ..ir.calls import Call, Uses
from ..ir.source import Source, Span
from ..ir.symbols import Symbols
from ..ir.syntax import Operand
from ..ptx.tokens import Statement
from .forms import Form
from .signatures import Spelling

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic


class Match(NamedTuple):
    """A valid call of an intrinsic."""

    call: Call
    spelling: Spelling
    form: Form
    operands: tuple[Operand, ...]
    """In today's order, with those that an older signature lacks. None is cast yet."""

    @property
    def at(self) -> int:
        return self.call.callee

    @property
    def is_native(self) -> bool:
        """Whether the call goes to LLVM 22 as it is."""
        return self.spelling.is_native or (self.form.is_native and not self.spelling.legacy)

    def span(self, source: Source, slot: int | None = None) -> Span:
        return slot_span(source, self.call, self.spelling, slot)


def slot_span(source: Source, call: Call, spelling: Spelling, slot: int | None) -> Span:
    """Where the operand of a slot stands; failing that, where the name does."""
    index = None if slot is None else spelling.sources[slot]
    return call.name_span(source) if index is None else call.operand_spans(source)[index]


class Asm(NamedTuple):
    """A call of inline asm."""

    call: AsmCall
    statements: tuple[Statement, ...]


class AsmMatch(NamedTuple):
    """A statement of inline asm that equals an intrinsic."""

    asm: Asm
    statement: Statement
    form: Form
    operands: tuple[Operand, ...]
    """In the intrinsic's order, but of the types that the asm is given."""

    @property
    def at(self) -> int:
        return self.asm.call.span[0]

    def span(self, source: Source, slot: int | None = None) -> Span:
        return self.asm.call.span


Use = Match | AsmMatch


class Module(NamedTuple):
    """A module with its calls sorted out. Each list is in the order of the text."""

    symbols: Symbols
    matches: list[Match]
    declarations: list[Call]
    """Of the names that the tables own."""
    respelled: Uses
    generic: list[Call]
    """Calls of LLVM's own intrinsics that LLVM 22 may have no instruction for."""
    unknown: list[Call]
    """Calls of NVVM names that no table has."""
    asm: list[Asm]
    asm_matches: list[AsmMatch]
    """The statements that equal a copy, a barrier's set-up, or an intrinsic of a user's table."""
    diagnostics: list["Diagnostic"]

    @property
    def source(self) -> Source:
        return self.symbols.source
