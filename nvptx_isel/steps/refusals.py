"""Say where and why a module asks for more than its target and PTX version have."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ..ir.source import Source, Span
from ..ir.symbols import Symbols
from ..ptx.tokens import Statement
from ..tables import words
from ..tables.availability import Unavailable, absent, form_too_old, lacking, too_old
from ..tables.forms import Form
from ..tables.matches import Module
from ..tables.model import Model
from ..tables.rules import Target, lowest_ptx

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic
    from .select import Needs

_REFLECT = {"@__nvvm_reflect", "@__nvvm_reflect_ocl", "@llvm.nvvm.reflect"}


class Deferred(NamedTuple):
    """A refusal that stands only if the instruction is still there once `__nvvm_reflect` is folded."""

    opcode: str
    intrinsic: str
    error: Diagnostic


def find_refusals(
    module: Module, others: Needs, model: Model, target: Target, version: int, enough: int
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


def chosen_by_reflection(symbols: Symbols) -> set[str]:
    """The functions that may be dead code once a function above them has asked for the architecture."""
    if not symbols.source.may_have("nvvm_reflect", "nvvm.reflect"):
        return set()
    return symbols.reachable(symbols.reaching(_REFLECT))
