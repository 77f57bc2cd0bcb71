"""What every workaround is given, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...diagnostics import CompileError
from ...ir.emitter import Emitter, Names
from ...ir.entities import Function
from ...ir.instructions import Instruction
from ...ir.source import Edit, Span
from ...ir.types import Type
from ...ir.values import Value
from ...tables.rules import Target
from ..analysis.module import Analysis
from ..analysis.values import Values


class Subject:
    """`is_portable` asks for IR that is right with no option of LLVM and no change to the PTX."""

    def __init__(self, analysis: Analysis, target: Target, is_portable: bool) -> None:
        self.module = analysis.module
        self.layout = analysis.layout
        self.short_ptr = analysis.short_ptr
        self.target = target
        self.is_portable = is_portable
        self.names = Names(analysis.module, "fix")
        self._analysis = analysis
        self._helpers: dict[tuple[str, str, str], str] = {}
        self._definitions: list[Edit] = []

    def values(self, function: Function) -> Values:
        return self._analysis.of(function).values

    def emitter(self) -> Emitter:
        return Emitter(self.names)

    def call_helper(self, emit: Emitter, returns: Type, body: str, *arguments: Value) -> Value:
        """Call a new function, whose parameters are `%a`, `%b` and so on. It keeps denormals."""
        parameters = ", ".join(f"{one.type} %{name}" for one, name in zip(arguments, "abcde", strict=False))
        key = returns, parameters, body
        if key not in self._helpers:
            self._helpers[key] = name = self.names.new("@")
            head = f"define internal {returns} {name}({parameters}) noinline nounwind"
            self._definitions.append(self.module.appended(f"{head} {{\n{body}\n}}"))
        return emit.call(returns, self._helpers[key], *arguments)

    def replace(self, instruction: Instruction, emit: Emitter, result: Value | None = None) -> "Repair":
        """What was emitted takes an instruction's place, and the new helpers are defined."""
        definitions, self._definitions = self._definitions, []
        return Repair(instruction.opcode_span, [emit.in_place_of(instruction, result), *definitions])

    def refusal(self, message: str, span: Span, advice: str) -> CompileError:
        return CompileError(self.module.report("unsupported", message, span, help=[advice]))


class Repair(NamedTuple):
    span: Span
    """Of the trigger."""
    edits: Sequence[Edit] = ()


class Workaround(NamedTuple):
    find: Callable[[Subject], Iterator[Repair]]
    is_last: bool = False
    """Whether no other workaround need see its edits. Such edits are made in one go, at the end."""
    patch: Callable[[str], str] | None = None
    """A change to the PTX."""
