"""The words for a call that matches nothing in the tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...diagnostics import listed
from ...ir.instructions import Call
from ...ir.module import Module
from ...ir.values import Value
from ...tables.model import Model
from ...tables.rules import fill
from ...tables.signatures import Signature, Spelling
from ..analysis.calls import called_name
from .matches import slot_span

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

_MOST_SUGGESTIONS = 100
"""Finding the nearest name takes milliseconds."""


def name_errors(module: Module, model: Model, calls: list[Call]) -> list[Diagnostic]:
    names = list(dict.fromkeys(called_name(call.callee) for call in calls))[:_MOST_SUGGESTIONS]
    nearest = {name: [f"did you mean {near}?" for near in model.nearest_names(name)[:1]] for name in names}
    return [
        module.report(
            "unknown-intrinsic",
            f"there is no {called_name(call.callee)[:200]}",
            call.callee_span,
            help=[*nearest.get(called_name(call.callee), ()), "nvptx-isel --list shows the intrinsics"],
        )
        for call in calls
    ]


def signature_error(module: Module, model: Model, call: Call) -> Diagnostic:
    name, given = called_name(call.callee), tuple(operand.type for operand in call.operands)

    def distance(spelling: Spelling) -> tuple[bool, int, bool]:
        if len(spelling.types) != len(given):
            return True, bool(spelling.legacy), spelling.signature.name != name
        wrong = sum(a != b for a, b in zip(given, spelling.types, strict=True))
        return False, wrong, spelling.signature.name != name

    spellings = model.spellings(name)
    nearest = min(spellings, key=distance)
    slots = [
        slot
        for slot, index in zip(nearest.signature.slots, nearest.sources, strict=True)
        if index is not None
    ]
    advice = [
        f"expected ({', '.join(f'{slot.type} {slot.label}' for slot in slots)})",
        f"   given ({', '.join(given)[:600]})",
    ]
    if len(given) != len(slots):
        message = f"{name[:200]} takes {len(slots)} operands, not {len(given)}"
        advice += [f"these types fit {other}" for other in _siblings(model, nearest.signature, given)[:1]]
        return module.report("signature", message, call.callee_span, help=advice)
    if given == nearest.types:
        message = f"{name[:200]} returns {nearest.returns}, not {call.type[:200]}"
        return module.report("signature", message, call.opcode_span.through(call.type_span))
    index = next(i for i, type_ in enumerate(given) if type_ != nearest.types[i])
    slot = slots[index]
    wanted = listed(slot.param.types if slot.param.overloaded else [slot.type], "or")
    message = f"{slot.label} must be {wanted}, not {given[index][:80]}"
    if slot.type.space is not None and given[index].space is not None:
        advice.append(f"if it points there, convert it with addrspacecast to {slot.type}")
    return module.report("signature", message, call.argument_places()[index].whole, slot.label, help=advice)


def _siblings(model: Model, signature: Signature, types: tuple[str, ...]) -> list[str]:
    """Names that differ in one axis, such as the rank, and take these types."""
    family = signature.family
    near = [i for i, axes in enumerate(family.forms) if len(axes.items() - signature.axes.items()) == 1]
    near.sort(
        key=lambda i: (
            not all(value.isdigit() for _, value in family.forms[i].items() - signature.axes.items())
        )
    )
    return [
        other.name
        for i in near
        for other in model.group_of(family).signatures_of(family, i)
        if other.types == types
    ]


def immediate_error(
    module: Module, call: Call, spelling: Spelling, operands: tuple[Value, ...]
) -> Diagnostic | None:
    signature = spelling.signature
    problems = []
    for i in signature.immediates:
        slot, value = signature.slots[i], operands[i].integer
        values = slot.param.values or range(0)
        if value is None:
            problems.append(
                (i, "not-constant", f"{slot.label} must be a constant, as it selects the instruction")
            )
        elif value not in values:
            message = f"immarg value {value} for arg {i} out of range [{values.start},{values.stop})"
            if values.start <= value < values.stop:
                message = f"immarg value {value} for arg {i} is no multiple of {values.step}"
            problems.append((i, "immediate-range", message))
    if problems:
        (i, code, message), *others = problems
        slot = signature.slots[i]
        advice = [f"{slot.label} takes {slot.param.choices()}"]
        if code == "not-constant" and operands[i].kind == "local":
            advice.append("to choose at run time, branch to one call for each value")
        notes = [f"also, {other}" for *_, other in others]
        span = slot_span(call, spelling, i)
        return module.report(code, message, span, slot.label, notes=notes, help=advice)
    facts = signature.facts_with(tuple(operands[i].integer or 0 for i in signature.immediates))
    refusal = signature.refusal(facts)
    if not refusal:
        return None
    culprit = next((i for name in refusal.when for i in signature.positions(name)), None)
    label = None if culprit is None else signature.slots[culprit].label
    advice = [fill(refusal.help, signature.words(facts))] if refusal.help else []
    span = slot_span(call, spelling, culprit)
    return module.report("no-such-form", fill(refusal.why, facts), span, label, help=advice)


def constant_error(
    module: Module, call: Call, spelling: Spelling, operands: tuple[Value, ...]
) -> Diagnostic | None:
    for i in spelling.signature.constants:
        slot, value = spelling.signature.slots[i], operands[i].integer
        if value is None and slot.param.is_constant:
            message = f"{slot.label} must be a constant, as the instruction holds it"
            return module.report("not-constant", message, slot_span(call, spelling, i), slot.label)
        if value is not None and slot.param.within and value not in slot.param.within:
            message = f"{slot.label} takes {slot.param.choices()}, not {value}"
            return module.report("immediate-range", message, slot_span(call, spelling, i), slot.label)
    return None
