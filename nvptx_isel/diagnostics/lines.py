"""Make a diagnostic. One on a line has an excerpt with carets, and the front end's own source."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import east_asian_width

from .codes import CODES, Severity
from .wording import printable

if TYPE_CHECKING:
    from .record import Diagnostic

_WINDOW = 70


class Line(NamedTuple):
    """A line of a file, and the part of it that is at fault."""

    file: str
    number: int
    text: str
    column: int
    length: int


class Frame(NamedTuple):
    """A line of the front end's source."""

    directory: str
    name: str
    line: int

    @property
    def file(self) -> str:
        return self.name if self.directory == "." else os.path.join(self.directory, self.name)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def own_frame(frames: list[Frame]) -> Frame | None:
    """The last frame is the kernel's. Those in other files are in libraries."""
    return next((frame for frame in frames if frame.file == frames[-1].file), None)


def about_file(
    file: str, code: str, message: str, *, notes: Iterable[str] = (), help: Iterable[str] = ()
) -> "Diagnostic":
    """A diagnostic that has no line."""
    from .record import Diagnostic

    severity = CODES[code][0]
    return Diagnostic(
        severity=severity, code=code, message=message, file=file, notes=tuple(notes), help=tuple(help)
    )


def with_severity(diagnostic: "Diagnostic", severity: Severity) -> "Diagnostic":
    from dataclasses import replace

    return replace(diagnostic, severity=severity)


def about_line(
    line: Line,
    code: str,
    message: str,
    operand: str | None = None,
    *,
    notes: Iterable[str] = (),
    help: Iterable[str] = (),
    frames: Iterable[Frame] = (),
) -> "Diagnostic":
    """`frames` has where the code was written, and then each call that it was inlined into."""
    from .record import Diagnostic

    excerpt, underline = _excerpt(line)
    chain = list(frames)
    own = own_frame(chain)
    if own:
        shown = dict.fromkeys([chain[0], own, chain[-1]])
        notes = [f"from {', inlined at '.join(map(str, shown))}", *notes]
    return Diagnostic(
        severity=CODES[code][0],
        code=code,
        message=message,
        file=line.file,
        line=line.number,
        column=line.column,
        operand=operand,
        excerpt=excerpt,
        underline=underline,
        notes=tuple(notes),
        help=tuple(help),
        source_file=own.file if own else None,
        source_line=own.line if own else None,
    )


def _excerpt(line: Line) -> tuple[str, str]:
    """A window on the line that shows the culprit, and the carets to put under it."""
    text = line.text
    start = min(line.column - 1, len(text))
    end = min(start + line.length, len(text))
    left = max(0, min(start - 8, end + 18 - _WINDOW, len(text) - _WINDOW))
    right = min(len(text), left + _WINDOW)
    before = ("…" if left else "") + printable(text[left:start])
    culprit = printable(text[start : min(end, right)])
    after = printable(text[min(end, right) : right]) + ("…" if right < len(text) else "")
    return (before + culprit + after).rstrip(), " " * _cells(before) + "^" * max(1, _cells(culprit))


def _cells(text: str) -> int:
    """The width of `text` on a terminal."""
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
