"""Draw `--explain`."""

from collections import Counter
from collections.abc import Iterable, Iterator

from rich.console import RenderableType
from rich.text import Text

from ..compiler.reports.explain import Explanation
from ..compiler.reports.launch import Launch
from ..compiler.reports.protocol import BarrierUse, KernelProtocol
from ..compiler.reports.selections import Selection
from ..diagnostics import printable
from .drawing import Code, fields, need_lines, new_table

_MOST_LINES = 8


def explanation(explained: Explanation) -> Iterator[RenderableType]:
    for selection in explained.selections:
        yield from _selection(explained, selection)
    yield from _native(explained)
    yield from _inline_asm(explained)
    for protocol in explained.protocols:
        yield from _protocol(protocol)
    yield from _workarounds(explained)
    for name, launch in explained.launches.items():
        yield from _launch(name, launch)
    yield from _targets(explained)


def _heading(text: str) -> Text:
    return Text(printable(text), "bold")


def _lines(lines: Iterable[int]) -> str:
    numbers = list(map(str, dict.fromkeys(lines)))
    more = f" and {len(numbers) - _MOST_LINES} more" if len(numbers) > _MOST_LINES else ""
    return ", ".join(numbers[:_MOST_LINES]) + more


def _targets(explained: Explanation) -> Iterator[RenderableType]:
    count = len(explained.selections) + len(explained.native)
    subject = {1: "The call", 2: "Both calls"}.get(count, f"All {count} calls")
    if explained.inline_asm:
        subject = f"{subject} and the inline asm" if count else "The inline asm"
    if not count and not explained.inline_asm:
        yield printable(f"{explained.file} has no valid call that the tables own.")
    elif not explained.targets:
        yield printable(f"No target has everything in {explained.file}.")
    else:
        yield _heading(f"{subject} in {explained.file} can be selected on:")
        table = new_table("From PTX", "Targets")
        for version in sorted(set(explained.targets.values()), key=float):
            table.add_row(
                version, " ".join(name for name, lowest in explained.targets.items() if lowest == version)
            )
        yield table


def _native(explained: Explanation) -> Iterator[RenderableType]:
    groups: dict[tuple[str, str, str | None], list[int]] = {}
    for call in explained.native:
        groups.setdefault((call.intrinsic, call.opcode, call.ptx_version), []).append(call.line)
    table = new_table("Lines", "Intrinsic and instruction", "From PTX", wide=1)
    table.columns[0].max_width = 18
    for (intrinsic, opcode, version), lines in groups.items():
        table.add_row(_lines(lines), Code(intrinsic), version or "-")
        table.add_row("", Code(opcode, "green"), "")
    if groups:
        yield from (_heading("Checked here and selected by LLVM 22"), table, "")


def _inline_asm(explained: Explanation) -> Iterator[RenderableType]:
    groups: dict[tuple[str, str | None], list[int]] = {}
    for statement in explained.inline_asm:
        groups.setdefault((statement.opcode, statement.intrinsic), []).append(statement.line)
    table = new_table("Lines", "Statement, and the intrinsic that it equals", wide=1)
    table.columns[0].max_width = 10
    for (opcode, intrinsic), lines in groups.items():
        table.add_row(", ".join(map(str, lines)), Code(opcode, "green"))
        table.add_row("", Code(f"= {intrinsic}") if intrinsic else "no table has it")
    if groups:
        yield from (_heading("Inline asm"), table, "")


def _uses(uses: Iterable[BarrierUse], with_threads: bool = False) -> str:
    """`?` is a value that only the run knows."""

    def text(use: BarrierUse) -> str:
        amount = "?" if use.amount is None else str(use.amount)
        return f"{amount} by {use.threads or '?'}" if with_threads else amount

    counts = Counter(map(text, uses))
    return ", ".join(one if count == 1 else f"{one} ({count}x)" for one, count in counts.items()) or "-"


def _protocol(protocol: KernelProtocol) -> Iterator[RenderableType]:
    if not protocol.is_judged:
        yield _heading(f"@{protocol.kernel} was not judged")
        yield from (printable(f"The reason is on line {protocol.opaque_line}: {protocol.opaque}."), "")
        return
    yield _heading(f"@{protocol.kernel} was judged" + ("" if protocol.barriers else ", and names no barrier"))
    table = new_table(
        "Barrier", "Count", "Arrivals\nby threads", "Bytes\nexpected", "Bytes of\ncopies", "Parity\nof waits"
    )
    for barrier in protocol.barriers:
        offset = "+?" if barrier.offset is None else f"+{barrier.offset}"
        uses = (
            _uses(barrier.arrivals, with_threads=True),
            *map(_uses, [barrier.expects, barrier.copies, barrier.waits]),
        )
        table.add_row(printable(barrier.variable + offset), _uses(barrier.inits), *uses)
    if protocol.barriers:
        yield table
    if protocol.untraced_lines:
        yield f"These lines may name any barrier: {_lines(protocol.untraced_lines)}."
    yield ""


def _workarounds(explained: Explanation) -> Iterator[RenderableType]:
    table = new_table("Kind", "Lines", wide=1)
    for kind in dict.fromkeys(one.kind for one in explained.workarounds):
        table.add_row(
            kind, ", ".join(str(one.line or "-") for one in explained.workarounds if one.kind == kind)
        )
    if explained.workarounds:
        yield from (_heading("Faults of LLVM 22 that are worked around"), table, "")


def _launch(name: str, launch: Launch) -> Iterator[RenderableType]:
    bounds = {
        "threads": launch.required_threads,
        "max threads": launch.max_threads,
        "cluster": launch.cluster,
    }
    dynamic = ", and a dynamic array" if launch.has_dynamic_shared else ""
    parameters = [f"{one.size} bytes at {one.offset}, align {one.align}" for one in launch.parameters]
    yield _heading(f"To launch {name}")
    yield fields(
        [
            ("parameters", parameters or ["none"]),
            ("shared", [f"{launch.static_shared} static bytes{dynamic}"]),
            *((label, [" x ".join(map(str, sizes))]) for label, sizes in bounds.items() if sizes),
        ]
    )
    yield ""


def _selection(explained: Explanation, selection: Selection) -> Iterator[RenderableType]:
    inside = f" in @{selection.function}" if selection.function else ""
    yield Text(printable(f"{explained.file}:{selection.line}:{selection.column}{inside}"), "bold")
    verdict = f"has it from PTX {selection.ptx_version}" if selection.ptx_version else "lacks it"
    yield fields(
        [
            ("intrinsic", [Code(selection.intrinsic)]),
            ("upgrade", [Code(change) for change in selection.upgrades] or ["none"]),
            ("rows", [printable(row) for row in selection.rows]),
            ("instruction", [Code(selection.instruction, "green")]),
            ("needs", need_lines(selection.needs) or ["nothing"]),
            ("target", [f"{explained.cpu} {verdict}"] if explained.cpu else []),
        ]
    )
    table = new_table("Operand", "Value", "Effect", wide=2)
    for argument in selection.arguments:
        value = printable(argument.value)
        table.add_row(argument.name, value if len(value) <= 24 else value[:23] + "…", Code(argument.effect))
    yield from ("", table, "")
