"""The inline asm for a form: its text, its constraints, and the registers that carry its values."""

from functools import lru_cache
from typing import NamedTuple

from ...ir.asm import constraint
from ...ir.types import I16, I64, VOID, IntegerType, StructType, Type
from ...ir.values import Kind, quote
from ...tables.forms import Form, Hole
from ...tables.rules import holds
from ...tables.signatures import Slot


class Template(NamedTuple):
    head: str
    """The call up to its arguments."""
    returns: Type
    arguments: list[tuple[int, str]]
    """The slot of each argument, and the text before its value."""
    unused: list[int]
    """Slots with a register that the instruction does not read."""
    is_direct: bool
    """Whether every value travels as it is."""


def _via(form: Form, slot: Slot) -> str | None:
    rows = (row for row in form.pattern.via if row.operand == slot.param.name and holds(row.when, form.facts))
    return next((row.register for row in rows), None)


def register_types(form: Form, slot: Slot) -> list[Type]:
    """Of the registers that hold an operand or a result."""
    type_ = slot.type
    if type_.lanes and slot.param.is_spread:
        return [type_.scalar] * type_.lanes
    if type_.lanes:
        return [IntegerType(type_.lanes * type_.scalar.bits)]
    if _via(form, slot) == "b128":
        return [I64, I64]
    return [I16 if type_ == "i8" else type_]


def _letter(form: Form, position: int, type_: Type, kind: Kind, short_ptr: bool) -> str:
    slot, letter = form.signature.slots[position], constraint(type_, short_ptr) or "r"
    holes = [piece for piece in form.pieces if isinstance(piece, Hole) and piece[:2] == (position, False)]
    if holes and all(hole.is_address for hole in holes) and type_.space is not None and not _via(form, slot):
        # `*m` folds an offset or a symbol into the brackets, but aborts on a 32-bit pointer.
        if letter == "l":
            return "*m"
        return "i" if kind == "global" else "r"
    is_literal = slot.param.is_constant or (kind == "integer" and slot.param.name in form.pattern.literal)
    return "n" if is_literal else letter


@lru_cache(maxsize=4096)
def template(form: Form, kinds: tuple[Kind, ...], short_ptr: bool, mark: str) -> Template:
    """`kinds` has the kind of each operand."""
    signature = form.signature
    # LLVM 24 loads parameters in the order of the operands, and moves constants in the reverse order.
    order = [i for i in form.live if kinds[i] == "local"] + [
        i for i in reversed(form.live) if kinds[i] != "local"
    ]
    letters: list[str] = []
    returned, arguments = [], []
    names: dict[tuple[int, bool], list[str]] = {}
    for position, slot in enumerate(signature.results):
        for type_ in register_types(form, slot):
            names.setdefault((position, True), []).append(f"${len(letters)}")
            letters.append(f"={constraint(type_, short_ptr)}")
            returned.append(type_)
    for position in order:
        for part, type_ in enumerate(register_types(form, signature.slots[position])):
            names.setdefault((position, False), []).append(f"${len(letters)}")
            if position in signature.tied:
                letters.append(names[signature.tied[position], True][part].removeprefix("$"))
            else:
                letters.append(_letter(form, position, type_, kinds[position], short_ptr))
            arguments.append((position, f"{type_} elementtype(i8) " if letters[-1] == "*m" else f"{type_} "))
    text = quote(mark + _instruction(form, names, letters) + mark)
    returns = StructType(returned) if len(returned) > 1 else returned[0] if returned else VOID
    if form.pattern.effects == "pure":
        head = f'call {returns} asm {text}, "{",".join(letters)}"'
    else:
        clobbers = [] if form.pattern.effects == "convergent" else ["~{memory}"]
        head = f'call {returns} asm sideeffect {text}, "{",".join([*letters, *clobbers])}"'
    slots = [*signature.results, *(signature.slots[i] for i in order)]
    return Template(
        head=head,
        returns=returns,
        arguments=arguments,
        unused=[i for i, kind in enumerate(kinds) if kind == "local" and i not in order],
        is_direct=all(register_types(form, slot) == [slot.type] for slot in slots),
    )


def _instruction(form: Form, names: dict[tuple[int, bool], list[str]], letters: list[str]) -> str:
    before, pieces, after = [], [], []
    for piece in form.pieces:
        if isinstance(piece, str):
            pieces.append(piece.replace("$", "$$"))
            continue
        slot = (form.signature.results if piece.is_result else form.signature.slots)[piece.position]
        text, via = ", ".join(names[piece[:2]]), _via(form, slot)
        if via == "b128":
            before += [".reg .b128 %in_128;", f"mov.b128 %in_128, {{{text}}};"]
            text = "%in_128"
        elif via == "b8" and piece.is_result:
            before.append(".reg .b8 %byte_out;")
            after.append(f"cvt.u16.u8 {text}, %byte_out;")
            text = "%byte_out"
        elif via == "b8":
            register = f"%{slot.param.name}_in"
            before += [f".reg .b8 {register};", f"cvt.u8.u16 {register}, {text};"]
            text = register
        is_folded = piece.is_address and letters[int(text[1:])] == "*m"
        pieces.append(f"[{text}]" if piece.is_address and not is_folded else text)
    if not before:
        return "".join(pieces)
    return "\n\t".join(["{", *before, "".join(pieces), *after, "}"])
