"""Raise each shared global to the alignment that its copies and barriers need."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...ir.entities import Function
from ...ir.source import Edit
from ..analysis.calls import Given
from ..analysis.places import Root
from ..options import Options
from ..select.units import Unit
from .checks import is_shared_global, places
from .rules import copies, rules_for

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic


class Alignments(NamedTuple):
    raised: dict[str, int]
    edits: list[Edit]
    """Of the module and of its libraries."""
    notes: list["Diagnostic"]
    """If `--align-shared` asks for them."""


class _Need(NamedTuple):
    unit: Unit
    function: Function
    address: Given
    align: int


def align_shared(units: Sequence[Unit], options: Options) -> Alignments:
    found = Alignments({}, [], [])
    if not any(unit.analysis.shared.variables for unit in units):
        return found
    before = {}
    for root, align in _needed(units, options):
        if found.raised.get(root.name, root.align) < align:
            before[root.name], found.raised[root.name] = root.align, align
    for unit in units:
        for name, variable in unit.analysis.shared.variables.items():
            if (align := found.raised.get(name, 0)) > (variable.align or 0):
                found.edits.append(variable.realigned(align))
                if options.align_shared:
                    message = f"raised the alignment of {name} from {before[name]} to {align} bytes"
                    found.notes.append(unit.module.report("aligned-shared", message, variable.name_span))
    return found


def _needed(units: Sequence[Unit], options: Options) -> Iterator[tuple[Root, int]]:
    """A need on a function's parameter is passed on to its callers."""
    waiting = [
        _Need(unit, use.function, use.given(slots[0]), limit)
        for unit in units
        for use in copies(unit.used, options.model)
        for hazard, slots, limit in rules_for(options.model, use.form, None)
        if hazard.check == "misaligned"
    ]
    passed_on = set()
    while waiting:
        unit, function, address, align = waiting.pop()
        for root, *_ in places(unit.analysis, function, address):
            if root and is_shared_global(root):
                yield root, align
            elif root and root.kind == "parameter" and (root, align) not in passed_on:
                passed_on.add((root, align))
                waiting += _in_callers(units, function, function.positions[root.name], align)


def _in_callers(units: Sequence[Unit], callee: Function, position: int, align: int) -> Iterator[_Need]:
    for unit in units:
        for caller in unit.module.callers.get(callee.name, ()):
            for call in caller.body.calls_of(callee.name):
                yield from (_Need(unit, caller, Given(one), align) for one in call.operands[position:][:1])
