"""The select step: check every call and asm statement against the target, and choose the PTX version."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ..diagnostics import Diagnostic, about_file
from ..hazards.operands import Alignments, align_shared
from ..ir.source import Source, Span
from ..ir.symbols import Symbols
from ..options import Options
from ..ptx.tokens import Statement
from ..tables import words
from ..tables.availability import Unavailable, absent, form_too_old, lacking, too_old, version_advice
from ..tables.forms import Form
from ..tables.matches import Module
from ..tables.model import Model
from ..tables.rules import Requirement, Target, lowest_ptx, version_text
from .libraries import Unit
from .rounding import roundings
from .target import Demand, demands, module_target, requested_version

_REFLECT = {"@__nvvm_reflect", "@__nvvm_reflect_ocl", "@llvm.nvvm.reflect"}


class Deferred(NamedTuple):
    """A refusal that stands only if the instruction is still there once `__nvvm_reflect` is folded."""

    opcode: str
    intrinsic: str
    error: Diagnostic


class Selected(NamedTuple):
    units: tuple[Unit, ...]
    """The module, and then its libraries."""
    target: Target | None
    version: int
    refused: frozenset[Form]
    deferred: tuple[Deferred, ...]
    alignments: Alignments
    diagnostics: tuple[Diagnostic, ...]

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


class _Needs(NamedTuple):
    """What a module needs beside its intrinsics."""

    written: list[_Written]
    demands: list[Demand]


def select(units: tuple[Unit, ...], options: Options) -> Selected:
    module, model = units[0].module, options.model
    found = [*model.warnings, *(d for unit in units for d in [*unit.module.diagnostics, *unit.diagnostics])]
    alignments = align_shared(module, options)
    found += alignments.notes
    target = options.target or module_target(module, model)
    if isinstance(target, Diagnostic):
        return Selected(units, None, 0, frozenset(), (), alignments, (*found, target))
    needs = [
        _Needs(written_instructions(unit.used), list(demands(unit.used.symbols, target, options.short_ptr)))
        for unit in units
    ]
    lowest = max(
        need for unit, its in zip(units, needs, strict=True) for need in _versions(unit.used, its, target)
    )
    version = options.ptx or max(lowest, requested_version(module, model))
    if version < target.ptx:
        message = f"{target.name} needs PTX {version_text(target.ptx)} or later, not {version_text(version)}"
        found.append(about_file(module.source.name, "ptx-version", message, help=[version_advice(lowest)]))
        version = lowest
    refused, deferred = set[Form](), []
    for unit, its in zip(units, needs, strict=True):
        symbols = unit.module.symbols
        may_be_dead = _chosen_by_reflection(symbols)
        for span, opcode, form, error in _refusals(unit.used, its, model, target, version, lowest):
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
    needed = ((statement, words.needs(statement), spans) for statement, spans in found)
    return [
        _Written(one, [need.requirement for need in needs], spans) for one, needs, spans in needed if needs
    ]


def _versions(module: Module, needs: _Needs, target: Target) -> Iterator[int]:
    yield target.ptx
    for form in {match.form for match in module.matches}:
        yield form.lowest_ptx(target) or 0
    for written in needs.written:
        yield lowest_ptx(written.rows, target) or 0
    for demand in needs.demands:
        yield demand.version


def _refusals(
    module: Module, others: _Needs, model: Model, target: Target, version: int, enough: int
) -> Iterator[tuple[Span, str, Form | None, Diagnostic]]:
    source = module.source
    report = partial(_report, source)
    needs = {form: form.lowest_ptx(target) for form in {match.form for match in module.matches}}
    refusals = {
        form: form_too_old(form, target, version, enough) if need else lacking(model, form, target)
        for form, need in needs.items()
        if not need or need > version
    }
    for match in module.matches if refusals else ():
        if refusal := refusals.get(match.form):
            label = None if refusal.slot is None else match.form.signature.slots[refusal.slot].label
            span = match.span(source, refusal.slot)
            yield span, match.form.opcode, match.form, report(refusal, span, label)
    forms = {match.statement: match.form for match in module.asm_matches}
    for statement, rows, spans in others.written:
        need, form = lowest_ptx(rows, target), forms.get(statement)
        if need and need <= version:
            continue
        if need:
            refusal = too_old(statement.opcode, need, target, version, enough)
        else:
            refusal = _lacking_in_asm(model, statement, form, target)
        yield from ((span, statement.opcode, form, report(refusal, span)) for span in spans)
    for what, need, span in others.demands:
        if need > version:
            yield span, "", None, report(too_old(what, need, target, version, enough), span)


def _report(source: Source, refusal: Unavailable, span: Span, label: str | None = None) -> Diagnostic:
    return source.report(refusal.code, refusal.message, span, label, notes=refusal.notes, help=refusal.help)


def _lacking_in_asm(model: Model, statement: Statement, form: Form | None, target: Target) -> Unavailable:
    """ptxas decides which targets have it. Its intrinsic has the better words."""
    needs = words.needs(statement)
    refusal = absent(model, [statement.opcode], [need.requirement for need in needs], target)
    if form and not form.lowest_ptx(target):
        notes = [f"{statement.opcode} is {form.signature.name}"]
        return refusal._replace(message=lacking(model, form, target).message, notes=notes)
    culprits = [word for need in needs if not need.requirement.lowest_ptx(target) for word in need.words]
    if spelt := [word for word in dict.fromkeys(culprits) if word in statement.words or word[0] == "%"]:
        return refusal._replace(notes=[f"that is because of {', '.join(spelt)}"])
    return refusal


def _chosen_by_reflection(symbols: Symbols) -> set[str]:
    """The functions that may be dead code once a function above them has asked for the architecture."""
    if not symbols.source.may_have("nvvm_reflect", "nvvm.reflect"):
        return set()
    return symbols.reachable(symbols.reaching(_REFLECT))
