"""The warn step: look for hazards. It changes nothing, so it can run while LLVM compiles."""

from typing import TYPE_CHECKING, NamedTuple

from ..hazards.operands import operand_warnings
from ..hazards.protocol.reading import has_protocol
from ..hazards.shared import SharedMemory, shared_size
from ..ir.layout import Layout
from ..options import SYNC_WARNINGS, Options
from ..tables.matches import Module
from .select import Selected

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic
    from ..hazards.protocol.judge import Verdict


class Hazards(NamedTuple):
    warnings: list["Diagnostic"]
    verdicts: list["Verdict"]


def find_hazards(
    selected: Selected, flat: Module | None, options: Options, judges_order: bool = True
) -> Hazards:
    """The order of steps is not judged in a module that has an error."""
    module, target = selected.module, selected.target
    warnings: list[Diagnostic] = []
    for unit in selected.units:
        warnings += operand_warnings(unit.used, options, target, selected.refused, selected.alignments.raised)
    found: list[Diagnostic] = []
    verdicts = []
    if target:
        shared = SharedMemory(module.symbols, Layout(module.symbols, options.short_ptr))
        found += shared_size(shared, module.symbols, target)
    if has_protocol(module):
        from ..hazards.protocol.judge import View, constant_warnings, read_kernels, sync_warnings

        view = View(module, module.source, options.short_ptr)
        found += constant_warnings(view)
        if judges_order and not selected.has_errors and not options.ignored >= SYNC_WARNINGS:
            verdicts = list(read_kernels(view, flat, options.short_ptr))
            found += (warning for verdict in verdicts for warning in sync_warnings(verdict))
    # A helper that is inlined twice has each of its faults twice.
    distinct = {(warning.code, warning.line): warning for warning in reversed(found)}
    return Hazards([*warnings, *reversed(distinct.values())], verdicts)
