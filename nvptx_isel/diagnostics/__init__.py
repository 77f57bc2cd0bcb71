"""What the compiler says about its input."""

from .codes import CODES
from .errors import CompileError, UsageError, usage_error
from .lines import Frame, Line, about_file, about_line, own_frame, with_severity
from .wording import counted, did_you_mean, listed, printable

__all__ = [
    "CODES",
    "CompileError",
    "Frame",
    "Line",
    "UsageError",
    "about_file",
    "about_line",
    "counted",
    "did_you_mean",
    "listed",
    "own_frame",
    "printable",
    "usage_error",
    "with_severity",
]


def __getattr__(name: str) -> type:
    """Results that users have pickled name `Diagnostic` here. It loads late, to keep a start quick."""
    if name != "Diagnostic":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .record import Diagnostic

    return Diagnostic
