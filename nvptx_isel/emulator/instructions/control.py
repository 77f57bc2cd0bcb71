"""Branches, calls, the stack, and the end of a thread."""

from collections.abc import Sequence

import numpy as np

from ..base.arrays import UNSIGNED, Array, aligned
from ..base.faults import Fault, unsupported
from ..base.store import Data
from ..checks.acts import Act
from ..machine.access import lane_fault
from ..machine.code import Register, Variable
from ..machine.group import Frame, Group
from .operands import Source, as_bytes, as_registers, gather, put, scatter
from .printing import BUILT_IN
from .reader import Decoder, Reader, malformed, nothing

Slot = Register | Variable
"""Where an argument or a result is passed."""
_DEEPEST_CALL = 1024


def _branch(reader: Reader) -> None:
    reader.take("uni")
    targets = reader.names.function.body.targets(reader.site.statement)
    index = reader.value(0, "u32") if reader.key == "brx.idx" else None
    reader.count(2 if index else 1)
    if None in targets or not targets:
        raise malformed("the label is not in this function")

    def run(group: Group) -> None:
        assert group.block
        choice = int(index(group)[0]) if index else 0
        if choice >= len(targets):
            message = f"this branch has {len(targets)} targets, and its index is {choice}"
            raise lane_fault(group.wave, "run-bounds", message, group.lanes.ids[0])
        group.block = group.block.jumps[choice]

    reader.emit(run, leaves=True, continues=False, targets=tuple(targets), selector=index)


def _frame_bytes(group: Group, slot: Variable, size: int) -> Array:
    start = group.base + slot.offset
    offsets: Array = group.lanes.ids[:, None] * group.wave.stack_size + np.arange(start, start + size)
    return offsets.reshape(-1)


def _get(group: Group, slot: Slot | Source) -> Data:
    if isinstance(slot, Variable):
        data = group.wave.stack.get(_frame_bytes(group, slot, slot.size), 1)
        return data.changed(lambda values: values.reshape(group.lanes.count, slot.size))
    source = (lambda of: of.regs[slot.number]) if isinstance(slot, Register) else slot
    return as_bytes(gather(group, [source]))


def _set(group: Group, slot: Slot, data: Data) -> None:
    size = data.values.shape[1]
    if isinstance(slot, Variable):
        size = min(size, slot.size)
        group.wave.stack.put(
            _frame_bytes(group, slot, size), 1, data.changed(lambda values: values[:, :size])
        )
    elif size in UNSIGNED:
        scatter(group, [slot], as_registers(data, UNSIGNED[size]))
    else:
        raise malformed(f"{slot.name} cannot hold {size} bytes")


def _type_of(register: Register) -> str:
    return "pred" if register.dtype == np.bool_ else f"b{8 * register.dtype.itemsize}"


def _argument(reader: Reader, text: str) -> Variable | Source:
    found = reader.find(text)
    if isinstance(found, Variable) and found.space == "local":
        return found
    return reader.source(text, _type_of(found[0]) if isinstance(found, list) else "b64", is_data=True)


def _result(reader: Reader, text: str) -> Slot:
    found = reader.find(text)
    if isinstance(found, Variable) and found.space == "local":
        return found
    return reader.targets(text, _type_of(found[0]) if isinstance(found, list) else "b64")[0]


def _call(reader: Reader) -> None:
    reader.take("uni")
    first = int(bool(reader.items) and reader.items[0].kind == "(")
    callee, linker = reader.value(first, "u64"), reader.names.linker
    lists = [item.values for item in reader.items[first + 1 :] if item.kind == "("]
    arguments = [_argument(reader, text) for text in (lists[0] if lists else ())]
    results = tuple(_result(reader, text) for text in (reader.items[0].values if first else ()))

    def run(group: Group) -> None:
        assert group.block
        function, values = linker.function_at(int(callee(group)[0])), [_get(group, one) for one in arguments]
        if function is None:
            message = f"this calls the address {int(callee(group)[0]):#x}, where there is no function"
            raise lane_fault(group.wave, "run-bounds", message, group.lanes.ids[0])
        if isinstance(function, str):
            _call_built_in(reader, group, function, values, results)
            group.block = group.block.next
            return
        if len(values) != len(function.parameters) or len(results) > len(function.results):
            raise malformed(f"the call does not match the parameters of {function.entry.function}")
        if len(group.frames) == _DEEPEST_CALL:
            raise Fault("run-limit", f"calls are nested deeper than the limit of {_DEEPEST_CALL}")
        group.frames += (
            Frame(group.function, group.block, group.regs, group.twins, group.base, group.top, results),
        )
        group.in_flight, group.loading = {}, set()
        group.enter(function, aligned(group.top, function.frame_align))
        for slot, data in zip(function.parameters, values, strict=True):
            _set(group, slot, data)

    found = reader.find(reader.text(first))
    is_built_in = isinstance(found, Variable) and found.name in BUILT_IN
    reader.emit(run, leaves=True, selector=callee, polls="" if is_built_in else "global")


