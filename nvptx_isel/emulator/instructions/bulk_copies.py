"""`cp.async.bulk` and `cp.reduce.async.bulk` on plain addresses, and bulk groups."""

import numpy as np

from ..base.arrays import Array
from ..base.faults import unsupported
from ..base.store import RUBBISH, TWIN_RUBBISH, Data
from ..checks.acts import SCOPES, Act, Agent, Proxy, Queue, Scope
from ..machine.access import check_alignment, lane_fault
from ..machine.group import Group
from .memory import SHARED, cache_policies
from .operands import each_lane
from .reader import Decoder, Reader, nothing
from .reductions import Reduction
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

REDUCTIONS = "add", "min", "max", "inc", "dec", "and", "or", "xor"
_TYPES = "f16", "bf16", "b32", "u32", "s32", "b64", "u64", "s64", "f32", "f64"
_CHUNK = 16


def _chunks(group: Group, sizes: Array, lanes: Array) -> tuple[Array, Array]:
    """For each 16 bytes of some copies: which copy has them, and how far in."""
    if (is_odd := sizes % _CHUNK != 0).any():
        message = f"the size of a bulk copy must be a multiple of {_CHUNK} bytes, and is {sizes[is_odd][0]}"
        raise lane_fault(group.wave, "run-misaligned", message, lanes[is_odd.argmax()])
    if sizes.max() > group.wave.shared_end:
        message = f"this copies {sizes.max()} bytes, which is more than the CTA's shared memory"
        raise lane_fault(group.wave, "run-bounds", message, lanes[sizes.argmax()])
    counts = sizes // _CHUNK
    owners = np.arange(len(sizes)).repeat(counts)
    return owners, _CHUNK * (np.arange(len(owners)) - (counts.cumsum() - counts)[owners])


def _bulk(reader: Reader) -> None:
    target, source = reader.need("global", *SHARED), reader.need("global", "shared::cta")
    reduction, is_strong = None, reader.take("weak", "relaxed") == "relaxed"
    if reader.key == "cp.reduce.async.bulk":
        reduction, _ = Reduction(reader.need(*REDUCTIONS), reader.need(*_TYPES)), reader.take("noftz")
    elif is_strong:
        reader.need("b128")
    scope = SCOPES.get(reader.take(*SCOPES), Scope.GPU) if is_strong or reduction else Scope.WEAK
    act = Act(reader.site, proxy=Proxy.ASYNC, scope=scope, is_update=bool(reduction))
    if target == source:
        raise unsupported(f"a bulk copy from .{source} to .{target}")
    if target == "global":
        _to_global(reader, act._replace(queue=Queue.BULK_WRITE), reduction)
    else:
        _to_shared(reader, target, source, act._replace(queue=Queue.SIGNAL), reduction)


def _to_shared(reader: Reader, space: str, source_space: str, act: Act, reduction: Reduction | None) -> None:
    reader.need("mbarrier::complete_tx::bytes")
    at, mask_type = 5 if reader.has("ignore_oob") else 3, MULTICASTS.get(reader.take(*MULTICASTS))
    reader.count(at + 1 + bool(mask_type) + cache_policies(reader))
    target, source, size = reader.address(0, space), reader.address(1, source_space), reader.value(2, "u32")
    margins = [reader.value(position, "u32") for position in range(3, at)]
    barrier, mask = reader.address(at, space), reader.value(at + 1, mask_type) if mask_type else None
    landing = Landing(reader.site, target, barrier, mask, validity=validity_of(reader))

    def run(group: Group) -> None:
        arrivals = Arrivals(group, landing, np.arange(group.lanes.count))
        if not arrivals.lanes.count:
            return
        sizes, starts = each_lane(group, size)[arrivals.owners], source.of(group)[arrivals.owners]
        owners, steps = _chunks(group, sizes, arrivals.lanes.ids)
        writer = arrivals.agent(act).at(owners)
        reading = arrivals.agent(act._replace(is_update=False)).at(owners) if reduction else writer
        if margins:
            left, right = (each_lane(group, margin)[arrivals.owners][owners] for margin in margins)
            data = _within_margins(
                group, starts[owners] + steps, left - steps, sizes[owners] - right - steps, reading
            )
        elif mask:
            data = fetch_unrecorded(group, starts[owners] + steps, _CHUNK, reading)
        else:
            data = fetch(group, source_space, starts[owners] + steps, _CHUNK, reading, source.pointer.origin)
        deliver(
            group, space, arrivals.targets[owners] + steps, writer, data, reduction, target.pointer.origin
        )
        arrivals.land(sizes.tolist(), data.values)

    reader.emit(run)


