"""A kernel's `i24` is declared `.param .u24`, and one of 65 to 127 bits aborts LLVM.

It becomes the next whole type, and is truncated. Upstream: llvm-project 222240, 225261.
Any function's vector of such lanes is taken as its bytes, for the reason in `odd_signature`.
"""

from collections.abc import Iterator

from ...ir.types import IntegerType
from .odd_signature import carrier, through_memory
from .parameters import retyped
from .subject import Repair, Subject, Workaround

_WHOLE = 1, 8, 16, 32, 64, 128


def find(subject: Subject) -> Iterator[Repair]:
    yield from _integers(subject)
    if subject.module.may_have_odd_types:
        yield from _vectors(subject)


def _integers(subject: Subject) -> Iterator[Repair]:
    for kernel in subject.module.kernels:
        for position, parameter in enumerate(kernel.parameters):
            bits = parameter.type.bits
            if isinstance(parameter.type, IntegerType) and bits not in _WHOLE and bits < _WHOLE[-1]:
                emit, wide = subject.emitter(), IntegerType(next(whole for whole in _WHOLE if whole > bits))
                value = emit.cast("trunc", parameter._replace(type=wide), parameter.type)
                edits = list(retyped(subject, kernel, position, wide, emit, value))
                yield Repair(kernel.argument_places()[position].whole, edits)


def _vectors(subject: Subject) -> Iterator[Repair]:
    for function in subject.module.ordinary_functions:
        for position, argument in enumerate(function.arguments):
            bytes_ = carrier(subject.layout, argument.value.type)
            if bytes_ == argument.value.type:
                continue
            place = function.argument_places()[position].whole
            if function.body:
                emit, parameter = subject.emitter(), function.parameters[position]
                value = through_memory(emit, emit, parameter._replace(type=bytes_), parameter.type)
                yield Repair(place, list(retyped(subject, function, position, bytes_, emit, value)))
            else:
                yield Repair(place, [place.replaced(bytes_)])


WORKAROUND = Workaround(find)
