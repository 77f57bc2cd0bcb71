"""Draw `--list`, `--describe` and `--targets`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from os.path import commonpath, dirname

from rich.console import RenderableType

from ..compiler.reports.catalog import Description, Instruction, Intrinsic, TargetInfo
from ..diagnostics import printable
from .drawing import Code, Unbroken, fields, need_lines, new_table

_FEATURES_IN_A_TABLE = 5


def intrinsics(found: Sequence[Intrinsic]) -> Iterator[RenderableType]:
    for about, members in groupby(found, key=lambda intrinsic: intrinsic.about):
        group = list(members)
        paths = [intrinsic.name.replace(".", "/") for intrinsic in group]
        prefix = commonpath([dirname(path) for path in paths]).replace("/", ".") + "."
        is_long = any(len(intrinsic.name) > 80 for intrinsic in group)
        table = new_table(printable(about))
        if is_long:
            table.columns[0].header = f"{printable(about)}\n… is {prefix}"
        for intrinsic in group:
            table.add_row("…" + intrinsic.name.removeprefix(prefix) if is_long else intrinsic.name)
        yield from (table, "")
    yield f"{len(found)} {'signature' if len(found) == 1 else 'signatures'}. --describe NAME shows one."


def description(described: Description) -> Iterator[RenderableType]:
    intrinsic, plainest = described.intrinsic, described.forms[0]
    yield Code(intrinsic.name, "bold")
    yield printable(f"{intrinsic.about}; returns {intrinsic.returns}")
    table = new_table("#", "Operand", "Type", "Range")
    for index, parameter in enumerate(intrinsic.parameters):
        span = f"[{parameter.range[0]},{parameter.range[1]})" if parameter.range else ""
        table.add_row(str(index), parameter.name, parameter.type, span)
    yield from ("", table, "")
    count = f"{len(described.forms)}; the first is" if len(described.forms) > 1 else "1"
    older = [Code(spelling) for spelling in described.older]
    chosen = ", ".join(f"{name} = {value}" for name, value in plainest.immediates.items())
    rows: list[tuple[str, Sequence[RenderableType]]] = [
        ("forms", [count, Code(plainest.text, "green")]),
        ("immediates", [printable(chosen)] if chosen else []),
        ("needs", need_lines(plainest.needs)),
        ("targets", [" ".join(plainest.targets)]),
    ]
    yield from (fields(rows), "", Unbroken(plainest.call))
    for name, first in plainest.immediates.items():
        changes = new_table("Value", printable(f"What {name} adds"), "Also needs", wide=1)
        for form in described.forms[1:]:
            if {**form.immediates, name: first} == plainest.immediates:
                changes.add_row(str(form.immediates[name]), *_change(form, plainest))
        if changes.rows:
            yield from ("", changes)
    yield from ("", fields([("older", older)]), "") if older else ("",)


def _change(form: Instruction, plainest: Instruction) -> tuple[Code, str]:
    """How one immediate changes the plainest form."""
    before, after = (re.findall(r"\.[\w:]+|(?<=[ \t{\[])\w+(?:\[\d+\])?", f.text) for f in (plainest, form))
    added = " ".join(word for word in after if word not in before)
    dropped = " ".join(word for word in before if word not in after)
    text = f"{added} for {dropped}" if added and dropped else added or "nothing"
    features = dict.fromkeys(need.feature for need in form.needs if need not in plainest.needs)
    return Code(text), " ".join(features)


def targets(found: Sequence[TargetInfo], features: Mapping[str, str]) -> Iterator[RenderableType]:
    names, useful = list(features), [target for target in found if target.features]
    for start in range(0, len(names), _FEATURES_IN_A_TABLE):
        shown = names[start : start + _FEATURES_IN_A_TABLE]
        table = new_table("Target", "PTX", *shown)
        table.padding = (0, 0, 0, 1)
        for target in useful:
            if target.features.keys() & shown:
                table.add_row(
                    target.name, target.ptx_version, *(target.features.get(name, "-") for name in shown)
                )
        yield from (table, "")
    yield "Each cell is the lowest PTX version at which the target has the feature."
    yield fields((printable(name), [printable(about)]) for name, about in features.items())
    if bare := [target.name for target in found if not target.features]:
        yield f"\nWith none of these: {' '.join(bare)}"
