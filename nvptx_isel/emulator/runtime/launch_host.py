"""Python's side of a launch: the memory that it may use, and the words of its reports."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..base.addresses import BANK_GAP, PARAMETER_BANK, Space
from ..base.arrays import Array
from ..base.faults import Fault, Site
from ..base.threads import Shape
from ..checks.findings import Findings
from ..checks.practices import Practice
from ..checks.state import Shadow
from ..instructions.decoding.steps import Virtual
from ..machine.code import Routine
from ..machine.faults import lane_fault, lane_name
from ..machine.state import TENSOR_LANES, Moment, Region, Warp
from ..machine.timeline import Point, Timeline
from ..program.kernel import Kernel
from .allocations import AddressSpace, Allocation, Window
from .driver_functions import DriverFunctions
from .variables import LoadedModule

_UNWRITTEN_ADVICE = "look for memory, a stack slot or a register that is read before it is written"


@dataclass
class Work:
    """One launch, ready to run."""

    module: LoadedModule
    kernel: Kernel
    shape: Shape
    parameters: Array
    """Their bytes."""
    windows: list[Window] = field(default_factory=list)
    """Of the arrays that it is given. It may use no other part of their allocations."""
    is_dependent: bool = False
    is_cooperative: bool = False


class SharedNames(NamedTuple):
    work: Work

    def describe(self, offset: int, cta: int) -> str:
        return f"{self.work.kernel.layout.shared_place(offset)} in {self.work.shape.cta_name(cta)}"


class TensorNames(NamedTuple):
    shape: Shape
    columns: int

    def describe(self, offset: int, cta: int) -> str:
        row, column = divmod(offset // 4, self.columns)
        return f"column {column} of lane {row % TENSOR_LANES} of tensor memory in {self.shape.cta_name(cta)}"


class LaunchHost:
    def __init__(
        self, work: Work, memory: AddressSpace, findings: Findings, driver: DriverFunctions, start: int
    ) -> None:
        self.shape = work.shape
        self.timeline: Timeline | None = None
        self.is_astray = False
        """Whether an uninitialised value has steered the run, so that what follows means little."""
        self._work = work
        self._memory = memory
        self._findings = findings
        self._driver = driver
        self._start = start
        self._regions: dict[tuple[int, int], Region] = {}
        self._owners: list[object] = []
        self._parameters: dict[int, Allocation] = {}
        self._written = self._written_allocations()

    def line(self, site: Site) -> str:
        return self._work.module.places.name(site)

    # Memory.

    def _written_allocations(self) -> set[Allocation | None] | None:
        work = self._work
        if work.kernel.written is None:
            return None
        written: set[Allocation | None] = set()
        for variable in work.kernel.written:
            if variable.space == Space.PARAM:
                start = work.kernel.layout.parameter_starts[variable]
                words = work.parameters[start : start + (variable.size & -8)].view(np.int64).tolist()
                written.update(self._memory.holding(word + side) for word in words for side in (0, -1))
            elif variable.space == Space.GLOBAL:
                written.add(work.module.allocation(work.kernel.declarations[variable.offset]))
        return written

    def _parameter(self, address: int) -> Allocation | None:
        """The nearest."""
        position = (address - PARAMETER_BANK + BANK_GAP // 4) // BANK_GAP
        layout = self._work.kernel.layout
        if position in range(len(layout.parameters)) and position not in self._parameters:
            variable = layout.parameters[position]
            host = self._work.parameters.ctypes.data + layout.parameter_starts[variable]
            self._parameters[position] = Allocation(
                variable.name, variable.offset, host, variable.size, Space.PARAM
            )
        return self._parameters.get(position)

    def _windows(self, allocation: Allocation, address: int) -> list[Window]:
        if allocation.parts is not None:
            position = bisect_right(allocation.parts, address, key=lambda part: part.start)
            return allocation.parts[max(0, position - 1) : position + 1]
        return [window for window in self._work.windows if window.allocation is allocation] or [
            allocation.whole()
        ]

    def _region(self, window: Window) -> Region:
        if (window.start, window.end) not in self._regions:
            allocation = window.allocation
            self._owners.append((allocation, allocation.owner()))
            self._regions[window.start, window.end] = allocation.region(window)
            if self._written is not None and allocation not in self._written:
                allocation.shadow.read_only_at = self._start
        return self._regions[window.start, window.end]

    def region_at(self, address: int) -> Region | None:
        allocation = self._parameter(address) or self._memory.holding(address)
        windows = self._windows(allocation, address) if allocation else []
        return next(
            (self._region(window) for window in windows if window.start <= address < window.end), None
        )

    def region_near(self, address: int) -> Region | None:
        allocations = filter(None, [self._parameter(address), *self._memory.near(address)])
        windows = [window for allocation in allocations for window in self._windows(allocation, address)]
        nearest = min(
            windows, key=lambda window: max(window.start - address, address - window.end), default=None
        )
        return self._region(nearest) if nearest else None

    def freed_note(self, address: int) -> str:
        return self._memory.freed_note(address)

    def shared_name(self, offset: int, cta: int) -> str:
        return SharedNames(self._work).describe(offset, cta)

    def call_the_driver(
        self, warp: Warp, lane: int, routine: Routine, first: int, second: int, third: int
    ) -> int:
        return self._driver.call(warp, lane, routine.name, first, second, third)

    # Reports that do not end the run.

    def _is_from_masked_lanes(self, warp: Warp, registers: list[Virtual]) -> bool:
        """Whether the value may come from the lanes that a load of Triton's leaves undefined, and else is
        written.
        """
        kernel = self._work.kernel
        if not kernel.masked_moves or warp.launch.has_read_unwritten:
            return False
        step, def_use = kernel.step_of(warp.op)
        sources = def_use.sources(registers) if step.mnemonic != "cp" else [step]
        is_shared = any(
            place.space in (Space.SHARED_CTA, Space.TENSOR) for one in sources for place in one.places
        )
        return (
            is_shared
            or not kernel.masked_moves.isdisjoint(sources)
            or any(one.mnemonic == "wgmma" for one in sources)
        )

    def report_unwritten_use(self, warp: Warp, lane: int, operand: int, use: str) -> None:
        register = self._work.kernel.register_at(warp.op, operand)
        if self._is_from_masked_lanes(warp, [register]):
            self.report_practice(warp, lane, Practice.MASKED_LANES, None)
            return
        message = f"{register.name} comes from a value that was never written, and {use}"
        self.is_astray |= self._findings.add(
            lane_fault(warp, lane, "run-uninitialised", message, help=_UNWRITTEN_ADVICE)
        )

    def report_unwritten_store(
        self, warp: Warp, lane: int, shadow: Shadow, offset: int, is_partial: bool
    ) -> bool:
        step, def_use = self._work.kernel.step_of(warp.op)
        place = shadow.describer.describe(offset, 0)
        where = f"in {lane_name(warp, lane)}, at {place}"
        if self._is_from_masked_lanes(warp, step.reads):
            self._findings.add_practice(Practice.MASKED_LANES, step.site, where)
            return False
        if def_use.is_padding(step, is_partial):
            self._findings.add_practice(Practice.UNWRITTEN_PADDING, step.site, where)
            return True
        message = f"a value that was never written reaches {place}"
        self._findings.add(lane_fault(warp, lane, "run-uninitialised", message, help=_UNWRITTEN_ADVICE))
        return False

    def report_practice(self, warp: Warp, lane: int, practice: int, other: Site | None) -> None:
        notes = [
            f"in {lane_name(warp, lane)}",
            *([f"the other instruction is on {self.line(other)}"] if other else []),
        ]
        self._findings.add_practice(Practice(practice), warp.op.site, *notes)

    def report_early_read(self, warp: Warp, lane: int, wgmma: Site) -> None:
        message = f"this reads an accumulator that the wgmma on {self.line(wgmma)} may still be writing"
        advice = "between the two, run wgmma.commit_group and a wgmma.wait_group that covers the wgmma"
        fault: Fault = lane_fault(warp, lane, "run-race", message, help=advice)
        self._findings.add(fault)

    # The timeline.

    def mark(self, warp: Warp, track: str, kind: str, detail: str) -> None:
        assert self.timeline
        self.timeline.mark(_now(warp, track), kind, warp.op.site, detail)

    def begin_wait(self, warp: Warp) -> None:
        assert self.timeline
        self.timeline.begin_wait(_now(warp), warp.op.site)

    def end_wait(self, warp: Warp, cause: Moment) -> None:
        assert self.timeline
        self.timeline.end_wait(
            _now(warp), Point(cause.cta, cause.warp, cause.track, cause.time) if cause.time else None
        )


def _now(warp: Warp, track: str = "") -> Point:
    return Point(warp.cta.number, warp.index, track, warp.launch.instructions)
