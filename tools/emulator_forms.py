"""Write each form of the tables as a statement of PTX, and ask the emulator whether it runs."""

from collections.abc import Callable, Iterator
from functools import partial

from nvptx_isel.emulator.base.faults import Fault, Site
from nvptx_isel.emulator.instructions.decoding.names import Names
from nvptx_isel.emulator.instructions.table import read
from nvptx_isel.emulator.program.kernel import Kernel
from nvptx_isel.ptx.body import Body
from nvptx_isel.ptx.module import Module
from nvptx_isel.tables.forms import Form, Hole
from nvptx_isel.tables.model import Model
from nvptx_isel.tables.rules import Family
from nvptx_isel.tables.signatures import Slot

_EMPTY = """.version 9.4
.target sm_107a
.address_size 64
.entry k() { .reg .pred %p; .reg .b16 %h; .reg .b32 %r; .reg .b64 %d; .reg .b128 %q; }
"""
_REGISTERS = {1: "%p", 8: "%h", 16: "%h", 32: "%r", 64: "%d", 128: "%q"}
_PRINTED = {"prmt": "{opcode} %r, %r, %r, %r;", "double_half": "mov.b64 {{%r, _}}, %d;"}
"""LLVM prints these families itself, with an operand that their patterns leave out."""


def forms_of(model: Model, family: Family) -> Iterator[Form]:
    for index in range(len(family.forms)):
        for signature in model.group_of(family).signatures_of(family, index):
            if not signature.refusal(signature.facts):
                forms = (model.form(signature, choice) for choice in signature.domain())
                yield from (form for form in forms if not form.refusal)


def statement(form: Form, operand: Callable[[Slot], str]) -> str:
    def text(piece: str | Hole) -> str:
        if isinstance(piece, str):
            return piece
        slot = (form.signature.results if piece.is_result else form.signature.slots)[piece.position]
        value = form.facts[slot.param.name] if slot.param.values else operand(slot)
        return f"[{value}]" if piece.is_address else value

    return "".join(map(text, form.pieces))


def _any_operand(form: Form, slot: Slot) -> str:
    if slot.param.is_constant:
        return "128" if slot.param.name == "size" else "0"
    if slot.type.lanes and slot.type.scalar.bits == 32 and "f32x2" not in form.opcode:
        return ", ".join(["%r"] * slot.type.lanes)
    return _REGISTERS.get(slot.type.scalar.bits * (slot.type.lanes or 1), "%d")


class Judge:
    def __init__(self) -> None:
        module = Module(_EMPTY)
        self._names = Names(module.kernels[0], Kernel(module, module.kernels[0]))

    def refusal(self, form: Form) -> str | None:
        """Why the emulator does not run a form, if it does not."""
        printed = _PRINTED.get(form.signature.family.key)
        text = printed.format(opcode=form.opcode) if printed else statement(form, partial(_any_operand, form))
        try:
            for one in Body(text).statements:
                read(Site("k", 0, one), self._names)
        except Fault as fault:
            return fault.message
        return None
