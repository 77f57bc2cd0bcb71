"""Call any intrinsic of the tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from llvmlite import ir

from ..compiler.options import read_target
from ..compiler.reports.catalog import choose_form, find_signatures
from ..diagnostics import UsageError, listed, usage_error
from ..tables.forms import OPERAND_TOKEN, Form
from ..tables.load import TablesLike, model_of
from ..tables.model import Model
from ..tables.signatures import Signature, Slot
from ..tables.words import plain_words
from .calls import call, check_target
from .values import check_position, described, fitted, immediate, type_of

_MOST_SHOWN = 6


def call_intrinsic(
    builder: ir.IRBuilder,
    name: str,
    /,
    *operands: Any,
    cpu: str | None = None,
    tables: TablesLike = None,
    **immediates: int | str,
) -> ir.Value:
    """Emit the intrinsic whose name ends in `name`, and return the call.

    `operands` leaves out the immediates, which are given by name. One may be left out if it then
    prints nothing, or PTX's own default.
    A Python number stands for a constant, and a list for its items. Misuse raises `UsageError`
    and emits nothing.
    """
    check_position(builder)
    if not isinstance(name, str):
        raise usage_error(f"the name of an intrinsic must be a string, not {described(name)}")
    model = model_of(tables)
    target = None if cpu is None else read_target(model, cpu)
    given = [
        item for operand in operands for item in (operand if isinstance(operand, list | tuple) else [operand])
    ]
    signatures = find_signatures(model, name)
    fits, problems = [], []
    for signature in signatures:
        try:
            fits.append(_fit(model, signature, given, immediates))
        except UsageError as problem:
            problems.append((_distance(signature, given), signature, problem))
    if not fits:
        _, nearest, refusal = min(problems, key=lambda found: found[0])
        others = [f"or {_spelt(other)}" for other in signatures if other is not nearest][:_MOST_SHOWN]
        error = refusal.diagnostics[0]
        raise usage_error(error.message, *error.help, f"the signature is {_spelt(nearest)}", *others)
    # Overloads differ only in their types; the one that needs the fewest casts is meant.
    names = {_without_overloads(form.signature): form.signature.name for form, _ in fits}
    if len(names) > 1:
        raise usage_error(
            f"{name} is ambiguous", f"it can mean {listed(list(names.values())[:_MOST_SHOWN], 'or')}"
        )
    form, values = min(fits, key=lambda fit: _distance(fit[0].signature, fit[1]))
    check_target(model, form, target)
    return call(builder, form.signature, values)


def _without_overloads(signature: Signature) -> tuple[object, ...]:
    return signature.family.key, *signature.axes.items()


def _spelt(signature: Signature) -> str:
    operands = [f"{slot.type} {slot.label}" for slot in signature.slots if not slot.param.values]
    named = [f"{slot.label}=…" for slot in signature.slots if slot.param.values]
    return f"{signature.name}({', '.join([*operands, *named])})"


def _distance(signature: Signature, given: Sequence[Any]) -> tuple[bool, int]:
    slots = [slot for slot in signature.slots if not slot.param.values or len(given) == len(signature.slots)]
    unlike = sum(type_of(value) not in (None, slot.type) for slot, value in zip(slots, given, strict=False))
    return len(slots) != len(given), unlike


def _fit(
    model: Model, signature: Signature, given: Sequence[Any], named: Mapping[str, int | str]
) -> tuple[Form, list[ir.Value]]:
    """All of the operands may also be given in their order, immediates among them."""
    by_name = {
        slot.label: named[slot.label]
        for slot in signature.slots
        if slot.label in named and _is_constant(slot)
    }
    rest = [slot for slot in signature.slots if slot.label not in by_name]
    if len(given) != len(rest):
        rest = [slot for slot in rest if not slot.param.values]
    if len(given) != len(rest):
        raise usage_error(f"{signature.name} takes {len(rest)} operands, not {len(given)}")
    chosen: dict[str, Any] = {
        **by_name,
        **{slot.label: value for slot, value in zip(rest, given, strict=True)},
    }
    numbers = {label: 0 for label in named if label not in by_name}  # These are refused by name.
    for slot in signature.slots:
        if slot.param.values and slot.label in chosen:
            numbers[slot.label] = immediate(slot.label, slot, chosen[slot.label])
    form = choose_form(model, signature, numbers)
    for slot in signature.slots:
        if slot.param.values and slot.label not in numbers and not _may_be_left_out(form, slot):
            raise usage_error(f"{signature.name} needs {slot.label}", f"it takes {slot.param.choices()}")
    values = []
    for slot in signature.slots:
        value = fitted(
            slot.label, slot, int(form.facts[slot.param.name]) if slot.param.values else chosen[slot.label]
        )
        if slot.param.is_constant and not isinstance(value, ir.Constant):
            raise usage_error(f"{slot.label} must be a constant, as the instruction holds it")
        values.append(value)
    return form, values


def _may_be_left_out(form: Form, slot: Slot) -> bool:
    """Its first value must be the only one, or say nothing that PTX would not assume."""
    name, mnemonic = slot.param.name, form.opcode.partition(".")[0]
    if len(slot.param.values or ()) == 1:
        return True
    if name in OPERAND_TOKEN.findall(form.pattern.operands):
        return False
    word = form.words.get(name, "")
    said = [one for one in form.opcode.split(".") if word and word.strip(".") in one]
    return not word or plain_words(".".join([mnemonic, *said])) == [mnemonic]


def _is_constant(slot: Slot) -> bool:
    return bool(slot.param.values) or slot.param.is_constant
