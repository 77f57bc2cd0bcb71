"""Take values apart for the registers of inline asm, and put its results together."""

from __future__ import annotations

from ..ir.syntax import vector
from ..tables.forms import Form
from ..tables.signatures import Slot
from .templates import Template, carriers


class Sequence:
    """Instructions whose results have new names."""

    def __init__(self, stem: str) -> None:
        self.lines: list[str] = []
        self._stem = stem

    def define(self, instruction: str) -> str:
        name = f"{self._stem}.{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name


def carried_call(form: Form, template: Template, values: list[str], attributes: str, stem: str) -> list[str]:
    """The instructions that stand for one call. The last gives its result, if it has one."""
    signature, sequence = form.signature, Sequence(stem)
    parts = {
        position: _apart(
            sequence, signature.slots[position], carriers(form, signature.slots[position]), values[position]
        )
        for position in dict(template.arguments)
    }
    arguments = [lead + parts[position].pop(0) for position, lead in template.arguments]
    call = f"{template.head}({', '.join(arguments)}) {attributes}"
    if not signature.results:
        return [*sequence.lines, call]
    registers = [sequence.define(call)]
    count = sum(len(carriers(form, slot)) for slot in signature.results)
    if count > 1:
        registers = [
            sequence.define(f"extractvalue {template.returns} {registers[0]}, {i}") for i in range(count)
        ]
    result = "poison"
    for index, slot in enumerate(signature.results):
        value = _together(sequence, slot, carriers(form, slot), registers)
        if len(signature.results) == 1:
            return [*sequence.lines, f"bitcast {slot.type} {value} to {slot.type}"]
        result = sequence.define(f"insertvalue {signature.returns} {result}, {slot.type} {value}, {index}")
    *lines, last = sequence.lines
    return [*lines, last.removeprefix(f"{result} = ")]


def _apart(sequence: Sequence, slot: Slot, types: list[str], value: str) -> list[str]:
    type_ = slot.type
    if types == [type_]:
        return [value]
    if type_ == "i8":
        return [sequence.define(f"zext i8 {value} to i16")]
    if type_ == "i128":
        type_, value = "<2 x i64>", sequence.define(f"bitcast i128 {value} to <2 x i64>")
    elif not slot.param.is_spread:
        return [sequence.define(f"bitcast {type_} {value} to {types[0]}")]
    return [sequence.define(f"extractelement {type_} {value}, i32 {lane}") for lane in range(len(types))]


def _together(sequence: Sequence, slot: Slot, types: list[str], registers: list[str]) -> str:
    """Takes its registers from the front of the list."""
    if types == [slot.type]:
        return registers.pop(0)
    if slot.type == "i8":
        return sequence.define(f"trunc i16 {registers.pop(0)} to i8")
    if not slot.param.is_spread:
        return sequence.define(f"bitcast {types[0]} {registers.pop(0)} to {slot.type}")
    value = "poison"
    for lane in range(len(types)):
        value = sequence.define(
            f"insertelement {slot.type} {value}, {vector(slot.type)[1]} {registers.pop(0)}, i32 {lane}"
        )
    return value
