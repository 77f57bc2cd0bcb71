"""All the warnings about one module. Nothing here changes it, so the search can run while LLVM compiles."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from ...diagnostics.switches import SYNC_WARNINGS
from ..options import Options
from ..select.target import Selected
from .alignments import Alignments, align_shared
from .denormals import denormal_warnings
from .operands import operand_warnings
from .protocol.verdicts import Verdict, View, constant_warnings, kernel_warnings, verdicts
from .shared import shared_size

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic
    from .protocol.flatten import Flattened


class Hazards:
    def __init__(self, selected: Selected, options: Options) -> None:
        self._selected = selected
        self._options = options
        self._view = View(selected.units[0].whole, selected.units[0].analysis)
        self._judges_order = not options.ignored >= SYNC_WARNINGS

    @cached_property
    def alignments(self) -> Alignments:
        return align_shared(self._selected.units, self._options)

    @cached_property
    def _flattened(self) -> Flattened | None:
        selected = self._selected
        if selected.has_errors or not self._judges_order or all(map(self._view.is_whole, self._view.kernels)):
            return None
        from .protocol.flatten import flatten  # Few kernels need it.

        return flatten(selected, self._options)

    def use_llvm(self) -> None:
        """Do now what needs the worker, which will be busy."""
        _ = self._flattened

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """One for each kernel that has barriers or bulk copies."""
        return verdicts(self._view, self._flattened, self._selected.has_errors) if self._judges_order else []

    def warnings(self, judges_order: bool = True) -> list[Diagnostic]:
        selected, options = self._selected, self._options
        raised = self.alignments.raised if options.align_shared else {}
        of_operands = [
            warning
            for unit in selected.units
            for warning in operand_warnings(unit, options, selected.target, selected.refused, raised)
        ]
        found = list(shared_size(selected.units[0].analysis, selected.target)) if selected.target else []
        found += denormal_warnings(selected.units[0].analysis, options)
        found += constant_warnings(self._view)
        if judges_order and not selected.has_errors:
            found += (warning for verdict in self.verdicts for warning in kernel_warnings(verdict))
        # A helper that is inlined twice has each of its faults twice.
        distinct = {(warning.code, warning.line): warning for warning in reversed(found)}
        notes = self.alignments.notes if options.align_shared else []
        return [*notes, *of_operands, *reversed(distinct.values())]
