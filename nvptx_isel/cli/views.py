"""Draw the reports as rich tables that read well at 80 columns."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from os.path import commonpath, dirname

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table
from rich.text import Text

from ..catalog import Description, Instruction, Intrinsic, TargetInfo
from ..diagnostics import printable
from ..explain import Explanation, Need, Selection


class _Code:
    """Text that wraps before a dot or after a space, so that no qualifier is cut in two."""

    def __init__(self, text: str, style: str = "") -> None:
        self.text = printable(text)
        self.style = style

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        line = ""
        for word in re.split(r"(?=\.)|(?<= )(?<!ptr )", self.text):
            if line.strip() and len(line + word.rstrip()) > options.max_width:
                yield Text(line.rstrip(), self.style, overflow="fold")
                line = "  "
            line += word
        yield Text(line, self.style, overflow="fold")


def _table(*headers: str, wide: int = -1) -> Table:
    """The `wide` column takes what the others leave."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, expand=wide >= 0)
    for index, header in enumerate(headers):
        table.add_column(header, overflow="fold", ratio=1 if index == wide else None)
    return table


def _fields(rows: Iterable[tuple[str, Sequence[RenderableType]]]) -> Table:
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(style="cyan", width=11)
    table.add_column(ratio=1, overflow="fold")
    for label, values in rows:
        for index, value in enumerate(values):
            table.add_row("" if index else label, value)
    return table


def _needs(needs: Iterable[Need]) -> list[RenderableType]:
    return [printable(f"{need.feature}, for {need.reason}") for need in needs]


def explanation(explained: Explanation) -> Iterator[RenderableType]:
    for selection in explained.selections:
        yield from _selection(explained, selection)
    count = len(explained.selections)
    subject = "The call" if count == 1 else "Both calls" if count == 2 else f"All {count} calls"
    if not count:
        yield printable(f"{explained.file} has no valid call that the tables own.")
    elif not explained.targets:
        yield printable(f"No target has all {count} calls in {explained.file}.")
    else:
        yield Text(printable(f"{subject} in {explained.file} can be selected on:"), "bold")
        table = _table("From PTX", "Targets")
        for version in sorted(set(explained.targets.values()), key=float):
            table.add_row(
                version, " ".join(name for name, lowest in explained.targets.items() if lowest == version)
            )
        yield table


def _selection(explained: Explanation, selection: Selection) -> Iterator[RenderableType]:
    inside = f" in @{selection.function}" if selection.function else ""
    yield Text(printable(f"{explained.file}:{selection.line}:{selection.column}{inside}"), "bold")
    verdict = f"has it from PTX {selection.ptx_version}" if selection.ptx_version else "lacks it"
    yield _fields(
        [
            ("intrinsic", [_Code(selection.intrinsic)]),
            ("upgrade", [_Code(change) for change in selection.upgrades] or ["none"]),
            ("rows", [printable(row) for row in selection.rows]),
            ("instruction", [_Code(selection.instruction, "green")]),
            ("needs", _needs(selection.needs) or ["nothing"]),
            ("target", [f"{explained.cpu} {verdict}"] if explained.cpu else []),
        ]
    )
    table = _table("Operand", "Value", "Effect", wide=2)
    for argument in selection.arguments:
        value = printable(argument.value)
        table.add_row(argument.name, value if len(value) <= 24 else value[:23] + "…", _Code(argument.effect))
    yield from ("", table, "")


def intrinsics(found: Sequence[Intrinsic]) -> Iterator[RenderableType]:
    for about, members in groupby(found, key=lambda intrinsic: intrinsic.about):
        group = list(members)
        paths = [intrinsic.name.replace(".", "/") for intrinsic in group]
        prefix = commonpath([dirname(path) for path in paths]).replace("/", ".") + "."
        is_long = any(len(intrinsic.name) > 80 for intrinsic in group)
        table = _table(printable(about))
        if is_long:
            table.columns[0].header = f"{printable(about)}\n… is {prefix}"
        for intrinsic in group:
            table.add_row("…" + intrinsic.name.removeprefix(prefix) if is_long else intrinsic.name)
        yield from (table, "")
    yield f"{len(found)} signature{'s' * (len(found) != 1)}. --describe NAME shows one."


def description(described: Description) -> Iterator[RenderableType]:
    intrinsic, plainest = described.intrinsic, described.forms[0]
    yield _Code(intrinsic.name, "bold")
    yield printable(f"{intrinsic.about}; returns {intrinsic.returns}")
    table = _table("#", "Operand", "Type", "Range")
    for index, parameter in enumerate(intrinsic.parameters):
        span = f"[{parameter.range[0]},{parameter.range[1]})" if parameter.range else ""
        table.add_row(str(index), parameter.name, parameter.type, span)
    yield from ("", table, "")
    count = f"{len(described.forms)}; the first is" if len(described.forms) > 1 else "1"
    older = [_Code(spelling) for spelling in described.older]
    yield _fields([("forms", [count, _Code(plainest.text, "green")]), ("needs", _needs(plainest.needs))])
    for name, first in plainest.immediates.items():
        changes = _table("Value", printable(f"What {name} adds"), "Also needs", wide=1)
        for form in described.forms[1:]:
            if {**form.immediates, name: first} == plainest.immediates:
                changes.add_row(str(form.immediates[name]), *_change(form, plainest))
        if changes.rows:
            yield from ("", changes)
    yield from ("", _fields([("older", older)]), "") if older else ("",)


def _change(form: Instruction, plainest: Instruction) -> tuple[_Code, str]:
    """How one immediate changes the plainest form."""
    before, after = (re.findall(r"\.[\w:]+|(?<=[ \t{\[])\w+(?:\[\d+\])?", f.text) for f in (plainest, form))
    added = " ".join(word for word in after if word not in before)
    dropped = " ".join(word for word in before if word not in after)
    text = f"{added} for {dropped}" if added and dropped else added or "nothing"
    features = dict.fromkeys(need.feature for need in form.needs if need not in plainest.needs)
    return _Code(text), " ".join(features)


def targets(found: Sequence[TargetInfo], features: Mapping[str, str]) -> Iterator[RenderableType]:
    names, useful = list(features), [target for target in found if target.features]
    for start in range(0, len(names), 9):
        table = _table("Target", "PTX", *names[start : start + 9])
        table.padding = (0, 0, 0, 1)
        for target in useful:
            versions = (target.features.get(name, "-") for name in names[start : start + 9])
            table.add_row(target.name, target.ptx_version, *versions)
        yield from (table, "")
    yield "Each cell is the lowest PTX version at which the target has the feature."
    yield _fields((printable(name), [printable(about)]) for name, about in features.items())
    yield f"\nWith none of these: {' '.join(target.name for target in found if not target.features)}"
