"""Compose the instruction for a signature and a choice of immediates."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .node import table_error
from .rules import HOLE, Pattern, Requirement, Target, fill, holds
from .signatures import Signature

RESULT = "result"
"""In `operands`, the value or values that the intrinsic returns."""


class Hole(NamedTuple):
    """A place in an instruction for an argument or a result."""

    position: int
    is_result: bool = False
    is_address: bool = False
    """Alone in square brackets, which belong to the hole."""


class Form:
    """One instruction, with what it needs from the target."""

    def __init__(self, signature: Signature, pattern: Pattern, immediates: tuple[int, ...]) -> None:
        self.signature = signature
        self.pattern = pattern
        self.facts = facts = signature.facts_with(immediates)
        self.gated = {operand for operand, flag in pattern.gate.items() if facts.get(flag) == "0"}
        """Operands that a flag turns off."""
        self.words = {key: self._word(key) for key in HOLE.findall(pattern.opcode) if key in facts}
        """What each fact adds to the opcode."""
        self.opcode = fill(pattern.opcode, self.words)
        operands = _joined(self._operands(iter(re.findall(r"\w+|[\[\]{}]", pattern.operands)), ""))
        self.pieces: list[str | Hole] = [self.opcode, *[pattern.separator] * bool(operands), *operands, ";"]
        kept = {row.operand for row in pattern.keep if holds(row.when, facts)}
        printed = {piece.position for piece in self.pieces if isinstance(piece, Hole) and not piece.is_result}
        self.live = sorted(printed.union(*map(signature.positions, kept)))
        """Arguments that must be computed: those printed, and those that LLVM 24 keeps alive."""
        self.requires: list[Requirement] = [row for row in pattern.requires if holds(row.when, facts)]

    def _word(self, key: str) -> str:
        value = self.facts[key]
        if key in self.gated:
            return ""
        if key in self.pattern.spell:
            if value not in self.pattern.spell[key]:
                raise table_error(self.pattern.origin, f"spell.{key} has no spelling for {value!r}")
            return self.pattern.spell[key][value]
        if key in self.signature.axes or key == "family":
            return value
        param = next(slot.param for slot in self.signature.slots if slot.param.name == key)
        if not param.values:
            raise table_error(self.pattern.origin, f"the opcode has {{{key}}}, so spell.{key} is needed")
        return param.label(int(value)) or value

    def _operands(self, tokens: Iterator[str], closer: str) -> list[list[str | Hole]]:
        """The items up to `closer`. A bracket with nothing in it is left out."""
        items: list[list[str | Hole]] = []
        for token in tokens:
            if token == closer:
                return items
            if token in "]}":
                break
            if token not in "[{":
                items += [[piece] for piece in self._named(token)]
                continue
            end = "]" if token == "[" else "}"
            match _joined(self._operands(tokens, end)):
                case [Hole(is_result=False, is_address=False) as hole] if token == "[":
                    items.append([hole._replace(is_address=True)])
                case [_, *_] as inside:
                    items.append([token, *inside, end])
        else:
            if not closer:
                return items
        raise table_error(self.pattern.origin, "the brackets of operands do not match")

    def _named(self, name: str) -> list[str | Hole]:
        signature = self.signature
        if name == RESULT:
            return [Hole(i, is_result=True) for i in range(len(signature.family.returns))]
        if name in self.gated:
            return []
        positions = signature.positions(name)
        if name in signature.axes or (positions and positions[0] in signature.immediates):
            return [self.pattern.spell.get(name, {}).get(self.facts[name], self.facts[name])]
        return list(map(Hole, positions))

    def lowest_ptx(self, target: Target) -> int | None:
        """The lowest PTX version at which the target has this form, if it ever does."""
        versions = [row.feature.lowest_ptx(target) for row in self.requires]
        return None if None in versions else max([target.ptx, *filter(None, versions)])

    def text(self) -> str:
        """The instruction with its operands by name."""
        return "".join(piece if isinstance(piece, str) else self._hole_text(piece) for piece in self.pieces)

    def _hole_text(self, hole: Hole) -> str:
        if hole.is_result:
            return RESULT + f"[{hole.position}]" * (len(self.signature.family.returns) > 1)
        label = self.signature.slots[hole.position].label
        return f"[{label}]" if hole.is_address else label


def _joined(items: list[list[str | Hole]]) -> list[str | Hole]:
    return [piece for item in items for piece in (", ", *item)][1:]
