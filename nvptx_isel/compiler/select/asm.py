"""Match the copies in a module's inline asm with the intrinsics that they equal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ...ir.entities import Function
from ...ir.instructions import Call, InlineAsm
from ...ir.module import Module
from ...ir.types import I64
from ...ir.values import integer
from ...ptx import operands as ptx
from ...ptx.asm import Asm, read_asm
from ...ptx.body import Statement
from ...tables.forms import Form
from ...tables.model import Group, Model
from ...tables.reverse import candidates, printed_operands
from ...tables.rules import fill
from ..analysis.calls import Given, given
from .matches import AsmMatch

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

_COPIES = "cp.async.bulk", "cp.async.c", "cp.reduce", "applypriority.async", "mbarrier.init"
_OF_A_COPY = "global", "shared", "bulk_group", "mbarrier", "L2::cache_hint"
_GROUP_STEPS = "cp.async.bulk.commit_group", "cp.async.bulk.wait_group", "cp.async.commit_group"


def templates(functions: Iterable[Function]) -> dict[InlineAsm, Asm]:
    """Each distinct one that some functions call."""
    callees = (callee for function in functions for callee in function.body.templates)
    return {callee: read_asm(*callee) for callee in dict.fromkeys(callees)}


def statements(
    functions: Sequence[Function], is_wanted: Callable[[Statement], object]
) -> Iterator[tuple[Function, Call, int, Statement]]:
    """Some statements of inline asm, each with its index, in the order of the text."""
    wanted = {
        template: found
        for template, asm in templates(functions).items()
        if (found := [(index, one) for index, one in enumerate(asm.statements) if is_wanted(one)])
    }
    for function in functions if wanted else ():
        for call in function.body.calls_of(
            *(callee for callee in function.body.templates if callee in wanted)
        ):
            assert call.asm, "these are calls of asm"
            yield from ((function, call, index, statement) for index, statement in wanted[call.asm])


def match_asm(module: Module, model: Model) -> tuple[list[AsmMatch], list[Diagnostic]]:
    matches, errors = [], []
    for function, call, index, statement in statements(module.functions, partial(_may_be_a_copy, model)):
        match = match_statement(model, [model.main], function, call, index)
        if error := _mistake(module, model, call, statement, match.form if match else None):
            errors.append(error)
        elif match:
            matches.append(match)
    return matches, errors


def bulk_reductions(functions: Sequence[Function], model: Model) -> Iterator[AsmMatch]:
    """They have no intrinsic. Each is matched as the copy between the same spaces, whose rules it shares."""

    def is_reduction(statement: Statement) -> bool:
        return statement.opcode.startswith("cp.reduce.async.bulk") and "tensor" not in statement.words

    for function, call, index, statement in statements(functions, is_reduction):
        opcode = ".".join(
            ["cp.async.bulk", *(word for word in statement.words if word.startswith(_OF_A_COPY))]
        )
        if match := match_statement(model, [model.main], function, call, index, opcode):
            yield match


def _may_be_a_copy(model: Model, statement: Statement) -> bool:
    if model.has_user_tables:
        return bool(statement.opcode)
    return statement.opcode.startswith(_COPIES) and not statement.opcode.startswith(_GROUP_STEPS)


def match_statement(
    model: Model, groups: Iterable[Group], function: Function, call: Call, index: int, opcode: str = ""
) -> AsmMatch | None:
    """Of the forms that fit, the one that is valid and asks least of the target. `opcode` stands in."""
    assert call.asm, "this is a call of asm"
    asm = read_asm(*call.asm)
    statement = asm.statements[index]
    written = [statement.operands]
    if statement.opcode.startswith("mbarrier.arrive"):
        written.append(ptx.read_operands(f"{statement.text}, 1"))  # The count may be left out.
    for group in groups:
        for operands in written:
            givens = [given(call, asm, text, index) for text in operands.values]
            fitting = [
                AsmMatch(function, call, statement, form, tuple(one.value for one in bound), bound)
                for form in candidates(model, group, opcode or statement.opcode)
                if (bound := _bind(form, operands, givens)) is not None
            ]
            if fitting:
                return min(fitting, key=lambda match: (bool(match.form.refusal), len(match.form.requires)))
    return None


def _bind(form: Form, operands: ptx.Operands, givens: Sequence[Given]) -> tuple[Given, ...] | None:
    """What each slot is given, if the statement has the form's operands."""
    expected, slots = printed_operands(form), form.signature.slots
    if operands.shape != expected.shape:
        return None
    # An immediate has the value that selects the form, and an operand that is left out is 0.
    numbers = (int(form.facts[slot.param.name]) if slot.param.values else 0 for slot in slots)
    bound = [
        Given(integer(slot.type if slot.type.integer_bits else I64, n))
        for slot, n in zip(slots, numbers, strict=True)
    ]
    for printed, text, one in zip(expected.values, operands.values, givens, strict=True):
        position, number = ptx.placeholder(printed), one.value.integer
        if position is not None and number is not None and slots[position].type.integer_bits:
            bound[position] = Given(
                integer(slots[position].type, number)
            )  # A literal has no width of its own.
        elif position is not None:
            bound[position] = one
        elif printed not in ("$r", text) and (number is None or ptx.integer(printed) != number):
            return None
    return tuple(bound)


def _mistake(
    module: Module, model: Model, call: Call, statement: Statement, form: Form | None
) -> Diagnostic | None:
    if not form:
        is_judged = "bulk" in statement.words and "$" not in statement.opcode
        known = candidates(model, model.main, statement.opcode) if is_judged else ()
        form = min(known, key=lambda candidate: bool(candidate.refusal), default=None)
        if form and not form.refusal and _differs_in_count(printed_operands(form), statement.operands):
            advice = [f"expected {form.text()}", f"   given {statement.opcode}{statement.text[:400]};"]
            message = f"the operands of {statement.opcode} do not fit {form.signature.name}"
            return module.report(
                "signature", message, call.callee_span, help=[" ".join(line.split()) for line in advice]
            )
    if form and form.refusal:
        return module.report("no-such-form", fill(form.refusal.why, form.facts), call.callee_span)
    return None


def _differs_in_count(expected: ptx.Operands, written: ptx.Operands) -> bool:
    """ptxas takes a vector register for a list in braces, and im2col without its offsets."""
    return expected.shape.count("{") == written.shape.count("{") and len(expected.values) != len(
        written.values
    )
