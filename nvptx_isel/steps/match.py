"""The match step: match each call with a signature, today's or older, and check its immediates.

No target is involved.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING

from ..ir.calls import Call, Uses, find_uses
from ..ir.source import Source
from ..ir.symbols import Symbols
from ..ir.syntax import Operand, integer_text
from ..tables.forms import Form
from ..tables.matches import Asm, AsmMatch, Match, Module
from ..tables.model import Model
from ..tables.signatures import Slot, Spelling
from .mathlib import may_need_libdevice
from .mistakes import constant_error, immediate_error, name_errors, signature_error
from .rounding import FPTRUNC_ROUND

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic

_type_of = itemgetter(0)
_NVVM = "llvm.nvvm."


def match_module(source: Source, model: Model) -> Module:
    kinds: dict[str, str] = {}

    def is_wanted(name: str) -> bool:
        kinds[name] = _kind(model, name)
        return bool(kinds[name])

    def of_kind(kind: str, calls: list[Call]) -> list[Call]:
        return [call for call in calls if kinds[call.name] == kind] if kind in kinds.values() else []

    uses = find_uses(source, is_wanted)
    matches, errors = _match_calls(source, model, of_kind("owned", uses.calls))
    asm, asm_matches, asm_errors = _read_any_asm(source, model)
    return Module(
        symbols=Symbols(source),
        matches=matches,
        declarations=of_kind("owned", uses.declarations),
        respelled=Uses(of_kind("respelled", uses.calls), of_kind("respelled", uses.declarations), []),
        generic=of_kind("generic", uses.calls),
        unknown=of_kind("unknown", uses.calls),
        asm=asm,
        asm_matches=asm_matches,
        diagnostics=[*uses.errors, *errors, *asm_errors],
    )


def _read_any_asm(source: Source, model: Model) -> tuple[list[Asm], list[AsmMatch], list[Diagnostic]]:
    if not source.may_have("asm"):
        return [], [], []
    from .asm import read_asm

    return read_asm(source, model)


def _kind(model: Model, name: str) -> str:
    if model.owns(name):
        return "owned"
    if model.respelling(name):
        return "respelled"
    if name.startswith(FPTRUNC_ROUND) or may_need_libdevice(name):
        return "generic"
    if name.startswith(_NVVM) and not re.fullmatch(model.index.unjudged, name.removeprefix(_NVVM)):
        return "unknown"
    return ""


def find_spelling(model: Model, call: Call) -> Spelling | None:
    types = (call.returns.replace(" ", ""), *map(_type_of, call.operands))
    spellings = model.spellings(call.name)
    for spelling in spellings:
        if (spelling.returns.replace(" ", ""), *spelling.types) == types:
            return spelling
    for spelling in spellings:
        is_native = spelling.signature.family.pattern.native and not spelling.legacy
        given, expected = (call.returns, *types[1:]), (spelling.returns, *spelling.types)
        if is_native and len(given) == len(expected) and all(map(_is_near, given, expected)):
            return spelling
    return None


def _is_near(given: str, expected: str) -> bool:
    """LLVM takes its own intrinsics in other address spaces too, and upgrades what older ones printed."""

    def loosely(type_: str) -> str:
        type_ = type_.replace("<2 x bfloat>", "i32").replace("bfloat", "i16")
        return re.sub(r"addrspace\(\d+\)| ", "", type_)

    return loosely(given) == loosely(expected) or (given.startswith("%") and expected.startswith("{"))


class _Reading:
    """How the calls with one name and one list of types are read."""

    def __init__(self, spelling: Spelling) -> None:
        self.spelling = spelling
        self.forms: dict[tuple[Operand, ...], Form] = {}
        """By their immediates."""
        slots = spelling.signature.slots
        self.implied = tuple(_implied(spelling, slot) for slot in slots) if spelling.legacy else ()
        given = len(spelling.types)
        self.reorder = _picker([given + i if at is None else at for i, at in enumerate(spelling.sources)])
        self.immediates = _picker(spelling.signature.immediates)


def _picker(positions: Sequence[int]) -> Callable[[tuple[Operand, ...]], tuple[Operand, ...]]:
    return itemgetter(*positions) if len(positions) > 1 else lambda all_: tuple([all_[i] for i in positions])


def _match_calls(source: Source, model: Model, calls: list[Call]) -> tuple[list[Match], list[Diagnostic]]:
    matches, errors, misspelt = [], [], []
    readings: dict[tuple[str, ...], _Reading] = {}
    for call in calls:
        operands = call.operands
        shape = call.name, call.returns, *map(_type_of, operands)
        reading = readings.get(shape)
        if not reading:
            spelling = find_spelling(model, call)
            if not spelling:
                if model.spellings(call.name):
                    errors.append(signature_error(source, model, call))
                else:
                    misspelt.append(call)
                continue
            reading = readings[shape] = _Reading(spelling)
        spelling = reading.spelling
        if spelling.legacy:
            operands = reading.reorder(operands + reading.implied)
        immediates = reading.immediates(operands)
        form = reading.forms.get(immediates)
        if not form:
            if error := immediate_error(source, call, spelling, operands):
                errors.append(error)
                continue
            values = tuple(operand.integer or 0 for operand in immediates)
            form = reading.forms[immediates] = model.form(spelling.signature, values)
        if spelling.signature.constants and (error := constant_error(source, call, spelling, operands)):
            errors.append(error)
            continue
        matches.append(Match(call, spelling, form, operands))
    return matches, errors + name_errors(source, model, misspelt)


def _implied(spelling: Spelling, slot: Slot) -> Operand:
    value = int(spelling.implied.get(slot.param.name, 0))
    return Operand(slot.type, integer_text(slot.type, value), value, "", "#")
