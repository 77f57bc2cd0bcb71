"""Make the text that LLVM 22 compiles: lower, link, optimise, and then work around its faults."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..diagnostics import CompileError, Diagnostic
from ..ir.source import Source
from ..options import Options
from ..tables.rules import Target
from .errata import Applied, work_around
from .floats import contracted, float_settings
from .hints import mark_hints, write_hints
from .link import link, verified
from .lower import MARK, lower
from .machine import settings
from .select import Selected


class Prepared(NamedTuple):
    source: Source
    version: int
    settings: dict[str, str]
    """Options of LLVM."""
    patches: tuple[Callable[[str], str], ...]
    """What is still to be done to the PTX."""
    notes: tuple[Diagnostic, ...]
    applied: list[Applied]


def prepare(selected: Selected, target: Target, options: Options) -> Prepared:
    lowered = lower(selected.units[0], options, MARK, selected.alignments.edits)
    linked = link(lowered, selected, target, options, MARK)
    hinted = mark_hints(contracted(linked, options.floats), target, selected.version, options)
    try:
        mended = work_around(hinted.source, target, options)
    except CompileError:
        work_around(lowered, target, options)  # If it refuses this too, the error has a line.
        raise
    return Prepared(
        source=mended.source,
        version=hinted.version,
        settings=settings(lowered, target, options) | float_settings(options.floats) | mended.settings,
        patches=(*mended.patches, write_hints) if linked.may_have("mem.cache_hint") else mended.patches,
        notes=tuple(hinted.notes),
        applied=mended.applied,
    )


def portable_ir(selected: Selected, target: Target, options: Options) -> str:
    """For a front end's own LLVM 22, so with the workarounds that are IR and no others."""
    unit = selected.units[0]
    verified(lower(unit, options, MARK, []), unit, options)  # Only this one shows LLVM the dropped operands.
    linked = link(lower(unit, options, "", selected.alignments.edits), selected, target, options, "")
    mended = work_around(contracted(linked, options.floats), target, options, only_ir=True)
    return mended.source.text
