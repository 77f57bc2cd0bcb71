"""Prove a set of tables by enumeration.

Every name and value that a row uses exists, every row of a family is reached, no two spellings overlap,
and every valid call composes an instruction. So a broken table fails when it is loaded.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import prod
from typing import NamedTuple

from ..diagnostics import CompileError, did_you_mean
from ..ir.asm import constraint
from ..limits import MAX_FORMS, MAX_NESTING
from .forms import OPERAND_TOKEN, Form
from .model import Group, Model
from .node import table_error
from .rules import (
    HOLE,
    RESULT,
    Facts,
    Family,
    Hazard,
    Keep,
    Legacy,
    Origin,
    Param,
    Pattern,
    Refusal,
    Requirement,
    Via,
    When,
    holds,
)
from .signatures import Signature, base_name


class Mistyped(NamedTuple):
    """A value in a `when` that no family which uses the row can have. Such a value turns its rule off."""

    origin: Origin
    problem: str
    help: list[str]

    def error(self) -> CompileError:
        return table_error(self.origin, self.problem, self.help)


def prove(model: Model) -> None:
    """Every group."""
    for group in model.groups():
        _prove_group(model, group, {})
        for mistyped in _mistyped(group, model.hazards if group is model.main else []):
            raise mistyped.error()
    _check_hazards(model)


def prove_user_tables(model: Model, built_in: Model) -> list[Mistyped]:
    """What users' tables add or change. Any other fault is raised."""
    _prove_group(model, model.main, built_in.main.families)
    _check_hazards(model)
    return list(_mistyped(model.main, model.hazards))


def _prove_group(model: Model, group: Group, proven: dict[str, Family]) -> None:
    def outline(family: Family | None) -> object:
        """Whether a user's target inherits a feature has no bearing on the proof."""
        if not family:
            return None
        rows = tuple(
            row._replace(feature=row.feature._replace(is_inherited=False)) for row in family.pattern.requires
        )
        return family._replace(pattern=family.pattern._replace(requires=rows))

    for key, family in group.families.items():
        pattern = family.pattern
        _known(pattern.origin, "intrinsic", filter(None, [pattern.alternative]), group.families)
        if outline(family) != outline(proven.get(key)):
            _check_names(family, pattern)
            _check_size(family)
            _check_forms(model, group, family)
    _check_overlaps(group)


def _values(family: Family) -> dict[str, set[str]]:
    """What each fact of a family can be."""
    values: dict[str, set[str]] = defaultdict(set, family={family.key})
    for axes in family.forms:
        for axis, value in axes.items():
            values[axis].add(value)
    for param in family.params:
        values[param.name].update(map(str, param.values) if param.values else param.types)
    return values


def _mistyped(group: Group, hazards: Sequence[Hazard]) -> Iterator[Mistyped]:
    conditions: dict[tuple[Origin, str, tuple[str, ...]], set[str]] = defaultdict(set)
    for family in group.families.values():
        pattern, values = family.pattern, _values(family)
        rows: list[Param | Legacy | Refusal | Requirement | Keep | Via | Hazard] = [
            *family.params, *family.returns, *family.legacy, *family.refuse,
            *pattern.requires, *pattern.keep, *pattern.via, *hazards,
        ]  # fmt: skip
        whens: list[tuple[Origin, When]] = [(row.origin, row.when) for row in rows]
        for origin, when in [*whens, *((pattern.origin, when) for when in pattern.new)]:
            for key, wanted in when.items():
                conditions[origin, key, wanted] |= values[key]
    for (origin, key, wanted), possible in conditions.items():
        for value in wanted:
            if value not in possible:
                place = Origin(origin.file, f"{origin.key}.when.{key}")
                yield Mistyped(place, f"{key} is never {value!r}", did_you_mean(value, sorted(possible)))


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
        pointers = {p.name for p in family.params if p.types[0].startswith("ptr") and p.repeat is None}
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
    operands = [token for token in OPERAND_TOKEN.findall(pattern.operands) if token[0] not in "'[]{}|"]
    results = {name for param in family.returns for name in (RESULT, param.name)}
    _known(pattern.origin, "operand", operands, axes | params | results)
    for via in pattern.via:
        _known(via.origin, "operand", [via.operand], params | results)
    if sum(map(pattern.operands.count, "[{")) > MAX_NESTING:
        raise table_error(pattern.origin, "operands has too many brackets")
    if RESULT not in operands and not all(param.name in operands for param in family.returns):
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


def _check_forms(model: Model, group: Group, family: Family) -> None:
    pattern = family.pattern
    signatures = [s for form in range(len(family.forms)) for s in group.signatures_of(family, form)]
    valid: list[Facts] = []
    for signature in signatures:
        _check_signature(signature)
        for immediates in signature.domain():
            form = Form(signature, immediates)
            if not form.is_native:
                _check_registers(form)
            if not any(map(form.lowest_ptx, reversed(model.targets.values()))):
                raise table_error(pattern.origin, f"no target has all the features of {form.opcode}")
            valid.append(form.facts)
    for rows in pattern.requires, pattern.keep, family.legacy:
        _check_reached([row for row in rows if _is_own(row.origin, family, pattern)], valid)
    _check_reached([p for p in family.params if _is_own(p.origin, family, pattern)], family.forms)


def _check_registers(form: Form) -> None:
    """Inline asm must be able to hold each operand."""
    narrowed = {
        row.operand for row in form.pattern.via if row.register == "b8" and holds(row.when, form.facts)
    }
    for slot in [*form.signature.slots, *form.signature.results]:
        type_ = slot.type.scalar if slot.param.is_spread else slot.type
        fits = (
            constraint(type_, False)
            or type_ == "<2 x float>"
            or (type_ == "i8" and slot.param.name in narrowed)
        )
        if not fits and not slot.param.values:
            advice = "a vector can be spread over registers, and an i8 can pass via a b8 register"
            raise table_error(slot.param.origin, f"{slot.type} fits no register", [advice])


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


def _check_overlaps(group: Group) -> None:
    for name in group.names():
        seen: dict[tuple[str, ...], tuple[Signature, Origin]] = {}
        for spelling in group.spellings(name):
            signature = spelling.signature
            origin = (spelling.legacy or signature.family).origin
            first, where = seen.setdefault(spelling.types, (signature, origin))
            if first is not signature and where == origin:
                raise table_error(origin, f"two forms are both {name}", ["put each axis in the name"])
            if first is not signature:
                advice = f"to replace a family, use its key: [intrinsic.{first.family.key}]"
                raise table_error(origin, f"{name} is also defined by {where}", [advice])


def _check_hazards(model: Model) -> None:
    params = {param.name for family in model.main.families.values() for param in family.params}
    axes = {axis for family in model.main.families.values() for form in family.forms for axis in form}
    for hazard in model.hazards:
        _known(hazard.origin, "parameter", hazard.operands, params)
        _known(hazard.origin, "axis or parameter", hazard.when, params | axes | {"family"})
        _known(hazard.origin, "intrinsic", hazard.when.get("family", ()), model.main.families)
        _known(hazard.origin, "axis", [hazard.limit] if isinstance(hazard.limit, str) else [], axes)
