"""The lower step: replace each owned call by an inline-asm call that holds its instruction."""

from __future__ import annotations

import re
from operator import attrgetter
from typing import NamedTuple

from . import newer
from .ir.asm import constraint
from .ir.calls import Call
from .ir.source import Edit
from .ir.symbols import Symbols
from .ir.syntax import Operand, address_space, quote, unmask
from .tables.forms import Form, Hole
from .tables.model import Model
from .upgrade import Casts
from .verify import Match, find_spelling

MARK = "\x01"
"""Stands at both ends of our own instructions, so that `finish` can tell them from the user's."""

_ATTRIBUTES = "convergent nocallback nofree nosync nounwind willreturn"
_SYMBOL = re.compile(r"@.*|getelementptr(?!.*(?:-|addrspacecast|inttoptr|ptrto)).*@.*", re.S)
_CALL_TAIL = re.compile(r"(?:\s*#\d+)*+(?=\s*(?:[,%]|#dbg|(?:call|tail|notail|ret|br|store|fence)\b))")
_kind_of = attrgetter("kind")


class _Template(NamedTuple):
    head: str
    """The call up to its arguments."""
    arguments: list[tuple[int, str]]
    """The slot of each argument, and the text before its value."""
    unused: list[int]
    """Slots with a register that the instruction does not read."""


class _Values(dict[Operand, str]):
    """The text of operands as LLVM 22 reads it."""

    def __missing__(self, operand: Operand) -> str:
        text = unmask(operand.value)
        self[operand] = text = newer.respell_constant(operand.type, text) if operand.kind == "@" else text
        return text


def lower(
    symbols: Symbols,
    model: Model,
    matches: list[Match],
    declarations: list[Call],
    short_ptr: bool,
    marked: bool,
) -> list[Edit]:
    """`marked` is for our own worker. Without it the result is plain IR for anyone's LLVM."""
    source = symbols.source
    edits = [d.removal(source) for d in declarations if not _is_native(model, d)]
    if not matches:
        return edits
    group = 1000
    while f"#{group}" in source.masked:
        group = group * 3 + 1
    casts, values = Casts(source), _Values()
    templates: dict[tuple[object, ...], _Template] = {}
    for function, part in symbols.by_function([match.call.callee for match in matches]):
        checked = {(p.type, p.value) for _, p in function.parameters.values()} if function else set()
        for match in matches[part]:
            call, form, operands = match.call, match.form, casts.operands(match)
            kinds = "".join(map(_kind_of, operands))
            if "@" in kinds:
                kinds = "".join(map(_finer_kind, operands))
            head, arguments, unused = templates.get((form, kinds)) or templates.setdefault(
                (form, kinds), _template(form, kinds, short_ptr, MARK * marked)
            )
            text = f"{head}({', '.join([lead + values[operands[i]] for i, lead in arguments])}) #{group}"
            end = call.end
            loose = [operands[i] for i in unused if operands[i][:2] not in checked] if unused else ()
            if loose and marked and (tail := _CALL_TAIL.match(source.masked, end)):
                # A bundle generates no code, yet LLVM checks that its values exist and have these types.
                bundle = ", ".join([f"{operand.type} {values[operand]}" for operand in loose])
                text, end = f'{text}{tail[0]} [ "unused"({bundle}) ]', tail.end()
            edits.append((call.keyword, end, text))
    edits.append((len(source.text), len(source.text), f"\nattributes #{group} = {{ {_ATTRIBUTES} }}\n"))
    return edits + casts.edits


def _is_native(model: Model, declaration: Call) -> bool:
    spelling = find_spelling(model, declaration)
    return bool(spelling and spelling.is_native)


def _finer_kind(operand: Operand) -> str:
    """`&` is the address of a symbol, which an instruction can hold as it is."""
    return "&" if operand.kind == "@" and _SYMBOL.fullmatch(operand.value) else operand.kind


def _template(form: Form, kinds: str, short_ptr: bool, mark: str) -> _Template:
    signature = form.signature
    holes = [piece for piece in form.pieces if isinstance(piece, Hole) and not piece.is_result]
    addresses = {hole.position for hole in holes if hole.is_address} - {
        h.position for h in holes if not h.is_address
    }
    # LLVM 24 loads parameters in the order of the operands, and moves constants in the reverse order.
    order = [i for i in form.live if kinds[i] == "%"] + [i for i in reversed(form.live) if kinds[i] != "%"]
    letters = {}
    for i in order:
        slot = signature.slots[i]
        letters[i] = constraint(slot.type, short_ptr) or "r"
        if i in addresses and address_space(slot.type) is not None:
            # `*m` folds an offset or a symbol into the brackets, but aborts on a 32-bit pointer.
            letters[i] = "*m" if letters[i] == "l" else "i" if kinds[i] == "&" else "r"
        elif kinds[i] == "#" and slot.param.name in form.pattern.literal:
            letters[i] = "n"
    outputs = [f"={constraint(type_, short_ptr)}" for type_ in signature.family.returns]

    def text(piece: str | Hole) -> str:
        if isinstance(piece, str):
            return piece.replace("$", "$$")
        if piece.is_result:
            return f"${piece.position}"
        operand = f"${len(outputs) + order.index(piece.position)}"
        return f"[{operand}]" if piece.is_address and letters[piece.position] != "*m" else operand

    instruction = quote(mark + "".join(map(text, form.pieces)) + mark)
    constraints = ",".join([*outputs, *letters.values(), "~{memory}"])
    return _Template(
        head=f'call {signature.returns} asm sideeffect {instruction}, "{constraints}"',
        arguments=[(i, f"{signature.types[i]} {'elementtype(i8) ' * (letters[i] == '*m')}") for i in order],
        unused=[i for i, kind in enumerate(kinds) if kind == "%" and i not in order],
    )
