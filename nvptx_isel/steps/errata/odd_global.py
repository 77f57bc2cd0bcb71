"""A global of an odd integer type is printed as `.u24`, or loses its last byte.

Upstream: llvm-project 197135, 201184.
"""

from collections.abc import Iterator

from ...ir.syntax import integer_width
from .common import Repair, Subject, Workaround
from .initialisers import respell_globals, unsigned


def find(subject: Subject) -> Iterator[Repair]:
    def widened(type_: str, _is_inside: bool) -> str | None:
        width = integer_width(type_) if type_.startswith("i") else None
        shape = subject.layout.shape(type_) if width and width > 1 else None
        return f"i{8 * shape.size}" if shape and 8 * shape.size != width else None

    return respell_globals(
        subject, widened, lambda type_, value: f"u0x{unsigned(type_, value):X}", even_if_blank=True
    )


WORKAROUND = Workaround(find)
