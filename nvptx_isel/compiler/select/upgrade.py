"""Rewrite older calls and their declarations to today's, and change nothing else."""

from collections.abc import Iterator, Sequence

from ...ir.emitter import Names
from ...ir.entities import Function
from ...ir.instructions import Call, Place
from ...ir.module import Module
from ...ir.source import Edit, Span
from ...ir.types import Type
from ...ir.values import Value, integer
from ...tables.model import Model
from ...tables.signatures import Signature, Slot, Spelling
from ..analysis.calls import called_name
from .match import find_spelling
from .matches import Match, Matched


class Casts:
    """Converts the pointers that an older signature took in another address space."""

    def __init__(self, module: Module) -> None:
        self.edits: list[Edit] = []
        self._names = Names(module, "cast")

    def operands(self, match: Match) -> tuple[Value, ...]:
        """The operands of a call, with today's types."""
        if not match.spelling.needs_cast:
            return match.operands
        pairs = zip(match.operands, match.form.signature.types, strict=True)
        return tuple([old if old.type == new else self._cast(match.call, old, new) for old, new in pairs])

    def _cast(self, call: Call, old: Value, type_: Type) -> Value:
        if old.kind != "local":
            return Value(type_, "other", f"addrspacecast ({old} to {type_})")
        name = self._names.new()
        self.edits.append(
            call.span.preceded(f"{name} = addrspacecast {old} to {type_}{call.span.line_break()}")
        )
        return Value(type_, "local", name)


def is_outdated(match: Match) -> bool:
    is_renamed = called_name(match.call.callee) != match.form.signature.name
    return not match.is_native and bool(match.spelling.legacy or is_renamed)


def describe_upgrade(match: Match) -> list[str]:
    """What upgrading does to a call, in words."""
    signature, name = match.form.signature, called_name(match.call.callee)
    changes = [f"renamed from {name}"] if name != signature.name else []
    for slot, operand, index in zip(signature.slots, match.operands, match.spelling.sources, strict=True):
        if index is None:
            changes.append(f"added {slot.label} = {operand.text}")
        elif operand.type != slot.type:
            changes.append(f"cast {slot.label} from {operand.type} to {slot.type}")
    return changes


def upgrade(matched: Matched, model: Model) -> list[Edit]:
    casts, edits = Casts(matched.module), []
    for match in filter(is_outdated, matched.matches):
        call, signature, operands = match.call, match.form.signature, casts.operands(match)
        if called_name(call.callee) != signature.name:
            edits.append(call.callee_span.replaced(f"@{signature.name}"))
        if call.function_type:
            edits.append(call.type_span.replaced(f"{signature.returns} ({', '.join(signature.types)})"))
        places = call.argument_places()
        added = [_labelled(slot, value) for slot, value in zip(signature.slots, operands, strict=True)]
        edits += _changed_list(call.opening_span, places, match.spelling, added)
        for old, new, index in zip(match.operands, operands, match.spelling.sources, strict=True):
            if index is not None and old is not new:
                edits.append(places[index].value.replaced(new.text))
    return [*edits, *casts.edits, *_redeclared(matched, model)]


def _changed_list(
    opening: Span, places: Sequence[Place], spelling: Spelling, texts: Sequence[str]
) -> Iterator[Edit]:
    """Give a list of arguments today's types. `texts` has what to add for each slot that it lacks."""
    previous = None
    for slot, index, text in zip(spelling.signature.slots, spelling.sources, texts, strict=True):
        if index is not None:
            previous = places[index]
            if spelling.types[index] != slot.type:
                yield previous.type.replaced(slot.type)
        elif previous:
            yield previous.whole.followed(f", {text}")
        else:
            yield opening.followed(
                f"{text}, " if places or slot is not spelling.signature.slots[-1] else text
            )


def _labelled(slot: Slot, value: Value) -> str:
    label = slot.param.label(value.integer or 0)
    return f"/* {slot.label}={label} */ {integer(slot.type, value.integer or 0)}" if label else str(value)


def _redeclared(matched: Matched, model: Model) -> Iterator[Edit]:
    """Declare each of today's names once, where the name that it replaces was declared."""
    called: dict[str, dict[Signature, None]] = {}
    for match in matched.matches:
        if not match.is_native:
            called.setdefault(match.call.callee, {})[match.form.signature] = None
    outdated, declared = [], set()
    for function in map(matched.module.read, matched.module.declarations):
        name = called_name(function.name)
        types = tuple(parameter.type for parameter in function.parameters)
        own = find_spelling(model, name, function.returns, types) if name.startswith("llvm.") else None
        if own and (own.is_native or own.signature.family.pattern.native) and function.name not in called:
            continue
        wanted = list(called.get(function.name) or ([own.signature] if own else []))
        if own and not own.legacy and wanted == [own.signature] and name == own.signature.name:
            declared.add(own.signature)
        elif wanted:
            outdated.append((function, own, wanted))
    for function, own, wanted in outdated:
        new = [signature for signature in wanted if signature not in declared]
        declared.update(new)
        yield from _declared_as(function, own, new)


def _declared_as(function: Function, own: Spelling | None, signatures: list[Signature]) -> Iterator[Edit]:
    line_break = function.span.line_break()
    others = [
        _declaration(signature) for signature in signatures if not own or signature is not own.signature
    ]
    if not own or own.signature not in signatures:
        yield function.span.replaced(line_break.join(others))
        return
    yield function.name_span.replaced(f"@{own.signature.name}")
    parameters = list(map(_parameter, own.signature.slots))
    yield from _changed_list(function.opening_span, function.argument_places(), own, parameters)
    yield from (function.span.followed(line_break + other) for other in others)


def _parameter(slot: Slot) -> str:
    return f"{slot.type} immarg" if slot.param.values or slot.param.is_constant else slot.type


def _declaration(signature: Signature) -> str:
    return f"declare {signature.returns} @{signature.name}({', '.join(map(_parameter, signature.slots))})"
