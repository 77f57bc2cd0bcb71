"""The lower step: replace each call that LLVM 22 cannot select by one that it can, or by inline asm."""

from __future__ import annotations

import re
from collections.abc import Iterator
from operator import attrgetter

from ..ir.expressions import FAST_MATH
from ..ir.instructions import instruction_at
from ..ir.source import Edit, Source
from ..ir.syntax import Operand, fresh_prefix, unmask
from ..options import Options
from ..regexes import regex
from ..tables.matches import Match, Module
from .floats import set_denormal_mode
from .libraries import Unit
from .mathlib import call_libdevice
from .respell import respell_constant
from .rounding import lower_roundings
from .templates import template
from .upgrade import Casts

MARK = "\x01"
"""Stands at both ends of our own instructions, so that `finish` can tell them from the user's."""

_ALWAYS = "nocallback nofree nosync nounwind willreturn"
_ATTRIBUTES = {
    "memory": f"convergent {_ALWAYS}",
    "read": f"convergent {_ALWAYS} memory(read, inaccessiblemem: readwrite)",
    "convergent": f"convergent {_ALWAYS} memory(inaccessiblemem: readwrite)",
    "pure": f"{_ALWAYS} memory(none)",
}
_SYMBOL = regex(r"@.*|getelementptr(?!.*(?:-|addrspacecast|inttoptr|ptrto)).*@.*", re.S)
_CALL_TAIL = regex(r"(?:\s*#\d+)*+(?=\s*(?:[,%]|#dbg|(?:call|tail|notail|ret|br|store|fence)\b))")
_FLAG = regex(rf"\s(?:{FAST_MATH})\b")
_kind_of = attrgetter("kind")


class _Values(dict[Operand, str]):
    """The text of operands as LLVM 22 reads it."""

    def __missing__(self, operand: Operand) -> str:
        text = unmask(operand.value)
        self[operand] = text = respell_constant(operand.type, text) if operand.kind == "@" else text
        return text


def lower(unit: Unit, options: Options, mark: str, more: list[Edit]) -> Source:
    """With `MARK` the result is for our own worker. Without, it is plain IR for anyone's LLVM."""
    module = unit.module
    native = {match.call.name for match in module.matches if match.is_native}
    return module.source.edited(
        [
            *unit.edits,
            *more,
            *(
                declared.removal(module.source)
                for declared in module.declarations
                if declared.name not in native
            ),
            *_calls(module, options.short_ptr, mark),
            *lower_roundings(module, mark),
            *(call_libdevice(module) if options.link else ()),
            *set_denormal_mode(module.symbols, options.floats.denormal_f32),
        ]
    )


def _calls(module: Module, short_ptr: bool, mark: str) -> Iterator[Edit]:
    matches = [match for match in module.matches if not match.is_native]
    if not matches:
        return
    source, lowering = module.source, _Lowering(module, short_ptr, mark)
    for function, part in module.symbols.by_function([match.call.callee for match in matches]):
        parameters = {(p.type, p.value) for _, p in function.parameters.values()} if function else set()
        for match in matches[part]:
            yield from lowering.edits(match, parameters)
    yield from lowering.casts.edits
    groups = (
        f"\nattributes {group} = {{ {_ATTRIBUTES[kind]} }}\n" for kind, group in lowering.groups.items()
    )
    yield len(source.text), len(source.text), "".join(groups)


class _Lowering:
    def __init__(self, module: Module, short_ptr: bool, mark: str) -> None:
        self._symbols = module.symbols
        self._source = module.source
        self._short_ptr = short_ptr
        self._mark = mark
        self._values = _Values()
        self._prefix = "%" + fresh_prefix(module.source.text, "isel")
        self.casts = Casts(module.source)
        self.groups: dict[str, str] = {}
        """The attribute group for each kind of effects."""

    def _group(self, effects: str) -> str:
        if effects not in self.groups:
            number = 1000
            while f"#{number}" in self._source.masked or f"#{number}" in self.groups.values():
                number = number * 3 + 1
            self.groups[effects] = f"#{number}"
        return self.groups[effects]

    def edits(self, match: Match, parameters: set[tuple[str, str]]) -> list[Edit]:
        call, form, operands, values = match.call, match.form, self.casts.operands(match), self._values
        if form.older:
            name, kept = form.older
            arguments = ", ".join([f"{operands[i].type} {values[operands[i]]}" for i in kept])
            flags = "".join(_FLAG.findall(self._source.masked, call.keyword, call.callee))
            return [(call.keyword, call.end, f"call{flags} {form.signature.returns} @{name}({arguments})")]
        kinds = "".join(map(_kind_of, operands))
        if "@" in kinds:
            kinds = "".join(map(_finer_kind, operands))
        asm, group = template(form, kinds, self._short_ptr, self._mark), self._group(form.pattern.effects)
        if not asm.is_direct:
            from .carriers import carried_call

            texts, stem = [values[operand] for operand in operands], f"{self._prefix}{call.callee}"
            instruction = instruction_at(self._symbols, call.keyword)
            return [instruction.replaced(*carried_call(form, asm, texts, group, stem))] if instruction else []
        text = f"{asm.head}({', '.join([lead + values[operands[i]] for i, lead in asm.arguments])}) {group}"
        loose = [operands[i] for i in asm.unused if operands[i][:2] not in parameters]
        if loose and self._mark and (tail := _CALL_TAIL.match(self._source.masked, call.end)):
            # A bundle generates no code. It keeps dropped operands alive for as long as LLVM 24's call
            # does, which decides the order of the instructions, and it has LLVM check their types.
            bundle = ", ".join([f"{operand.type} {values[operand]}" for operand in loose])
            return [(call.keyword, tail.end(), f'{text}{tail[0]} [ "unused"({bundle}) ]')]
        return [(call.keyword, call.end, text)]


def _finer_kind(operand: Operand) -> str:
    """`&` is the address of a symbol, which an instruction can hold as it is."""
    return "&" if operand.kind == "@" and _SYMBOL.fullmatch(operand.value) else operand.kind
