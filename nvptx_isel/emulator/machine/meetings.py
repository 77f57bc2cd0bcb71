"""Barriers at which threads block: those of a warp, the named ones of a CTA, and a cluster's."""

from dataclasses import dataclass, field

import numpy as np

from ..base.arrays import Array, by_value, run_starts
from ..base.faults import Site
from ..base.threads import WARP, Lanes
from ..checks.clocks import Row, joined
from .access import lane_fault
from .timeline import Moment
from .wave import Wave

NAMED_BARRIERS = 16


def absent(wave: Wave, lanes: Lanes, masks: Array | None = None) -> Array | None:
    """For each lane, the living lanes of its mask or its warp that are not with it.

    None if there are none.
    """
    if lanes.has_full_warps:
        return None
    missing: Array = (wave.alive_bits[lanes.warp_ids] & ~lanes.bits)[lanes.slots]
    if masks is not None:
        missing = missing & masks
    return missing if missing.any() else None


class WarpBarriers:
    """`bar.warp.sync`, which lanes may reach by different instructions."""

    def __init__(self, wave: Wave) -> None:
        self._wave = wave
        self._masks = np.zeros(wave.roster.lanes, np.int64)
        """Of the lanes that wait."""

    def arrive(self, lanes: Lanes, masks: Array) -> None:
        if absent(self._wave, lanes, masks) is not None:
            self._masks[lanes.ids] = masks
            self._wave.launch.changes += 1

    def passing(self, lanes: Lanes) -> Array | None:
        if not self._masks[lanes.ids].any():
            return None
        masks = self._masks.reshape(-1, WARP)[lanes.warp_ids]
        waiting = ((masks != 0) << np.arange(WARP)).sum(axis=1)
        awaited = self._wave.alive_bits[lanes.warp_ids] & ~waiting
        self._masks.reshape(-1, WARP)[lanes.warp_ids] = np.where(masks & awaited[:, None], masks, 0)
        return self._masks[lanes.ids] == 0


@dataclass
class Meeting:
    """One use of a named barrier."""

    count: int | None
    """None waits for the whole CTA."""
    site: Site
    arrived: int = 0
    warps: set[int] = field(default_factory=set)
    partial: dict[int, int] = field(default_factory=dict)
    """The lanes so far of warps that have not all come."""
    blocked: list[Array] = field(default_factory=list)
    votes: int = 0
    voters: int = 0
    row: Row | None = None


