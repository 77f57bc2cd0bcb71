"""`mbarrier`, and how asynchronous work signals one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, run_starts
from ..base.faults import Site
from ..base.threads import Lanes
from ..checks.acts import Act, Agent, Proxy, Queue, Scope
from ..machine.access import Request, check_alignment, lane_fault, shared_offsets
from ..machine.code import RANK_SHIFT, SHARED_WINDOW
from ..machine.group import Group
from ..machine.mbarriers import Barrier, Mbarriers
from .memory import SHARED
from .operands import Address, Source, each_lane, put
from .reader import Decoder, Reader

_PENDING_BITS = 20
"""A state holds the phase above the pending count."""


def _act(site: Site, scope: Scope = Scope.CLUSTER) -> Act:
    return Act(site, proxy=Proxy.NONE, scope=scope, is_collective=True, is_barrier=True)


def barrier_offsets(
    group: Group, address: Address, agent: Agent, addresses: Array, may_be_remote: bool
) -> Array:
    """Where the barriers at some addresses lie in the wave's shared memory."""
    wave, lanes = group.wave, agent.lanes
    if address.space == "generic" and (is_outside := addresses >> 32 != SHARED_WINDOW >> 32).any():
        raise lane_fault(
            wave, "run-barrier", "an mbarrier must be in shared memory", lanes[is_outside.argmax()]
        )
    check_alignment(wave, addresses, 8, lanes, "an mbarrier", address.space)
    is_cluster = may_be_remote and address.space != "shared::cta"
    ranks = (addresses & 0xFFFFFFFF) >> RANK_SHIFT
    if (
        not is_cluster
        and (is_remote := ranks != lanes // wave.shape.cta_lanes % wave.shape.cluster_ctas).any()
    ):
        message = (
            "this form reaches only its own CTA's mbarriers, "
            f"and the address is of rank {ranks[is_remote][0]}"
        )
        advice = "only an arrival can be on a peer's mbarrier, and it must say .shared::cluster"
        raise lane_fault(wave, "run-barrier", message, lanes[is_remote.argmax()], help=advice)
    return shared_offsets(
        wave, Request(addresses, 8, agent, "has an mbarrier", address.pointer.origin), is_cluster
    )


class Use(NamedTuple):
    """Neighbouring lanes of a warp that do the same to one barrier."""

    barrier: Barrier
    lane: int
    first: int
    lanes: int


def _runs(group: Group, addresses: Array, *columns: Array) -> tuple[Array, Array]:
    """Where each use starts among the lanes, and how many it has."""
    firsts = run_starts(group.lanes.warps, addresses, *columns)
    return firsts, np.diff(firsts, append=group.lanes.count)


def with_rank(addresses: Array, ranks: Array) -> Array:
    return addresses & ~(0xFF << RANK_SHIFT) | ranks << RANK_SHIFT


def multicast(group: Group, masks: Array) -> tuple[Array, Array]:
    """For each CTA that some masks name: the position of the mask, and the rank."""
    size = group.wave.shape.cluster_ctas
    if (is_wrong := masks >> size != 0).any():
        message = f"the mask {masks[is_wrong][0]:#x} names a CTA outside the cluster, which has {size}"
        raise lane_fault(group.wave, "run-bounds", message, group.lanes.ids[is_wrong.argmax()])
    positions, ranks = (masks[:, None] >> np.arange(size) & 1).nonzero()
    return positions, ranks


def uses(
    group: Group,
    site: Site,
    address: Address,
    *columns: Array,
    may_be_remote: bool = True,
    mask: Source | None = None,
) -> list[Use]:
    addresses, masks = address.of(group), [each_lane(group, mask)] if mask else []
    firsts, counts = _runs(group, addresses, *columns, *masks)
    agent, addresses = group.wave.checker.agent(_act(site), group.lanes.at(firsts)), addresses[firsts]
    if masks:
        positions, ranks = multicast(group, masks[0][firsts])
        agent, addresses = agent.at(positions), with_rank(addresses[positions], ranks)
        firsts, counts = firsts[positions], counts[positions]
    if not len(firsts):
        return []
    barriers = group.wave.part(Mbarriers).use(
        barrier_offsets(group, address, agent, addresses, may_be_remote), agent
    )
    return list(map(Use, barriers, agent.lanes.tolist(), firsts.tolist(), counts.tolist()))


class Signal:
    """The barriers that some copies complete on. `lanes` has the issuer of each."""

    def __init__(self, group: Group, site: Site, address: Address, lanes: Lanes, addresses: Array) -> None:
        self._wave, self._site, self._lanes = group.wave, site, lanes
        agent = group.wave.checker.agent(_act(site), lanes)
        self.offsets = barrier_offsets(group, address, agent, addresses, True)
        self.barriers = group.wave.part(Mbarriers).use(self.offsets, agent)

    def agent(self, act: Act) -> Agent:
        ctas, offsets = np.divmod(self.offsets, self._wave.shared_stride)
        return self._wave.checker.signalling(act, self._lanes, ctas % self._wave.shape.cluster_ctas, offsets)

    def land(self, sizes: list[int], what: str = "") -> None:
        wave, rows = self._wave, self._wave.checker.completion(self._lanes, (Queue.MAP,))
        for barrier, size, lane, row in zip(
            self.barriers, sizes, self._lanes.ids.tolist(), rows, strict=True
        ):
            wave.part(Mbarriers).land(barrier, size, what, self._site, lane, row)


def _address(reader: Reader, position: int) -> Address:
    reader.need("b64")
    return reader.address(position, reader.space(*SHARED))


def _initialise(reader: Reader) -> None:
    is_v1, _ = reader.take("layout::v0", "layout::v1") == "layout::v1", reader.count(2)
    address, count, act = _address(reader, 0), reader.value(1, "u32"), _act(reader.site, Scope.WEAK)

    def run(group: Group) -> None:
        addresses, counts = address.of(group), each_lane(group, count)
        firsts, _ = _runs(group, addresses, counts)
        agent = group.wave.checker.agent(act, group.lanes.at(firsts))
        offsets = barrier_offsets(group, address, agent, addresses[firsts], False)
        group.wave.part(Mbarriers).initialise(offsets, counts[firsts], is_v1, agent)

    reader.emit(run)


def _invalidate(reader: Reader) -> None:
    address, act, _ = _address(reader, 0), _act(reader.site, Scope.WEAK), reader.count(1)

    def run(group: Group) -> None:
        firsts, _ = _runs(group, address.of(group))
        agent = group.wave.checker.agent(act, group.lanes.at(firsts))
        group.wave.part(Mbarriers).invalidate(
            barrier_offsets(group, address, agent, address.of(group)[firsts], False), agent
        )

    reader.emit(run)


def _mask(reader: Reader) -> Source | None:
    return reader.value(len(reader.items) - 1, "b32") if reader.has("multicast::cluster::32b") else None


def _count_bytes(reader: Reader) -> None:
    reader.take("relaxed")
    reader.take("cta", "cluster")
    address, size, mask, site = _address(reader, 0), reader.value(1, "u32"), _mask(reader), reader.site
    reader.count(2 + bool(mask))

    def run(group: Group) -> None:
        barriers, sizes = group.wave.part(Mbarriers), each_lane(group, size)
        for use in uses(group, site, address, sizes, mask=mask):
            if reader.key == "mbarrier.expect_tx":
                barriers.expect(use.barrier, use.lanes * int(sizes[use.first]), site, use.lane)
            else:
                barriers.land(use.barrier, use.lanes * int(sizes[use.first]), "", site, use.lane, None)

    reader.emit(run)


def _shares(barrier: Barrier, count: int, lanes: int) -> Iterator[int]:
    """How many of some lanes arrive in each phase in turn."""
    while lanes:
        some = min(lanes, max(1, barrier.pending // max(1, count)))
        yield some
        lanes -= some


def _arrive(reader: Reader) -> None:
    expects, must_not_end, site = reader.has("expect_tx"), reader.has("noComplete"), reader.site
    is_relaxed, _ = reader.take("release", "relaxed") == "relaxed", reader.take("cta", "cluster")
    state, address, mask = reader.result(0, "b64"), _address(reader, 1), _mask(reader)
    has_operand = reader.count(2 + expects + bool(mask), 3 + bool(mask)) == 3 + bool(mask)
    operand, drops = reader.source(reader.text(2) if has_operand else "1", "u32"), reader.key.endswith("drop")

    def run(group: Group) -> None:
        wave, barriers, operands = group.wave, group.wave.part(Mbarriers), each_lane(group, operand)
        states = np.zeros(group.lanes.count, np.int64)
        for barrier, lane, first, lanes in uses(group, site, address, operands, mask=mask):
            row, count = (
                wave.checker.release(np.array([lane >> 5]), is_relaxed),
                1 if expects else int(operands[first]),
            )
            if expects:
                barriers.expect(barrier, lanes * int(operands[first]), site, lane)
            for some in _shares(barrier, count, lanes):
                phase, pending = barrier.phase, barrier.pending - count * np.arange(some)
                states[first : first + some], first = phase << _PENDING_BITS | pending, first + some
                barrier.expected -= drops * some * count
                barriers.arrive(barrier, some * count, site, lane, row)
                if must_not_end and barrier.phase != phase:
                    raise barriers.fault(
                        barrier.offset, lane, "ends its phase on an arrival that says .noComplete"
                    )
        put(group, state, states)

    reader.emit(run)


def _wait(reader: Reader) -> None:
    by_parity, site = reader.has("parity"), reader.site
    is_conditional = reader.take("phase_type::primary", "phase_type::conditional").endswith("conditional")
    is_relaxed, _ = reader.take("acquire", "relaxed") == "relaxed", reader.take("cta", "cluster")
    (is_over, is_reported), at = reader.pair("pred"), 1 + (reader.item(1).kind != "[")
    reader.count(at + 2, at + 3)
    report = reader.result(1, "b8") if at == 2 else None
    address, operand = _address(reader, at), reader.value(at + 1, "u32" if by_parity else "b64")

    def run(group: Group) -> None:
        wave, waits, operands = group.wave, group.wave.part(Mbarriers).waits, each_lane(group, operand)
        found, answers = uses(group, site, address, operands, may_be_remote=False), []
        passing: dict[Barrier, list[int]] = {}
        for barrier, lane, first, _ in found:
            phase, wanted = (
                barrier.conditional_phase if is_conditional else barrier.phase,
                int(operands[first]),
            )
            answers.append(phase & 1 != wanted & 1 if by_parity else phase > wanted >> _PENDING_BITS)
            if answers[-1]:
                waits.pop((lane >> 5, barrier), None)
                passing.setdefault(barrier, []).append(lane >> 5)
            else:
                asked = f"parity {wanted & 1}" if by_parity else f"phase {wanted >> _PENDING_BITS}"
                waits[lane >> 5, barrier] = site, asked
            if timeline := wave.launch.timeline:
                timeline.begin_wait(wave.moment(lane >> 5), site)
                if answers[-1]:
                    timeline.end_wait(wave.moment(lane >> 5), site, barrier.ended_by)
        for barrier, warps in passing.items():
            wave.checker.acquire(barrier.ended_row, np.array(warps), is_relaxed)
        put(group, is_reported, _for_lanes(found, [use.barrier.was_reported for use in found]))
        put(group, is_over, _for_lanes(found, answers))
        if report:  # A copy's report changes only the predicate.
            put(group, report, np.zeros(1, np.uint8))

    reader.emit(run, polls="shared")


def _for_lanes(found: list[Use], answers: list[bool]) -> Array:
    return (
        np.array(answers[:1]) if len(set(answers)) == 1 else np.repeat(answers, [use.lanes for use in found])
    )


def _pending_count(reader: Reader) -> None:
    reader.take("layout::v0")
    reader.simple(
        lambda state: (state & (1 << _PENDING_BITS) - 1).astype(np.uint32), "u32", reader.need("b64")
    )


def _check_layout(reader: Reader) -> None:
    is_v1, _ = reader.need("layout::v0", "layout::v1") == "layout::v1", reader.count(2)
    result, address = reader.result(0, "pred"), _address(reader, 1)

    def run(group: Group) -> None:
        found = uses(group, reader.site, address, may_be_remote=False)
        put(group, result, _for_lanes(found, [use.barrier.is_v1 == is_v1 for use in found]))

    reader.emit(run)


def arrive_when_done(
    group: Group, site: Site, found: list[Use], queues: tuple[Queue, ...], is_counted: bool = True
) -> None:
    """Each lane arrives once its work in some queues is done.

    `is_counted` is whether the barrier's count has it.
    """
    barriers, rows = group.wave.part(Mbarriers), group.wave.checker.completion(group.lanes, queues)
    for barrier, lane, first, lanes in found:
        barrier.pending += 0 if is_counted else lanes
        for some in _shares(barrier, 1, lanes):
            barriers.arrive(barrier, some, site, lane, rows[first], queues[0].value)


def _after_copies(reader: Reader) -> None:
    is_counted, address, site = reader.has("noinc"), _address(reader, 0), reader.site
    reader.count(1)
    reader.emit(
        lambda group: arrive_when_done(
            group, site, uses(group, site, address, may_be_remote=False), (Queue.COPY,), is_counted
        )
    )


DECODERS: dict[str, Decoder] = {
    "mbarrier.init": _initialise,
    "mbarrier.inval": _invalidate,
    **dict.fromkeys(["mbarrier.expect_tx", "mbarrier.complete_tx"], _count_bytes),
    **dict.fromkeys(["mbarrier.arrive", "mbarrier.arrive_drop"], _arrive),
    **dict.fromkeys(["mbarrier.test_wait", "mbarrier.try_wait"], _wait),
    "mbarrier.pending_count": _pending_count,
    "mbarrier.check_layout": _check_layout,
    "cp.async.mbarrier.arrive": _after_copies,
}
