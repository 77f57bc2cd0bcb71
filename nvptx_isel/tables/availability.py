"""Which targets have a form, and the words for one that lacks it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..diagnostics import listed
from .forms import Form
from .model import Model
from .rules import Requirement, Target, fill, lowest_ptx, version_text

OLDEST_ASSEMBLED = 75
"""ptxas 13 has dropped the targets below this one."""


class Unavailable(NamedTuple):
    code: str
    message: str
    slot: int | None
    notes: list[str]
    help: list[str]


def working_targets(model: Model, rows: Iterable[Requirement]) -> dict[Target, int]:
    """The targets that meet every requirement, each with the lowest PTX version at which it does."""
    distinct = {(row.feature.on, row.ptx): row for row in rows}.values()
    versions = {target: lowest_ptx(distinct, target) for target in model.targets.values()}
    return {target: version for target, version in versions.items() if version}


def what(form: Form, requirement: Requirement) -> str:
    """The part of a call that needs a feature."""
    family = form.signature.family
    return fill(requirement.what, form.facts) or (form.opcode if family.group else family.about)


def version_advice(version: int) -> str:
    return f"pass -mattr=+ptx{version}, or leave -mattr out to get the lowest version that works"


def too_old(subject: str, need: int, target: Target, version: int, enough: int) -> Unavailable:
    message = f"{subject} needs PTX {version_text(need)} on {target.name}, not {version_text(version)}"
    return Unavailable("ptx-version", message, None, [], [version_advice(enough)])


def absent(model: Model, parts: Sequence[str], rows: Iterable[Requirement], target: Target) -> Unavailable:
    """`parts` names what the target lacks, and `rows` are all the requirements."""
    first, *others = dict.fromkeys(parts)
    working = list(working_targets(model, rows))
    advice = []
    if best := best_target(working, target):
        rest = [other for other in working if other != best]
        if _is_open_ended(model, working):
            also = f"; every target from sm_{working[0].sm} on has it"
        elif rest:
            also = f"; {name_targets(model, rest)} also {'has' if len(rest) == 1 else 'have'} it"
        else:
            also = ""
        advice.append(f"use -mcpu={best.name}{also}")
    notes = [f"{target.name} also lacks {part}" for part in others]
    return Unavailable("target-feature", f"{first} is not available on {target.name}", None, notes, advice)


def _slot(form: Form, requirement: Requirement) -> int | None:
    return next(iter(form.signature.positions(requirement.operand)), None)


def form_too_old(form: Form, target: Target, version: int, enough: int) -> Unavailable:
    need = form.lowest_ptx(target) or enough
    row = next(row for row in form.requires if row.lowest_ptx(target) == need)
    return too_old(what(form, row), need, target, version, enough)._replace(slot=_slot(form, row))


def lacking(model: Model, form: Form, target: Target) -> Unavailable:
    missing = [row for row in form.requires if not row.lowest_ptx(target)]
    refusal = absent(model, [what(form, row) for row in missing], form.requires, target)
    other = alternative(model, form)
    if other and other.lowest_ptx(target) and all(row.operand in other.facts for row in missing):
        refusal.help.append(
            f"or use {other.signature.name} ({other.signature.family.about}), which {target.name} has"
        )
    return refusal._replace(slot=_slot(form, missing[0]))


def alternative(model: Model, form: Form) -> Form | None:
    """The same form in the family that its pattern names as a fallback."""
    group = model.group_of(form.signature.family)
    family = group.families.get(form.pattern.alternative)
    if not family or form.signature.axes not in family.forms:
        return None
    signature = group.signatures_of(family, family.forms.index(form.signature.axes))[0]
    wanted = [form.facts.get(signature.slots[i].param.name, "0") for i in signature.immediates]
    fitting = (choice for choice in signature.domain() if list(map(str, choice)) == wanted)
    return next((model.form(signature, choice) for choice in fitting), None)


def best_target(targets: Iterable[Target], current: Target | None) -> Target | None:
    """The current one with another suffix, else the oldest; with the most portable suffix."""

    def cost(target: Target) -> tuple[bool, bool, int, int]:
        is_other = not current or target.sm != current.sm
        return is_other, target.sm < OLDEST_ASSEMBLED, target.sm, ["", "f", "a"].index(target.suffix)

    return min(targets, key=cost, default=None)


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
