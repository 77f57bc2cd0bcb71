"""The steps from source text to PTX, in order."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from . import newer, subtarget
from .diagnostics import CompileError, Diagnostic
from .finish import finish
from .hazards import Hazards
from .ir.calls import find_uses
from .ir.header import read_header
from .ir.source import Edit, Source
from .ir.symbols import Symbols
from .llvm.generate import Job, prepare
from .lower import lower
from .options import Options
from .tables.rules import Target
from .upgrade import upgrade
from .verify import verify


class Compiled(NamedTuple):
    ptx: str
    kernels: tuple[str, ...]
    target: Target
    version: int


class Compilation:
    """One module. Making it reads and verifies the calls; each method then runs to one kind of output.

    A method raises `CompileError` with everything found so far as soon as it cannot go on.
    """

    def __init__(self, source: Source, options: Options) -> None:
        self.source = source
        self.symbols = Symbols(source)
        self.options = options
        model = options.model
        uses = find_uses(source, lambda name: name in model.respellings or model.owns(name))
        self._owned, self._respelled = uses.partition(model.owns)
        self.matches, errors = verify(source, model, self._owned.calls)
        self.ours = [match for match in self.matches if not match.spelling.is_native]
        """The valid calls, less those that LLVM 22 compiles itself."""
        self._found = [*uses.errors, *errors]
        self._edits: list[Edit] = []
        self._triple = ""
        self._hazards: Hazards | None = None
        self.target: Target | None = None
        self.version = 0

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """In the order of the source, as the warning options want them."""
        kept = (d for d in self._found if d.code not in self.options.ignored)
        raised = (replace(d, severity="error") if d.code in self.options.as_errors else d for d in kept)
        return tuple(sorted(raised, key=lambda d: (d.line or 0, d.column or 0)))

    def _failure(self, more: Iterable[Diagnostic] = ()) -> CompileError:
        self._warn()
        self._found += more
        return CompileError(*self.diagnostics)

    def _stop_on_errors(self) -> None:
        if any(d.severity == "error" for d in self.diagnostics):
            raise self._failure()

    def _warn(self) -> None:
        """Look for hazards, once."""
        hazards, self._hazards = self._hazards, None
        if hazards:
            self._found += hazards.warnings()

    def _select(self, needs_target: bool = True) -> None:
        source, options = self.source, self.options
        header = read_header(source, options.triple, options.short_ptr)
        respelling, errors = newer.respell(source, options.model.respellings, self._respelled)
        self._triple, self._edits = header.triple, [*header.edits, *respelling]
        self._found += [*header.diagnostics, *errors]
        try:
            self.target = options.target or subtarget.module_target(source, options.model, self.ours)
        except CompileError as error:
            self._found += error.diagnostics if needs_target else ()
        usable = self.matches
        if self.target:
            refused, self.version, errors = subtarget.select(
                source, options.model, self.ours, self.target, options.ptx
            )
            usable = [match for match in usable if match.form not in refused]
            self._found += errors
        self._hazards = Hazards(self.symbols, options, self.target, usable)
        self._edits += self._align(self._hazards)

    def _align(self, hazards: Hazards) -> list[Edit]:
        edits, notes = hazards.align_shared() if self.options.align_shared else ([], [])
        self._found += notes
        return edits

    def lowering(self, marked: bool) -> list[Edit]:
        options = self.options
        return self._edits + lower(
            self.symbols, options.model, self.ours, self._owned.declarations, options.short_ptr, marked
        )

    def survey(self) -> None:
        """Select and warn, with a target if there is one, and raise nothing."""
        self._select(needs_target=False)
        self._warn()

    def check(self) -> Target:
        self._select()
        self._warn()
        return self._valid_target()

    def _valid_target(self) -> Target:
        self._stop_on_errors()
        assert self.target, "a missing target is an error"
        return self.target

    def upgraded_ir(self) -> str:
        self._stop_on_errors()
        edits = upgrade(self.source, self.options.model, self.matches, self._owned.declarations)
        edits += self._align(Hazards(self.symbols, self.options, None, self.matches))
        return self.source.edited(edits)

    def lowered_ir(self) -> str:
        """Call `check` first."""
        try:
            Job(self.symbols, self.lowering(marked=True), self._triple, self.options).verify()
        except CompileError as error:
            raise self._failure(error.diagnostics) from None
        return self.source.edited(self.lowering(marked=False))

    def compile(self) -> Compiled:
        prepare(self.source)
        self._select()
        target = self._valid_target()
        job = Job(self.symbols, self.lowering(marked=True), self._triple, self.options)
        try:
            ptx, version, warnings = job.generate(target, self.version, meanwhile=self._warn)
        except CompileError as error:
            raise self._failure(error.diagnostics) from None
        self._found += warnings
        self._stop_on_errors()
        return Compiled(*finish(ptx, target.name, version), target, version)
