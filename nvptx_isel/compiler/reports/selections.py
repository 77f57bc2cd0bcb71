"""Say why each call became its instruction, as typed objects."""

from dataclasses import dataclass

from ...ir.values import Value
from ...tables.availability import what
from ...tables.forms import Form, Hole
from ...tables.rules import Target, version_text
from ..select.matches import Match, Matched
from ..select.upgrade import describe_upgrade


@dataclass(frozen=True, kw_only=True)
class Argument:
    """An operand of a call, after any upgrade."""

    name: str
    type: str
    value: str
    effect: str
    """What it contributed to the instruction, in words."""


@dataclass(frozen=True, kw_only=True)
class Need:
    """A feature that a form needs from the target."""

    feature: str
    reason: str
    """The part of the call that needs it."""


@dataclass(frozen=True, kw_only=True)
class Selection:
    """One call and the instruction that it became."""

    function: str | None
    line: int
    column: int
    intrinsic: str
    """Today's name."""
    upgrades: tuple[str, ...]
    rows: tuple[str, ...]
    """The table rows that matched, as `file: key`."""
    arguments: tuple[Argument, ...]
    opcode: str
    instruction: str
    """With its operands by name."""
    needs: tuple[Need, ...]
    ptx_version: str | None
    """The lowest at which the target has it. None if it never does, or if there is no target."""


def needs_of(form: Form) -> tuple[Need, ...]:
    return tuple(Need(feature=row.feature.name, reason=what(form, row)) for row in form.requires)


def selections(matched: Matched, target: Target | None, native: bool = False) -> tuple[Selection, ...]:
    """The calls that are selected here, or those that LLVM 22 selects as they are."""
    outlines: dict[tuple[object, ...], _Outline] = {}
    found = []
    for match in matched.matches:
        if match.is_native == native:
            key = match.form, match.call.callee, match.spelling.types
            if key not in outlines:
                outlines[key] = _Outline(match, target)
            found.append(outlines[key].selection(match))
    return tuple(found)


class _Outline:
    """What the calls with one spelling and one form have in common."""

    def __init__(self, match: Match, target: Target | None) -> None:
        form = self._form = match.form
        rows = [match.spelling.legacy, form.signature.family, form.pattern, *form.requires]
        version = target and form.lowest_ptx(target)
        self._rows = tuple(str(row.origin) for row in rows if row)
        self._version = version_text(version) if version else None
        self._upgrades = tuple(describe_upgrade(match))
        self._text, self._needs, self._effects = form.text(), needs_of(form), _effects(form)
        self._arguments: dict[tuple[int, Value], Argument] = {}

    def _argument(self, key: tuple[int, Value]) -> Argument:
        index, operand = key
        slot = self._form.signature.slots[index]
        self._arguments[key] = Argument(
            name=slot.label, type=str(slot.type), value=operand.text, effect=self._effects[index]
        )
        return self._arguments[key]

    def selection(self, match: Match) -> Selection:
        line, column = match.call.callee_span.position()
        known = self._arguments.get
        return Selection(
            function=match.function.name[1:],
            line=line,
            column=column,
            intrinsic=self._form.signature.name,
            upgrades=self._upgrades,
            rows=self._rows,
            arguments=tuple([known(key) or self._argument(key) for key in enumerate(match.operands)]),
            opcode=self._form.opcode,
            instruction=self._text,
            needs=self._needs,
            ptx_version=self._version,
        )


def _effects(form: Form) -> list[str]:
    holes = {
        piece.position: piece for piece in form.pieces if isinstance(piece, Hole) and not piece.is_result
    }
    effects = []
    for position, slot in enumerate(form.signature.slots):
        name = slot.param.name
        parts = [f"adds {form.words[name]}"] if form.words.get(name) else []
        switched = [
            operand for operand, flag in form.pattern.gate.items() if flag == name and operand in form.facts
        ]
        if position in holes:
            parts.insert(0, "address" if holes[position].is_address else "operand")
        elif name in form.gated:
            parts.append(f"unused, as {form.pattern.gate[name]} is 0")
        elif switched:
            parts.append(f"turns {' and '.join(switched)} {'off' if switched[0] in form.gated else 'on'}")
        effects.append("; ".join(parts) or "adds no qualifier")
    return effects
