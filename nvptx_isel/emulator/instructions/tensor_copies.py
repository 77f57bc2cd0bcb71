"""`cp.async.bulk.tensor` and `cp.reduce.async.bulk.tensor`."""

import numpy as np

from ..base.arrays import Array
from ..base.faults import Fault, Site
from ..base.store import Data
from ..base.swizzles import swizzled
from ..base.tensor_maps import Descriptor
from ..checks.acts import Act, Agent, Proxy, Queue, Scope
from ..machine import access
from ..machine.group import Group
from ..numbers.formats import encode
from ..numbers.packing import pack
from .bulk_copies import REDUCTIONS
from .operands import Address
from .reader import Decoder, Reader, nothing
from .reductions import Reduction
from .tensor_operands import Batch, TensorOperands, match
from .transfers import (
    MULTICASTS,
    Arrivals,
    Landing,
    deliver,
    fetch,
    fetch_unrecorded,
    filled,
    mark,
    validity_of,
)

_NAN_FILL = np.array([0xF7, 0x7F] * 8, np.uint8)
_ORDERED = "u32", "s32", "u64", "s64", "f16", "bf16"
_REDUCIBLE = {
    "add": ("u32", "s32", "u64", "f16", "bf16", "f32", "f64"),
    **dict.fromkeys(["min", "max"], _ORDERED),
    **dict.fromkeys(["inc", "dec"], ("u32",)),
    **dict.fromkeys(["and", "or", "xor"], ("u32", "s32", "u64", "s64")),
}


def _tensor(reader: Reader) -> None:
    facts, texts = match(reader.site.opcode, reader.site.statement.operands)
    if facts["family"] in ("g2s", "g2s_cta"):
        _load(reader, facts, texts)
    elif facts["family"] in ("s2g", "reduce"):
        _store(reader, facts, texts)
    else:
        reader.emit(nothing)
    reader.words = []


def _check_start(group: Group, addresses: Array, lanes: Array) -> None:
    access.check_alignment(group.wave, addresses, 128, lanes, "a box in shared memory", "shared::cta")


def _load(reader: Reader, facts: dict[str, str], texts: dict[str, list[str]]) -> None:
    space, operands = (
        reader.need("shared::cta", "shared::cluster"),
        TensorOperands(reader, facts, texts, False),
    )
    target, barrier = reader.address_in(texts["dst"][0], space), reader.address_in(texts["mbar"][0], space)
    mask = reader.source(texts["mc"][0], MULTICASTS[reader.need(*MULTICASTS)]) if texts["mc"] else None
    landing = Landing(reader.site, target, barrier, mask, reader.has("cta_group::2"), validity_of(reader))

    def run(group: Group) -> None:
        for batch in operands.batches(group):
            arrivals, box = Arrivals(group, landing, batch.chosen), batch.box
            if not arrivals.lanes.count:
                continue
            _check_start(group, arrivals.targets, arrivals.lanes.ids)
            agent = arrivals.agent().repeated(len(box.offsets))
            data = _read_box(group, batch, arrivals.owners, agent, is_recorded=not mask)
            addresses = box.in_shared(batch.descriptor, arrivals.targets)
            deliver(group, space, addresses, agent, data, origin=target.pointer.origin)
            arrivals.land([box.unit * len(box.offsets)] * arrivals.lanes.count, data.values, batch.what)

    reader.emit(run)


def _read_box(group: Group, batch: Batch, owners: Array, agent: Agent, is_recorded: bool) -> Data:
    box, descriptor = batch.box, batch.descriptor
    addresses, is_inside = box.addresses[owners].reshape(-1), box.is_inside[owners].reshape(-1)
    is_whole = is_inside.all()
    if not is_whole:
        addresses, agent = addresses[is_inside], agent.at(is_inside)
    if is_recorded:
        data = fetch(group, "global", addresses, box.unit, agent)
    else:
        data = fetch_unrecorded(group, addresses, box.unit, agent)
    if descriptor.element.name.startswith("tf32"):
        data = Data(encode("tf32", data.values.view(np.float32)).view(np.uint8))
    if is_whole:
        return data
    return filled(
        data, is_inside, Data(_NAN_FILL[: box.unit] if descriptor.fills_nan else np.zeros(1, np.uint8))
    )


