"""Find the form in the tables that takes some named operands, or say why none does."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from llvmlite import ir

from ..compiler.reports.catalog import choose_form
from ..diagnostics import did_you_mean, listed, usage_error
from ..tables.forms import Form
from ..tables.model import Model
from ..tables.signatures import Signature, Slot
from .values import fitted, immediate, type_of

Operand: TypeAlias = ir.Value | int
Operands = Mapping[str, Sequence[Operand]]
"""By the builder's name for them. An operand that was not given has no values."""

# The builder's name for each parameter of the tables, where the two differ.
_NAMES = {
    "mbar": "barrier",
    "tmap": "tensor_map",
    "coords": "coordinates",
    "offsets": "im2col_offsets",
    "w_halo": "im2col_offsets",
    "w_offset": "im2col_offsets",
    "mc": "multicast_mask",
    "ch": "cache_hint",
    "addr": "override.address",
    "sizes": "override.sizes",
    "strides": "override.strides",
    "upper_stride": "override.upper_stride",
    "red_op": "op",
    "evict_policy": "evict_priority",
}
_OPTIONAL = "multicast_mask", "cache_hint", "override.upper_stride"


def _name(slot: Slot) -> str:
    return _NAMES.get(slot.param.name, slot.param.name)


def _slots(signature: Signature, name: str) -> list[Slot]:
    return [slot for slot in signature.slots if _name(slot) == name]


def choose(
    model: Model, family: str, mode: str, operands: Operands, immediates: Mapping[str, int | str]
) -> tuple[Form, list[ir.Value]]:
    """The form, and a value for each of its slots. A pointer may still need its cast."""
    signature = _signature(model, family, mode, operands)
    pattern, chosen = signature.family.pattern, {}
    for slot in signature.slots:
        if flag := pattern.gate.get(slot.param.name):
            chosen[flag] = int(bool(operands.get(_name(slot))))
    for name, value in immediates.items():
        if slots := _slots(signature, name):
            chosen[slots[0].label] = immediate(name, slots[0], value)
        elif value:
            raise usage_error(f"a {signature.family.about} takes no {name}")
    form = choose_form(model, signature, chosen)
    rest = {name: iter(values) for name, values in operands.items()}
    values = (
        int(form.facts[slot.param.name]) if slot.param.values else next(rest.get(_name(slot), iter(())), 0)
        for slot in signature.slots
    )
    return form, [_value(signature, slot, value) for slot, value in zip(signature.slots, values, strict=True)]


def _signature(model: Model, family: str, mode: str, operands: Operands) -> Signature:
    """Narrow a family down by its mode, by how many there are of each operand, and by the mask's type."""
    about = model.main.families[family].about
    found = [signature for signature in model.main.signatures() if signature.family.key == family]
    modes = list(dict.fromkeys(signature.axes.get("mode", "") for signature in found))
    wanted = re.sub(r"_|::", ".", str(mode))
    if wanted not in modes:
        advice = [*did_you_mean(wanted, modes), f"its modes are {listed(modes)}"]
        raise usage_error(f"a {about} has no mode {mode!r}", *advice)
    found = [signature for signature in found if signature.axes.get("mode") == wanted]
    for name, values in operands.items():
        counts = sorted({len(_slots(signature, name)) for signature in found})
        rank = "" if name == "coordinates" else f"{found[0].axes.get('rank')}-D "
        if values or name not in _OPTIONAL:
            found = [signature for signature in found if len(_slots(signature, name)) == len(values)]
        if not found:
            takes = (
                f"{listed(map(str, counts), 'or')} {name}, not {len(values)}" if any(counts) else f"no {name}"
            )
            raise usage_error(f"a {rank}{about} in {wanted} mode takes {takes}")
    mask = next(iter(operands.get("multicast_mask", ())), 0)
    type_ = ("i16" if -(1 << 15) <= mask < 1 << 16 else "i32") if isinstance(mask, int) else type_of(mask)
    return next((signature for signature in found if signature.facts.get("mc") == type_), found[0])


def _value(signature: Signature, slot: Slot, value: Operand) -> ir.Value:
    group = _slots(signature, _name(slot))
    is_repeated = len(group) > 1 or slot.param.repeat is not None
    label = f"{_name(slot)}[{group.index(slot)}]" if is_repeated else _name(slot)
    return fitted(label, slot, value)
