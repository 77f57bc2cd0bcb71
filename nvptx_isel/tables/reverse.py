"""Match the tables in reverse: from a statement of inline asm to the forms that print it."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

from ..ir.syntax import Operand
from ..ptx.tokens import Operands, integer, placeholder
from .forms import Form
from .model import Group, Model
from .operands import printed_operands
from .rules import HOLE, Family
from .signatures import Slot
from .words import meaning, plain_words

_MOST_CHOICES = 4096


class Candidate(NamedTuple):
    form: Form
    operands: Operands
    """With `$2` for slot 2, and `$r` for a result."""


@lru_cache(maxsize=4096)
def candidates(model: Model, group: Group, opcode: str) -> tuple[Candidate, ...]:
    """The forms whose opcode means the same, whatever their operands. Some may be refused."""
    wanted = meaning(opcode)
    forms = (
        form for family in group.families.values() for form in _possible_forms(model, group, family, opcode)
    )
    return tuple(Candidate(form, printed_operands(form)) for form in forms if meaning(form.opcode) == wanted)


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


def bind(
    candidate: Candidate, shape: str, values: Sequence[Operand], texts: Sequence[str]
) -> list[Operand] | None:
    """The operand of each slot, if the statement has the form's operands."""
    if shape != candidate.operands.shape:
        return None
    form = candidate.form
    slots = form.signature.slots
    operands = [_absent(form, slot) for slot in slots]
    for printed, value, text in zip(candidate.operands.values, values, texts, strict=True):
        if (position := placeholder(printed)) is not None:
            operands[position] = _retyped(value, slots[position].type)
        elif printed not in ("$r", text) and (integer(printed) is None or integer(printed) != value.integer):
            return None
    return operands


def _absent(form: Form, slot: Slot) -> Operand:
    """An immediate has the value that selects the form."""
    value = form.facts[slot.param.name] if slot.param.values else "0"
    return Operand(slot.type, value, int(value), kind="#")


def _retyped(operand: Operand, type_: str) -> Operand:
    """A literal in asm has no width of its own."""
    if operand.integer is None or not type_[1:].isdecimal():
        return operand
    size = 1 << int(type_[1:])
    return operand._replace(type=type_, integer=(operand.integer + size // 2) % size - size // 2)
