"""A trace of a run in Chrome's JSON format, which Perfetto opens.

One instruction is drawn as one microsecond.
"""

import json
from typing import NamedTuple

from ..base.faults import Places, Site
from ..base.threads import Shape

MOST_EVENTS = 100_000


class Point(NamedTuple):
    cta: int
    warp: int
    track: str
    """Empty for the warp itself."""
    time: int


class _Slice(NamedTuple):
    start: Point
    end: int
    kind: str
    site: Site
    detail: str


class Timeline:
    def __init__(self) -> None:
        self._slices: list[_Slice] = []
        self._arrows: list[tuple[Point, Point]] = []
        self._waits: dict[tuple[int, int], tuple[Point, Site]] = {}
        self._dropped = 0

    def _has_room(self) -> bool:
        is_full = len(self._slices) + 2 * len(self._arrows) >= MOST_EVENTS
        self._dropped += is_full
        return not is_full

    def mark(self, point: Point, kind: str, site: Site, detail: str) -> None:
        if self._has_room():
            self._slices.append(_Slice(point, point.time + 1, kind, site, detail))

    def begin_wait(self, point: Point, site: Site) -> None:
        self._waits.setdefault((point.cta, point.warp), (point, site))

    def end_wait(self, point: Point, cause: Point | None) -> None:
        wait = self._waits.pop((point.cta, point.warp), None)
        if wait and self._has_room():
            start, site = wait
            self._slices.append(_Slice(start, point.time + 1, "wait", site, ""))
            if cause and cause[:3] != point[:3]:
                self._arrows.append((cause, point))

    def as_json(self, places: Places, shape: Shape, last_time: int) -> str:
        unended = list(self._waits.values())[: MOST_EVENTS // 10]
        slices = [
            *self._slices,
            *(_Slice(at, last_time + 1, "wait", site, "never ended") for at, site in unended),
        ]
        tracks = _Tracks(shape)
        events = [
            {
                **tracks.at(one.start),
                "ph": "X",
                "dur": one.end - one.start.time,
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
        about = {"unit": "one instruction of the emulator, which predicts no speed", "dropped": self._dropped}
        return json.dumps({"traceEvents": [*tracks.names, *events], "otherData": about}) + "\n"


class _Tracks:
    """A process for each CTA, and a thread for each of its warps and their kinds of asynchronous work."""

    def __init__(self, shape: Shape) -> None:
        self.names: list[dict[str, object]] = []
        self._shape = shape
        self._processes: dict[int, int] = {}
        self._threads: dict[tuple[int, str], int] = {}

    def at(self, point: Point) -> dict[str, object]:
        if point.cta not in self._processes:
            self._processes[point.cta] = len(self._processes) + 1
            self._name("process_name", len(self._processes), 0, self._shape.cta_name(point.cta))
        process = self._processes[point.cta]
        name = f"warp {point.warp}, {point.track}" if point.track else f"warp {point.warp}"
        if (process, name) not in self._threads:
            self._threads[process, name] = len(self._threads) + 1
            self._name("thread_name", process, len(self._threads), name)
        return {"pid": process, "tid": self._threads[process, name], "ts": point.time}

    def _name(self, kind: str, process: int, thread: int, name: str) -> None:
        self.names.append({"ph": "M", "name": kind, "pid": process, "tid": thread, "args": {"name": name}})
