"""Say where and why a module asks for more than its target and PTX version have."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...ir.entities import Function
from ...ir.module import Module
from ...ir.source import Span
from ...tables.availability import Unavailable, absent, form_too_old, lacking, too_old
from ...tables.forms import Form
from ...tables.model import Model
from ...tables.rules import Target, lowest_ptx
from .demands import Demand
from .matches import Matched
from .needs import Written

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

REFLECT = "@__nvvm_reflect", "@__nvvm_reflect_ocl", "@llvm.nvvm.reflect"


class Refusal(NamedTuple):
    error: "Diagnostic"
    function: Function | None
    opcode: str = ""
    form: Form | None = None


class Goal(NamedTuple):
    """What a module is compiled for."""

    model: Model
    target: Target
    version: int
    enough: int
    """The version at which all is there that the target has at all."""


def refused_calls(matched: Matched, goal: Goal) -> Iterator[Refusal]:
    model, target, version, enough = goal
    needs = {form: form.lowest_ptx(target) for form in {match.form for match in matched.matches}}
    reasons = {
        form: form_too_old(form, target, version, enough) if need else lacking(model, form, target)
        for form, need in needs.items()
        if not need or need > version
    }
    for match in matched.matches if reasons else ():
        if reason := reasons.get(match.form):
            label = None if reason.slot is None else match.form.signature.slots[reason.slot].label
            error = _report(matched.module, reason, match.span(reason.slot), label)
            yield Refusal(error, match.function, match.form.opcode, match.form)


def refused_text(matched: Matched, written: Sequence[Written], goal: Goal) -> Iterator[Refusal]:
    forms = {match.statement: match.form for match in matched.asm_matches}
    for one in written:
        need, form, opcode = lowest_ptx(one.rows, goal.target), forms.get(one.statement), one.statement.opcode
        if not need or need > goal.version:
            reason = too_old(opcode, need, *goal[1:]) if need else _lacking_in_asm(one, form, goal)
            for function, span in one.sites():
                yield Refusal(_report(matched.module, reason, span), function, opcode, form)


def refused_demands(module: Module, demands: Sequence[Demand], goal: Goal) -> Iterator[Refusal]:
    for demand in demands:
        need = demand.lowest_ptx(goal.target)
        if not need:
            advice = [f"use -mcpu=sm_{demand.sm} or later"]
            message = f"{demand.what} is not available on {goal.target.name}"
            yield Refusal(module.report("target-feature", message, demand.span, help=advice), None)
        elif need > goal.version:
            yield Refusal(_report(module, too_old(demand.what, need, *goal[1:]), demand.span), None)


def _report(module: Module, reason: Unavailable, span: Span, label: str | None = None) -> "Diagnostic":
    return module.report(reason.code, reason.message, span, label, notes=reason.notes, help=reason.help)


def _lacking_in_asm(written: Written, form: Form | None, goal: Goal) -> Unavailable:
    """ptxas decides which targets have it. Its intrinsic has the better words."""
    statement, model, target = written.statement, goal.model, goal.target
    reason = absent(model, [statement.opcode], written.rows, target)
    if form and not form.lowest_ptx(target):
        notes = [f"{statement.opcode} is {form.signature.name}"]
        return reason._replace(message=lacking(model, form, target).message, notes=notes)
    culprits = [
        word for need in written.needs if not need.requirement.lowest_ptx(target) for word in need.words
    ]
    if spelt := [word for word in dict.fromkeys(culprits) if word in statement.words or word[0] == "%"]:
        return reason._replace(notes=[f"that is because of {', '.join(spelt)}"])
    return reason


def chosen_by_reflection(module: Module) -> set[str]:
    """The functions that may be dead code once a function above them has asked for the architecture."""
    return module.reachable(module.reaching(REFLECT))
