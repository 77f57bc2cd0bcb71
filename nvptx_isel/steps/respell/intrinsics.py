"""Intrinsics that LLVM 22 has under another name, or without a last operand."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...diagnostics import listed
from ...ir.calls import Call, Uses
from ...ir.source import Edit, Source
from ...ir.syntax import integer_text, unmask
from ...tables.model import Model
from ...tables.rules import Respelling, fill

if TYPE_CHECKING:
    from ...diagnostics import Diagnostic


def respell_intrinsics(source: Source, model: Model, uses: Uses) -> Iterator[Edit | Diagnostic]:
    # LLVM 22 declares an intrinsic at its first call, so the new declarations can simply go.
    for declaration in uses.declarations:
        if (rule := model.respelling(declaration.name)) and len(declaration.operands) == rule.arity:
            yield declaration.removal(source)
    for call in uses.calls:
        if (rule := model.respelling(call.name)) and len(call.operands) == rule.arity:
            yield from _respell(source, rule, call)


def _respell(source: Source, rule: Respelling, call: Call) -> Iterator[Edit | Diagnostic]:
    name = rule.old
    if last := rule.last:
        spans, operand = call.operand_spans(source), call.operands[-1]
        if (
            operand.type != last.type
            or operand.integer is None
            or operand.integer not in range(len(last.values))
        ):
            given = unmask(f"{operand.type} {operand.value}")[:80]
            message = f"LLVM 22 lacks {call.name} with {last.name} = {given}"
            values = listed(
                (f"{last.type} {integer_text(last.type, i)}" for i in range(len(last.values))), "or"
            )
            advice = f"pass {values}, or give the intrinsic a pattern with --tables"
            yield source.report("newer-ir", message, spans[-1], last.name, help=[advice])
            return
        name = fill(name, {"last": last.values[operand.integer]})
        yield spans[-2][1] if len(spans) > 1 else spans[-1][0], spans[-1][1], ""
    start, end = call.name_span(source)
    if source.masked[call.keyword : start].rstrip().endswith(")"):  # The call spells out its function type.
        yield call.keyword, end, f"call {unmask(call.returns)} @{name}"
    else:
        yield start, end, f"@{name}"
