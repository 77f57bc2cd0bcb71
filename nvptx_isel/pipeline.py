"""The steps from source text to each kind of output, in order. docs/architecture.md follows one call."""

from typing import TYPE_CHECKING, NamedTuple

from .hazards.operands import align_shared
from .hazards.protocol.reading import needs_flattening
from .ir.source import Source
from .options import SYNC_WARNINGS, Options
from .steps.conclude import concluded, unresolved, with_earlier_findings
from .steps.libraries import with_libraries
from .steps.match import match_module
from .steps.select import Selected, select
from .steps.warn import find_hazards
from .tables.matches import Module
from .tables.rules import Target

if TYPE_CHECKING:
    from .diagnostics import Diagnostic
    from .reports.explain import Explanation


class Outcome(NamedTuple):
    """Of a module that has no error. Each function raises `CompileError` for one that has."""

    selected: Selected
    version: int
    diagnostics: tuple["Diagnostic", ...]
    text: str = ""
    kernels: tuple[str, ...] = ()

    @property
    def target(self) -> Target:
        assert self.selected.target, "a missing target is an error"
        return self.selected.target


def _select(source: Source, options: Options) -> Selected:
    return select(with_libraries(match_module(source, options.model), options), options)


def _flattened(selected: Selected, options: Options) -> Module | None:
    if selected.has_errors or options.ignored >= SYNC_WARNINGS or not needs_flattening(selected.module):
        return None
    from .steps.flatten import flatten

    return flatten(selected, options)


def check_module(source: Source, options: Options) -> Outcome:
    selected = _select(source, options)
    hazards = find_hazards(selected, _flattened(selected, options), options)
    found = [*hazards.warnings, *unresolved(selected, options)]
    return Outcome(selected, selected.version, concluded(selected, options, found))


def lower_module(source: Source, options: Options) -> Outcome:
    from .steps.prepare import portable_ir

    selected = _select(source, options)
    with with_earlier_findings(selected, options) as target:
        text = portable_ir(selected, target, options)
    hazards = find_hazards(selected, _flattened(selected, options), options)
    return Outcome(selected, selected.version, concluded(selected, options, hazards.warnings), text)


def compile_module(source: Source, options: Options) -> Outcome:
    from .steps.compile import Work, generated
    from .steps.finish import finish
    from .steps.prepare import prepare

    selected = _select(source, options)
    with with_earlier_findings(selected, options) as target:
        flat = _flattened(selected, options)
        work = Work(selected, prepare(selected, target, options), target, options)
        with work.first_job() as job:
            hazards = find_hazards(selected, flat, options)  # While LLVM compiles.
            reply = job.reply()
        code = generated(work, reply)
    diagnostics = concluded(selected, options, [*hazards.warnings, *work.prepared.notes, *code.warnings])
    finished = finish(code.ptx, target.name, code.version, code.has_full_debug, options.asm_verbose)
    return Outcome(selected, code.version, diagnostics, finished.ptx, finished.kernels)


def explain_module(source: Source, options: Options) -> "Explanation":
    """Errors are part of the explanation."""
    from .reports.explain import explain

    selected = _select(source, options)
    return explain(selected, find_hazards(selected, _flattened(selected, options), options), options)


def upgrade_module(source: Source, options: Options) -> tuple[str, tuple["Diagnostic", ...]]:
    """No target is involved."""
    from .steps.upgrade import upgrade

    module = match_module(source, options.model)
    alignments = align_shared(module, options)
    diagnostics = concluded(
        module, options, [*options.model.warnings, *module.diagnostics, *alignments.notes]
    )
    text = source.edited([*upgrade(module, options.model), *alignments.edits]).text
    text = text if source.has_final_newline else text.removesuffix("\n")
    return "\ufeff" + text if source.has_bom else text, diagnostics
