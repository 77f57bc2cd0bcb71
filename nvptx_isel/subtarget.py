"""The select step: check each call's form against the target and the PTX version."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from .diagnostics import CompileError, Diagnostic, about_file, did_you_mean, listed
from .ir.source import Source
from .ir.syntax import hidden, unmask
from .tables.forms import Form
from .tables.model import Model
from .tables.rules import Requirement, Target, fill, version_text
from .verify import Match

_TARGET_CPU = re.compile(rf'"{hidden("target-cpu")}"\s*=\s*"([^"]+)"')


def working_targets(model: Model, forms: Iterable[Form]) -> dict[Target, int]:
    """The targets that have every form, each with the lowest PTX version at which it does."""
    features = {row.feature.name: row.feature for form in set(forms) for row in form.requires}.values()
    needs = {t: [t.ptx, *(f.lowest_ptx(t) or 0 for f in features)] for t in model.targets.values()}
    return {target: max(versions) for target, versions in needs.items() if all(versions)}


def module_target(source: Source, model: Model, matches: list[Match]) -> Target:
    """The target that the module's functions name."""
    named = {unmask(found[1]): found.span(1) for found in _TARGET_CPU.finditer(source.masked)}
    if len(named) == 1 and min(named) in model.targets:
        return model.targets[min(named)]
    working = working_targets(model, (match.form for match in matches))
    # ptxas 13 has dropped the oldest targets, so they are no help to a module without copies.
    best = _best([target for target in working if target.sm >= 75] or working, None)
    advice = [f"pass -mcpu={best.name}, which has every copy in the module"] if best else []
    if not named:
        message = 'no target: there is no -mcpu, and the module has no "target-cpu"'
        raise CompileError(about_file(source.name, "no-target", message, help=advice))
    name, span = [*named.items()][-1]
    if len(named) > 1:
        message = f"the module's functions name different targets: {listed(list(named)[:8])[:200]}"
    else:
        message, advice = (
            f"the module names the unknown target {name[:80]!r}",
            did_you_mean(name, model.targets) + advice,
        )
    raise CompileError(source.report("no-target", message, span, help=advice))


class Selected(NamedTuple):
    refused: set[Form]
    version: int
    errors: list[Diagnostic]


class Unavailable(NamedTuple):
    code: str
    message: str
    slot: int | None
    notes: list[str]
    help: list[str]


def select(source: Source, model: Model, matches: list[Match], target: Target, asked: int | None) -> Selected:
    errors = []
    needs = {form: form.lowest_ptx(target) for form in {match.form for match in matches}}
    lowest = max([target.ptx, *filter(None, needs.values())])
    if asked and asked < target.ptx:
        message = f"{target.name} needs PTX {version_text(target.ptx)} or later, not {version_text(asked)}"
        errors.append(about_file(source.name, "ptx-version", message, help=[_version_advice(lowest)]))
        asked = None
    version = asked or lowest
    refusals = {
        form: _too_old(form, target, version, lowest) if need else lacking(model, form, target)
        for form, need in needs.items()
        if not need or need > version
    }
    for match in matches if refusals else ():
        if refusal := refusals.get(match.form):
            code, message, slot, notes, advice = refusal
            label = None if slot is None else match.form.signature.slots[slot].label
            errors.append(
                source.report(code, message, match.span(source, slot), label, notes=notes, help=advice)
            )
    return Selected(set(refusals), version, errors)


def _version_advice(version: int) -> str:
    return f"pass -mattr=+ptx{version}, or leave -mattr out to get the lowest version that works"


def what(form: Form, requirement: Requirement) -> str:
    """The part of a call that needs a feature."""
    return fill(requirement.what, form.facts) or form.signature.family.about


def _slot(form: Form, requirement: Requirement) -> int | None:
    return next(iter(form.signature.positions(requirement.operand)), None)


def _too_old(form: Form, target: Target, version: int, enough: int) -> Unavailable:
    need = form.lowest_ptx(target) or enough
    row = next(row for row in form.requires if row.feature.lowest_ptx(target) == need)
    message = (
        f"{what(form, row)} needs PTX {version_text(need)} on {target.name}, not {version_text(version)}"
    )
    return Unavailable("ptx-version", message, _slot(form, row), [], [_version_advice(enough)])


def lacking(model: Model, form: Form, target: Target) -> Unavailable:
    first, *others = missing = [row for row in form.requires if not row.feature.lowest_ptx(target)]
    notes = [f"{target.name} also lacks {what(form, row)}" for row in others]
    working = list(working_targets(model, [form]))
    advice = []
    if best := _best(working, target):
        rest = [other for other in working if other != best]
        also = f"; {name_targets(model, rest)} also {'has' if len(rest) == 1 else 'have'} it" if rest else ""
        if _is_open_ended(model, working):
            also = f"; every target from sm_{working[0].sm} on has it"
        advice.append(f"use -mcpu={best.name}{also}")
    other = alternative(model, form)
    if other and other.lowest_ptx(target) and all(row.operand in other.facts for row in missing):
        advice.append(
            f"or use {other.signature.name} ({other.signature.family.about}), which {target.name} has"
        )
    message = f"{what(form, first)} is not available on {target.name}"
    return Unavailable("target-feature", message, _slot(form, first), notes, advice)


def alternative(model: Model, form: Form) -> Form | None:
    """The same form in the family that its pattern names as a fallback."""
    family = model.families.get(form.pattern.alternative)
    if not family or form.signature.axes not in family.forms:
        return None
    signature = model.signatures_of(family, family.forms.index(form.signature.axes))[0]
    wanted = [form.facts.get(signature.slots[i].param.name, "0") for i in signature.immediates]
    fitting = (choice for choice in signature.domain() if list(map(str, choice)) == wanted)
    return next((model.form(signature, choice) for choice in fitting), None)


def _best(targets: Iterable[Target], current: Target | None) -> Target | None:
    """The smallest step from the current target, to the most portable suffix."""
    return min(
        targets,
        key=lambda t: (not current or t.sm != current.sm, t.sm, "fa".find(t.suffix or "-")),
        default=None,
    )


def _is_open_ended(model: Model, targets: list[Target]) -> bool:
    return len(targets) > 3 and targets == [t for t in model.targets.values() if t.sm >= targets[0].sm]


def name_targets(model: Model, targets: list[Target]) -> str:
    """A set of targets in few words."""
    if _is_open_ended(model, targets):
        return f"sm_{targets[0].sm} and later"
    names = {target.name for target in targets}
    paired = [
        f"sm_{t.sm}"
        for t in targets
        if t.suffix == "a" and f"sm_{t.sm}f" in names and f"sm_{t.sm}" not in names
    ]
    if len(paired) < 2:
        return listed(target.name for target in targets)
    single = [target.name for target in targets if f"sm_{target.sm}" not in paired]
    return listed([*single, f"the a and f targets of {listed(paired)}"])