def _call_built_in(
    reader: Reader, group: Group, name: str, values: list[Data], results: Sequence[Slot]
) -> None:
    if name not in BUILT_IN or len(values) != BUILT_IN[name][0]:
        raise unsupported(f"{name}, which the module declares and does not define")
    numbers = [[int.from_bytes(row.tobytes(), "little") for row in data.values] for data in values]
    result = BUILT_IN[name][1](group, reader.site, *numbers)
    for slot in results[:1]:
        _set(group, slot, as_bytes(Data(result[None])))


def _end(reader: Reader) -> None:
    reader.take("uni")
    reader.count(0)
    act, returns = Act(reader.site), reader.key == "ret"
    for declared in reader.names.function.results if returns else ():
        if declared.space == "reg":
            _argument(reader, declared.name)

    def run(group: Group) -> None:
        if returns and group.frames:
            _return(group)
            return
        wave, group.block = group.wave, None
        if len(ended := wave.exit(group.lanes, act.site)):
            wave.checker.ended(ended, wave.shared, act)

    reader.emit(run, leaves=True, continues=False)


def _return(group: Group) -> None:
    values, frame = [_get(group, slot) for slot in group.function.results], group.frames[-1]
    group.frames, group.function, group.block = group.frames[:-1], frame.function, frame.block.next
    group.regs, group.twins, group.base, group.top = frame.regs, frame.twins, frame.base, frame.top
    group.in_flight, group.loading = {}, set()
    for slot, data in zip(frame.results, values, strict=False):
        _set(group, slot, data)


def _trap(reader: Reader) -> None:
    def run(group: Group) -> None:
        raise lane_fault(group.wave, "run-trap", f"the kernel runs {reader.key}", group.lanes.ids[0])

    reader.emit(run, leaves=True, continues=False)


def _allocate(reader: Reader) -> None:
    """All lanes get as much as the one that asks for most."""
    type_ = reader.need("u32", "u64")
    alignment = max(8, reader.number(2)) if reader.count(2, 3) == 3 else 8
    size, result = reader.value(1, type_), reader.result(0, type_)

    def run(group: Group) -> None:
        start = aligned(group.top, alignment)
        group.wave.claim_stack(group.lanes, start, start + int(size(group).max()))
        group.top = start + int(size(group).max())
        put(group, result, np.array([start]))

    reader.emit(run)


def _save_stack(reader: Reader) -> None:
    result = reader.result(0, reader.need("u32", "u64"))
    reader.emit(lambda group: put(group, result, np.array([group.top])))


def _restore_stack(reader: Reader) -> None:
    source = reader.value(0, reader.need("u32", "u64"))

    def run(group: Group) -> None:
        lowest = group.base + group.function.frame_size
        group.top = max(lowest, min(group.top, int(source(group).max())))

    reader.emit(run)


def _no_effect(reader: Reader) -> None:
    reader.emit(nothing)


DECODERS: dict[str, Decoder] = {
    **dict.fromkeys(["bra", "brx.idx"], _branch),
    **dict.fromkeys(["ret", "exit"], _end),
    **dict.fromkeys(["trap", "brkpt"], _trap),
    "call": _call,
    "alloca": _allocate,
    "stacksave": _save_stack,
    "stackrestore": _restore_stack,
    # Launches run one after another, so the one before has always ended.
    **dict.fromkeys(["griddepcontrol.wait", "griddepcontrol.launch_dependents"], _no_effect),
    **dict.fromkeys(["nanosleep.u32", "pmevent", "pmevent.mask"], _no_effect),
}
