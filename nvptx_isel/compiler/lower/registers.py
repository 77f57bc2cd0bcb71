"""Take values apart for the registers of inline asm, and put its results together."""

from collections.abc import Iterator, Sequence

from ...ir.emitter import Emitter
from ...ir.instructions import Call
from ...ir.source import Edit
from ...ir.types import I64, Type, VectorType
from ...ir.values import Value
from ...tables.forms import Form
from ...tables.signatures import Slot
from .templates import Template, register_types


def through_registers(
    emit: Emitter, call: Call, form: Form, asm: Template, operands: Sequence[Value], attributes: str
) -> Edit:
    """The instructions that stand for a call whose values do not all travel as they are."""
    slots, results = form.signature.slots, form.signature.results
    parts = {
        position: _apart(emit, slots[position], register_types(form, slots[position]), operands[position])
        for position in dict(asm.arguments)
    }
    arguments = ", ".join(lead + next(parts[position]).text for position, lead in asm.arguments)
    if not results:
        emit.do(f"{asm.head}({arguments}) {attributes}")
        return emit.in_place_of(call)
    returned = emit.define(asm.returns, f"{asm.head}({arguments}) {attributes}")
    types = [type_ for slot in results for type_ in register_types(form, slot)]
    registers = iter(
        [emit.define(type_, f"extractvalue {returned}, {i}") for i, type_ in enumerate(types)]
        if len(types) > 1
        else [returned]
    )
    values = [
        _together(emit, slot, [next(registers) for _ in register_types(form, slot)]) for slot in results
    ]
    return emit.in_place_of(call, emit.struct(call.type, values) if len(values) > 1 else values[0])


def _apart(emit: Emitter, slot: Slot, types: list[Type], value: Value) -> Iterator[Value]:
    if slot.type == "i128" and len(types) == 2:
        return iter(emit.lanes(emit.cast("bitcast", value, VectorType(2, I64))))
    if slot.param.is_spread:
        return iter(emit.lanes(value))
    return iter([emit.cast("zext" if slot.type == "i8" else "bitcast", value, types[0])])


def _together(emit: Emitter, slot: Slot, registers: list[Value]) -> Value:
    if slot.type == "i128" and len(registers) == 2:
        return emit.cast("bitcast", emit.vector(VectorType(2, I64), registers), slot.type)
    if slot.param.is_spread:
        return emit.vector(slot.type, registers)
    return emit.cast("trunc" if slot.type == "i8" else "bitcast", registers[0], slot.type)
