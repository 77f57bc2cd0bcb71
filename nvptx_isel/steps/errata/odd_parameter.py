"""A kernel's `i24` is declared `.param .u24`, and one of 65 to 127 bits aborts LLVM.

It becomes the next whole type, and is truncated. Upstream: llvm-project 222240, 225261.
"""

from collections.abc import Iterator

from ...ir.syntax import integer_width
from .common import Repair, Subject, Workaround
from .parameters import at_entry, placed_parameters, retyped

_WHOLE = 1, 8, 16, 32, 64, 128


def find(subject: Subject) -> Iterator[Repair]:
    for kernel in subject.symbols.kernels:
        if not any(_widened(parameter.type) for _, parameter in kernel.parameters.values()):
            continue
        for name, parameter, place in placed_parameters(subject, kernel):
            if wide := _widened(parameter.type):
                value = subject.name()
                narrowing = at_entry(subject, kernel, f"{value} = trunc {wide} {name} to {parameter.type}")
                yield Repair(place[0], [narrowing, *retyped(subject, kernel, name, place, wide, value)])


def _widened(type_: str) -> str | None:
    width = integer_width(type_) if type_.startswith("i") else None
    if not width or width in _WHOLE or width > _WHOLE[-1]:
        return None
    return f"i{next(whole for whole in _WHOLE if whole > width)}"


WORKAROUND = Workaround(find)
