"""`cp.async`, `st.async` and `red.async`: a few bytes from each thread."""

import numpy as np

from ..base.store import Data
from ..checks.acts import SCOPES, Act, Proxy, Queue, Scope
from ..machine import access
from ..machine.group import Group
from .memory import cache_policies, elements
from .operands import as_bytes, each_lane, gather
from .reader import Decoder, Reader, malformed
from .reductions import Reduction
from .transfers import Arrivals, Landing, deliver, fetch, filled, mark


def _copy(reader: Reader) -> None:
    reader.need("ca", "cg")
    reader.need("shared", "shared::cta")
    reader.need("global")
    policies, size, site = cache_policies(reader), reader.number(2), reader.site
    has_limit = reader.count(3 + policies, 4 + policies) == 4 + policies
    if size not in (4, 8, 16):
        raise malformed("cp.async copies 4, 8 or 16 bytes")
    target, source = reader.address(0, "shared::cta"), reader.address(1, "global")
    is_ignored = has_limit and reader.is_predicate(3)
    limit = reader.value(3 if has_limit else 2, "pred" if is_ignored else "u32")
    act, zeros = Act(site, Queue.COPY, Proxy.COPY), Data(np.zeros(1, np.uint8))

    def run(group: Group) -> None:
        agent, sources, counts = (
            group.wave.checker.agent(act, group.lanes),
            source.of(group),
            each_lane(group, limit),
        )
        if is_ignored:
            counts = size * (1 - counts)
        if counts.max() > size:
            message = f"this copies {size} bytes, and is told that its source has {counts.max()}"
            raise access.lane_fault(group.wave, "run-bounds", message, group.lanes.ids[counts.argmax()])
        is_whole = counts == size
        if is_whole.all():
            data = access.load(group, "global", sources, size, agent)
        else:
            data = filled(
                fetch(group, "global", sources[is_whole], size, agent.at(is_whole)), is_whole, zeros
            )
            lanes, places = ((np.arange(size) < counts[:, None]) & ~is_whole[:, None]).nonzero()
            access.check_alignment(
                group.wave, sources[lanes], size, agent.lanes[lanes], "the source of cp.async"
            )
            data.values[lanes, places] = fetch(
                group, "global", sources[lanes] + places, 1, agent.at(lanes)
            ).values[:, 0]
        access.store(group, "shared::cta", target.of(group), size, agent, data, target.pointer.origin)
        group.wave.launch.copied_bytes += size * group.lanes.count
        mark(group, site, group.lanes, Queue.COPY, "copy")

    reader.emit(run)


def _commit(reader: Reader) -> None:
    reader.count(0)
    reader.emit(lambda group: group.wave.checker.commit(Queue.COPY, group.lanes))


def _wait(reader: Reader) -> None:
    waits_for_all = reader.key.endswith("all")
    reader.count(0 if waits_for_all else 1)
    pending = 0 if waits_for_all else reader.number(0)

    def run(group: Group) -> None:
        if waits_for_all:
            group.wave.checker.commit(Queue.COPY, group.lanes)
        group.wave.checker.wait(Queue.COPY, group.lanes, max(0, pending))

    reader.emit(run)


def _send(reader: Reader) -> None:
    is_update = reader.key == "red.async"
    operation = reader.need("inc", "dec", "min", "max", "add", "and", "or", "xor") if is_update else ""
    found, releases = elements(reader), reader.take("weak", "relaxed", "release") == "release"
    scope, reduction = SCOPES.get(reader.take(*SCOPES), Scope.CLUSTER), Reduction(operation, found.type)
    if releases:
        _send_to_global(reader, Act(reader.site, scope=scope, releases=True, is_update=is_update), reduction)
        return
    reader.need("mbarrier::complete_tx::bytes")
    space, _ = reader.space("shared::cluster"), reader.count(3)
    landing = Landing(reader.site, reader.address(0, space), reader.address(2, space))
    sources = reader.values(1, found.type, found.lanes)
    act = Act(reader.site, Queue.SIGNAL, Proxy.NONE, scope if is_update else Scope.WEAK, is_update=is_update)

    def run(group: Group) -> None:
        arrivals, data = (
            Arrivals(group, landing, np.arange(group.lanes.count)),
            as_bytes(gather(group, sources)),
        )
        origin = landing.target.pointer.origin
        deliver(
            group,
            space,
            arrivals.targets,
            arrivals.agent(act),
            data,
            reduction if is_update else None,
            origin,
        )
        arrivals.land([found.size] * group.lanes.count, data.values)

    reader.emit(run)


def _send_to_global(reader: Reader, act: Act, reduction: Reduction) -> None:
    reader.take("mmio")
    reader.count(2)
    address = reader.address(0, reader.space("global"), is_written=True)
    sources = reader.values(1, reduction.type, 1)

    def run(group: Group) -> None:
        agent, data = group.wave.checker.agent(act, group.lanes), as_bytes(gather(group, sources))
        deliver(group, address.space, address.of(group), agent, data, reduction if act.is_update else None)

    reader.emit(run)


DECODERS: dict[str, Decoder] = {
    "cp.async": _copy,
    "cp.async.commit_group": _commit,
    **dict.fromkeys(["cp.async.wait_group", "cp.async.wait_all"], _wait),
    **dict.fromkeys(["st.async", "red.async"], _send),
}