def _reduction(operation: str, descriptor: Descriptor) -> Reduction | None:
    element = descriptor.element
    if operation and element.ptx not in _REDUCIBLE[operation]:
        raise Fault(
            "run-tensor-map",
            f"the reduction .{operation} does not take the map's elements, of {element.name}",
        )
    if element.name == "b4x16_p64":
        raise Fault("run-tensor-map", f"a map of {element.name} can only be loaded from")
    return Reduction(operation, element.ptx, element.name.endswith("ftz")) if operation else None


def _store(reader: Reader, facts: dict[str, str], texts: dict[str, list[str]]) -> None:
    operation, operands, site = (
        reader.take(*REDUCTIONS),
        TensorOperands(reader, facts, texts, True),
        reader.site,
    )
    source, reading = (
        reader.address_in(texts["src"][0], "shared::cta"),
        Act(site, Queue.BULK_READ, Proxy.ASYNC),
    )
    writing = Act(
        site, Queue.BULK_WRITE, Proxy.ASYNC, Scope.GPU if operation else Scope.WEAK, is_update=bool(operation)
    )

    def run(group: Group) -> None:
        checker = group.wave.checker
        for batch in operands.batches(group):
            reduction, lanes, box = (
                _reduction(operation, batch.descriptor),
                group.lanes.at(batch.chosen),
                batch.box,
            )
            data = _read_shared(group, batch, source, checker.agent(reading, lanes))
            addresses, agent = (
                box.addresses.reshape(-1),
                checker.agent(writing, lanes).repeated(len(box.offsets)),
            )
            group.wave.launch.copied_bytes += data.values.size
            if (is_padding := box.is_padding.reshape(-1)).any():
                _overwrite_padding(group, site, addresses[is_padding], data.values[is_padding], reduction)
            if not (is_inside := box.is_inside.reshape(-1)).all():
                addresses, agent, data = addresses[is_inside], agent.at(is_inside), data.at(is_inside)
            deliver(group, "global", addresses, agent, data, reduction)
            mark(group, site, lanes, Queue.BULK_WRITE, "copy", batch.what)

    reader.emit(run)


def _overwrite_padding(
    group: Group, site: Site, addresses: Array, values: Array, reduction: Reduction | None
) -> None:
    """A store clips a row only at a multiple of 16 bytes."""

    def change(positions: Array, old: Array) -> Array:
        if reduction:
            return reduction.in_turn(positions, old, [values[positions]])[1]
        return values[positions]

    access.overwrite_padding(group.wave, addresses, values.shape[1], change)
    if group.wave.launch.wanted.strict:
        message = "this store also overwrites the bytes from the end of each row to the next multiple of 16"
        advice = "make a row of the tensor a multiple of 16 bytes, or keep nothing in that padding"
        group.wave.launch.history.warn(Fault("run-strict", message, help=[advice], site=site))


def _read_shared(group: Group, batch: Batch, source: Address, agent: Agent) -> Data:
    starts, box, descriptor = source.of(group)[batch.chosen], batch.box, batch.descriptor
    _check_start(group, starts, agent.lanes)
    if descriptor.element.bits != 6:
        addresses = box.in_shared(descriptor, starts).reshape(len(starts), -1)
        return access.load(group, "shared::cta", addresses, box.unit, agent, source.pointer.origin)
    # Six bits are stored from a byte each.
    addresses = swizzled(
        starts[:, None] + box.offsets[box.offsets % 16 == 0], descriptor.swizzle, descriptor.atom
    )
    data = access.load(group, "shared::cta", addresses, 16, agent, source.pointer.origin)
    return data.changed(lambda codes: pack(codes, 6).reshape(-1, box.unit))


DECODERS: dict[str, Decoder] = dict.fromkeys(
    [
        "cp.async.bulk.tensor",
        "cp.reduce.async.bulk.tensor",
        "cp.async.bulk.prefetch.tensor",
        "applypriority.async.bulk.tensor",
    ],
    _tensor,
)
