"""One diagnostic, as data and as text.

`dataclasses` takes a tenth of a cold start to import. So the compiler imports this only when it has something
to say, and otherwise names `Diagnostic` under `TYPE_CHECKING`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from .codes import Severity
from .wording import printable


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """One error, warning or note. Lines and columns count characters from 1."""

    severity: Severity
    code: str
    message: str
    file: str
    line: int | None = None
    column: int | None = None
    operand: str | None = None
    """The name of the operand at fault."""
    excerpt: str | None = None
    """The source line, cut to a window when it is long."""
    underline: str | None = None
    """Spaces and carets that mark the culprit in `excerpt`."""
    notes: tuple[str, ...] = ()
    help: tuple[str, ...] = ()
    source_file: str | None = None
    source_line: int | None = None
    """Where the front end's own source has it, if the IR has line tables."""

    def __str__(self) -> str:
        return "".join(text for text, _ in styled(self))


def styled(diagnostic: Diagnostic) -> Iterator[tuple[str, str]]:
    """The text of a diagnostic in pieces, each with its rich style."""
    d = diagnostic
    colour = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}[d.severity]
    yield printable(d.file if d.line is None else f"{d.file}:{d.line}:{d.column}") + ": ", "bold"
    yield f"{d.severity}: ", colour
    yield printable(d.message), "bold"
    yield f" [{d.code}]", "dim"
    if d.excerpt is not None:
        number = f"{d.line:>5}"
        yield f"\n{number} | ", "blue"
        yield d.excerpt, ""
        yield f"\n{' ' * len(number)} | ", "blue"
        yield f"{d.underline} {d.operand or ''}".rstrip(), colour
    for label, lines in ("note", d.notes), ("help", d.help):
        for line in lines:
            yield f"\n{label}: ", "bold cyan"
            yield printable(line), ""
