"""The phases from a parsed module to each kind of output, in order. docs/architecture.md follows one call."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from ..diagnostics import CompileError, with_severity
from ..ir.module import Module
from ..tables.rules import Target
from .hazards.alignments import align_shared
from .hazards.module import Hazards
from .inputs import Input
from .options import Options
from .select.generic import missing_math, undefined_calls
from .select.mistakes import name_errors
from .select.target import Selected, select
from .select.units import read_units
from .select.upgrade import upgrade

if TYPE_CHECKING:
    from ..diagnostics.record import Diagnostic


class Outcome(NamedTuple):
    """Of a module that has no error. Each function raises `CompileError` for one that has."""

    selected: Selected
    target: Target
    version: int
    diagnostics: tuple["Diagnostic", ...]
    text: str = ""
    kernels: tuple[str, ...] = ()


def compile_module(
    module: Module, options: Options, meanwhile: Callable[[Selected], object] | None = None
) -> Outcome:
    """`meanwhile` is called while LLVM compiles."""
    # A check does without these.
    from .generate.prepare import prepare
    from .generate.work import Work

    selected = select(module, options)
    hazards = Hazards(selected, options)
    with _valid(selected, hazards, options) as target:
        hazards.use_llvm()
        work = Work(selected, prepare(selected, target, options, hazards.alignments.edits), target, options)
        with work.job(target, work.prepared.version) as job:
            warnings = hazards.warnings()
            if meanwhile:
                meanwhile(selected)
            from .generate.finish import finish  # A cold start has the time now.

            reply = job.reply()
        code = finish(work, reply)
    found = _concluded(
        module, options, [*selected.diagnostics, *warnings, *work.prepared.notes, *code.warnings]
    )
    return Outcome(selected, target, code.version, found, code.ptx, code.kernels)


def lower_module(module: Module, options: Options) -> Outcome:
    from .generate.prepare import portable_ir

    selected = select(module, options)
    hazards = Hazards(selected, options)
    with _valid(selected, hazards, options) as target:
        text = portable_ir(selected, target, options, hazards.alignments.edits)
    found = _concluded(module, options, [*selected.diagnostics, *hazards.warnings()])
    return Outcome(selected, target, selected.version, found, text)


def check_module(module: Module, options: Options) -> Outcome:
    selected = select(module, options)
    found = _concluded(module, options, findings(selected, Hazards(selected, options), options))
    assert selected.target, "a missing target is an error"
    if any(function.body.has_opaque for function in module.functions):
        from .generate.link import verify
        from .lower.module import lower

        verify(module, lower(selected.units[0], options, ""), options)  # Only LLVM can say if that is IR.
    return Outcome(selected, selected.target, selected.version, found)


def upgrade_module(given: Input, options: Options) -> tuple[str, tuple["Diagnostic", ...]]:
    """No target is involved."""
    module, model = given.module, options.model
    units = read_units(module, options)[:1]
    found, edits = [*model.warnings, *units[0].whole.diagnostics], upgrade(units[0].whole, model)
    if options.align_shared:
        alignments = align_shared(units, options)
        found, edits = found + alignments.notes, edits + alignments.edits
    diagnostics = _concluded(module, options, found)
    return given.bom + module.printed(edits).text, diagnostics


def findings(selected: Selected, hazards: Hazards, options: Options) -> list["Diagnostic"]:
    """All that is known without LLVM. A compilation would leave unknown names and missing math to it."""
    module = selected.module
    missing = [] if options.libraries else [*missing_math(module), *undefined_calls(module)]
    return [
        *selected.diagnostics,
        *hazards.warnings(),
        *name_errors(module, options.model, selected.units[0].whole.unknown),
        *(with_severity(diagnostic, "warning") for diagnostic in missing),
    ]


def in_order(module: Module, options: Options, found: Iterable["Diagnostic"]) -> tuple["Diagnostic", ...]:
    """As the warning options want them. Those about libraries and tables follow the module's own."""
    wanted = options.as_wanted(found)
    return tuple(sorted(wanted, key=lambda d: (d.file != module.name, d.file, d.line or 0, d.column or 0)))


def _concluded(module: Module, options: Options, found: Iterable["Diagnostic"]) -> tuple["Diagnostic", ...]:
    diagnostics = in_order(module, options, found)
    if any(diagnostic.severity == "error" for diagnostic in diagnostics):
        raise CompileError(*diagnostics)
    return diagnostics


@contextmanager
def _valid(selected: Selected, hazards: Hazards, options: Options) -> Iterator[Target]:
    """For the phases that need a valid module. Their errors are raised with all else that is known."""
    module = selected.module
    try:
        if selected.has_errors or not selected.target:
            raise CompileError(*name_errors(module, options.model, selected.units[0].whole.unknown))
        yield selected.target
    except CompileError as error:
        known = [*selected.diagnostics, *hazards.warnings(judges_order=False), *error.diagnostics]
        raise CompileError(*in_order(module, options, known)) from None
