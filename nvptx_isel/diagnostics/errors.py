"""The exceptions that carry diagnostics."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .lines import about_file

if TYPE_CHECKING:
    from .record import Diagnostic


class CompileError(Exception):
    """The input cannot be compiled. `diagnostics` holds every error, and any warnings."""

    diagnostics: tuple[Diagnostic, ...]

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class UsageError(CompileError, ValueError):
    """An option or argument is wrong, whatever the input."""


def usage_error(message: str, *help: str) -> UsageError:
    return UsageError(about_file("nvptx-isel", "usage", message, help=help))
