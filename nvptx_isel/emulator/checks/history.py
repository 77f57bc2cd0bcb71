"""What the checker keeps for a whole launch."""

from typing import NamedTuple, Protocol

import numpy as np

from ..base.arrays import Array
from ..base.faults import Account, Fault, Places, Site
from ..base.store import Store
from ..base.threads import Roster
from .acts import MOST_LANES, MOST_TICKS, Act, lane_of, tick_of
from .flags import Flags
from .shadow import Shadow


class Wanted(NamedTuple):
    races: bool
    proxy_fences: bool
    uninitialised: bool
    strict: bool


class Code(Protocol):
    """What the checker asks of the kernel."""

    def guarded_stores_after(self, load: Site) -> frozenset[Site]:
        """The guarded stores to global memory that use a load's value, if nothing else does."""

    def follows_fused_butterfly(self, store: Site) -> bool:
        """Whether its data may come from an `fma` on the result of a `shfl.bfly`."""


class History:
    """Time is one counter, which ticks at each instruction that accesses memory."""

    def __init__(self, wanted: Wanted, places: Places, code: Code, account: Account) -> None:
        self.code = code
        self.wanted = wanted
        self.places = places
        self.account = account
        self.tick = 0
        self.shadows: dict[Store, Shadow] = {}
        """Of global memory."""
        self.heads: dict[Store, Array] = {}
        """For each word of global memory, the node of its last release."""
        self.flags = Flags(account)
        self.warnings: dict[tuple[Site | None, str], Fault] = {}
        self._acts: list[Act] = []
        self._rosters: dict[int, Roster] = {}
        self._turn_starts: list[int] = []
        self._turns: list[int] = []
        """The serial of the wave that ran from each of those ticks on."""

    def advance(self, act: Act, roster: Roster) -> int:
        self.tick += 1
        if self.tick == MOST_TICKS:
            message = f"the run has more than {MOST_TICKS:,} steps that access memory"
            raise Fault("run-limit", message, help=["launch less work, or pass -Wno-run"])
        self._acts.append(act)
        if self._turns[-1:] != [roster.serial]:
            self._rosters[roster.serial] = roster
            self._turn_starts.append(self.tick)
            self._turns.append(roster.serial)
        return self.tick

    def threads(self, stamps: Array) -> Array:
        """A number for each thread of the grid: its wave's serial, and then its lane."""
        ticks, serials = tick_of(stamps), np.array(self._turns[-1])
        if ticks.min() < self._turn_starts[-1]:
            serials = np.array(self._turns)[np.searchsorted(self._turn_starts, ticks, "right") - 1]
        return serials * self.wave_span + lane_of(stamps)

    @property
    def wave_span(self) -> int:
        """A multiple of a cluster's lanes, so that dividing a thread's number gives its CTA or cluster."""
        return MOST_LANES * self._rosters[self._turns[0]].shape.cluster_lanes

    def recall(self, stamp: Array) -> tuple[Act, Roster, int]:
        """What one stamp stands for, with its wave and its lane."""
        serial, lane = divmod(int(self.threads(stamp)[0]), self.wave_span)
        return self._acts[int(tick_of(stamp)[0]) - 1], self._rosters[serial], lane

    def warn(self, warning: Fault) -> None:
        self.warnings.setdefault((warning.site, warning.help[0]), warning)
