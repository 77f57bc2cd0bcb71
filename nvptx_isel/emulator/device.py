"""`Device`, `Module` and `Stream`: launches that share memory."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from ..diagnostics import did_you_mean, usage_error
from ..limits import RUN_MEMORY
from .base.arrays import Array
from .base.faults import Fault
from .host.arguments import pass_arguments
from .host.scalars import types_in_ptx
from .host.shapes import Extents, shape_of
from .loading import Program, find_kernel, parameter_types, read_program
from .runtime.gpu import Gpu
from .runtime.launch_host import Work
from .runtime.launching import Progress, launch
from .runtime.settings import KernelFault, Run, Settings
from .runtime.streams import Event, Queue
from .runtime.variables import LoadedModule


class Stream:
    """Its launches are ordered. Only events and the host's waits order them with those of another."""

    def __init__(self, gpu: Gpu, queue: Queue) -> None:
        self._gpu = gpu
        self._queue = queue

    def record(self) -> Event:
        return self._queue.record()

    def wait(self, event: Event) -> None:
        self._queue.wait(event)

    def synchronise(self) -> None:
        self._gpu.wait_for(self.record())


class Device:
    """An emulated GPU. An array keeps its address on it for as long as the array lives."""

    def __init__(
        self,
        *,
        seed: int = 0,
        ignore: Iterable[str] = (),
        strict: bool = False,
        max_instructions: int | None = None,
        max_memory: int = RUN_MEMORY,
    ) -> None:
        self._settings = Settings(
            seed=seed, ignore=ignore, strict=strict, max_instructions=max_instructions, max_memory=max_memory
        )
        self._gpu = Gpu()

    def load(self, program: Program) -> "Module":
        return Module(self._gpu, self._settings, program)

    def stream(self) -> Stream:
        return Stream(self._gpu, self._gpu.new_queue())

    def synchronise(self) -> None:
        self._gpu.synchronise()


class Module:
    """A program on a device, with its variables."""

    def __init__(self, gpu: Gpu, settings: Settings, program: Program) -> None:
        self._gpu = gpu
        self._settings = settings
        self._types = parameter_types(program)
        self._loaded = LoadedModule(*read_program(program), gpu.memory, settings.max_memory)
        self.target = self._loaded.source.target

    def variable(self, name: str, dtype: DTypeLike = np.uint8) -> Array:
        """A `.global` or `.const` variable, as an array that shares its memory."""
        declaration = self._loaded.declaration(name)
        if not declaration:
            names = [one.name for one in self._loaded.source.variables]
            raise usage_error(
                f"the module has no global or constant variable {name!r}", *did_you_mean(str(name), names)
            )
        if declaration.size % np.dtype(dtype).itemsize:
            raise usage_error(
                f"{name} has {declaration.size} bytes, which are no whole number of {np.dtype(dtype)}"
            )
        try:
            data = self._loaded.allocation(declaration).owner()
        except Fault as fault:
            raise KernelFault(self._loaded.places.diagnostic(fault)) from None
        assert isinstance(data, np.ndarray)
        return data[: declaration.size].view(dtype)

    def launch(
        self,
        args: Sequence[object],
        grid: Extents = 1,
        *,
        kernel: str | None = None,
        block: Extents | None = None,
        cluster: Extents | None = None,
        shared: int = 0,
        stream: Stream | None = None,
        dependent: bool = False,
        cooperative: bool = False,
        timeline: str | os.PathLike[str] | None = None,
    ) -> Run:
        """As `run`. The arrays hold the results when it returns, in whichever stream it is."""
        if stream is not None and (not isinstance(stream, Stream) or stream._gpu is not self._gpu):
            raise usage_error("stream must be one that this module's device has made")
        work = self.prepare(args, grid, kernel, block, cluster, shared)
        work.is_dependent = dependent
        work.is_cooperative = cooperative
        queue = stream._queue if stream else self._gpu.default_queue
        settings = replace(self._settings, timeline=timeline, ignore=self._settings.wanted.ignored_codes)
        return launch(self._gpu, work, queue, settings, is_awaited=False)

    def prepare(
        self,
        args: Sequence[object],
        grid: Extents = 1,
        kernel: str | None = None,
        block: Extents | None = None,
        cluster: Extents | None = None,
        shared: int = 0,
        names: Mapping[int, str] = {},
        is_alone: bool = False,
    ) -> Work:
        """`names` is what reports call some of the arguments.

        `is_alone` says that no other launch follows.
        """
        found = find_kernel(self._loaded.source, self._loaded.places, kernel)
        shape = shape_of(found, grid, block, cluster, shared)
        types = self._types.get(found.source.name) or types_in_ptx(found.source)
        return Work(
            self._loaded, found, shape, *pass_arguments(self._gpu.memory, found, args, names, types, is_alone)
        )

    def run_alone(self, work: Work, on_progress: Progress | None = None) -> Run:
        return launch(self._gpu, work, self._gpu.default_queue, self._settings, True, on_progress)