def _within_margins(group: Group, chunks: Array, firsts: Array, ends: Array, agent: Agent) -> Data:
    """`.ignore_oob` reads only from a first byte to an end, counted from each chunk.

    The rest gets any value.
    """
    check_alignment(group.wave, chunks, _CHUNK, agent.lanes, "the source of a bulk copy")
    is_read = (np.arange(_CHUNK) >= firsts[:, None]) & (np.arange(_CHUNK) < ends[:, None])
    rows, places = is_read.nonzero()
    rubbish = Data(np.array([RUBBISH], np.uint8), np.array([TWIN_RUBBISH], np.uint8))
    data = filled(
        fetch(group, "global", chunks[rows] + places, 1, agent.at(rows)), is_read.reshape(-1), rubbish
    )
    return data.changed(lambda values: values.reshape(-1, _CHUNK))


def _to_global(reader: Reader, act: Act, reduction: Reduction | None) -> None:
    reader.need("bulk_group")
    has_mask = reader.has("cp_mask")
    count = reader.count(3 + has_mask + cache_policies(reader))
    target, source = reader.address(0, "global", is_written=True), reader.address(1, "shared::cta")
    size, mask = reader.value(2, "u32"), reader.value(count - 1, "b16") if has_mask else None
    reading = Act(reader.site, Queue.BULK_READ, Proxy.ASYNC)

    def run(group: Group) -> None:
        checker, sizes = group.wave.checker, each_lane(group, size)
        owners, steps = _chunks(group, sizes, group.lanes.ids)
        agent = checker.agent(reading, group.lanes).at(owners)
        data = fetch(
            group, "shared::cta", source.of(group)[owners] + steps, _CHUNK, agent, source.pointer.origin
        )
        addresses, agent = target.of(group)[owners] + steps, checker.agent(act, group.lanes).at(owners)
        if mask:
            check_alignment(group.wave, addresses, _CHUNK, agent.lanes, "the target of a bulk copy")
            rows, places = (each_lane(group, mask)[owners, None] >> np.arange(_CHUNK) & 1).nonzero()
            addresses, agent = addresses[rows] + places, agent.at(rows)
            data = data.changed(lambda values: values[rows, places, None])
        deliver(group, "global", addresses, agent, data, reduction)
        group.wave.launch.copied_bytes += data.values.size
        mark(group, act.site, group.lanes, Queue.BULK_WRITE, "copy")

    reader.emit(run)


def _hint(reader: Reader) -> None:
    reader.need("global")
    reader.take("bulk_group")
    reader.skip("L2")
    reader.emit(nothing)


def _commit(reader: Reader) -> None:
    reader.count(0)
    reader.emit(lambda group: group.wave.checker.commit(Queue.BULK_READ, group.lanes))


def _wait(reader: Reader) -> None:
    queue, _ = Queue.BULK_READ if reader.has("read") else Queue.BULK_WRITE, reader.count(1)
    pending = max(0, reader.number(0))
    reader.emit(lambda group: group.wave.checker.wait(queue, group.lanes, pending))


DECODERS: dict[str, Decoder] = {
    **dict.fromkeys(["cp.async.bulk", "cp.reduce.async.bulk"], _bulk),
    **dict.fromkeys(["cp.async.bulk.prefetch", "applypriority.async.bulk"], _hint),
    "cp.async.bulk.commit_group": _commit,
    "cp.async.bulk.wait_group": _wait,
}
