"""The mbarriers of a wave. Asynchronous work is done when it is issued, and signals at once."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ..base.arrays import ALL, Array
from ..base.faults import Fault, Site
from ..base.store import Data
from ..checks.acts import Agent, Plane
from ..checks.clocks import Row, joined
from .access import Piece, lane_fault, write_piece
from .timeline import Moment
from .wave import Wave

MOST_COUNT = {False: (1 << 20) - 1, True: (1 << 9) - 1}
"""By whether the layout is `v1`."""
_MOST_BYTES = (1 << 20) - 1
_SEAL = 0x6D62_6172 << 32
"""With the count, it stands in a barrier's memory, so that an overwritten barrier can be told."""


@dataclass(eq=False)
class Barrier:
    offset: int
    """In the wave's shared memory."""
    count: int
    is_v1: bool
    site: Site
    expected: int
    pending: int
    bytes_due: int = 0
    phase: int = 0
    conditional_phase: int = 0
    is_reported: bool = False
    was_reported: bool = False
    """In the last phase that ended."""
    is_fenced: bool = False
    row: Row | None = None
    ended_row: Row | None = None
    ended_by: Moment | None = None
    arrivals: Counter[Site] = field(default_factory=Counter)
    expectations: Counter[Site] = field(default_factory=Counter)
    copies: Counter[tuple[Site, str]] = field(default_factory=Counter)
    """These three are of the current phase."""


