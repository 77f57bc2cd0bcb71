"""What the machine tells the checker of an access, and the keys that name agents."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from ..base.faults import Site
from ..native import Pointer, Struct, inlined
from .arena import Collected
from .clocks import Clock


class Scope(IntEnum):
    WEAK = 0
    CTA = 1
    CLUSTER = 2
    GPU = 3


SCOPES = {"cta": Scope.CTA, "cluster": Scope.CLUSTER, "gpu": Scope.GPU, "sys": Scope.GPU}


class Proxy(IntEnum):
    GENERIC = 0
    CP_ASYNC = 1
    """It is generic too, but tensor cores may read its writes with no fence."""
    ASYNC = 2
    TENSOR_MAP = 3
    NONE = 4
    """An access that needs no proxy fence, such as one to tensor memory."""


class Agent(IntEnum):
    """The agents of one thread."""

    THREAD = 0
    CP_ASYNC = 1
    BULK_WRITE = 2
    MBARRIER_COPY = 3
    """A copy that completes on an mbarrier. Its key is the barrier's, and not the thread's."""
    # The completion of those from here on needs no release and acquire to reach another thread.
    BULK_READ = 4
    WGMMA = 5
    TCGEN05_MMA = 6
    TCGEN05_READ_OF_A = 7
    TCGEN05_CP = 8
    TCGEN05_LD = 9
    TCGEN05_ST = 10
    MAP_READ = 11
    """A copy's read of its tensor map. The copy's own end and a wait for its bulk group both complete it."""
    # These make no access. They stand for completions that a practice takes for granted.
    ASSUMED_WGMMA = 12
    ASSUMED_LD = 13


class DataFlow(NamedTuple):
    """What the code says of the values that an instruction loads or stores."""

    uses: list[int] | None
    """The effects that a loaded value reaches. None if it counts as used wherever it is loaded."""
    crosses_lanes: bool
    """Whether it passes through a shuffle or the like on its way to them."""
    is_constant: bool
    """Whether the stored value is a constant."""
    sum_format: str
    """The format of the stored floats, if they come from a sum across a warp."""
    effect: int
    """The instruction's own number."""


class AccessKind(Struct):
    """How an instruction accesses memory."""

    site: Site
    agent: Agent
    proxy: Proxy
    scope: Scope
    writes: bool
    is_update: bool
    """It reads what it replaces, in one atomic step."""
    takes_a_ticket: bool
    """It is an update that counts."""
    observes: bool
    """It is strong, and its thread learns the value that it found."""
    acquires: bool
    releases: bool
    is_volatile: bool
    is_non_coherent: bool
    is_collective: bool
    """Lanes of a warp make it as one, as with `ldmatrix`."""
    is_mbarrier: bool
    invalidates: bool
    reads_scales: bool
    """Or the metadata of a sparse matrix."""
    allocates: bool
    """It is a `tcgen05.alloc`, which stores the address that it got."""

    find_data_flow: Callable[..., tuple[AccessKind, DataFlow]] | None
    """It gives this very struct too, which unlike a view can keep an array alive."""
    # The rest is filled from that, by the first conflict that asks.
    has_data_flow: bool
    uses: Pointer[int] | None
    use_count: int
    effect: int
    crosses_lanes: bool
    stores_a_constant: bool
    sum_bits: int
    sum_fraction: int


class Access(Collected):
    """One instruction of one warp. The entries of a history say which of its lanes touched a word."""

    kind: AccessKind
    time: int
    lanes: int
    agent: int
    """Its key."""
    warp: int
    """The key of the threads that ran the instruction."""
    cluster: int
    """The serial number of the first CTA in the cluster."""
    stream: int
    order_asked: Clock | None
    order_known: int
    """The last clock that was asked about it, and the lanes that this knew."""
    cleared_for: int
    cleared_lanes: int
    """The last `Accessor.viewpoint` that judged it, and the lanes that gave this nothing to report."""


# A key is the serial number of a CTA, which counts from 1 on each device, above 24 bits that name an agent in
# it. The key of a stream is its number.
CTA_SHIFT = 24
_WARP_SHIFT = 4
_BARRIER = 1 << 20


@inlined
def warp_key(cta: int, warp: int) -> int:
    """That of its threads. Adding an `Agent` gives that agent's."""
    return cta << CTA_SHIFT | warp << _WARP_SHIFT


@inlined
def mbarrier_key(cta: int, offset: int) -> int:
    """That of the copies which complete on it. The next key is for what a multicast of that CTA reads."""
    return cta << CTA_SHIFT | _BARRIER | offset >> 2


def cta_and_warp(key: int) -> tuple[int, int]:
    return key >> CTA_SHIFT, key >> _WARP_SHIFT & 31


@inlined
def distance(first: Access, second: Access) -> int:
    """The smallest scope that holds the threads of both."""
    if first.cluster != second.cluster:
        return Scope.GPU
    return Scope.CTA if first.warp >> CTA_SHIFT == second.warp >> CTA_SHIFT else Scope.CLUSTER
