"""Generic math that has no instruction becomes calls of libdevice."""

from collections.abc import Iterator
from functools import partial

from ...ir.emitter import Emitter, Names
from ...ir.module import Module
from ...ir.source import Edit
from ...ir.types import DOUBLE, FLOAT, I32
from ...ir.values import Value
from ..select.generic import PAIRS, math_calls


def call_libdevice(module: Module, names: Names) -> Iterator[Edit]:
    declarations: dict[str, str] = {}
    for call in math_calls(module):
        emit, name, type_ = Emitter(names), call.callee.split(".")[1], call.operands[0].type
        results = [
            emit.each_lane(type_, partial(_scalar_call, emit, function, declarations), *call.operands)
            for function in PAIRS.get(name, [name])
        ]
        yield emit.in_place_of(call, emit.struct(call.type, results) if name in PAIRS else results[0])
    yield from (module.appended(text) for name, text in declarations.items() if name not in module.symbols)


def _scalar_call(emit: Emitter, function: str, declarations: dict[str, str], *operands: Value) -> Value:
    """16-bit floats are computed as float."""
    type_ = operands[0].type
    wide, callee = (DOUBLE, f"@__nv_{function}") if type_ == DOUBLE else (FLOAT, f"@__nv_{function}f")
    arguments = [
        emit.cast("fpext", operand, wide) if operand.type.float_bits else emit.resized(operand, I32, "sext")
        for operand in operands
    ]
    declarations[callee] = f"declare {wide} {callee}({', '.join(argument.type for argument in arguments)})"
    return emit.cast("fptrunc", emit.call(wide, callee, *arguments), type_)
