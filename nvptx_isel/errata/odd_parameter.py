"""A kernel's `i24` is declared `.param .u24`, and one of 65 to 127 bits aborts LLVM.

It becomes the next whole type, and is truncated. Upstream: llvm-project 222240, 225261.
"""

from collections.abc import Iterator

from ..ir.types import IntegerType
from .parameters import retyped
from .subject import Repair, Subject, Workaround

_WHOLE = 1, 8, 16, 32, 64, 128


def find(subject: Subject) -> Iterator[Repair]:
    for kernel in subject.module.kernels:
        for position, parameter in enumerate(kernel.parameters):
            bits = parameter.type.bits
            if isinstance(parameter.type, IntegerType) and bits not in _WHOLE and bits < _WHOLE[-1]:
                emit, wide = subject.emitter(), IntegerType(next(whole for whole in _WHOLE if whole > bits))
                value = emit.cast("trunc", parameter._replace(type=wide), parameter.type)
                edits = list(retyped(subject, kernel, position, wide, emit, value))
                yield Repair(kernel.argument_places()[position].whole, edits)


WORKAROUND = Workaround(find)
