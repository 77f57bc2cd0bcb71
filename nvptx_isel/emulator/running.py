"""`run`: one launch on a new device."""

import os
from collections.abc import Iterable, Sequence

from ..limits import RUN_MEMORY
from .device import Module
from .host.shapes import Extents
from .loading import Program
from .runtime.gpu import Gpu
from .runtime.settings import Run, Settings


def run(
    program: Program,
    args: Sequence[object],
    grid: Extents = 1,
    *,
    kernel: str | None = None,
    block: Extents | None = None,
    cluster: Extents | None = None,
    shared: int = 0,
    seed: int = 0,
    ignore: Iterable[str] = (),
    strict: bool = False,
    timeline: str | os.PathLike[str] | None = None,
    max_instructions: int | None = None,
    max_memory: int = RUN_MEMORY,
) -> Run:
    """Run a kernel on the CPU. Raises `KernelFault`, or `UsageError` for a launch that a GPU would refuse."""
    settings = Settings(
        seed=seed,
        ignore=ignore,
        strict=strict,
        timeline=timeline,
        max_instructions=max_instructions,
        max_memory=max_memory,
    )
    module = Module(Gpu(), settings, program)
    return module.run_alone(module.prepare(args, grid, kernel, block, cluster, shared, is_alone=True))
