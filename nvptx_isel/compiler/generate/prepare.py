"""Make the text that LLVM 22 compiles: lower, link, optimise, and then work around its faults."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...diagnostics import CompileError
from ...ir.source import Edit, Source, Span
from ...ptx.marks import OURS
from ...tables.rules import Target
from ..analysis.module import Analysis
from ..errata.kinds import Mended, work_around
from ..lower.cache_hints import mark_hints
from ..lower.floats import contracted
from ..lower.module import lower
from ..options import Options
from ..select.impossible import impossible
from ..select.target import Selected

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic


class Prepared(NamedTuple):
    source: Source
    version: int
    notes: list["Diagnostic"]
    applied: list[tuple[str, Span]]
    """The kind of each workaround, and its trigger."""
    consulted: list[str]
    """The kinds that may have to change the PTX."""


def prepare(selected: Selected, target: Target, options: Options, more: Sequence[Edit]) -> Prepared:
    """For our own worker. `more` are further edits of the module."""
    mended = _mended(selected, target, options, more, OURS)
    hinted = mark_hints(mended.analysis, target, selected.version, bool(options.version))
    edits = [*mended.edits, *hinted.marks, *contracted(mended.module, options)]
    return Prepared(
        mended.module.printed(edits), hinted.version, hinted.notes, mended.applied, mended.consulted
    )


def portable_ir(selected: Selected, target: Target, options: Options, more: Sequence[Edit]) -> str:
    """For a front end's own LLVM 22."""
    from .link import verify

    unit = selected.units[0]
    verify(unit.module, lower(unit, options, OURS), options)  # Only this one shows LLVM the dropped operands.
    mended = _mended(selected, target, options, more, "")
    return mended.module.printed([*mended.edits, *contracted(mended.module, options)]).text


def _mended(selected: Selected, target: Target, options: Options, more: Sequence[Edit], mark: str) -> Mended:
    unit, is_portable = selected.units[0], not mark
    edits = [*lower(unit, options, mark), *more]
    if not options.libraries and not options.optimize:
        if options.denormal_fp_math or options.denormal_fp_math_f32 or not options.allow_ftz_atomics:
            # What these options write into the module may be a trigger.
            return work_around(
                Analysis(unit.module.edited(edits), selected.short_ptr), [], target, is_portable
            )
        return work_around(unit.analysis, edits, target, is_portable)
    from .link import link

    linked = Analysis(link(selected, more, target, options, mark), selected.short_ptr)
    if options.optimize and (errors := impossible(linked, linked.module.functions)):
        raise CompileError(*impossible(unit.analysis, unit.module.functions) or errors)
    try:
        return work_around(linked, [], target, is_portable)
    except CompileError:
        # If it refuses the module as it was written too, the error has a line.
        work_around(unit.analysis, edits, target, is_portable)
        raise
