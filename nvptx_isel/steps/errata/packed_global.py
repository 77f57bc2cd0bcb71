"""An initialised vector whose lanes are not whole bytes fails an assertion (llvm-project 183628)."""

from collections.abc import Iterator

from ...ir.syntax import integer_width, vector
from .common import Repair, Subject, Workaround
from .initialisers import lane_values, respell_globals, unsigned


def find(subject: Subject) -> Iterator[Repair]:
    def size(type_: str) -> int:
        shape = subject.layout.shape(type_)
        return shape.size if shape else 0

    def as_bytes(type_: str, _is_inside: bool) -> str | None:
        """A vector of bytes has the same size and the same alignment."""
        width = integer_width(type_) if vector(type_)[0] else None
        return f"<{size(type_)} x i8>" if width and (width < 8 or width & width - 1) else None

    def packed(type_: str, value: str) -> str:
        lanes, element = vector(type_)
        width = int(element[1:])
        bits = sum(unsigned(element, lane) << i * width for i, lane in enumerate(lane_values(lanes, value)))
        return f"<{', '.join(f'i8 {byte}' for byte in bits.to_bytes(size(type_), 'little'))}>"

    return respell_globals(subject, as_bytes, packed)


WORKAROUND = Workaround(find)
