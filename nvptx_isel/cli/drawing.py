"""The pieces from which the reports are drawn, so that they read well at 80 columns."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from ..compiler.reports.selections import Need
from ..diagnostics import printable


class Code:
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


class Unbroken:
    """A line to copy, which is never wrapped."""

    def __init__(self, text: str) -> None:
        self.text = printable(text)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        yield Segment(f"{self.text}\n")


def new_table(*headers: str, wide: int = -1) -> Table:
    """The `wide` column takes what the others leave."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, expand=wide >= 0)
    for index, header in enumerate(headers):
        table.add_column(header, overflow="fold", ratio=1 if index == wide else None)
    return table


def fields(rows: Iterable[tuple[str, Sequence[RenderableType]]]) -> Table:
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(style="cyan", width=11)
    table.add_column(ratio=1, overflow="fold")
    for label, values in rows:
        for index, value in enumerate(values):
            table.add_row("" if index else label, value)
    return table


def need_lines(needs: Iterable[Need]) -> list[RenderableType]:
    return [printable(f"{need.feature}, for {need.reason}") for need in needs]
