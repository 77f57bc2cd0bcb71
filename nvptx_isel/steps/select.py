"""The select step: check every call and asm statement against the target, and choose the PTX version."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ..diagnostics import about_file
from ..hazards.operands import Alignments, align_shared
from ..ir.source import Span
from ..options import Options
from ..ptx.tokens import Statement
from ..tables.forms import Form
from ..tables.matches import Module
from ..tables.rules import Requirement, Target, lowest_ptx, version_text
from .libraries import Unit
from .rounding import roundings
from .target import Demand, demands, module_target, requested_version

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic
    from .refusals import Deferred

_NEVER = 0
"""In place of a version, for what the target lacks."""


class Selected(NamedTuple):
    units: tuple[Unit, ...]
    """The module, and then its libraries."""
    target: Target | None
    version: int
    refused: frozenset[Form]
    deferred: tuple["Deferred", ...]
    alignments: Alignments
    diagnostics: tuple["Diagnostic", ...]

    @property
    def module(self) -> Module:
        return self.units[0].module

    @property
    def has_errors(self) -> bool:
        """A report needs no target."""
        return any(found.severity == "error" and found.code != "no-target" for found in self.diagnostics)


class _Written(NamedTuple):
    """An instruction that stands in the module as text, or will."""

    statement: Statement
    rows: list[Requirement]
    spans: list[Span]


class Needs(NamedTuple):
    """What a module needs beside its intrinsics."""

    written: list[_Written]
    demands: list[Demand]


def select(units: tuple[Unit, ...], options: Options) -> Selected:
    module, model = units[0].module, options.model
    found = [*model.warnings, *(d for unit in units for d in [*unit.module.diagnostics, *unit.diagnostics])]
    alignments = align_shared(module, options)
    found += alignments.notes
    target = options.target or module_target(module, model)
    if not isinstance(target, Target):
        return Selected(units, None, 0, frozenset(), (), alignments, (*found, target))
    needs = [
        Needs(written_instructions(unit.used), list(demands(unit.used.symbols, target, options.short_ptr)))
        for unit in units
    ]
    versions = {
        need for unit, its in zip(units, needs, strict=True) for need in _versions(unit.used, its, target)
    }
    lowest = max(versions)
    version = options.ptx or max(lowest, requested_version(module, model))
    if _NEVER not in versions and lowest <= version:
        return Selected(units, target, version, frozenset(), (), alignments, tuple(found))

    from ..tables.availability import version_advice
    from .refusals import Deferred, chosen_by_reflection, find_refusals

    if version < target.ptx:
        message = f"{target.name} needs PTX {version_text(target.ptx)} or later, not {version_text(version)}"
        found.append(about_file(module.source.name, "ptx-version", message, help=[version_advice(lowest)]))
        version = lowest
    refused, deferred = set[Form](), []
    for unit, its in zip(units, needs, strict=True):
        symbols = unit.module.symbols
        may_be_dead = chosen_by_reflection(symbols)
        for span, opcode, form, error in find_refusals(unit.used, its, model, target, version, lowest):
            if form:
                refused.add(form)
            function = symbols.function_at(span[0])
            if opcode and function and function.name in may_be_dead:
                deferred.append(Deferred(opcode, form.signature.name if form else "", error))
            else:
                found.append(error)
    return Selected(units, target, version, frozenset(refused), tuple(deferred), alignments, tuple(found))


def written_instructions(module: Module) -> list[_Written]:
    """Each distinct statement that needs something."""
    places: dict[int, tuple[tuple[Statement, ...], list[Span]]] = {}
    for asm in module.asm:
        places.setdefault(id(asm.statements), (asm.statements, []))[1].append(asm.call.span)
    found = [(statement, spans) for statements, spans in places.values() for statement in statements]
    found += [
        (rounding.statement, [rounding.call.name_span(module.source)]) for rounding in roundings(module)
    ]
    if not found:
        return []
    from ..tables import words

    needed = ((statement, words.needs(statement), spans) for statement, spans in found)
    return [
        _Written(one, [need.requirement for need in needs], spans) for one, needs, spans in needed if needs
    ]


def _versions(module: Module, needs: Needs, target: Target) -> Iterator[int]:
    yield target.ptx
    for form in {match.form for match in module.matches}:
        yield form.lowest_ptx(target) or _NEVER
    for written in needs.written:
        yield lowest_ptx(written.rows, target) or _NEVER
    for demand in needs.demands:
        yield demand.version
