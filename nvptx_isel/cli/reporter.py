"""Print diagnostics, and progress, to standard error."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console  # rich loads only for a terminal.

    from ..diagnostics.record import Diagnostic

JSON_VERSION = 1


def as_json(**members: object) -> str:
    import json  # Most commands print none.
    from dataclasses import asdict

    return json.dumps({"version": JSON_VERSION, **members}, default=asdict, indent=2) + "\n"


def wants_colour(descriptor: int) -> bool:
    return os.isatty(descriptor) and not os.environ.get("NO_COLOR")


class Reporter:
    def __init__(self, is_json: bool) -> None:
        self.is_json = is_json
        self._held: list[Diagnostic] = []
        self._members: dict[str, object] = {}

    @cached_property
    def _console(self) -> Console:
        from rich.console import Console

        return Console(stderr=True, color_system="auto" if wants_colour(2) else None)

    def show(self, diagnostics: Iterable[Diagnostic]) -> None:
        if self.is_json:
            self._held += diagnostics
        elif os.isatty(2):
            for diagnostic in diagnostics:
                from rich.text import Text

                from ..diagnostics.record import styled

                self._console.print(Text.assemble(*styled(diagnostic)), soft_wrap=True)
        else:
            self.write("".join(f"{diagnostic}\n" for diagnostic in diagnostics))

    def write(self, text: str) -> None:
        if text and sys.stderr:
            sys.stderr.write(text)
            sys.stderr.flush()

    def attach(self, **members: object) -> None:
        """Add members to the JSON document."""
        self._members |= members

    def close(self) -> None:
        """In JSON, everything for standard error is one document."""
        if self.is_json:
            self.write(as_json(diagnostics=self._held, **self._members))

    @contextmanager
    def progress(self, label: str, is_wanted: bool = True) -> Iterator[Callable[[int, int], None]]:
        """Gives a function to tell how much is done, and of how much."""
        if not is_wanted or self.is_json or not os.isatty(2):
            yield lambda done, total: None
            return
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

        columns = label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
        with Progress(*columns, console=self._console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("", total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
