"""All that the machine tells the checker. This class is the checker that is off."""

from ..base.arrays import Array
from ..base.store import Store
from ..base.threads import Lanes
from .acts import Act, Agent, Plane, Queue, Scope
from .clocks import Row


class Observer:
    def agent(self, act: Act, lanes: Lanes) -> Agent:
        """For the accesses that some lanes make or issue now."""
        return Agent(act, lanes.ids, lanes.ids)

    def signalling(self, act: Act, lanes: Lanes, ranks: Array, barriers: Array) -> Agent:
        """For those of a copy that completes on the mbarrier at an offset of a CTA."""
        return Agent(act, lanes.ids, lanes.ids)

    def warpgroup(self, agent: Agent) -> Agent:
        """One that is ordered after what all of each four warps are."""
        return agent.at(slice(None, None, 4))

    def read(self, store: Store, offsets: Array, size: int, agent: Agent) -> None:
        pass

    def wrote(self, store: Store, offsets: Array, size: int, agent: Agent, old: Array, new: Array) -> None:
        pass

    def commit(self, family: Queue, lanes: Lanes) -> None:
        """Close a group of `COPY`, `BULK_READ` or `WGMMA`."""

    def wait(self, queue: Queue, lanes: Lanes, pending: int | None = None) -> None:
        """For all but some groups, or for all that was issued."""

    def release(self, warps: Array, is_relaxed: bool = False) -> Row | None:
        """What some warps of one cluster pass on."""
        return None

    def completion(self, lanes: Lanes, queues: tuple[Queue, ...]) -> list[Row | None]:
        """What each lane passes on when all that it has issued to some queues is done."""
        return [None] * lanes.count

    def end_phase(self, row: Row | None, rank: int, barrier: int) -> Row | None:
        """What a phase of an mbarrier passes on, given what its arrivals did."""
        return None

    def acquire(self, row: Row | None, warps: Array, is_relaxed: bool = False) -> None:
        pass

    def meet_in_warps(self, warps: Array) -> None:
        pass

    def meet_in_ctas(self, ctas: Array) -> None:
        pass

    def fence(self, lanes: Lanes, scope: Scope, acquires: bool, releases: bool) -> None:
        pass

    def proxy_fence(self, lanes: Lanes, planes: tuple[Plane, ...]) -> None:
        pass

    def tcgen05_fence(self, lanes: Lanes, is_before: bool) -> None:
        pass

    def ended(self, ctas: Array, shared: Store, act: Act) -> None:
        """The last thread of each has exited."""
