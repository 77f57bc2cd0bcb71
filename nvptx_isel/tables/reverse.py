"""Match the tables in reverse: from a statement of inline asm to the forms that print it."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, product

from ..ptx.body import Body
from ..ptx.operands import Operands, integer, read_operands
from .forms import Form, Hole
from .model import Group, Model
from .rules import HOLE, Family
from .signatures import Slot
from .words import meaning, plain_words

_MOST_CHOICES = 4096
_LONGEST_INSTRUCTION = 10_000


@lru_cache(maxsize=4096)
def printed_operands(form: Form) -> Operands:
    """With `$2` for slot 2, and `$r` for a result."""

    def text(piece: str | Hole) -> str:
        if isinstance(piece, str):
            return piece
        name = "$r" if piece.is_result else f"${piece.position}"
        return f"[{name}]" if piece.is_address else name

    return read_operands("".join(map(text, form.pieces[1:-1])))


@lru_cache(maxsize=4096)
def candidates(model: Model, group: Group, opcode: str) -> tuple[Form, ...]:
    """The forms whose opcode means the same, whatever their operands. Some may be refused."""
    wanted = meaning(opcode)
    forms = (
        form for family in group.families.values() for form in _possible_forms(model, group, family, opcode)
    )
    return tuple(form for form in forms if meaning(form.opcode) == wanted)


def forms_printing(model: Model, text: str) -> list[Form]:
    """The valid forms for an opcode. Operands, where they fit any, narrow the choice."""
    statements = Body(text[:_LONGEST_INSTRUCTION]).statements
    if len(statements) != 1 or not statements[0].opcode:
        return []
    opcode, operands = statements[0].opcode, statements[0].operands
    forms = [
        form for group in model.groups() for form in candidates(model, group, opcode) if not form.refusal
    ]
    forms = [form for form in forms if _fits(printed_operands(form), operands)] or forms
    return sorted(forms, key=lambda form: len(form.requires))


def _fits(printed: Operands, written: Operands) -> bool:
    numbers = (
        (integer(ours), integer(theirs)) for ours, theirs in zip(printed.values, written.values, strict=False)
    )
    return printed.shape == written.shape and all(ours in (None, theirs) for ours, theirs in numbers)


def _possible_forms(model: Model, group: Group, family: Family, opcode: str) -> Iterator[Form]:
    """Rule out what would print a word that the opcode lacks, so that few forms have to be composed."""
    pattern, mnemonic = family.pattern, opcode.partition(".")[0]
    holes, spelt = set(HOLE.findall(pattern.opcode)), ".".join(plain_words(opcode))

    def fits(text: str) -> bool:
        return all(word in spelt or word in opcode for word in plain_words(f"{mnemonic}.{text}"))

    def allows(key: str, value: str, label: str | None = None) -> bool:
        return key not in holes or fits(pattern.spell.get(key, {}).get(value, label or value))

    def choices(slot: Slot) -> list[int]:
        param = slot.param
        return [value for value in param.values or () if allows(param.name, str(value), param.label(value))]

    if not all(map(fits, HOLE.split(pattern.opcode)[::2])):
        return
    allowed = {item: allows(*item) for item in {item for axes in family.forms for item in axes.items()}}
    for index, axes in enumerate(family.forms):
        if all(map(allowed.__getitem__, axes.items())):
            for signature in group.signatures_of(family, index):
                if _can_be_spelt(family, signature.facts):
                    every = product(*(choices(signature.slots[i]) for i in signature.immediates))
                    yield from (model.form(signature, choice) for choice in islice(every, _MOST_CHOICES))


def _can_be_spelt(family: Family, facts: dict[str, str]) -> bool:
    """A form that the tables refuse may have no spelling."""
    spell = family.pattern.spell
    return all(
        facts[key] in spell[key]
        for key in HOLE.findall(family.pattern.opcode)
        if key in facts and key in spell
    )
