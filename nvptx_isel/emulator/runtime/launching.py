"""Run one launch on a GPU, and turn what it finds into diagnostics."""

import os
import random
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ...diagnostics import CompileError, usage_error
from ...diagnostics.record import Diagnostic
from ...files import write
from ..base.addresses import FIRST_SHARED, Space
from ..base.faults import Fault
from ..checks.findings import Findings
from ..checks.wording import LaunchRecord
from ..instructions.decoding.special import UNIFORM
from ..instructions.decoding.steps import Variable
from ..machine.budget import Budget
from ..machine.chips import chip_of, generation, resident_ctas
from ..machine.grid import Grid
from ..machine.state import Launch
from ..machine.timeline import Timeline
from ..native import Heap, Pointer
from ..native.heap import OutOfBudget
from .driver_functions import DriverFunctions
from .gpu import Gpu
from .launch_host import LaunchHost, SharedNames, TensorNames, Work
from .settings import KernelFault, Run, Settings
from .streams import Queue

Progress = Callable[[int, int], None]
"""It is told how many clusters have ended, and of how many."""
_INSTRUCTIONS_ASTRAY = 5_000_000
"""How long a run goes on after an uninitialised value has steered it. A race may yet show the cause."""


def most_resident(work: Work) -> int:
    """The clusters that the target's GPU could hold at once."""
    chip = chip_of(work.kernel.target)
    each = resident_ctas(chip, work.shape.threads, work.kernel.layout.shared_bytes(work.shape.shared))
    return max(1, chip.multiprocessors * each // work.shape.cluster_ctas)


class _Execution:
    def __init__(self, gpu: Gpu, work: Work, settings: Settings, on_progress: Progress | None) -> None:
        self._gpu = gpu
        self._work = work
        self._settings = settings
        self._on_progress = on_progress
        self._findings = Findings(settings.wanted, work.module.places)
        self._driver = DriverFunctions(gpu.heap)
        self._launch: Launch | None = None
        self._host: LaunchHost | None = None
        self._instructions_astray = 0

    def run(self, queue: Queue, is_awaited: bool) -> Run:
        work = self._work
        places = work.module.places
        record = LaunchRecord(self._gpu.next_serial, work.kernel.source.name, work.shape, places, queue.name)
        ending: list[Diagnostic] = []
        try:
            with self._gpu.running(
                record, queue, self._settings, self._findings, work.kernel, work.is_dependent
            ) as heap:
                self._run_grid(heap, is_awaited)
        except Fault as fault:
            ending = [] if self._host and self._host.is_astray else [places.diagnostic(fault)]
        except (OutOfBudget, MemoryError) as error:
            ending = [places.diagnostic(_out_of_memory(error))]
        if is_awaited:
            self._gpu.wait_for(queue.record())
        return self._result((*self._findings.diagnostics, *ending))

    def _run_grid(self, heap: Heap, is_awaited: bool) -> None:
        work = self._work
        checker = self._gpu.checker
        checker.is_awaited = is_awaited
        checker.may_release = any(
            word in opcode for opcode in work.kernel.opcodes for word in ("rel", "fence", "membar")
        )
        checker.cta_warps = work.shape.cta_warps
        checker.effects = work.kernel.effects
        checker.ring_size = 1 << (work.kernel.most_pending + 1).bit_length()
        self._host = LaunchHost(work, self._gpu.memory, self._findings, self._driver, checker.launch_start)
        self._host.timeline = Timeline() if self._settings.timeline else None
        launch = self._launch = self._new_launch(heap, self._host)
        budget = Budget(launch, self._settings.max_instructions)
        try:
            Grid(launch, most_resident(work), budget, self._between_turns).run()
        except Fault as fault:
            fault.site = fault.site or (launch.warp.op.site if launch.warp and launch.warp.op else None)
            raise

    def _between_turns(self) -> None:
        assert self._launch and self._host
        if self._on_progress:
            self._on_progress(self._launch.ended, self._launch.clusters)
        if self._host.is_astray:
            self._instructions_astray = self._instructions_astray or self._launch.instructions
            if self._launch.instructions > self._instructions_astray + _INSTRUCTIONS_ASTRAY:
                raise Fault("run-limit", "the run has gone astray")

    def _new_launch(self, heap: Heap, host: LaunchHost) -> Launch:
        kernel = self._work.kernel
        shape = self._work.shape
        chip = chip_of(kernel.target)
        self._gpu.launches += 1
        seeded = random.Random(self._settings.seed) if self._settings.seed else None
        shuffled_bits = (
            1 << max(0, min(most_resident(self._work) // 2, shape.clusters).bit_length() - 1)
        ) - 1
        return Launch(
            host=host,
            checker=self._gpu.checker,
            heap=heap,
            has_timeline=bool(host.timeline),
            told=Pointer.to(np.zeros(kernel.effects, np.uint8)),
            kernel=kernel.routine,
            routines=kernel.routines,
            routine_count=kernel.routine_count,
            free_frames=Pointer.to(np.zeros(kernel.routine_count, np.int64)),
            has_barriers=any(opcode.startswith("bar") for opcode in kernel.opcodes),
            has_cluster_barrier=any(opcode.startswith("barrier.cluster") for opcode in kernel.opcodes),
            has_votes=any(opcode.startswith("bar") and ".red" in opcode for opcode in kernel.opcodes),
            parameters=Pointer.to(self._work.parameters),
            uniforms=Pointer.of(map(self._uniform, kernel.uniforms)),
            shared_variables=kernel.shared_variables,
            shared_variable_count=len(kernel.layout.shared),
            shared_end=kernel.layout.shared_end(shape.shared),
            shared_describer=SharedNames(self._work),
            tensor_describer=TensorNames(shape, chip.tensor_columns or 512),
            tensor_columns=chip.tensor_columns or 512,
            generation=generation(kernel.target),
            multiprocessors=chip.multiprocessors,
            register_limit=min(kernel.source.directives.get("maxnreg") or [0]),
            block=Pointer.of(shape.block),
            cluster_shape=Pointer.of(shape.cluster),
            cluster_grid=Pointer.of(shape.cluster_grid),
            threads=shape.threads,
            cluster_ctas=shape.cluster_ctas,
            clusters=shape.clusters,
            shuffled_bits=shuffled_bits,
            shuffle=seeded.getrandbits(32) & shuffled_bits if seeded else 0,
            random=seeded.getrandbits(62) | 1 if seeded else 0,
        )

    def _uniform(self, what: str | Variable) -> int:
        work = self._work
        if isinstance(what, Variable):
            is_of_module = what.space in (Space.GLOBAL, Space.CONST)
            return (
                work.module.allocation(work.kernel.declarations[what.offset]).address
                if is_of_module
                else what.offset
            )
        if what in UNIFORM:
            return UNIFORM[what](work.shape, chip_of(work.kernel.target))
        shared = work.kernel.layout.shared_bytes(work.shape.shared)
        known = {
            "%gridid": self._gpu.launches,
            "%total_smem_size": shared,
            "%aggr_smem_size": shared + FIRST_SHARED,
        }
        if work.is_cooperative and what in ("%envreg1", "%envreg2"):
            known["%envreg1"], known["%envreg2"] = divmod(self._grid_barrier, 1 << 32)
        return known.get(what, 0)

    @cached_property
    def _grid_barrier(self) -> int:
        """The address of the bytes that `grid.sync()` counts in."""
        return self._gpu.memory.allocate("the barrier of the grid", 8).address

    def _result(self, diagnostics: tuple[Diagnostic, ...]) -> Run:
        output = self._driver.output.decode("utf-8", "replace")
        launch = self._launch
        if launch and self._host and self._host.timeline and self._settings.timeline:
            text = self._host.timeline.as_json(
                self._work.module.places, self._work.shape, launch.instructions
            )
            try:
                write(os.fspath(self._settings.timeline), text.encode())
            except CompileError as error:
                raise CompileError(*diagnostics, *error.diagnostics) from None
        if not launch or any(one.severity == "error" for one in diagnostics):
            raise KernelFault(*diagnostics, output=output)
        return Run(
            output=output,
            diagnostics=diagnostics,
            instructions=launch.instructions,
            copied_bytes=launch.copied_bytes,
        )


def _out_of_memory(error: OutOfBudget | MemoryError) -> Fault:
    if isinstance(error, MemoryError):
        return Fault("run-limit", "this machine has too little memory for the run")
    limit, purpose = error.args
    message = f"the run needs more than its limit of {limit:,} bytes, for {purpose}"
    return Fault("run-limit", message, help=["raise max_memory, or run a smaller problem"])


def launch(
    gpu: Gpu,
    work: Work,
    queue: Queue,
    settings: Settings,
    is_awaited: bool,
    on_progress: Progress | None = None,
) -> Run:
    """`is_awaited` says that the host waits for it at once. Raises `KernelFault`."""
    if work.is_cooperative and work.shape.clusters > most_resident(work):
        raise usage_error(
            f"a cooperative launch must be resident all at once, and {work.kernel.target} holds "
            f"{most_resident(work) * work.shape.cluster_ctas:,} CTAs of this kernel"
        )
    with gpu.lock:
        return _Execution(gpu, work, settings, on_progress).run(queue, is_awaited)
