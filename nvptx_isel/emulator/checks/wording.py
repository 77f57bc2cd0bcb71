"""The words of the checker's reports."""

from bisect import bisect_right
from typing import NamedTuple, Protocol

from ..base.faults import Fault, Places, Site
from ..base.threads import Shape
from .accesses import Access, Agent, cta_and_warp
from .clocks import ClockKind
from .findings import Findings, Located
from .practices import PRACTICES, Practice

# What is wrong with two accesses, where it is no `Practice`.
RACE = 100
NON_COHERENT = 101
MISSING_FENCE = 200
"""Plus the `ClockKind` that does not cover the write."""

_COMPLETIONS = {
    Agent.CP_ASYNC: "run cp.async.commit_group and a cp.async.wait_group that covers the copy",
    Agent.BULK_READ: (
        "run cp.async.bulk.commit_group and a cp.async.bulk.wait_group.read that covers the copy"
    ),
    Agent.BULK_WRITE: (
        "run cp.async.bulk.commit_group and a cp.async.bulk.wait_group, without .read, that covers it"
    ),
    Agent.MBARRIER_COPY: "wait for the phase of the mbarrier that the copy completes on",
    Agent.MAP_READ: "wait for the copy, or for its bulk group with cp.async.bulk.wait_group.read",
    Agent.WGMMA: "run wgmma.commit_group and a wgmma.wait_group that covers the wgmma",
    Agent.TCGEN05_MMA: "run tcgen05.commit, and wait for its mbarrier",
    Agent.TCGEN05_READ_OF_A: "run tcgen05.commit, and wait for its mbarrier",
    Agent.TCGEN05_CP: "run tcgen05.commit, and wait for its mbarrier",
    Agent.TCGEN05_LD: "run tcgen05.wait::ld",
    Agent.TCGEN05_ST: "run tcgen05.wait::st",
}
_FENCES = {
    ClockKind.SHARED_PROXY: (
        "have the writer run fence.proxy.async.shared::cta before it synchronises with this thread"
    ),
    ClockKind.GLOBAL_PROXY: (
        "have the writer run fence.proxy.async.global before it synchronises with this thread"
    ),
    ClockKind.MAP_RELEASED: (
        "have the writer run fence.proxy.tensormap::generic.release, or use tensormap.cp_fenceproxy"
    ),
    ClockKind.MAP_ACQUIRED: "run fence.proxy.tensormap::generic.acquire on the map before this copy",
}


class Describer(Protocol):
    def describe(self, offset: int, cta: int) -> str:
        """The name of a byte, such as `byte 8 of tile in CTA 0`."""


class LaunchRecord(NamedTuple):
    """What a report needs to know of a launch, or of a copy by the host."""

    first_serial: int
    name: str
    shape: Shape | None
    """A copy has none."""
    places: Places
    stream: str


class _Side(NamedTuple):
    """One of two accesses."""

    launch: LaunchRecord
    site: Site
    agent: Agent
    cta: int
    warp: int
    verb: str
    line: str
    note: str


