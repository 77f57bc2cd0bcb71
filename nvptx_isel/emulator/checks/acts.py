"""What the machine tells the checker of an access, and the stamp that remembers it."""

from enum import Enum, IntEnum
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, Index
from ..base.faults import Site


class Scope(IntEnum):
    WEAK = 0
    CTA = 1
    CLUSTER = 2
    GPU = 3


SCOPES = {"cta": Scope.CTA, "cluster": Scope.CLUSTER, "gpu": Scope.GPU, "sys": Scope.GPU}


class Proxy(IntEnum):
    GENERIC = 0
    COPY = 1
    """`cp.async`, which is generic too, but which tensor cores may read with no fence."""
    ASYNC = 2
    NONE = 3
    """For what no proxy fence is asked of."""


class Queue(Enum):
    """Who makes an access. Each warp has one of each, and all that one does completes in order."""

    THREAD = "thread"
    COPY = "cp.async"
    BULK_READ = "bulk read"
    BULK_WRITE = "bulk write"
    MAP = "tensor map"
    SIGNAL = "bulk load"
    """A copy that completes on an mbarrier. Each barrier has such a queue."""
    WGMMA = "wgmma"
    """The first warp's stands for its warpgroup."""
    OWN_WGMMA = "wgmma of one warp"
    MMA = "tcgen05.mma"
    CP = "tcgen05.cp"
    ISSUED_MMA = "issued tcgen05.mma"
    ISSUED_CP = "issued tcgen05.cp"
    LD = "tcgen05.ld"
    ST = "tcgen05.st"


class Plane(IntEnum):
    """Each is a vector clock of its own. All are passed on together."""

    ORDER = 0
    ALIVE = 1
    """What has merely been executed, which relaxed barriers tell too."""
    SHARED_PROXY = 2
    GLOBAL_PROXY = 3
    MAP_RELEASED = 4
    MAP_ACQUIRED = 5
    CTA_FENCE = 6
    CLUSTER_FENCE = 7
    GPU_FENCE = 8


def fence_plane(scope: int) -> int:
    return Plane.CTA_FENCE + scope - Scope.CTA


class Act(NamedTuple):
    """How an instruction accesses memory."""

    site: Site
    queue: Queue = Queue.THREAD
    proxy: Proxy = Proxy.GENERIC
    scope: Scope = Scope.WEAK
    acquires: bool = False
    releases: bool = False
    is_update: bool = False
    """It reads what it replaces."""
    observes: bool = False
    """An update whose result is used, and which therefore comes after every earlier update."""
    is_collective: bool = False
    """The warp does it as one, so the lanes need no order among them."""
    is_barrier: bool = False
    """It uses an mbarrier."""


# A stamp is 64 bits: when, with what scope and proxy, in which column of the clocks, and by which lane.
_COLUMN, _PROXY, _SCOPE, _TICK = 17, 31, 33, 35
MOST_LANES = 1 << _COLUMN
MOST_COLUMNS = 1 << _PROXY - _COLUMN
MOST_TICKS = 1 << 63 - _TICK
WHO = (1 << _PROXY) - 1


def stamped(tick: int, act: Act, columns: Array, lanes: Array) -> Array:
    return columns << _COLUMN | lanes | (tick << _TICK | int(act.scope) << _SCOPE | int(act.proxy) << _PROXY)


def tick_of(stamps: Array) -> Array:
    return stamps >> _TICK


def scope_of(stamps: Array) -> Array:
    return stamps >> _SCOPE & 3


def proxy_of(stamps: Array) -> Array:
    return stamps >> _PROXY & 3


def column_of(stamps: Array) -> Array:
    return stamps >> _COLUMN & MOST_COLUMNS - 1


def lane_of(stamps: Array) -> Array:
    return stamps & MOST_LANES - 1


NO_CLOCK = np.zeros((0, 0, 0), np.int32)


class Agent(NamedTuple):
    """Who makes each of some accesses, and what each is ordered after."""

    act: Act
    stamps: Array
    rows: Array
    """In `clock`."""
    clock: Array = NO_CLOCK
    plane: Plane = Plane.ORDER

    def at(self, index: Index) -> "Agent":
        return Agent(self.act, self.stamps[index], self.rows[index], self.clock, self.plane)

    def repeated(self, times: int) -> "Agent":
        if times == 1:
            return self
        return Agent(self.act, self.stamps.repeat(times), self.rows.repeat(times), self.clock, self.plane)

    @property
    def lanes(self) -> Array:
        return lane_of(self.stamps)
