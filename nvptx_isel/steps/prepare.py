"""Make the text that LLVM 22 compiles: lower, link, optimise, and then work around its faults."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ..diagnostics import CompileError
from ..ir.source import Source
from ..options import Options
from ..tables.rules import Target
from .errata import Applied, work_around
from .floats import contracted, float_settings
from .lower import MARK, lower
from .machine import settings
from .select import Selected

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic


class Prepared(NamedTuple):
    source: Source
    version: int
    settings: dict[str, str]
    """Options of LLVM."""
    patches: tuple[Callable[[str], str], ...]
    """What is still to be done to the PTX."""
    notes: tuple["Diagnostic", ...]
    applied: list[Applied]


def prepare(selected: Selected, target: Target, options: Options) -> Prepared:
    lowered = lower(selected.units[0], options, MARK, selected.alignments.edits)
    source = contracted(_linked(lowered, selected, target, options, MARK), options.floats)
    version, last_patches = selected.version, []
    notes: list[Diagnostic] = []
    if source.may_have("!mem.cache_hint"):
        from .hints import mark_hints, write_hints

        source, version, notes = mark_hints(source, target, version, options)
        last_patches = [write_hints]
    try:
        mended = work_around(source, target, options)
    except CompileError:
        work_around(lowered, target, options)  # If it refuses this too, the error has a line.
        raise
    return Prepared(
        source=mended.source,
        version=version,
        settings=settings(lowered, target, options) | float_settings(options.floats) | mended.settings,
        patches=(*mended.patches, *last_patches),
        notes=tuple(notes),
        applied=mended.applied,
    )


def portable_ir(selected: Selected, target: Target, options: Options) -> str:
    """For a front end's own LLVM 22, so with the workarounds that are IR and no others."""
    from .link import verified

    unit = selected.units[0]
    verified(lower(unit, options, MARK, []), unit, options)  # Only this one shows LLVM the dropped operands.
    linked = _linked(lower(unit, options, "", selected.alignments.edits), selected, target, options, "")
    mended = work_around(contracted(linked, options.floats), target, options, only_ir=True)
    return mended.source.text


def _linked(lowered: Source, selected: Selected, target: Target, options: Options, mark: str) -> Source:
    if not options.link and not options.optimize:
        return lowered
    from .link import link

    return link(lowered, selected, target, options, mark)
