"""Replace each call that LLVM 22 cannot select by one that it can, or by inline asm."""

from collections.abc import Iterator
from operator import attrgetter

from ...ir.asm import constraint
from ...ir.emitter import Emitter, Names
from ...ir.module import Module
from ...ir.source import Edit
from ...ir.values import Operation, Value
from ...tables.model import Model
from ...tables.rules import number
from ..analysis.calls import called_name
from ..select.generic import roundings
from ..select.matches import Match, Matched
from ..select.upgrade import Casts
from .registers import through_registers
from .templates import template

_ALWAYS = "nocallback nofree nosync nounwind willreturn"
_ATTRIBUTES = {
    "memory": f"convergent {_ALWAYS}",
    "read": f"convergent {_ALWAYS} memory(read, inaccessiblemem: readwrite)",
    "convergent": f"convergent {_ALWAYS} memory(inaccessiblemem: readwrite)",
    "pure": f"{_ALWAYS} memory(none)",
}
_kind_of = attrgetter("kind")


def foreign_declarations(matched: Matched, model: Model) -> Iterator[Edit]:
    """Remove those that LLVM 22 may not know, or may know with other types."""
    native = {match.call.callee for match in matched.matches if match.is_native}
    for function in matched.module.declarations:
        name = called_name(function.name)
        if function.name not in native and name.startswith("llvm.") and model.owns(name):
            yield function.span.replaced("")


def lower_calls(matched: Matched, model: Model, short_ptr: bool, mark: str, names: Names) -> Iterator[Edit]:
    module = matched.module
    yield from foreign_declarations(matched, model)
    lowering = _Lowering(module, short_ptr, mark, names)
    for match in matched.matches:
        if not match.is_native:
            yield from lowering.edits(match)
    yield from lowering.casts.edits
    for effects, group in lowering.groups.items():
        yield module.appended(f"attributes {group} = {{ {_ATTRIBUTES[effects]} }}")


class _Lowering:
    def __init__(self, module: Module, short_ptr: bool, mark: str, names: Names) -> None:
        self._module = module
        self._short_ptr = short_ptr
        self._mark = mark
        self._names = names
        self.casts = Casts(module)
        self.groups: dict[str, str] = {}
        """The attribute group for each kind of effects."""

    def _group(self, effects: str) -> str:
        if effects not in self.groups:
            self.groups[effects] = f"#{self._module.fresh_group() + len(self.groups)}"
        return self.groups[effects]

    def edits(self, match: Match) -> list[Edit]:
        call, form, operands = match.call, match.form, self.casts.operands(match)
        if form.older:
            name, kept = form.older
            arguments = ", ".join([str(operands[i]) for i in kept])
            return [
                call.rewritten(
                    f"{' '.join(['call', *call.flags])} {form.signature.returns} @{name}({arguments})"
                )
            ]
        kinds = tuple(map(_kind_of, operands))
        if "expression" in kinds:
            kinds = tuple("global" if _is_in_a_symbol(operand) else operand.kind for operand in operands)
        if form.pattern.largest:
            kinds = tuple("other" if _is_too_large(match, i) else kind for i, kind in enumerate(kinds))
        asm, group = template(form, kinds, self._short_ptr, self._mark), self._group(form.pattern.effects)
        if not asm.is_direct:
            return [through_registers(Emitter(self._names), call, form, asm, operands, group)]
        arguments = ", ".join([lead + operands[i].text for i, lead in asm.arguments])
        edits = [call.rewritten(f"{asm.head}({arguments}) {group}")]
        loose = [operands[i] for i in asm.unused if operands[i] not in match.function.parameters]
        if loose and self._mark and call.bundled is None:
            # A bundle generates no code. It keeps dropped operands alive for as long as LLVM 24's call
            # does, which decides the order of the instructions, and it has LLVM check their types.
            edits.append(call.with_bundle("unused", loose))
        return edits


def _is_too_large(match: Match, position: int) -> bool:
    """For a literal. ptxas takes any value in a register."""
    form, value = match.form, match.operands[position].integer
    bound = number(form.pattern.largest.get(form.signature.slots[position].label, ""), form.facts)
    return value is not None and bound is not None and not 0 <= value <= bound


def _is_in_a_symbol(value: Value) -> bool:
    """Whether it is a symbol plus a constant, which an instruction can hold as it is."""
    while isinstance(value.made, Operation) and value.made.opcode == "getelementptr":
        value, *indices = value.parts
        if not all(index.integer is not None and index.integer >= 0 for index in indices):
            return False
    return value.kind == "global"


def lower_roundings(module: Module, mark: str, names: Names) -> Iterator[Edit]:
    for _, call, statement in roundings(module):
        emit, to, value = Emitter(names), call.type.scalar, call.operands[0]
        letters = f"={constraint(to, False)},{constraint(value.type.scalar, False)}"
        asm = f'call {to} asm "{mark}{statement.opcode}{statement.text};{mark}", "{letters}"'
        lanes = [emit.define(to, f"{asm}({lane}) {_ATTRIBUTES['pure']}") for lane in emit.lanes(value)]
        yield emit.in_place_of(call, emit.vector(call.type, lanes))
