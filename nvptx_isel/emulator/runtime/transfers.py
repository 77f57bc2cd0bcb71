"""Check the accesses of a copy, a set or a free that the host puts in a stream."""

from collections.abc import Sequence
from typing import NamedTuple

from ...diagnostics import about_file
from ...diagnostics.record import Diagnostic
from ...ptx.body import Statement
from ..base.faults import Fault, Site
from ..checks.accesses import AccessKind, Proxy
from ..checks.findings import Findings
from ..checks.wording import LaunchRecord
from .allocations import Allocation
from .gpu import Gpu
from .settings import Settings
from .streams import Queue


class Touched(NamedTuple):
    allocation: Allocation
    address: int
    size: int
    is_written: bool


class _CallPlaces(NamedTuple):
    """A call of the host has a name, and no line."""

    program: str

    def name(self, site: Site) -> str:
        return site.function

    def lines(self, site: Site) -> list[tuple[str, int]]:
        return []

    def diagnostic(self, fault: Fault) -> Diagnostic:
        return about_file(self.program, fault.code, fault.message, notes=fault.notes, help=fault.help)


def check_transfer(
    gpu: Gpu, queue: Queue, settings: Settings, program: str, call: str, touched: Sequence[Touched]
) -> list[Diagnostic]:
    places = _CallPlaces(program)
    site = Site(call, 0, Statement(call))
    kinds = [AccessKind(site=site, proxy=Proxy.NONE, writes=writes) for writes in (False, True)]
    findings = Findings(settings.wanted, places)
    record = LaunchRecord(gpu.next_serial, call, None, places, queue.name)
    with gpu.running(record, queue, settings, findings, kinds):
        for one in touched:
            gpu.check_host_access(kinds[one.is_written], one.allocation, one.address, one.size)
    return findings.diagnostics
