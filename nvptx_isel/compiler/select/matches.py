"""A call, or a statement of inline asm, with the form that it stands for."""

from typing import TYPE_CHECKING, NamedTuple

from ...ir.entities import Function
from ...ir.instructions import Call
from ...ir.module import Module
from ...ir.source import Span
from ...ir.values import Value
from ...ptx.body import Statement
from ...tables.forms import Form
from ...tables.signatures import Spelling
from ..analysis.calls import Given

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic


class Match(NamedTuple):
    """A valid call of an intrinsic."""

    function: Function
    call: Call
    spelling: Spelling
    form: Form
    operands: tuple[Value, ...]
    """In today's order, with those that an older signature lacks. None is cast yet."""

    @property
    def is_native(self) -> bool:
        """Whether the call goes to LLVM 22 as it is."""
        return self.spelling.is_native or (self.form.is_native and not self.spelling.legacy)

    def given(self, slot: int) -> Given:
        return Given(self.operands[slot])

    def span(self, slot: int | None = None) -> Span:
        return slot_span(self.call, self.spelling, slot)


def slot_span(call: Call, spelling: Spelling, slot: int | None) -> Span:
    """Where the operand of a slot stands; failing that, where the name does."""
    index = None if slot is None else spelling.sources[slot]
    return call.callee_span if index is None else call.argument_places()[index].whole


class AsmMatch(NamedTuple):
    """A statement of inline asm that equals an intrinsic."""

    function: Function
    call: Call
    statement: Statement
    form: Form
    operands: tuple[Value, ...]
    """In the intrinsic's order, but of the types that the asm is given."""
    givens: tuple[Given, ...]

    def given(self, slot: int) -> Given:
        return self.givens[slot]

    def span(self, slot: int | None = None) -> Span:
        return self.call.callee_span


Use = Match | AsmMatch


class Matched(NamedTuple):
    """A module with its calls sorted out. Each list is in the order of the text."""

    module: Module
    functions: list[Function]
    """Those that the lists are about. Of a library, only what will be linked is judged."""
    matches: list[Match]
    unknown: list[Call]
    """Calls of NVVM names that no table has."""
    asm_matches: list[AsmMatch]
    """The statements that equal a copy, a barrier's set-up, or an intrinsic of a user's table."""
    diagnostics: list["Diagnostic"]