class Mbarriers:
    def __init__(self, wave: Wave) -> None:
        self._wave = wave
        self.live: dict[int, Barrier] = {}
        self._invalidated: dict[int, Site] = {}
        self.waits: dict[tuple[int, Barrier], tuple[Site, str]] = {}
        """For each warp and barrier, the last wait that failed, and what it asked for."""

    def fault(self, barrier: int, lane: int, complaint: str, *notes: str, help: str = "") -> Fault:
        message = f"the mbarrier at {self._wave.shared.describe(barrier)} {complaint}"
        return lane_fault(self._wave, "run-barrier", message, lane, *notes, help=help)

    def _seal(self, offsets: Array, agent: Agent, values: Array) -> None:
        data = Data(values.astype(np.int64).view(np.uint8).reshape(-1, 8))
        write_piece(self._wave, Piece(self._wave.shared, ALL, offsets), 8, agent, data)

    def initialise(self, offsets: Array, counts: Array, is_v1: bool, agent: Agent) -> None:
        for offset, count, lane in zip(offsets.tolist(), counts.tolist(), agent.lanes.tolist(), strict=True):
            if not 1 <= count <= MOST_COUNT[is_v1]:
                raise self.fault(
                    offset, lane, f"is given a count of {count}, and takes 1 to {MOST_COUNT[is_v1]}"
                )
            self.live[offset] = Barrier(offset, count, is_v1, agent.act.site, count, count)
        self._seal(offsets, agent, counts.astype(np.int64) | _SEAL)
        self._wave.launch.changes += 1

    def invalidate(self, offsets: Array, agent: Agent) -> None:
        """Front ends invalidate barriers that they never used, and some twice."""
        for offset in offsets.tolist():
            self.live.pop(offset, None)
            self._invalidated[offset] = agent.act.site
        self._seal(offsets, agent._replace(plane=Plane.ALIVE), np.full(len(offsets), _SEAL))

    def fence_inits(self, ctas: set[int]) -> None:
        for offset, barrier in self.live.items():
            barrier.is_fenced |= offset // self._wave.shared_stride in ctas

    def use(self, offsets: Array, agent: Agent) -> list[Barrier]:
        wave, barriers = self._wave, []
        seals = wave.shared.peek(offsets, 8).view(np.int64).reshape(-1).tolist()
        for offset, seal, lane in zip(offsets.tolist(), seals, agent.lanes.tolist(), strict=True):
            barrier = self.live.get(offset)
            if not barrier and offset in self._invalidated:
                line = wave.launch.places.name(self._invalidated[offset])
                raise self.fault(offset, lane, f"is used after {line} invalidated it")
            if not barrier:
                advice = "run mbarrier.init, and have the threads meet at a barrier before they use it"
                raise self.fault(offset, lane, "is used before it is initialised", help=advice)
            if seal != _SEAL | barrier.count:
                raise self.fault(offset, lane, "has been overwritten by a store or a copy")
            barriers.append(barrier)
        if all(barrier.is_fenced for barrier in barriers):
            agent = agent._replace(plane=Plane.ALIVE)
        wave.checker.read(wave.shared, offsets, 8, agent)
        return barriers

    def expect(self, barrier: Barrier, count: int, site: Site, lane: int) -> None:
        barrier.expectations[site] += count
        self._add_bytes(barrier, count, lane)

    def land(self, barrier: Barrier, count: int, what: str, site: Site, lane: int, row: Row | None) -> None:
        barrier.copies[site, what] += count
        self._pass_on(barrier, row)
        self._add_bytes(barrier, -count, lane, "copies")

    def _add_bytes(self, barrier: Barrier, count: int, lane: int, queue: str = "") -> None:
        barrier.bytes_due += count
        if abs(barrier.bytes_due) > _MOST_BYTES:
            raise self.fault(
                barrier.offset, lane, f"would count {barrier.bytes_due} bytes, and holds {_MOST_BYTES}"
            )
        self._advance(barrier, lane, queue)

    def arrive(
        self, barrier: Barrier, count: int, site: Site, lane: int, row: Row | None, queue: str = ""
    ) -> None:
        if not 1 <= count <= MOST_COUNT[barrier.is_v1]:
            most = MOST_COUNT[barrier.is_v1]
            raise self.fault(barrier.offset, lane, f"gets an arrival of {count}, and takes 1 to {most}")
        if count > barrier.pending:
            complaint = f"gets more arrivals than the {barrier.expected} of its phase"
            raise self.fault(barrier.offset, lane, complaint, *self.account(barrier))
        barrier.pending -= count
        barrier.arrivals[site] += count
        self._pass_on(barrier, row)
        if timeline := self._wave.launch.timeline:
            timeline.mark(
                self._wave.moment(lane >> 5, queue),
                "arrival",
                site,
                self._wave.shared.describe(barrier.offset),
            )
        self._advance(barrier, lane, queue)

    def _pass_on(self, barrier: Barrier, row: Row | None) -> None:
        if row is not None:
            barrier.row = joined(barrier.row, row)

    def _advance(self, barrier: Barrier, lane: int, queue: str) -> None:
        wave = self._wave
        wave.launch.changes += 1
        if barrier.pending or barrier.bytes_due:
            return
        cta, offset = divmod(barrier.offset, wave.shared_stride)
        barrier.ended_row = wave.checker.end_phase(barrier.row, cta % wave.shape.cluster_ctas, offset)
        barrier.ended_by = wave.moment(lane >> 5, queue)
        barrier.phase += 1
        barrier.conditional_phase += not barrier.is_reported
        barrier.was_reported, barrier.is_reported = barrier.is_reported, False
        barrier.pending = barrier.expected
        barrier.arrivals, barrier.expectations, barrier.copies = Counter(), Counter(), Counter()

    def account(self, barrier: Barrier) -> list[str]:
        """What has happened in its current phase, as notes."""
        name = self._wave.launch.places.name
        came = [f"{count} from {name(site)}" for site, count in barrier.arrivals.items()]
        arrivals = f"{barrier.arrivals.total()} of {barrier.arrivals.total() + barrier.pending} arrivals came"
        arrivals += f" ({', '.join(came)})" if came else ""
        arrivals += (
            f", and {barrier.pending} {'is' if barrier.pending == 1 else 'are'} missing"
            if barrier.pending
            else ""
        )
        notes = [f"it is in phase {barrier.phase}, with its count from {name(barrier.site)}: {arrivals}"]
        if barrier.expectations or barrier.copies:
            expected = [f"{name(site)} expects {count} bytes" for site, count in barrier.expectations.items()]
            landed = [
                f"the copy on {name(site)} brought {count}{what and ', '}{what}"
                for (site, what), count in barrier.copies.items()
            ]
            notes.append(
                "; ".join([*(expected or ["nothing expects bytes"]), *(landed or ["no copy brought any"])])
            )
        return notes
