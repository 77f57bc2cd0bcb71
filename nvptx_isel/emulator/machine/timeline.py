"""A trace of a run in Chrome's JSON format, which Perfetto opens. One step is drawn as one microsecond."""

import json
from typing import NamedTuple

from ..base.faults import Places, Site
from ..base.threads import Roster

MOST_EVENTS = 100_000


class Moment(NamedTuple):
    roster: Roster
    warp: int
    queue: str
    """Empty for the warp itself."""
    step: int


class _Slice(NamedTuple):
    start: Moment
    end: int
    kind: str
    site: Site
    detail: str


class Timeline:
    def __init__(self) -> None:
        self._slices: list[_Slice] = []
        self._arrows: list[tuple[Moment, Moment]] = []
        self._waits: dict[tuple[Roster, int], tuple[Moment, Site]] = {}
        self._dropped = 0

    def _has_room(self) -> bool:
        is_full = len(self._slices) + 2 * len(self._arrows) >= MOST_EVENTS
        self._dropped += is_full
        return not is_full

    def mark(self, moment: Moment, kind: str, site: Site, detail: str = "") -> None:
        if self._has_room():
            self._slices.append(_Slice(moment, moment.step + 1, kind, site, detail))

    def begin_wait(self, moment: Moment, site: Site) -> None:
        self._waits.setdefault((moment.roster, moment.warp), (moment, site))

    def end_wait(self, moment: Moment, site: Site, cause: Moment | None) -> None:
        start, _ = self._waits.pop((moment.roster, moment.warp), (moment, site))
        if self._has_room():
            self._slices.append(_Slice(start, moment.step + 1, "wait", site, ""))
            if cause and cause[:3] != moment[:3]:
                self._arrows.append((cause, moment))

    def as_json(self, places: Places, last_step: int) -> str:
        unended = list(self._waits.values())[: MOST_EVENTS // 10]
        slices = [
            *self._slices,
            *(_Slice(at, last_step + 1, "wait", site, "never ended") for at, site in unended),
        ]
        tracks = _Tracks()
        events = [
            {
                **tracks.at(one.start),
                "ph": "X",
                "dur": one.end - one.start.step,
                "cat": one.kind,
                "name": f"{one.kind}: {'.'.join(one.site.opcode.split('.')[:2])}",
                "args": {"instruction": one.site.opcode, "at": places.name(one.site), "detail": one.detail},
            }
            for one in slices
        ]
        for number, ends in enumerate(self._arrows):
            arrow = {"id": number, "cat": "arrival", "name": "ends the wait", "bp": "e"}
            events += [
                {**tracks.at(end), **arrow, "ph": phase} for end, phase in zip(ends, "sf", strict=True)
            ]
        about = {"unit": "one step of the emulator, which predicts no speed", "dropped": self._dropped}
        return json.dumps({"traceEvents": [*tracks.names, *events], "otherData": about}) + "\n"


class _Tracks:
    """A process for each CTA, and a thread for each of its warps and queues."""

    def __init__(self) -> None:
        self.names: list[dict[str, object]] = []
        self._processes: dict[tuple[Roster, int], int] = {}
        self._threads: dict[tuple[int, str], int] = {}

    def at(self, moment: Moment) -> dict[str, object]:
        cta, warp = divmod(moment.warp, moment.roster.shape.cta_warps)
        if (moment.roster, cta) not in self._processes:
            self._processes[moment.roster, cta] = len(self._processes) + 1
            self._name("process_name", len(self._processes), 0, moment.roster.cta_name(cta))
        process = self._processes[moment.roster, cta]
        name = f"warp {warp}, {moment.queue}" if moment.queue else f"warp {warp}"
        if (process, name) not in self._threads:
            self._threads[process, name] = len(self._threads) + 1
            self._name("thread_name", process, len(self._threads), name)
        return {"pid": process, "tid": self._threads[process, name], "ts": moment.step}

    def _name(self, kind: str, process: int, thread: int, name: str) -> None:
        self.names.append({"ph": "M", "name": kind, "pid": process, "tid": thread, "args": {"name": name}})
