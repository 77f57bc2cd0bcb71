"""Launch a kernel that Triton has compiled."""

import sys
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import lru_cache
from typing import Any, NamedTuple

from triton.runtime.cache import get_cache_manager

from ..diagnostics import usage_error
from ..emulator.base.faults import Fault
from ..emulator.host.arguments import arrays_among, parameter_bytes
from ..emulator.host.scalars import UNKNOWN
from ..emulator.host.shapes import shape_of
from ..emulator.host.views import spans
from ..emulator.loading import find_kernel, read_program
from ..emulator.machine.state import Right
from ..emulator.program.kernel import Kernel
from ..emulator.runtime.allocations import Window
from ..emulator.runtime.launch_host import Work
from ..emulator.runtime.launching import launch
from ..emulator.runtime.settings import KernelFault, Settings
from ..emulator.runtime.variables import LoadedModule
from ..emulator.summary import SUMMARY, News
from ..limits import RUN_MEMORY
from .arguments import Argument
from .memory import GPU, device_memory


class Options(NamedTuple):
    settings: Settings
    is_cuda: bool
    deadline: float | None
    """On the clock of `time.monotonic`."""


before_launch: list[Callable[[list[Argument], list[Window]], None]] = []
"""The autotuner listens here."""


@lru_cache(maxsize=256)
def _loaded(key: str, name: str) -> tuple[LoadedModule, Kernel]:
    """A launcher is not given its PTX."""
    files = get_cache_manager(key).get_group(f"{name[:150]}.json") or {}
    path = next((path for file, path in files.items() if file.endswith(".ptx")), None)
    if not path:
        raise usage_error(
            f"Triton's cache has no PTX of {name}", "unset TRITON_STORE_BINARY_ONLY, and clear the cache"
        )
    with open(path, encoding="utf-8") as file:
        module = LoadedModule(*read_program(file.read(), path), GPU.memory, RUN_MEMORY)
    return module, find_kernel(module.source, module.places, None, is_assembled=True, is_from_triton=True)


def _work(name: str, metadata: Any, grid: list[int], arguments: list[Argument]) -> Work:
    """A kernel may read between the rows of a view, and may not write there."""
    module, kernel = _loaded(metadata.hash, name)
    cluster = metadata.num_ctas if metadata.num_ctas > 1 else None
    shape = shape_of(kernel, grid, 32 * metadata.num_warps, cluster, metadata.shared)
    values = [argument.value for argument in arguments]
    arrays = arrays_among(kernel, values)
    windows = []
    for span in spans({position: array for position, array in arrays.items() if array.size}):
        allocation = GPU.memory.holding(span.start)
        if not allocation:
            raise usage_error(
                f"{arguments[min(span.arrays)].name} is not in memory that torch has allocated for the device"
            )
        windows.append(span.window(allocation, arguments[min(span.arrays)].name, between=Right.READ))
    for listener in before_launch:
        listener(arguments, windows)
    addresses = {position: array.ctypes.data if array.size else 0 for position, array in arrays.items()}
    parameters = parameter_bytes(GPU.memory, kernel, values, addresses, [UNKNOWN] * len(values))
    return Work(
        module, kernel, shape, parameters, windows, is_cooperative=bool(metadata.launch_cooperative_grid)
    )


def run_kernel(
    name: str, metadata: Any, grid: list[int], arguments: list[Argument], options: Options
) -> None:
    def check_the_time(ended: int = 0, clusters: int = 0) -> None:
        if options.deadline and time.monotonic() > options.deadline:
            raise Fault(
                "run-limit",
                "the test is past its budget of time",
                help=["raise max_seconds, or test a smaller problem"],
            )

    with GPU.lock, device_memory() if options.is_cuda else nullcontext():
        work = _work(name, metadata, grid, arguments)
        start = time.perf_counter()
        try:
            ran = launch(GPU, work, GPU.default_queue, options.settings, True, check_the_time)
        except KernelFault as fault:
            SUMMARY.hear(News(metadata.name, time.perf_counter() - start, fault.diagnostics))
            sys.stdout.write(fault.output)
            raise fault.with_traceback(None) from None
    SUMMARY.hear(News(metadata.name, time.perf_counter() - start, ran.diagnostics))
    sys.stdout.write(ran.output)
    for diagnostic in ran.diagnostics:
        warnings.warn(str(diagnostic), stacklevel=1)