class Reporter:
    findings: Findings
    """Those of the launch that is running, which is the last of `launches`."""

    def __init__(self) -> None:
        self.launches: list[LaunchRecord] = []

    def _thread(self, key: int) -> tuple[LaunchRecord, int, int]:
        """The launch, the CTA and the warp."""
        serial, warp = cta_and_warp(key)
        launch = self.launches[bisect_right(self.launches, serial, key=lambda one: one.first_serial) - 1]
        return launch, serial - launch.first_serial, warp

    def _warp_name(self, key: int) -> str:
        launch, cta, warp = self._thread(key)
        assert launch.shape
        return launch.shape.warp_name(cta, warp)

    def _side(self, access: Access, lane: int) -> _Side:
        kind = access.kind
        launch, cta, warp = self._thread(access.warp)
        line = launch.places.name(kind.site)
        verb = "writes" if kind.writes else "reads"
        if kind.is_mbarrier:
            verb = "initialises" if kind.writes and not kind.invalidates else "uses"
        if not launch.shape:
            return _Side(
                launch,
                kind.site,
                Agent.THREAD,
                cta,
                warp,
                verb,
                line,
                f"{line} {verb} it, in {launch.stream}",
            )
        who = (
            launch.shape.warp_name(cta, warp)
            if kind.is_collective
            else launch.shape.lane_name(cta, warp, lane)
        )
        how = "in" if kind.agent == Agent.THREAD else "asynchronously, for"
        note = f"{line} {verb} it {how} {who}: {kind.site.opcode}"
        if launch is not self.launches[-1]:
            note += f", in an earlier launch of {launch.name} in {launch.stream}"
        return _Side(launch, kind.site, Agent(kind.agent), cta, warp, verb, line, note)

    def conflict(
        self,
        finding: int,
        earlier: Access,
        earlier_lane: int,
        later: Access,
        lane: int,
        memory: Describer,
        cta: int,
        offset: int,
    ) -> None:
        first = self._side(earlier, earlier_lane)
        second = self._side(later, lane)
        does = f"{second.verb} the mbarrier at" if later.kind.is_mbarrier else second.verb
        did = f"{first.verb} as an mbarrier" if earlier.kind.is_mbarrier else first.verb
        both = f"this {does} {memory.describe(offset, cta)}, which {first.line} {did}"
        code = "run-race"
        practice = None
        if finding == RACE:
            complaint, advice = "nothing orders the two", _missing_order(first, second)
        elif finding == NON_COHERENT:
            complaint = "the non-coherent cache may keep the old value"
            advice = PRACTICES[Practice.WRITE_AFTER_NC].advice
        elif finding >= MISSING_FENCE:
            code = "run-proxy-fence"
            complaint, advice = (
                "no proxy fence stands between them",
                _FENCES[ClockKind(finding - MISSING_FENCE)],
            )
        else:
            practice = Practice(finding)
            code = PRACTICES[practice].rule
            complaint, advice = PRACTICES[practice].complaint, PRACTICES[practice].advice
        fault = Fault(
            code, f"{both}, and {complaint}", first.note, second.note, help=[advice], site=second.site
        )
        self.findings.add(fault, [Located(first.site, first.launch.places)], practice)

    def note_hidden_write(self) -> None:
        self.findings.race_hides_a_write = True

    def _add(self, site: Site, other: Site, message: str, notes: list[str], advice: str) -> None:
        fault = Fault("run-race", message, *notes, help=[advice], site=site)
        self.findings.add(fault, [Located(other, self.launches[-1].places)])

    def early_arrival(self, site: Site, warp: int, other: Site, other_warp: int, is_mbarrier: bool) -> None:
        line = self.launches[-1].places.name(other)
        phase = "phase of the mbarrier" if is_mbarrier else "generation of the barrier"
        message = f"nothing orders this after the last {phase}, so it may count for that one"
        notes = [
            f"this is in {self._warp_name(warp)}",
            f"the last one needs {line}, in {self._warp_name(other_warp)}",
        ]
        self._add(site, other, message, notes, "wait for the last one first, or use another barrier")

    def missed_parity(self, wait: Site, warp: int, ending: Site) -> None:
        message = (
            "nothing orders this wait before the end of the mbarrier's next phase, "
            "so it may miss its own and hang"
        )
        notes = [
            f"it is in {self._warp_name(warp)}",
            f"{self.launches[-1].places.name(ending)} ends the next phase",
        ]
        advice = (
            "have this warp arrive, or synchronise with the thread that does, before the next phase can end"
        )
        self._add(wait, ending, message, notes, advice)

    def free_before_allocation(self, site: Site, warp: int, allocation: Site) -> None:
        line = self.launches[-1].places.name(allocation)
        message = (
            f"this frees a pair's tensor memory, and nothing orders it after the peer's allocation on {line}"
        )
        notes = [f"in {self._warp_name(warp)}"]
        self._add(
            site, allocation, message, notes, "have the CTAs synchronise at barrier.cluster between the two"
        )

    def after_the_end(self, access: Access, lane: int, cta: int) -> None:
        side = self._side(access, lane)
        assert side.launch.shape
        message = f"this uses the shared memory of {side.launch.shape.cta_name(cta)}, and that CTA has ended"
        advice = "have the CTAs synchronise at barrier.cluster after this, so that none ends before it"
        self.findings.add(Fault("run-race", message, side.note, help=[advice], site=side.site))

    def early_end(self, access: Access, lane: int, cta: int, end: Site, is_own_copy: bool) -> None:
        side = self._side(access, lane)
        assert side.launch.shape
        message = f"{side.launch.shape.cta_name(cta)} ends while this may still use its shared memory"
        advice = "before the end, " + _COMPLETIONS.get(
            side.agent, "have the CTAs synchronise at barrier.cluster"
        )
        ending = f"it ends at {side.launch.places.name(end)}"
        fault = Fault("run-race", message, side.note, ending, help=[advice], site=side.site)
        self.findings.add(fault, practice=Practice.UNFINISHED_COPY if is_own_copy else None)


def _missing_order(first: _Side, second: _Side) -> str:
    if first.launch is not second.launch:
        if first.launch.stream == second.launch.stream:
            return (
                "a dependent launch must run griddepcontrol.wait before it uses "
                "what the launch before it does"
            )
        return f"record an event in {first.launch.stream}, and have {second.launch.stream} wait for it"
    if first.agent == Agent.THREAD:
        return f"between the two, {_synchronisation(first, second)}"
    advice = f"between the two, {_COMPLETIONS[first.agent]}"
    if first.agent != Agent.MBARRIER_COPY and (first.cta, first.warp) != (second.cta, second.warp):
        advice += f"; then {_synchronisation(first, second)}"
    elif first.agent == Agent.CP_ASYNC:
        advice += ", and bar.warp.sync if the lanes differ"
    return advice


def _synchronisation(first: _Side, second: _Side) -> str:
    assert first.launch.shape
    cluster_ctas = first.launch.shape.cluster_ctas
    if (first.cta, first.warp) == (second.cta, second.warp):
        return "have the lanes synchronise at bar.warp.sync"
    if first.cta == second.cta:
        return (
            "have the warps synchronise at bar.sync, "
            "or at an mbarrier that the first arrives on and the second waits for"
        )
    if first.cta // cluster_ctas == second.cta // cluster_ctas:
        return "have the CTAs synchronise at barrier.cluster, or at an mbarrier"
    return "have one CTA release a flag at .gpu scope and the other acquire it, or make both accesses atomic"