class NamedBarriers:
    def __init__(self, wave: Wave) -> None:
        self._wave = wave
        self.open: dict[tuple[int, int], Meeting] = {}
        """By CTA and number."""
        self.is_blocked = np.zeros(wave.roster.lanes, bool)
        self.votes = np.zeros(wave.roster.lanes, np.uint32)
        self.voters = np.zeros(wave.roster.lanes, np.uint32)
        wave.on_exit.append(self._after_exit)

    def arrive(
        self,
        site: Site,
        lanes: Lanes,
        numbers: Array,
        counts: Array | None,
        blocks: bool,
        votes: Array | None,
    ) -> None:
        self._check(lanes, numbers, counts)
        if blocks and self._meet_at_once(lanes, numbers, counts, votes):
            return
        self._wave.launch.changes += 1
        ends = [*lanes.starts[1:].tolist(), lanes.count]
        for start, end, bits in zip(lanes.starts.tolist(), ends, lanes.bits.tolist(), strict=True):
            ids, first = lanes.ids[start:end], min(start, len(numbers) - 1)
            warp, number = int(ids[0]) // WARP, int(numbers[first])
            count = None if counts is None else int(counts[min(start, len(counts) - 1)])
            key = warp // self._wave.shape.cta_warps, number
            meeting = self.open.setdefault(key, Meeting(count, site))
            if (count or self._wave.shape.cta_lanes) != (meeting.count or self._wave.shape.cta_lanes):
                line = self._wave.launch.places.name(meeting.site)
                message = (
                    f"this gives barrier {number} a count of {count or 'all'}, "
                    f"and {line} gave it {meeting.count or 'all'}"
                )
                raise lane_fault(self._wave, "run-barrier", message, ids[0])
            meeting.partial[warp] = meeting.partial.get(warp, 0) | bits
            if votes is not None:
                meeting.votes += int(votes[start:end].sum())
                meeting.voters += end - start
            if blocks:
                self.is_blocked[ids] = True
                meeting.blocked.append(ids)
            if timeline := self._wave.launch.timeline:
                timeline.mark(self._wave.moment(warp), "arrival", site, f"barrier {number}")
            self._settle(key, site, warp)

    def _check(self, lanes: Lanes, numbers: Array, counts: Array | None) -> None:
        if numbers.max() >= NAMED_BARRIERS:
            message = f"a CTA has barriers 0 to {NAMED_BARRIERS - 1}, and this names {numbers.max()}"
            raise lane_fault(self._wave, "run-barrier", message, lanes.ids[numbers.argmax()])
        if counts is None:
            return
        is_wrong = (counts % WARP != 0) | (counts == 0) | (counts > self._wave.shape.cta_lanes)
        if is_wrong.any():
            most = self._wave.shape.cta_lanes
            message = (
                f"a barrier's count must be a multiple of 32 up to {most}, and this is {counts[is_wrong][0]}"
            )
            raise lane_fault(self._wave, "run-barrier", message, lanes.ids[is_wrong.argmax()])

    def _meet_at_once(self, lanes: Lanes, numbers: Array, counts: Array | None, votes: Array | None) -> bool:
        """The usual case: all the threads of each CTA are here."""
        wave, starts = self._wave, run_starts(lanes.ctas)
        ctas, number = lanes.ctas[starts], int(numbers[0])
        if wave.launch.timeline or wave.alive_counts[ctas].sum() != lanes.count or (numbers != number).any():
            return False
        if counts is not None and (
            (counts != wave.shape.cta_lanes).any() or lanes.count != len(ctas) * counts[0]
        ):
            return False
        if self.open and any((cta, number) in self.open for cta in ctas.tolist()):
            return False
        wave.checker.meet_in_ctas(ctas)
        if votes is not None:
            sizes = wave.alive_counts[ctas]
            self.votes[lanes.ids] = np.add.reduceat(votes, starts, dtype=np.int64).repeat(sizes)
            self.voters[lanes.ids] = sizes.repeat(sizes)
        return True

    def _settle(self, key: tuple[int, int], site: Site, latest: int) -> None:
        wave, meeting, each = self._wave, self.open[key], self._wave.shape.cta_warps
        for warp, bits in list(meeting.partial.items()):
            if not wave.alive_bits[warp] & ~bits:
                del meeting.partial[warp]
                meeting.arrived += WARP
                meeting.warps.add(warp)
                self._gather(meeting, np.array([warp]))
        if meeting.count is None:
            warps = np.arange(key[0] * each, (key[0] + 1) * each)
            if not meeting.warps.issuperset(warps[wave.alive_bits[warps] != 0].tolist()):
                return
            self._gather(meeting, warps)
        elif meeting.arrived < meeting.count:
            return
        del self.open[key]
        if meeting.blocked:
            ids = np.concatenate(meeting.blocked)
            self.is_blocked[ids], self.votes[ids], self.voters[ids] = False, meeting.votes, meeting.voters
            wave.checker.acquire(meeting.row, np.unique(ids // WARP))
            _note_release(wave, ids, site, wave.moment(latest))

    def _gather(self, meeting: Meeting, warps: Array) -> None:
        if (row := self._wave.checker.release(warps)) is not None:
            meeting.row = joined(meeting.row, row)

    def _after_exit(self, lanes: Lanes, site: Site) -> None:
        for key in list(self.open):
            self._settle(key, self.open[key].site, key[0] * self._wave.shape.cta_warps)

    def passing(self, lanes: Lanes, site: Site) -> Array | None:
        is_blocked = self.is_blocked[lanes.ids]
        if not is_blocked.any():
            return None
        _note_wait(self._wave, lanes.ids[is_blocked], site)
        return ~is_blocked


def _note_wait(wave: Wave, ids: Array, site: Site) -> None:
    if timeline := wave.launch.timeline:
        for warp in np.unique(ids // WARP).tolist():
            timeline.begin_wait(wave.moment(warp), site)


def _note_release(wave: Wave, ids: Array, site: Site, cause: Moment | None) -> None:
    if timeline := wave.launch.timeline:
        for warp in np.unique(ids // WARP).tolist():
            timeline.end_wait(wave.moment(warp), site, cause)


class ClusterBarriers:
    def __init__(self, wave: Wave) -> None:
        self._wave = wave
        self.arrivals = np.zeros(wave.roster.lanes, np.int64)
        self.waits = np.zeros(wave.roster.lanes, np.int64)
        self._rows: dict[tuple[int, int], Row] = {}
        """By cluster and the parity of the phase. No thread can be two phases ahead of another."""
        self._latest: dict[tuple[int, int], Moment] = {}

    def _phases(self, lanes: Lanes) -> list[tuple[tuple[int, int], Lanes]]:
        keys = lanes.ids // self._wave.shape.cluster_lanes * 2 + self.waits[lanes.ids] % 2
        return [(divmod(key, 2), lanes.at(index)) for key, index in by_value(keys)]

    def arrive(self, site: Site, lanes: Lanes, is_relaxed: bool) -> None:
        wave, is_ahead = self._wave, self.arrivals[lanes.ids] > self.waits[lanes.ids]
        if is_ahead.any():
            message = (
                "this arrives on the cluster's barrier a second time, with no barrier.cluster.wait between"
            )
            raise lane_fault(wave, "run-barrier", message, lanes.ids[is_ahead.argmax()])
        self.arrivals[lanes.ids] += 1
        wave.launch.changes += 1
        for key, some in self._phases(lanes):
            if (row := wave.checker.release(some.warp_ids, is_relaxed)) is not None:
                self._rows[key] = joined(self._rows.get(key), row)
            if wave.launch.timeline:
                self._latest[key] = wave.moment(some.warp_ids[-1])
                wave.launch.timeline.mark(self._latest[key], "arrival", site)

    def passing(self, lanes: Lanes, site: Site) -> Array:
        each = self._wave.shape.cluster_lanes
        least = np.where(self._wave.is_alive, self.arrivals, 1 << 62).reshape(-1, each).min(axis=1)
        is_passing: Array = least[lanes.ids // each] > self.waits[lanes.ids]
        _note_wait(self._wave, lanes.ids[~is_passing], site)
        return is_passing

    def leave(self, site: Site, lanes: Lanes) -> None:
        for key, some in self._phases(lanes):
            self._wave.checker.acquire(self._rows.get(key), some.warp_ids)
            _note_release(self._wave, some.ids, site, self._latest.get(key))
        self.waits[lanes.ids] += 1
