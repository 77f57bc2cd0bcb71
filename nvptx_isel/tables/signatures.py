"""Expand a family into signatures, and into the spellings by which a call can reach them."""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from ..ir.parse.values import parse_type
from ..ir.types import Type
from ..limits import MAX_COUNT
from .node import table_error
from .rules import HOLE, TYPE, Facts, Family, Legacy, Param, Refusal, fill, holds, number, spelled

_TYPE = re.compile(TYPE)


class Slot(NamedTuple):
    """One position in a call."""

    label: str
    """The parameter's name, with an index if it repeats: `coords[1]`."""
    type: Type
    param: Param


class Signature:
    """One name with one list of types."""

    def __init__(self, family: Family, axes: Facts, slots: list[Slot], results: list[Slot]) -> None:
        self.family = family
        self.axes = axes
        self.slots = tuple(slots)
        self.results = tuple(results)
        overloads = {slot.param.name: slot.type for slot in slots if slot.param.overloaded}
        self.name = base_name(family, axes) + "".join(type_.suffix for type_ in overloads.values())
        self.types = tuple(slot.type for slot in slots)
        self.immediates = tuple(i for i, slot in enumerate(slots) if slot.param.values)
        self.facts = {
            **axes,
            **{s.param.name: s.type for s in slots if not s.param.values},
            "family": family.key,
        }
        self.constants = tuple(
            i for i, slot in enumerate(slots) if slot.param.is_constant or slot.param.within
        )
        outputs = {(slot.label, slot.type): i for i, slot in enumerate(results)}
        self.tied = {i: outputs[s.label, s.type] for i, s in enumerate(slots) if (s.label, s.type) in outputs}
        """For each parameter that has a result's name, that result. The two are one register."""
        returned = ", ".join(slot.type for slot in results)
        self.returns = f"{{ {returned} }}" if len(results) > 1 else returned or "void"

    def positions(self, name: str) -> list[int]:
        return [i for i, slot in enumerate(self.slots) if slot.param.name == name]

    def facts_with(self, immediates: tuple[int, ...]) -> dict[str, str]:
        values = zip(self.immediates, immediates, strict=True)
        return {**self.facts, **{self.slots[i].param.name: str(value) for i, value in values}}

    def words(self, facts: Facts) -> dict[str, str]:
        """Facts as the family's names spell them."""
        return spelled(facts, self.family.spell)

    def refusal(self, facts: Facts) -> Refusal | None:
        return next((row for row in self.family.refuse if holds(row.when, facts)), None)

    def domain(self) -> Iterator[tuple[int, ...]]:
        """Every valid choice of immediates."""
        choices = product(*(self.slots[i].param.values or () for i in self.immediates))
        return (choice for choice in choices if not self.refusal(self.facts_with(choice)))


class Spelling(NamedTuple):
    """A list of argument types that means a signature, today's or an older one."""

    signature: Signature
    types: tuple[str, ...]
    returns: str
    sources: tuple[int | None, ...]
    """For each slot, the argument that fills it."""
    implied: Facts
    """Immediates that the old name spells. Other missing operands are 0."""
    legacy: Legacy | None
    is_native: bool = False
    """Whether LLVM 22 compiles the call itself."""
    needs_cast: bool = False


def base_name(family: Family, axes: Facts) -> str:
    return fill(family.name, spelled(axes, family.spell))


def signatures(family: Family, axes: Facts) -> Iterator[Signature]:
    """The signatures of one form of a family: one for each choice of overloaded types."""
    params = [param for param in family.params if holds(param.when, axes)]
    results = [param for param in family.returns if holds(param.when, axes)]
    holes = spelled(axes, family.types)
    for types in product(*(param.types for param in params)):
        known = {**holes, **{p.name: type_ for p, type_ in zip(params, types, strict=True) if p.overloaded}}
        slots = [slot for pair in zip(params, types, strict=True) for slot in _slots(*pair, axes, known)]
        returned = [slot for param in results for slot in _slots(param, param.types[0], axes, known)]
        signature = Signature(family, axes, slots, returned)
        for position, slot in enumerate(slots):
            is_shared = any(slot.param.name == result.param.name for result in returned)
            if is_shared and (position not in signature.tied or slot.param.values or slot.param.is_constant):
                problem = (
                    f"{slot.param.name} is a result too, so the two must be registers of one type and count"
                )
                raise table_error(slot.param.origin, problem)
        yield signature


def _slots(param: Param, type_: str, axes: Facts, holes: Facts) -> list[Slot]:
    if "{" in type_:
        type_ = re.sub(r"\{(.*?)\}", lambda hole: holes.get(hole[1]) or str(number(hole[1], axes)), type_)
    if not _TYPE.fullmatch(type_):
        raise table_error(param.origin, f"{type_!r} is not a type")
    if param.repeat is None:
        return [Slot(param.name, parse_type(type_), param)]
    count = number(str(param.repeat), axes)
    if count is None or not 0 <= count <= MAX_COUNT:
        raise table_error(
            param.origin, f"count {param.repeat!r} is not a number from 0 to {MAX_COUNT} in every form"
        )
    return [Slot(f"{param.name}[{i}]", parse_type(type_), param) for i in range(count)]


def legacy_names(family: Family, axes: Facts, legacy: Legacy) -> Iterator[tuple[str, Facts]]:
    """The old names of one form, each with the immediates that it spells."""
    if not holds({key: values for key, values in legacy.when.items() if key in axes}, axes):
        return
    holes = HOLE.findall(legacy.name)
    named = [p for p in family.params if p.name in holes and p.values and holds(p.when, axes)]
    words = spelled(axes, family.spell)
    for values in product(*(param.values or () for param in named)):
        pairs = list(zip(named, values, strict=True))
        labels = {param.name: param.label(value) or str(value) for param, value in pairs}
        yield fill(legacy.name, words | labels), {param.name: str(value) for param, value in pairs}


def current_spelling(signature: Signature) -> Spelling:
    return Spelling(
        signature, signature.types, signature.returns, tuple(range(len(signature.slots))), {}, None
    )


def legacy_spellings(signature: Signature, legacy: Legacy, implied: Facts) -> Iterator[Spelling]:
    if not holds(legacy.when, signature.facts):
        return
    kept = [slot for slot in signature.slots if slot.param.name not in legacy.missing]
    sources = tuple(kept.index(slot) if slot in kept else None for slot in signature.slots)
    uncast = tuple(legacy.was.get(slot.type, slot.type) for slot in kept)
    choices = [
        dict.fromkeys([type_, legacy.cast.get(slot.param.name, type_)])
        for slot, type_ in zip(kept, uncast, strict=True)
    ]
    returns = legacy.was.get(signature.returns, signature.returns)
    for types in product(*choices):
        needs_cast = types != uncast
        yield Spelling(signature, types, returns, sources, implied, legacy, legacy.native, needs_cast)
