"""What asynchronous copies share: where their bytes go, and how they complete."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import UNSIGNED, Array
from ..base.faults import Site
from ..base.store import Data
from ..base.threads import Lanes
from ..checks.acts import Act, Agent, Proxy, Queue
from ..machine import access
from ..machine.code import RANK_SHIFT, Variable
from ..machine.group import Group
from ..machine.mbarriers import Mbarriers
from .mbarriers import Signal, multicast, with_rank
from .operands import Address, Source, each_lane
from .reader import Reader
from .reductions import Reduction, update


class Validity(NamedTuple):
    """What Rubin looks for in the bytes that a copy brings."""

    pattern: int
    bits: int
    is_sampled: bool

    def is_met(self, data: Array) -> bool:
        units = np.ascontiguousarray(data).reshape(-1).view(UNSIGNED[max(1, self.bits // 8)])
        if self.is_sampled:
            units = units[:: 16 // units.itemsize]
        return bool((units & (1 << self.bits) - 1 == self.pattern).any())


_VALIDITIES = {
    "mbarrier::report::validity::per_16bytes::80000000": Validity(0x80000000, 32, True),
    "mbarrier::report::validity::per_16bytes::8000": Validity(0x8000, 16, True),
    "mbarrier::report::validity::per_16bytes::80": Validity(0x80, 8, True),
    "mbarrier::report::validity::per_16bytes::8": Validity(0x8, 4, True),
    "mbarrier::report::validity::per_element::ff": Validity(0xFF, 8, False),
}
MULTICASTS = {"multicast::cluster": "b16", "multicast::cluster::16b": "b16", "multicast::cluster::32b": "b32"}
"""With the type of the mask."""


def validity_of(reader: Reader) -> Validity | None:
    reader.take("mbarrier::report::disabled")
    return _VALIDITIES.get(reader.take(*_VALIDITIES))


def fetch(
    group: Group, space: str, addresses: Array, size: int, agent: Agent, origin: Variable | None = None
) -> Data:
    """The agent has a lane for each address, and there may be none."""
    if not len(addresses):
        return Data(np.zeros((0, size), np.uint8))
    return access.load(group, space, addresses, size, agent, origin)


def fetch_unrecorded(group: Group, addresses: Array, size: int, agent: Agent) -> Data:
    """The source of a multicast. A wait in any one of its CTAs ends the read, which no clock can say."""
    if not len(addresses):
        return Data(np.zeros((0, size), np.uint8))
    pieces = access.locate(group, "global", access.Request(addresses, size, agent, "reads"))
    return access.assembled(
        pieces, [piece.store.get(piece.offsets, size) for piece in pieces], len(addresses)
    )


def deliver(
    group: Group,
    space: str,
    addresses: Array,
    agent: Agent,
    data: Data,
    reduction: Reduction | None = None,
    origin: Variable | None = None,
) -> None:
    """`data` has a row, and the agent a lane, for each address."""
    size = data.values.shape[1]
    if not len(addresses):
        return
    if not reduction:
        access.store(group, space, addresses, size, agent, data, origin)
        return
    for piece in access.locate(group, space, access.Request(addresses, size, agent, "updates", origin)):
        update(group.wave, piece, size, agent, reduction, [data])


def filled(data: Data, is_present: Array, fill: Data) -> Data:
    """`data` has the rows that are present. `fill` is one row, for the others."""

    def spread_out(rows: Array, filler: Array) -> Array:
        whole = np.empty((len(is_present), rows.shape[1]), np.uint8)
        whole[:] = filler
        whole[is_present] = rows
        return whole

    has_twin = data.twin is not None or fill.twin is not None
    return Data(
        spread_out(data.values, fill.values), spread_out(data.other, fill.other) if has_twin else None
    )


def mark(group: Group, site: Site, lanes: Lanes, queue: Queue, kind: str, detail: str = "") -> None:
    if timeline := group.wave.launch.timeline:
        for warp in lanes.warp_ids.tolist():
            timeline.mark(group.wave.moment(warp, queue.value), kind, site, detail)


class Landing(NamedTuple):
    """The operands of a copy into shared memory that completes on an mbarrier."""

    site: Site
    target: Address
    barrier: Address
    mask: Source | None = None
    is_paired: bool = False
    """With `cta_group::2` the barrier may be in the other CTA of the target's pair."""
    validity: Validity | None = None


class Arrivals:
    """One for each CTA that each of some lanes copies to."""

    def __init__(self, group: Group, landing: Landing, index: Array) -> None:
        self._group, self._landing = group, landing
        targets, barriers = landing.target.of(group)[index], landing.barrier.of(group)[index]
        self.owners = np.arange(len(index))
        """Positions in `index`."""
        if landing.mask:
            self.owners, ranks = multicast(group, each_lane(group, landing.mask)[index])
            targets, barriers = with_rank(targets[self.owners], ranks), barriers[self.owners]
            barriers = with_rank(
                barriers, ranks & ~1 | barriers >> RANK_SHIFT & 1 if landing.is_paired else ranks
            )
        self.targets = targets
        self.lanes = group.lanes.at(index[self.owners])
        if not len(targets):
            return
        if landing.target.space == "shared::cta":
            self.targets = with_rank(targets, self.lanes.ranks)
        address = landing.barrier._replace(space="shared::cluster") if landing.is_paired else landing.barrier
        self._signal = Signal(group, landing.site, address, self.lanes, barriers)
        is_apart = ((self.targets ^ barriers) >> RANK_SHIFT & 0xFF) >> landing.is_paired != 0
        if is_apart.any():
            first = int(is_apart.argmax())
            complaint = (
                f"is not in the {'pair of CTAs' if landing.is_paired else 'CTA'} that the copy writes to"
            )
            advice = "take the barrier's address in the target's CTA with mapa"
            raise self._fault(first, complaint, advice)

    def _fault(self, position: int, complaint: str, advice: str) -> Exception:
        barriers, lane = self._group.wave.part(Mbarriers), int(self.lanes.ids[position])
        return barriers.fault(self._signal.barriers[position].offset, lane, complaint, help=advice)

    def agent(self, act: Act | None = None) -> Agent:
        return self._signal.agent(act or Act(self._landing.site, Queue.SIGNAL, Proxy.ASYNC))

    def land(self, sizes: list[int], data: Array, what: str = "") -> None:
        """`data` has the bytes of all, one after another."""
        if validity := self._landing.validity:
            parts = np.split(data.reshape(-1), np.cumsum(sizes)[:-1])
            for position, (barrier, part) in enumerate(zip(self._signal.barriers, parts, strict=True)):
                if not barrier.is_v1:
                    raise self._fault(
                        position, "cannot take a copy's report", "initialise it with .layout::v1"
                    )
                barrier.is_reported |= validity.is_met(part)
        mark(self._group, self._landing.site, self.lanes, Queue.SIGNAL, "copy", what)
        self._group.wave.launch.copied_bytes += sum(sizes)
        self._signal.land(sizes, what)
