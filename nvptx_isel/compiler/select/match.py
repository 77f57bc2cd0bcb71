"""Match each call with a signature, today's or older, and check its immediates. No target is involved."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING

from ...ir.entities import Function
from ...ir.instructions import Call
from ...ir.module import Module
from ...ir.parse.values import parse_type
from ...ir.types import I16, I32, POINTER, NamedType, StructType, Type
from ...ir.values import Value, integer
from ...tables.forms import Form
from ...tables.model import Model
from ...tables.signatures import Spelling
from ..analysis.calls import called_name
from .asm import match_asm
from .matches import Match, Matched
from .mistakes import constant_error, immediate_error, name_errors, signature_error

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

_type_of = itemgetter(0)
_NVVM = "llvm.nvvm."
_ONCE_INTEGERS = {"bfloat": I16, "<2 x bfloat>": I32}


def match_module(module: Module, model: Model) -> Matched:
    names = {callee: called_name(callee) for callee in module.callers if isinstance(callee, str)}
    owned = {callee for callee, name in names.items() if name.startswith("llvm.") and model.owns(name)}
    unknown = {callee for callee in names.keys() - owned if _is_unknown(model, names[callee])}
    matcher = _Matcher(module, model, names)
    for function in module.functions:
        matcher.match(function, function.body.calls_of(*owned.intersection(function.body.callees)))
    asm_matches, asm_errors = match_asm(module, model)
    return Matched(
        module=module,
        functions=module.functions,
        matches=matcher.matches,
        unknown=[call for function in module.functions for call in function.body.calls_of(*unknown)],
        asm_matches=asm_matches,
        diagnostics=[
            *_other_uses(module, model),
            *matcher.errors,
            *name_errors(module, model, matcher.misspelt),
            *asm_errors,
        ],
    )


def _is_unknown(model: Model, name: str) -> bool:
    if not name.startswith(_NVVM) or model.respelling(name):
        return False
    return not re.fullmatch(model.index.unjudged, name.removeprefix(_NVVM))


def _other_uses(module: Module, model: Model) -> Iterator[Diagnostic]:
    for symbol in module.symbols.values():
        body = symbol.body if isinstance(symbol, Function) else None
        for name, count in symbol.references.items():
            if not name.startswith("@llvm.") or (body and count == body.count_calls(name)):
                continue
            if model.owns(name[1:]):
                direct = (
                    {call.callee_span for call in body.calls_of(name) if call.opcode == "call"}
                    if body
                    else set()
                )
                message = f"{name[1:]} is an intrinsic, so it can only be declared and called directly"
                spans = (span for _, span in module.uses([name], symbol) if span not in direct)
                yield from (module.report("intrinsic-use", message, span) for span in spans)


def find_spelling(model: Model, name: str, returns: Type, types: tuple[Type, ...]) -> Spelling | None:
    spellings = model.spellings(name)
    for spelling in spellings:
        if spelling.returns == returns and spelling.types == types:
            return spelling
    for spelling in spellings:
        is_native = spelling.signature.family.pattern.native and not spelling.legacy
        given, expected = (returns, *types), (spelling.returns, *spelling.types)
        if is_native and len(given) == len(expected) and all(map(_is_near, given, map(parse_type, expected))):
            return spelling
    return None


def _is_near(given: Type, expected: Type) -> bool:
    """LLVM takes its own intrinsics in other address spaces too, and upgrades what older ones printed."""

    def loosely(type_: Type) -> Type:
        if isinstance(type_, StructType):
            return StructType(list(map(loosely, type_.members)))
        return _ONCE_INTEGERS.get(type_, type_) if type_.space is None else POINTER

    return loosely(given) == loosely(expected) or (
        isinstance(given, NamedType) and isinstance(expected, StructType)
    )


class _Reading:
    """How the calls with one name and one list of types are read."""

    def __init__(self, spelling: Spelling) -> None:
        self.spelling = spelling
        self.forms: dict[tuple[Value, ...], Form] = {}
        """By their immediates."""
        slots, count = spelling.signature.slots, len(spelling.types)
        missing = [slot for slot, source in zip(slots, spelling.sources, strict=True) if source is None]
        self.implied = tuple(
            integer(slot.type, int(spelling.implied.get(slot.param.name, 0))) for slot in missing
        )
        implied_at = iter(range(count, count + len(missing)))
        self.reorder = _picker(
            [next(implied_at) if source is None else source for source in spelling.sources]
        )
        self.immediates = _picker(spelling.signature.immediates)


def _picker(positions: Sequence[int]) -> Callable[[tuple[Value, ...]], tuple[Value, ...]]:
    return (
        itemgetter(*positions) if len(positions) > 1 else lambda values: tuple([values[i] for i in positions])
    )


class _Matcher:
    def __init__(self, module: Module, model: Model, names: dict[str, str]) -> None:
        self.matches: list[Match] = []
        self.errors: list[Diagnostic] = []
        self.misspelt: list[Call] = []
        self._module = module
        self._model = model
        self._names = names
        self._readings: dict[tuple[str, Type, tuple[Type, ...]], _Reading] = {}

    def match(self, function: Function, calls: list[Call]) -> None:
        for call in calls:
            reading = self._reading(call) if call.opcode == "call" else None
            if not reading:
                continue
            spelling = reading.spelling
            operands = reading.reorder(call.operands + reading.implied) if spelling.legacy else call.operands
            immediates = reading.immediates(operands)
            form = reading.forms.get(immediates)
            error = None if form else immediate_error(self._module, call, spelling, operands)
            if not error and spelling.signature.constants:
                error = constant_error(self._module, call, spelling, operands)
            if error:
                self.errors.append(error)
                continue
            if not form:
                numbers = tuple(operand.integer or 0 for operand in immediates)
                form = reading.forms[immediates] = self._model.form(spelling.signature, numbers)
            self.matches.append(Match(function, call, spelling, form, operands))

    def _reading(self, call: Call) -> _Reading | None:
        key = self._names[call.callee], call.type, tuple(map(_type_of, call.operands))
        if key in self._readings:
            return self._readings[key]
        if spelling := find_spelling(self._model, *key):
            return self._readings.setdefault(key, _Reading(spelling))
        if self._model.spellings(key[0]):
            self.errors.append(signature_error(self._module, self._model, call))
        else:
            self.misspelt.append(call)
        return None
