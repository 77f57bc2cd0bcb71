"""Read a module's inline asm, and match its copies with the intrinsics that they equal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..ir.asm import find_asm
from ..ir.source import Source
from ..ir.syntax import Operand, OperandReader, unmask
from ..ptx.tokens import Statement, read_operands, statements, with_brackets, with_predicates
from ..tables.matches import Asm, AsmMatch
from ..tables.model import Group, Model
from ..tables.operands import asm_operand
from ..tables.reverse import Candidate, bind, candidates
from ..tables.rules import fill

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic

_COPIES = "cp.async.bulk", "cp.async.c", "cp.reduce", "applypriority.async", "mbarrier.init"
_GROUP_STEPS = "cp.async.bulk.commit_group", "cp.async.bulk.wait_group"


class ReadAsm(NamedTuple):
    calls: list[Asm]
    matches: list[AsmMatch]
    errors: list[Diagnostic]


def read_asm(source: Source, model: Model) -> ReadAsm:
    found, reader = ReadAsm([], [], []), OperandReader()
    templates: dict[tuple[str, str], tuple[tuple[Statement, ...], list[int]]] = {}
    for call in find_asm(source):
        key = call.template, call.constraints
        if key not in templates:
            text = with_brackets(call.text(), unmask(call.constraints))
            read = with_predicates(text, statements(text), unmask(call.constraints))
            templates[key] = read, [i for i, one in enumerate(read) if _may_be_a_copy(model, one)]
        read, copies = templates[key]
        asm = Asm(call, read)
        found.calls.append(asm)
        numbered = call.operands(source, reader) if copies else []
        for index in copies:
            match = match_statement(model, [model.main], asm, index, numbered)
            if error := _mistake(source, model, asm, read[index], match):
                found.errors.append(error)
            elif match:
                found.matches.append(match)
    return found


def _may_be_a_copy(model: Model, statement: Statement) -> bool:
    opcode = statement.opcode
    if model.has_user_tables:
        return bool(opcode)
    return opcode.startswith(_COPIES) and not opcode.startswith(_GROUP_STEPS)


def match_statement(
    model: Model, groups: Iterable[Group], asm: Asm, index: int, numbered: Sequence[Operand | None]
) -> AsmMatch | None:
    """Of the forms that fit, the one that is valid and asks least of the target."""
    statement = asm.statements[index]
    written = [statement.operands]
    if statement.opcode.startswith("mbarrier.arrive"):
        written.append(f"{statement.operands}, 1")  # The count may be left out.
    for group in groups:
        for shape, texts in map(read_operands, written):
            values = [asm_operand(text, asm.statements[:index], numbered) for text in texts]
            fitting = [
                AsmMatch(asm, statement, candidate.form, tuple(operands))
                for candidate in candidates(model, group, statement.opcode)
                if (operands := bind(candidate, shape, values, texts)) is not None
            ]
            if fitting:
                return min(fitting, key=lambda match: (bool(match.form.refusal), len(match.form.requires)))
    return None


def _mistake(
    source: Source, model: Model, asm: Asm, statement: Statement, match: AsmMatch | None
) -> Diagnostic | None:
    if match and (refusal := match.form.refusal):
        return source.report("no-such-form", fill(refusal.why, match.form.facts), asm.call.span)
    if match or ".bulk" not in statement.opcode or not asm.call.opening:
        return None
    known = candidates(model, model.main, statement.opcode)
    if not known or "${" in statement.opcode:
        return None
    if all(candidate.form.refusal for candidate in known):
        return _mistake(source, model, asm, statement, AsmMatch(asm, statement, known[0].form, ()))
    nearest = next(candidate for candidate in known if not candidate.form.refusal)
    if not _differs_in_count(nearest, statement):
        return None
    advice = [f"expected {nearest.form.text()}", f"   given {statement.opcode}{statement.operands[:400]};"]
    message = f"the operands of {statement.opcode} do not fit {nearest.form.signature.name}"
    return source.report(
        "signature", message, asm.call.span, help=[" ".join(line.split()) for line in advice]
    )


def _differs_in_count(candidate: Candidate, statement: Statement) -> bool:
    """ptxas takes a vector register for a list in braces, and im2col without its offsets."""
    expected, given = candidate.operands, read_operands(statement.operands)
    if expected.shape.count("{") != given.shape.count("{"):
        return False
    return len(expected.values) != len(given.values)
