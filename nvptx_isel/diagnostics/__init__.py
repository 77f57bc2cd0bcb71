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
