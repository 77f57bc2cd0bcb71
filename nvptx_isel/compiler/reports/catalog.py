"""What the tables hold, as typed objects."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from ...diagnostics import listed, usage_error
from ...ir.values import integer
from ...tables.availability import what, working_targets
from ...tables.forms import Form
from ...tables.model import Group, Model
from ...tables.reverse import forms_printing
from ...tables.rules import Facts, Target, fill, version_text
from ...tables.signatures import Signature, Slot
from .selections import Need, needs_of


@dataclass(frozen=True, kw_only=True)
class Parameter:
    name: str
    type: str
    range: tuple[int, int] | None
    """For an immediate, its half-open range."""
    labels: tuple[str, ...]
    """A name for each value of the range, where the values have names."""


@dataclass(frozen=True, kw_only=True)
class Intrinsic:
    """One signature."""

    name: str
    family: str
    about: str
    returns: str
    parameters: tuple[Parameter, ...]


@dataclass(frozen=True, kw_only=True)
class Instruction:
    """What one choice of immediates selects."""

    immediates: dict[str, int]
    opcode: str
    text: str
    needs: tuple[Need, ...]
    call: str
    """A line of IR that selects it."""
    targets: dict[str, str]
    """Each target that has it, with the lowest PTX version at which it does."""


@dataclass(frozen=True, kw_only=True)
class Description:
    intrinsic: Intrinsic
    older: tuple[str, ...]
    """Older spellings that upgrade to it, as `name(types)`."""
    forms: tuple[Instruction, ...]


@dataclass(frozen=True, kw_only=True)
class TargetInfo:
    name: str
    ptx_version: str
    """The lowest that the target takes."""
    features: dict[str, str]
    """Each feature that it has, with the lowest PTX version at which it does."""


@dataclass(frozen=True, kw_only=True)
class Support:
    """Whether a target has a form. It is true if it does."""

    supported: bool
    ptx_version: str | None
    """The lowest at which the target has the form. None if it never does."""
    missing: tuple[Need, ...]
    targets: dict[str, str]
    """Each target that has the form, with the lowest PTX version at which it does."""

    def __bool__(self) -> bool:
        return self.supported


def _parameter(slot: Slot) -> Parameter:
    values = slot.param.values
    ends = (values.start, values.stop) if values else None
    return Parameter(name=slot.label, type=str(slot.type), range=ends, labels=slot.param.labels)


def _intrinsic(signature: Signature) -> Intrinsic:
    family, parameters = signature.family, tuple(map(_parameter, signature.slots))
    return Intrinsic(
        name=signature.name,
        family=family.key,
        about=family.about,
        returns=signature.returns,
        parameters=parameters,
    )


def intrinsics(model: Model, glob: str) -> tuple[Intrinsic, ...]:
    """The glob may match the whole name, or what follows any of its dots. A bare word may be anywhere."""
    globs = [glob, f"*.{glob}"] if set(glob) & set("*?[") else [f"*{glob}*"]
    return tuple(_intrinsic(s) for s in model.signatures() if any(fnmatchcase(s.name, g) for g in globs))


def _check_exists(signature: Signature, facts: Facts) -> None:
    if refusal := signature.refusal(facts):
        advice = fill(refusal.help, signature.words(facts))
        raise usage_error(fill(refusal.why, facts), *filter(None, [advice]))


def find_signatures(model: Model, name: str) -> list[Signature]:
    """The signatures that a name can mean. It may lack its suffix, or a prefix that ends in a dot."""
    name = name.removeprefix("@")
    if spellings := model.spellings(name):
        found = list(dict.fromkeys(spelling.signature for spelling in spellings))
        found = [signature for signature in found if signature.name == name] or found
    else:
        found = _ending_with(model, name, [model.main])
        if not found and model.spellings(f"llvm.nvvm.{name}"):  # Others may end in the same way.
            return find_signatures(model, f"llvm.nvvm.{name}")
        found = found or _ending_with(model, name, model.groups())
    for signature in found:
        _check_exists(signature, signature.facts)
    if not found:
        advice = [f"did you mean {near}?" for near in model.nearest_names(name)[:1]]
        raise usage_error(f"no table has {name[:200]}", *advice, "nvptx-isel --list shows the intrinsics")
    return found


def _ending_with(model: Model, name: str, groups: Iterable[Group]) -> list[Signature]:
    exact, others = list[Signature](), list[Signature]()
    stem = re.sub(r"(\.(v\d+)?(i|p|f|bf)\d+)+$", "", name)
    for whole in (
        whole for group in groups for whole in group.names() if whole.endswith((f".{name}", f".{stem}"))
    ):
        signatures = [spelling.signature for spelling in model.spellings(whole)]
        exact += (s for s in signatures if s.name.endswith(f".{name}") and not s.refusal(s.facts))
        if whole.endswith(f".{name}"):
            others += signatures
    return list(dict.fromkeys(exact or others))


def descriptions(model: Model, text: str) -> tuple[Description, ...]:
    """Of the signatures with a name, or of the forms that print an opcode or an instruction."""
    is_a_name = text.startswith(("llvm.", "@llvm."))
    if not is_a_name and not model.spellings(f"llvm.nvvm.{text}") and (forms := forms_printing(model, text)):
        signatures = dict.fromkeys(form.signature for form in forms)
        return tuple(_describe(model, s, [f for f in forms if f.signature is s]) for s in signatures)
    return tuple(
        _describe(model, signature, [model.form(signature, choice) for choice in signature.domain()])
        for signature in find_signatures(model, text)
    )


def _describe(model: Model, signature: Signature, forms: list[Form]) -> Description:
    group = model.group_of(signature.family)
    spellings = ((name, spelling) for name in group.names() for spelling in group.spellings(name))
    older = (
        f"{name}({', '.join(s.types)})" for name, s in spellings if s.legacy and s.signature is signature
    )
    instructions = tuple(_instruction(model, form) for form in forms)
    return Description(intrinsic=_intrinsic(signature), older=tuple(older), forms=instructions)


def _instruction(model: Model, form: Form) -> Instruction:
    signature = form.signature
    immediates = {
        slot.label: int(form.facts[slot.param.name]) for slot in signature.slots if slot.param.values
    }
    arguments = ", ".join(_argument(slot, immediates) for slot in signature.slots)
    call = f"call {signature.returns} @{signature.name}({arguments})"
    return Instruction(
        immediates=immediates,
        opcode=form.opcode,
        text=form.text(),
        needs=needs_of(form),
        call=f"%returned = {call}" if signature.results else call,
        targets=_targets_of(model, form),
    )


def _argument(slot: Slot, immediates: Mapping[str, int]) -> str:
    if slot.param.values or slot.param.is_constant:
        return str(integer(slot.type, immediates.get(slot.label, 0)))
    return f"{slot.type} %{slot.label.replace('[', '.').removesuffix(']')}"


def _targets_of(model: Model, form: Form) -> dict[str, str]:
    return {target.name: version_text(v) for target, v in working_targets(model, form.requires).items()}


def targets(model: Model) -> tuple[TargetInfo, ...]:
    def features(target: Target) -> dict[str, str]:
        versions = {name: feature.lowest_ptx(target) for name, feature in model.features.items()}
        return {name: version_text(version) for name, version in versions.items() if version}

    return tuple(
        TargetInfo(name=t.name, ptx_version=version_text(t.ptx), features=features(t))
        for t in model.targets.values()
    )


def choose_form(model: Model, signature: Signature, immediates: Mapping[str, int]) -> Form:
    """The form for some immediates by name. The others take their first value."""
    params = {signature.slots[i].label: signature.slots[i].param for i in signature.immediates}
    for name, value in immediates.items():
        if name not in params:
            advice = [f"its immediates are {listed(params)}"] if params else []
            raise usage_error(f"{signature.name} has no immediate {name}", *advice)
        if not isinstance(value, int) or value not in (params[name].values or ()):
            raise usage_error(f"{name} takes {params[name].choices()}, not {value!r}")
    choice = tuple(int(immediates.get(name, (param.values or [0])[0])) for name, param in params.items())
    _check_exists(signature, signature.facts_with(choice))
    return model.form(signature, choice)


def support(model: Model, form: Form, target: Target, version: int | None) -> Support:
    def has(lowest: int | None) -> bool:
        return lowest is not None and lowest <= (version or lowest)

    lowest = form.lowest_ptx(target)
    missing = (row for row in form.requires if not has(row.lowest_ptx(target)))
    return Support(
        supported=has(lowest),
        ptx_version=version_text(lowest) if lowest else None,
        missing=tuple(Need(feature=row.feature.name, reason=what(form, row)) for row in missing),
        targets=_targets_of(model, form),
    )
