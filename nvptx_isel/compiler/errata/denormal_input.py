"""LLVM looks only at the mode of results (llvm-project 222484). It flushes inputs that must count, and keeps
those that must be zero.

Flushing a result is only allowed, so a mode that flushes nothing else is dropped. An input that no `.ftz`
flushes as the mode says is flushed by plain instructions.
"""

from collections.abc import Iterator

from ...ir.emitter import Emitter
from ...ir.entities import Function
from ...ir.types import FLOAT, IntegerType
from ...ir.values import Value
from ..lower.floats import MODE_ATTRIBUTES, denormal_mode, read_mode
from .float_operations import float_operations
from .subject import Repair, Subject, Workaround

_FRACTION_BITS = {"half": 10, "bfloat": 7, "float": 23, "double": 52}
_FLUSHING = "preserve-sign", "positive-zero"


def find(subject: Subject) -> Iterator[Repair]:
    module = subject.module
    for function in module.functions:
        modes = [one for one in module.attributes(function) if one.name in MODE_ATTRIBUTES]
        for attribute in modes:
            if read_mode(attribute.value) == ("preserve-sign", "ieee"):
                yield Repair(attribute.span, [attribute.span.replaced(f'{attribute.name}="ieee,ieee"')])
        if any(read_mode(attribute.value).input in _FLUSHING for attribute in modes):
            yield from _flush_inputs(subject, function)


def _flush_inputs(subject: Subject, function: Function) -> Iterator[Repair]:
    for operation in float_operations(function.body):
        emit = subject.emitter()
        edits = []
        for position, operand in enumerate(operation.operands):
            type_ = operand.type.scalar
            mode = denormal_mode(subject.module, function, type_)
            is_flushed_anyway = type_ == FLOAT and mode == ("preserve-sign", "preserve-sign")
            if type_ in _FRACTION_BITS and mode.input in _FLUSHING and not is_flushed_anyway:
                edits.append(operation.with_operand(position, _flushed(emit, operand, mode.input)))
        if edits:
            yield Repair(operation.opcode_span, [operation.before(*emit.lines), *edits])


def _flushed(emit: Emitter, value: Value, mode: str) -> Value:
    width = value.type.float_bits
    sign = 1 << width - 1
    bits = emit.cast("bitcast", value, value.type.with_scalar(IntegerType(width)))
    magnitude = emit.binary("and", bits, sign - 1)
    largest_denormal = (1 << _FRACTION_BITS[value.type.scalar]) - 1
    is_denormal = emit.compare("ult", emit.binary("sub", magnitude, 1), largest_denormal)
    zero = emit.binary("and", bits, sign if mode == "preserve-sign" else 0)
    return emit.cast("bitcast", emit.select(is_denormal, zero, bits), value.type)


WORKAROUND = Workaround(find)
