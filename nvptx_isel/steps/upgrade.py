"""The upgrade step, as text: rewrite older calls and their declarations to today's."""

from __future__ import annotations

from ..ir.calls import Call
from ..ir.expressions import lead_in
from ..ir.source import Edit, Source
from ..ir.syntax import Operand, fresh_prefix, integer_text, read_type, unmask
from ..tables.matches import Match, Module
from ..tables.model import Model
from ..tables.signatures import Signature, Slot
from .match import find_spelling


class Casts:
    """Converts the pointers that an older signature took in another address space."""

    def __init__(self, source: Source) -> None:
        self.edits: list[Edit] = []
        self._source = source
        self._prefix = ""

    def operands(self, match: Match) -> tuple[Operand, ...]:
        """The operands of a call, with today's types."""
        if not match.spelling.needs_cast:
            return match.operands
        pairs = zip(match.operands, match.form.signature.types, strict=True)
        return tuple([old if old.type == new else self._cast(match.call, old, new) for old, new in pairs])

    def _cast(self, call: Call, old: Operand, type_: str) -> Operand:
        conversion = f"{old.type} {old.value} to {type_}"
        if old.kind != "%":
            return Operand(type_, f"addrspacecast ({conversion})", kind="@")
        text = self._source.text
        self._prefix = self._prefix or fresh_prefix(text, "cast")
        name = f"%{self._prefix}{len(self.edits)}"  # An unnamed value would shift the numbered ones.
        start = lead_in(self._source.masked, call.keyword)[0]
        indent = text[max(0, start - 80) : start].rpartition("\n")[2]
        space = " " if indent.strip() else _newline(self._source) + indent
        self.edits.append((start, start, f"{name} = addrspacecast {unmask(conversion)}{space}"))
        return Operand(type_, name)


def is_outdated(match: Match) -> bool:
    return not match.is_native and bool(match.spelling.legacy or match.call.name != match.form.signature.name)


def describe_upgrade(match: Match) -> list[str]:
    """What upgrading does to a call, in words."""
    signature = match.form.signature
    changes = [f"renamed from {match.call.name}"] if match.call.name != signature.name else []
    for slot, operand, index in zip(signature.slots, match.operands, match.spelling.sources, strict=True):
        if index is None:
            changes.append(f"added {slot.label} = {operand.value}")
        elif operand.type != slot.type:
            changes.append(f"cast {slot.label} from {operand.type} to {slot.type}")
    return changes


def upgrade(module: Module, model: Model) -> list[Edit]:
    source, matches = module.source, module.matches
    casts, edits = Casts(source), []
    for match in filter(is_outdated, matches):
        call, signature = match.call, match.form.signature
        edits += _renamed(source, call, signature)
        places, end = call.operand_spans(source), call.opening + 1
        for slot, new, index in zip(
            signature.slots, casts.operands(match), match.spelling.sources, strict=True
        ):
            if index is None:
                edits.append((end, end, f", {_labelled(slot, new.integer or 0)}"))
                continue
            start, end = places[index]
            if call.operands[index] is not new:
                edits.append((start, read_type(source.masked, start)[1], new.type))
                edits.append((end - len(call.operands[index].value), end, unmask(new.value)))
    return [*edits, *casts.edits, *_redeclare(source, model, matches, module.declarations)]


def _newline(source: Source) -> str:
    return "\r\n" if "\r\n" in source.text else "\n"


def _renamed(source: Source, call: Call, signature: Signature) -> list[Edit]:
    start, end = call.name_span(source)
    if source.masked[call.keyword : start].rstrip().endswith(")"):  # The call spells out its function type.
        return [(call.keyword, end, f"call {signature.returns} @{signature.name}")]
    return [(start, end, f"@{signature.name}")]


def _labelled(slot: Slot, value: int) -> str:
    label = slot.param.label(value)
    constant = f"{slot.type} {integer_text(slot.type, value)}"
    return f"/* {slot.label}={label} */ {constant}" if label else constant


def _redeclare(source: Source, model: Model, matches: list[Match], declarations: list[Call]) -> list[Edit]:
    """Declare each of today's names once, where the name that it replaces was declared."""
    called: dict[str, dict[Signature, None]] = {}
    for match in matches:
        if not match.is_native:
            called.setdefault(match.call.name, {})[match.form.signature] = None
    outdated: list[tuple[Call, list[Signature]]] = []
    declared = set()
    for declaration in declarations:
        own = find_spelling(model, declaration)
        if own and (own.is_native or own.signature.family.pattern.native) and declaration.name not in called:
            continue
        wanted = list(called.get(declaration.name) or ([own.signature] if own else []))
        if own and not own.legacy and [s.name for s in wanted] == [declaration.name] == [own.signature.name]:
            declared.add(own.signature)
        elif wanted:
            outdated.append((declaration, wanted))
    edits = []
    for declaration, wanted in outdated:
        lines = [_declaration(signature) for signature in wanted if signature not in declared]
        declared.update(wanted)
        if lines:
            edits.append((declaration.keyword, declaration.end, _newline(source).join(lines)))
        else:
            edits.append(declaration.removal(source))
    return edits


def _declaration(signature: Signature) -> str:
    types = (
        f"{slot.type} immarg" if slot.param.values or slot.param.is_constant else slot.type
        for slot in signature.slots
    )
    return f"declare {signature.returns} @{signature.name}({', '.join(types)})"
