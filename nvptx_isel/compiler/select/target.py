"""Check every call and asm statement against the target, and choose the PTX version."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ...diagnostics import about_file
from ...ir.module import Module
from ...tables.availability import version_advice
from ...tables.forms import Form
from ...tables.model import Model
from ...tables.rules import Target, lowest_ptx, version_text
from ..options import Options
from .cta_groups import mixed_groups
from .demands import Demand, demands
from .header import header_mistakes, module_target, requested_version
from .impossible import impossible
from .layouts import layout_mistakes
from .names import name_mistakes
from .needs import Written, written_instructions
from .newer import newer_mistakes
from .refusals import Goal, Refusal, chosen_by_reflection, refused_calls, refused_demands, refused_text
from .units import Unit, in_llvm_22_terms, read_units

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

_NEVER = 0
"""In place of a version, for what the target lacks."""


class Selected(NamedTuple):
    units: list[Unit]
    """The module, and then its libraries."""
    diagnostics: list["Diagnostic"]
    target: Target | None = None
    version: int = 0
    refused: frozenset[Form] = frozenset()
    deferred: tuple[Refusal, ...] = ()
    """These stand only if their instruction is still there once `__nvvm_reflect` is folded."""

    @property
    def module(self) -> Module:
        return self.units[0].module

    @property
    def short_ptr(self) -> bool:
        return self.units[0].analysis.short_ptr

    @property
    def has_errors(self) -> bool:
        """A report needs no target."""
        return any(found.severity == "error" and found.code != "no-target" for found in self.diagnostics)


class _Needs(NamedTuple):
    unit: Unit
    forms: set[Form]
    written: list[Written]
    demands: list[Demand]


def select(module: Module, options: Options) -> Selected:
    module = in_llvm_22_terms(module)
    units, model = read_units(module, options), options.model
    found = list(model.warnings)
    for unit in units:
        found += unit.whole.diagnostics
        found += header_mistakes(unit.module, options.triple)
        found += layout_mistakes(unit.module, unit.analysis.short_ptr)
        found += mixed_groups(unit.used)
        if not options.optimize:  # The optimiser may remove such code, so then its result is judged.
            found += impossible(unit.analysis, unit.used.functions)
        found += newer_mistakes(unit.module, model)
    found += name_mistakes(module)
    target = options.target or module_target(
        module, model, lambda: working_versions(Selected(units, []), model)
    )
    if not isinstance(target, Target):
        return Selected(units, [*found, target])
    needs = list(map(_needs_of, units))
    versions = {version for its in needs for version in _versions(its, target)}
    lowest = max(versions)
    version = options.version or max(lowest, requested_version(module, model))
    if _NEVER not in versions and lowest <= version:
        return Selected(units, found, target, version)
    if version < target.ptx:
        message = f"{target.name} needs PTX {version_text(target.ptx)} or later, not {version_text(version)}"
        found.append(about_file(module.name, "ptx-version", message, help=[version_advice(lowest)]))
        version = lowest
    refusals, deferred = _refusals(needs, Goal(model, target, version, lowest))
    found += (refusal.error for refusal in refusals)
    refused = frozenset(refusal.form for refusal in [*refusals, *deferred] if refusal.form)
    return Selected(units, found, target, version, refused, tuple(deferred))


def working_versions(selected: Selected, model: Model) -> dict[Target, int]:
    """Each target that has all that a module needs, with the lowest PTX version at which it does."""
    needs = list(map(_needs_of, selected.units))
    versions = {
        target: {one for its in needs for one in _versions(its, target)} for target in model.targets.values()
    }
    return {target: max(found) for target, found in versions.items() if _NEVER not in found}


def _needs_of(unit: Unit) -> _Needs:
    forms = {match.form for match in unit.used.matches}
    return _Needs(unit, forms, written_instructions(unit.used), list(demands(unit.used, unit.analysis)))


def _versions(needs: _Needs, target: Target) -> Iterator[int]:
    yield target.ptx
    for form in needs.forms:
        yield form.lowest_ptx(target) or _NEVER
    for written in needs.written:
        yield lowest_ptx(written.rows, target) or _NEVER
    for demand in needs.demands:
        yield demand.lowest_ptx(target) or _NEVER


def _refusals(needs: list[_Needs], goal: Goal) -> tuple[list[Refusal], list[Refusal]]:
    """Those that stand, and those that are deferred."""
    standing, deferred = list[Refusal](), list[Refusal]()
    for unit, _, written, its_demands in needs:
        may_be_dead = chosen_by_reflection(unit.module)
        for refusal in (
            *refused_calls(unit.used, goal),
            *refused_text(unit.used, written, goal),
            *refused_demands(unit.module, its_demands, goal),
        ):
            is_deferred = refusal.function and refusal.function.name in may_be_dead
            (deferred if is_deferred else standing).append(refusal)
    return standing, deferred
