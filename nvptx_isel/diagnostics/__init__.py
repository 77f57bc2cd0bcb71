"""What the compiler says about its input."""

from .codes import CODES
from .errors import CompileError, UsageError, usage_error
from .lines import Frame, Line, about_line, own_frame
from .record import Diagnostic, about_file, styled
from .wording import counted, did_you_mean, listed, printable

__all__ = [
    "CODES",
    "CompileError",
    "Diagnostic",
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
    "styled",
    "usage_error",
]
