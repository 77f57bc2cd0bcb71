"""The verify step: match each call with a signature, today's or older, and check its immediates.

No target is involved.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

from .diagnostics import Diagnostic, listed
from .ir.calls import Call
from .ir.source import Source, Span
from .ir.syntax import Operand, address_space, integer_text, unmask
from .tables.forms import Form
from .tables.model import Model
from .tables.rules import fill
from .tables.signatures import Signature, Slot, Spelling

_type_of = itemgetter(0)
_MOST_SUGGESTIONS = 300
"""Finding the nearest name takes milliseconds."""


class Match(NamedTuple):
    """A valid call."""

    call: Call
    spelling: Spelling
    form: Form
    operands: tuple[Operand, ...]
    """In today's order, with those that an older signature lacks. None is cast yet."""

    def span(self, source: Source, slot: int | None = None) -> Span:
        return _span(source, self.call, self.spelling, slot)


def _span(source: Source, call: Call, spelling: Spelling, slot: int | None) -> Span:
    """Where the operand of a slot stands; failing that, where the name does."""
    index = None if slot is None else spelling.sources[slot]
    return call.name_span(source) if index is None else call.operand_spans(source)[index]


def find_spelling(model: Model, call: Call) -> Spelling | None:
    types = tuple(map(_type_of, call.operands))
    fitting = (
        s for s in model.spellings(call.name) if s.types == types and s.signature.returns == call.returns
    )
    return next(fitting, None)


class _Reading:
    """How the calls with one name and one list of types are read."""

    def __init__(self, spelling: Spelling) -> None:
        self.spelling = spelling
        self.forms: dict[tuple[Operand, ...], Form] = {}
        """By their immediates."""
        slots = spelling.signature.slots
        self.implied = tuple(_implied(spelling, slot) for slot in slots) if spelling.legacy else ()
        given = len(spelling.types)
        self.reorder = _picker([given + i if at is None else at for i, at in enumerate(spelling.sources)])
        self.immediates = _picker(spelling.signature.immediates)


def _picker(positions: Sequence[int]) -> Callable[[tuple[Operand, ...]], tuple[Operand, ...]]:
    return itemgetter(*positions) if len(positions) > 1 else lambda all_: tuple([all_[i] for i in positions])


def verify(source: Source, model: Model, calls: list[Call]) -> tuple[list[Match], list[Diagnostic]]:
    matches, errors = [], []
    readings: dict[tuple[str, ...], _Reading] = {}
    suggestions: dict[str, list[str]] = {}
    for call in calls:
        operands = call.operands
        shape = call.name, call.returns, *map(_type_of, operands)
        reading = readings.get(shape)
        if not reading:
            spelling = find_spelling(model, call)
            if not spelling:
                if model.spellings(call.name):
                    errors.append(_signature_error(source, model, call))
                else:
                    errors.append(_name_error(source, model, call, suggestions))
                continue
            reading = readings[shape] = _Reading(spelling)
        spelling = reading.spelling
        if spelling.legacy:
            operands = reading.reorder(operands + reading.implied)
        immediates = reading.immediates(operands)
        form = reading.forms.get(immediates)
        if not form:
            if error := _immediate_error(source, call, spelling, operands):
                errors.append(error)
                continue
            values = tuple(operand.integer or 0 for operand in immediates)
            form = reading.forms[immediates] = model.form(spelling.signature, values)
        matches.append(Match(call, spelling, form, operands))
    return matches, errors


def _implied(spelling: Spelling, slot: Slot) -> Operand:
    value = int(spelling.implied.get(slot.param.name, 0))
    return Operand(slot.type, integer_text(slot.type, value), value, "", "#")


def _name_error(source: Source, model: Model, call: Call, suggestions: dict[str, list[str]]) -> Diagnostic:
    if call.name not in suggestions and len(suggestions) < _MOST_SUGGESTIONS:
        suggestions[call.name] = model.nearest_names(call.name)[:1]
    advice = [f"did you mean {name}?" for name in suggestions.get(call.name, ())]
    advice.append("nvptx-isel --list shows the intrinsics")
    return source.report(
        "unknown-intrinsic", f"there is no {call.name[:200]}", call.name_span(source), help=advice
    )


def _signature_error(source: Source, model: Model, call: Call) -> Diagnostic:
    given = tuple(map(_type_of, call.operands))

    def distance(spelling: Spelling) -> tuple[bool, int, bool]:
        if len(spelling.types) != len(given):
            return True, bool(spelling.legacy), spelling.signature.name != call.name
        wrong = sum(a != b for a, b in zip(given, spelling.types, strict=True))
        return False, wrong, spelling.signature.name != call.name

    spellings = model.spellings(call.name)
    nearest = min(spellings, key=distance)
    slots = [
        slot
        for slot, index in zip(nearest.signature.slots, nearest.sources, strict=True)
        if index is not None
    ]
    advice = [
        f"expected ({', '.join(f'{slot.type} {slot.label}' for slot in slots)})",
        f"   given ({unmask(', '.join(given))[:600]})",
    ]
    if len(given) != len(slots):
        message = f"{call.name[:200]} takes {len(slots)} operands, not {len(given)}"
        advice += [f"these types fit {name}" for name in _siblings(model, nearest.signature, given)[:1]]
        return source.report("signature", message, call.name_span(source), help=advice)
    if given == nearest.types:
        message = (
            f"{call.name[:200]} returns {nearest.signature.returns}, not {unmask(call.returns) or 'this'}"
        )
        return source.report("signature", message, (call.keyword, call.callee - 1))
    index = next(i for i, type_ in enumerate(given) if type_ != nearest.types[i])
    slot = slots[index]
    message = (
        f"{slot.label} must be {listed(slot.param.types, 'or')}, not {unmask(given[index])[:80] or 'this'}"
    )
    if address_space(slot.type) is not None and address_space(given[index]) is not None:
        advice.append(f"if it points there, convert it with addrspacecast to {slot.type}")
    return source.report("signature", message, call.operand_spans(source)[index], slot.label, help=advice)


def _siblings(model: Model, signature: Signature, types: tuple[str, ...]) -> list[str]:
    """Names that differ in one axis, such as the rank, and take these types."""
    family = signature.family
    near = [i for i, axes in enumerate(family.forms) if len(axes.items() - signature.axes.items()) == 1]
    near.sort(
        key=lambda i: (
            not all(value.isdigit() for _, value in family.forms[i].items() - signature.axes.items())
        )
    )
    return [other.name for i in near for other in model.signatures_of(family, i) if other.types == types]


def _immediate_error(
    source: Source, call: Call, spelling: Spelling, operands: tuple[Operand, ...]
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
            problems.append((i, "immediate-range", message))
    if problems:
        (i, code, message), *others = problems
        slot = signature.slots[i]
        advice = [f"{slot.label} takes {slot.param.choices()}"]
        if code == "not-constant" and operands[i].kind == "%":
            advice.append("to choose at run time, branch to one call for each value")
        notes = [f"also, {other}" for *_, other in others]
        span = _span(source, call, spelling, i)
        return source.report(code, message, span, slot.label, notes=notes, help=advice)
    facts = signature.facts_with(tuple(operands[i].integer or 0 for i in signature.immediates))
    refusal = signature.refusal(facts)
    if not refusal:
        return None
    culprit = next((i for name in refusal.when for i in signature.positions(name)), None)
    label = None if culprit is None else signature.slots[culprit].label
    advice = [fill(refusal.help, signature.words(facts))] if refusal.help else []
    span = _span(source, call, spelling, culprit)
    return source.report("no-such-form", fill(refusal.why, facts), span, label, help=advice)
