"""The exceptions that carry diagnostics."""

from .record import Diagnostic, about_file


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
