"""Compose the instruction for a signature and a choice of immediates."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from .node import table_error
from .rules import HOLE, RESULT, Refusal, Requirement, Target, fill, holds, lowest_ptx
from .signatures import Signature, legacy_names

OPERAND_TOKEN = re.compile(r"'[^']*'|\w+|[\[\]{}|]")


class Hole(NamedTuple):
    """A place in an instruction for an argument or a result."""

    position: int
    is_result: bool = False
    is_address: bool = False
    """Alone in square brackets, which belong to the hole."""


class Form:
    """One instruction, with what it needs from the target."""

    def __init__(self, signature: Signature, immediates: tuple[int, ...]) -> None:
        self.signature = signature
        self.pattern = pattern = signature.family.pattern
        self.facts = facts = signature.facts_with(immediates)
        self.gated = {operand for operand, flag in pattern.gate.items() if facts.get(flag) == "0"}
        """Operands that a flag turns off."""
        self.words = {key: self._word(key) for key in HOLE.findall(pattern.opcode) if key in facts}
        """What each fact adds to the opcode."""
        self.opcode = fill(pattern.opcode, self.words)
        operands = _joined(self._operands(iter(OPERAND_TOKEN.findall(pattern.operands)), ""))
        if operands:
            operands.insert(0, pattern.separator)
        self.pieces: list[str | Hole] = [self.opcode, *operands, ";"]
        kept = {row.operand for row in pattern.keep if holds(row.when, facts)}
        printed = {piece.position for piece in self.pieces if isinstance(piece, Hole) and not piece.is_result}
        self.live = sorted(printed.union(signature.tied, *map(signature.positions, kept)))
        """Arguments that must be computed: those printed, and those that LLVM 24 keeps alive."""
        self.requires: list[Requirement] = [row for row in pattern.requires if holds(row.when, facts)]
        self.is_new = any(holds(when, facts) for when in pattern.new)
        self.is_native = pattern.native and not self.is_new

    @cached_property
    def refusal(self) -> Refusal | None:
        """Why PTX has no such instruction, if it has none."""
        return self.signature.refusal(self.facts)

    @cached_property
    def older(self) -> tuple[str, list[int]] | None:
        """The name under which LLVM 22 selects this form, and the slots that its call keeps."""
        signature = self.signature
        for legacy in signature.family.legacy:
            if self.is_new or not legacy.respell or not holds(legacy.when, self.facts):
                continue
            for name, implied in legacy_names(signature.family, signature.axes, legacy):
                if all(self.facts[missing] == implied.get(missing, "0") for missing in legacy.missing):
                    return name, [
                        i for i, s in enumerate(signature.slots) if s.param.name not in legacy.missing
                    ]
        return None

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
            if token == "|" and items:
                for piece in self._named(next(tokens, "")):
                    items[-1] += [token, piece]
                continue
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
        if name.startswith("'"):
            text = fill(name[1:-1], self.facts)
            return [text] if text else []
        results = [i for i, slot in enumerate(signature.results) if name in (RESULT, slot.param.name)]
        if results:
            return [Hole(i, is_result=True) for i in results]
        if name in self.gated:
            return []
        positions = signature.positions(name)
        if name in signature.axes or (positions and positions[0] in signature.immediates):
            return [self.pattern.spell.get(name, {}).get(self.facts[name], self.facts[name])]
        return list(map(Hole, positions))

    def lowest_ptx(self, target: Target) -> int | None:
        """The lowest PTX version at which the target has this form, if it ever does."""
        return lowest_ptx(self.requires, target)

    def text(self) -> str:
        """The instruction with its operands by name."""
        return "".join(piece if isinstance(piece, str) else self._hole_text(piece) for piece in self.pieces)

    def _hole_text(self, hole: Hole) -> str:
        if hole.is_result:
            results = self.signature.results
            name = results[hole.position].param.name
            return f"{name}[{hole.position}]" if name == RESULT and len(results) > 1 else name
        label = self.signature.slots[hole.position].label
        return f"[{label}]" if hole.is_address else label


def _joined(items: list[list[str | Hole]]) -> list[str | Hole]:
    return [piece for item in items for piece in (", ", *item)][1:]
