"""Triton has spare threads repeat the work of others. Two conflicts come of that, and neither is a race.

Spare warps load what another warp updates in place, and their own stores are guarded off. And the threads
that store one sum may have rounded it differently, where a product was fused into the first step of a
butterfly.
"""

from collections import defaultdict

import numpy as np

from ..base.arrays import Array, by_value
from ..base.faults import Fault, Site
from ..base.threads import WARP, Roster
from . import wording
from .acts import Agent, Queue, lane_of, tick_of
from .history import History
from .wording import Conflict


class CopiesOfWork:
    def __init__(self, history: History, roster: Roster) -> None:
        self._history, self._roster = history, roster
        self._has_stored = defaultdict[Site, Array](lambda: np.zeros(roster.warps, bool))
        self._pending = defaultdict[Site, dict[int, Conflict]](dict)
        """For a guarded store and a warp: what is a race after all, if the warp runs it."""

    def note_store(self, agent: Agent) -> None:
        site = agent.act.site
        if not site.statement.guard:
            return
        self._has_stored[site][agent.lanes // WARP] = True
        for warp, conflict in self._pending[site].items():
            if self._has_stored[site][warp]:
                raise self._race(conflict)

    def _race(self, conflict: Conflict) -> Fault:
        fault = wording.race(self._history, conflict)
        fault.site = conflict.agent.act.site
        return fault

    def judge(self, conflict: Conflict) -> None:
        """Raise the race, unless it is of those two kinds. Both are within one CTA."""
        history, each, agent = self._history, self._roster.shape.cta_lanes, conflict.agent
        threads = self._roster.serial * history.wave_span + agent.lanes
        is_apart = history.threads(conflict.earlier) // each != threads // each
        if is_apart.any():
            raise self._race(conflict.at(is_apart.nonzero()[0]))
        for _, index in by_value(tick_of(conflict.earlier)):
            part = conflict.at(index)
            act = history.recall(part.earlier[:1])[0]
            if act.queue is not Queue.THREAD or agent.act.queue is not Queue.THREAD:
                raise self._race(part)
            if conflict.did == "reads":
                self._judge_load(part, act.site, lane_of(part.earlier), agent.act.site, part.agent.lanes)
            elif conflict.does == "reads":
                self._judge_load(part, agent.act.site, part.agent.lanes, act.site, lane_of(part.earlier))
            elif act.site != agent.act.site or not history.code.follows_fused_butterfly(act.site):
                raise self._race(part)

    def _judge_load(
        self, conflict: Conflict, load: Site, readers: Array, store: Site, writers: Array
    ) -> None:
        uses = self._history.code.guarded_stores_after(load)
        if not uses or conflict.store.space != "global":
            raise self._race(conflict)
        # A warp has all of a load before it stores what comes of it.
        is_open = (readers // WARP != writers // WARP) | (store not in uses) | (conflict.does == "reads")
        for warp, index in by_value(readers[is_open] // WARP):
            example = conflict.at(is_open.nonzero()[0][index[:1]])
            for use in uses:
                if self._has_stored[use][warp]:
                    raise self._race(example)
                self._pending[use].setdefault(warp, example)
