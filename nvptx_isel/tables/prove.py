"""Prove a set of tables by enumeration.

Every name a row uses exists, every row is reached, no two spellings overlap, and every valid call
composes an instruction. So a broken table fails when it is loaded, and never in a compilation.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from math import prod

from ..diagnostics import did_you_mean
from ..ir.syntax import address_space
from ..limits import MAX_FORMS, MAX_NESTING
from .forms import RESULT, Form
from .model import Model
from .node import table_error
from .rules import HOLE, Facts, Family, Keep, Legacy, Origin, Param, Pattern, Refusal, Requirement, holds
from .signatures import Signature, base_name


def prove(model: Model, proven: Model | None = None) -> None:
    """Families that `proven` has unchanged are not enumerated again."""
    for key, pattern in model.patterns.items():
        _known(pattern.origin, "intrinsic", [key, *filter(None, [pattern.alternative])], model.families)
    for key, family in model.families.items():
        if key not in model.patterns:
            raise table_error(family.origin, f"has no pattern: add [pattern.{key}] to a file in patterns/")
        if proven and (family, model.patterns[key]) == (proven.families.get(key), proven.patterns.get(key)):
            continue
        _check_names(family, model.patterns[key])
        _check_size(family)
        _check_forms(model, family, model.patterns[key])
    _check_overlaps(model)
    _check_hazards(model)


def _known(origin: Origin, what: str, names: Iterable[str], known: Iterable[str]) -> None:
    choices = set(known)
    for name in names:
        if name not in choices:
            raise table_error(origin, f"there is no {what} {name!r}", did_you_mean(name, choices))


def _check_names(family: Family, pattern: Pattern) -> None:
    axes = {axis for form in family.forms for axis in form}
    params = {param.name for param in family.params}
    immediates = {param.name for param in family.params if param.values}
    facts = axes | params | {"family"}
    if clash := (axes & params) | ((axes | params) & {RESULT, "family"}):
        raise table_error(family.origin, f"the name {min(clash)!r} is taken")
    if not family.forms:
        raise table_error(family.origin, "has no forms")
    _known(family.origin, "axis", HOLE.findall(family.name), axes)
    for param in family.params:
        _known(param.origin, "axis", param.when, axes)
    for legacy in family.legacy:
        _known(legacy.origin, "axis or immediate", HOLE.findall(legacy.name), axes | immediates)
        _known(legacy.origin, "parameter", legacy.missing, params)
        pointers = {
            p.name for p in family.params if address_space(p.types[0]) is not None and p.repeat is None
        }
        _known(legacy.origin, "pointer parameter", legacy.cast, pointers)
        for param in family.params:
            takes_zero = param.types[0][0] == "i" and (not param.values or 0 in param.values)
            if param.name in legacy.missing and not takes_zero and f"{{{param.name}}}" not in legacy.name:
                raise table_error(legacy.origin, f"{param.name} cannot be missing, as it cannot be 0")
    rows: list[Legacy | Refusal | Requirement | Keep] = [*family.legacy, *family.refuse, *pattern.requires]
    for row in [*rows, *pattern.keep]:
        _known(row.origin, "axis or parameter", row.when, facts)
    for requirement in pattern.requires:
        _known(requirement.origin, "axis or parameter", filter(None, [requirement.operand]), facts)
    _known(pattern.origin, "axis or parameter", HOLE.findall(pattern.opcode), facts)
    operands = re.findall(r"\w+", pattern.operands)
    _known(pattern.origin, "operand", operands, axes | params | ({RESULT} if family.returns else set()))
    if sum(map(pattern.operands.count, "[{")) > MAX_NESTING:
        raise table_error(pattern.origin, "operands has too many brackets")
    if family.returns and RESULT not in operands:
        raise table_error(pattern.origin, f"operands must have {RESULT}, as the intrinsic returns a value")
    _known(pattern.origin, "parameter", [*pattern.literal, *(row.operand for row in pattern.keep)], params)
    for param in family.params:
        if not param.values and param.name not in operands:
            raise table_error(pattern.origin, f"operands leaves out {param.name}")


def _check_size(family: Family) -> None:
    def choices(param: Param) -> int:
        casts = any(param.name in legacy.cast for legacy in family.legacy)
        return len(param.values or param.types) * (1 + casts)

    sizes = (prod(choices(p) for p in family.params if holds(p.when, axes)) for axes in family.forms)
    if sum(sizes) > MAX_FORMS:
        raise table_error(family.origin, f"has more than the limit of {MAX_FORMS} forms")


def _check_forms(model: Model, family: Family, pattern: Pattern) -> None:
    signatures = [s for form in range(len(family.forms)) for s in model.signatures_of(family, form)]
    valid: list[Facts] = []
    for signature in signatures:
        _check_signature(signature)
        for immediates in signature.domain():
            form = Form(signature, pattern, immediates)
            if not any(map(form.lowest_ptx, reversed(model.targets.values()))):
                raise table_error(pattern.origin, f"no target has all the features of {form.opcode}")
            valid.append(form.facts)
    for rows in pattern.requires, pattern.keep, family.legacy:
        _check_reached([row for row in rows if _is_own(row.origin, family, pattern)], valid)
    _check_reached([p for p in family.params if _is_own(p.origin, family, pattern)], family.forms)


def _is_own(origin: Origin, family: Family, pattern: Pattern) -> bool:
    """A shared row may serve only some of the families that name it."""
    return origin.key.startswith((f"{family.origin.key}.", f"{pattern.origin.key}."))


def _check_reached(rows: Iterable[Param | Legacy | Requirement | Keep], calls: Sequence[Facts]) -> None:
    for row in rows:
        if not any(holds(row.when, facts) for facts in calls):
            raise table_error(row.origin, "no valid call meets this row's when")


def _check_signature(signature: Signature) -> None:
    family = signature.family
    for axis in HOLE.findall(family.name):
        value = signature.axes.get(axis)
        if value is not None and axis in family.spell and value not in family.spell[axis]:
            raise table_error(family.origin, f"spell.{axis} has no spelling for {value!r}")
    if not re.fullmatch(r"[\w.]+", base_name(family, signature.axes), re.A):
        raise table_error(family.origin, f"{signature.name!r} is not a valid name")
    seen: dict[str, Param] = {}
    for slot in signature.slots:
        if seen.setdefault(slot.param.name, slot.param) is not slot.param:
            raise table_error(
                slot.param.origin, f"{signature.name} has two parameters named {slot.param.name}"
            )


def _check_overlaps(model: Model) -> None:
    for name in model.names():
        seen: dict[tuple[str, ...], tuple[Signature, Origin]] = {}
        for spelling in model.spellings(name):
            signature = spelling.signature
            origin = (spelling.legacy or signature.family).origin
            first, where = seen.setdefault(spelling.types, (signature, origin))
            if first is not signature and where == origin:
                raise table_error(origin, f"two forms are both {name}", ["put each axis in the name"])
            if first is not signature:
                advice = f"to replace a family, use its key: [intrinsic.{first.family.key}]"
                raise table_error(origin, f"{name} is also defined by {where}", [advice])


def _check_hazards(model: Model) -> None:
    params = {param.name for family in model.families.values() for param in family.params}
    axes = {axis for family in model.families.values() for form in family.forms for axis in form}
    for hazard in model.hazards:
        _known(hazard.origin, "parameter", hazard.operands, params)
        _known(hazard.origin, "axis or parameter", hazard.when, params | axes | {"family"})
        _known(hazard.origin, "intrinsic", hazard.when.get("family", ()), model.families)
        _known(hazard.origin, "axis", [hazard.limit] if isinstance(hazard.limit, str) else [], axes)
