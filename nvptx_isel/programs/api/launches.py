"""Launches with their attributes, and occupancy."""

import time
from dataclasses import dataclass, field
from math import prod

import numpy as np

from ...diagnostics import UsageError
from ...diagnostics.record import Diagnostic
from ...emulator.base.arrays import Array
from ...emulator.base.threads import Shape
from ...emulator.host.shapes import shape_of
from ...emulator.machine.chips import resident_ctas
from ...emulator.runtime.launch_host import Work
from ...emulator.runtime.launching import launch, most_resident
from ...emulator.runtime.settings import KernelFault
from ...emulator.runtime.streams import Queue
from ...emulator.summary import News
from ..context import Context
from ..errors import Code, CudaError
from ..kernels import Function
from .modules import function_at
from .table import Dim3, Int32, UInt32, lacking, serves

_PORTABLE_CLUSTER = 8
_ATTRIBUTE = "i4x3I52x"
_ATTRIBUTE_BYTES = 72
_COOPERATIVE = 2
_CLUSTER = 4
_DEPENDENT = 6
_CLUSTER_SIZE_MODE = 17
_SHARED_MODE = 18
_NON_PORTABLE = 2
_HINTS = 0, 1, 3, 5, 8, 9, 10, 11, 14, 16
"""A preferred cluster is one too, since a GPU may always fall back to the other."""
_BUFFER = 1
_BUFFER_SIZE = 2
_FAILURES = {"run-bounds": Code.IllegalAddress, "run-misaligned": Code.MisalignedAddress}
_SURVIVED = "run-race", "run-proxy-fence", "run-uninitialised"


@dataclass
class _Configuration:
    grid: Dim3
    block: Dim3
    shared: int
    stream: int
    cluster: Dim3 | None = None
    switches: dict[int, int] = field(default_factory=dict)
    """The attributes whose value is one number."""


def _configuration(context: Context, address: int, layout: str) -> _Configuration:
    *extents, shared, stream, attributes, count = context.client.get(address, layout)
    configuration = _Configuration(Dim3(*extents[:3]), Dim3(*extents[3:]), shared, stream)
    for position in range(count):
        number, *values = context.client.get(attributes + position * _ATTRIBUTE_BYTES, _ATTRIBUTE)
        if number == _CLUSTER:
            configuration.cluster = Dim3(*values)
        elif number in (_COOPERATIVE, _DEPENDENT, _CLUSTER_SIZE_MODE, _SHARED_MODE):
            configuration.switches[number] = values[0]
        elif number not in _HINTS:
            raise lacking(context, f"the attribute {number} of a launch")
    return configuration


def _shape(function: Function, configuration: _Configuration) -> Shape:
    cluster = configuration.cluster or (function.cluster if all(function.cluster) else None)
    allows_large_clusters = (
        function.allows_large_clusters or configuration.switches.get(_CLUSTER_SIZE_MODE) == _NON_PORTABLE
    )
    if cluster and prod(cluster) > _PORTABLE_CLUSTER and not allows_large_clusters:
        raise CudaError(
            Code.InvalidClusterSize, f"a cluster of over {_PORTABLE_CLUSTER} CTAs must be allowed first"
        )
    if (
        configuration.shared > function.most_dynamic_shared
        and configuration.switches.get(_SHARED_MODE) != _NON_PORTABLE
    ):
        reason = f"the kernel is allowed {function.most_dynamic_shared:,} bytes of dynamic shared memory"
        raise CudaError(Code.InvalidValue, reason)
    try:
        return shape_of(
            function.kernel, configuration.grid, configuration.block, cluster, configuration.shared
        )
    except UsageError as error:
        reason = error.diagnostics[0].message
        raise CudaError(
            Code.InvalidClusterSize if "cluster" in reason else Code.InvalidConfiguration, reason
        ) from None


def _parameters(context: Context, function: Function, pointers: int, extra: int) -> Array:
    """`extra` is the driver's other way to give them, in one buffer."""
    layout = function.kernel.layout
    client = context.client
    data = np.zeros(layout.parameter_bytes + 8, np.uint8)
    if extra and not pointers:
        given = {}
        while (key := client.get(extra, "Q")[0]) in (_BUFFER, _BUFFER_SIZE):
            given[key] = client.get(extra + 8, "Q")[0]
            extra += 16
        size = min(layout.parameter_bytes, client.get(given.get(_BUFFER_SIZE, 0), "Q")[0])
        data[:size] = client.read(given.get(_BUFFER, 0), size)
        return data
    for variable, pointer in zip(
        layout.parameters, client.get(pointers, f"{len(layout.parameters)}Q"), strict=True
    ):
        data[layout.parameter_starts[variable] :][: variable.size] = client.read(pointer, variable.size)
    return data


def _failure(diagnostic: Diagnostic) -> Code:
    """What a GPU's context would be left with. It goes on after a race."""
    if diagnostic.severity != "error" or diagnostic.code in _SURVIVED:
        return Code.Success
    is_assertion = diagnostic.code == "run-trap" and "assert" in diagnostic.message
    return Code.Assert if is_assertion else _FAILURES.get(diagnostic.code, Code.LaunchFailure)


def _run(context: Context, work: Work, queue: Queue) -> None:
    def check_the_program(ended: int, clusters: int) -> None:
        if context.client.has_gone():
            raise ConnectionError
        if context.is_interrupted:
            context.sticky_error = Code.LaunchFailure
            raise CudaError(Code.LaunchFailure)

    if context.sticky_error:
        return
    start = time.perf_counter()
    try:
        with context.memory.mirroring():
            ran = launch(context.gpu, work, queue, context.settings, False, check_the_program)
        output, diagnostics = ran.output, ran.diagnostics
    except KernelFault as fault:
        output, diagnostics = fault.output, fault.diagnostics
    context.output += output
    context.tell(News(work.kernel.source.name, time.perf_counter() - start, diagnostics))
    if any(one.code == "run-unsupported" for one in diagnostics):
        raise KernelFault()
    context.sticky_error = max(map(_failure, diagnostics), default=Code.Success)
    if context.sticky_error:
        context.flush_output()


def _launch(
    context: Context, handle: int, configuration: _Configuration, pointers: int, extra: int = 0
) -> None:
    function = function_at(context, handle)
    stream = context.stream(configuration.stream)
    shape = _shape(function, configuration)
    work = Work(function.module, function.kernel, shape, _parameters(context, function, pointers, extra))
    work.is_dependent = bool(configuration.switches.get(_DEPENDENT))
    work.is_cooperative = bool(configuration.switches.get(_COOPERATIVE))
    if work.is_cooperative and shape.clusters > most_resident(work):
        raise CudaError(Code.CooperativeLaunchTooLarge)
    context.streams.submit(stream, lambda queue: _run(context, work, queue))


@serves("cudaLaunchKernel", "__cudaLaunchKernel", is_cooperative=False)
@serves("cudaLaunchCooperativeKernel", is_cooperative=True)
def _launch_by_runtime(
    context: Context,
    function: int,
    grid: Dim3,
    block: Dim3,
    pointers: int,
    shared: int,
    stream: int,
    *,
    is_cooperative: bool,
) -> None:
    _launch(
        context,
        function,
        _Configuration(grid, block, shared, stream, None, {_COOPERATIVE: is_cooperative}),
        pointers,
    )


@serves("cuLaunchKernel", is_cooperative=False)
@serves("cuLaunchCooperativeKernel", extra=0, is_cooperative=True)
def _launch_by_driver(
    context: Context,
    function: int,
    grid_x: UInt32,
    grid_y: UInt32,
    grid_z: UInt32,
    x: UInt32,
    y: UInt32,
    z: UInt32,
    shared: UInt32,
    stream: int,
    pointers: int,
    extra: int,
    *,
    is_cooperative: bool,
) -> None:
    configuration = _Configuration(Dim3(grid_x, grid_y, grid_z), Dim3(x, y, z), shared, stream)
    configuration.switches[_COOPERATIVE] = is_cooperative
    _launch(context, function, configuration, pointers, extra)


_OF_RUNTIME = "6I3QI"
_OF_DRIVER = "7I2QI"
"""The layouts of a configuration."""


@serves("cudaLaunchKernelExC", extra=0, layout=_OF_RUNTIME)
@serves("cuLaunchKernelEx", layout=_OF_DRIVER)
def _launch_with_attributes(
    context: Context, configuration: int, function: int, pointers: int, extra: int, *, layout: str
) -> None:
    _launch(context, function, _configuration(context, configuration, layout), pointers, extra)


# Occupancy. Registers set no limit.


def _resident_ctas(context: Context, function: Function, threads: int, shared: int) -> int:
    if not 0 < threads <= function.most_threads or shared > function.most_dynamic_shared:
        return 0
    return resident_ctas(context.chip, threads, function.kernel.layout.shared_bytes(shared))


@serves(
    "cudaOccupancyMaxActiveBlocksPerMultiprocessor", "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags"
)
@serves("cuOccupancyMaxActiveBlocksPerMultiprocessor", "cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags")
def _occupancy(context: Context, result: int, function: int, threads: Int32, shared: int) -> None:
    context.client.put(result, "i", _resident_ctas(context, function_at(context, function), threads, shared))


@serves("cuOccupancyMaxPotentialBlockSize", "cuOccupancyMaxPotentialBlockSizeWithFlags")
def _best_block(
    context: Context, grid: int, block: int, function: int, shared_for: int, shared: int, most: Int32
) -> None:
    found = function_at(context, function)
    choices = []
    for threads in range(min(most or found.most_threads, found.most_threads), 0, -32):
        needed = context.client.run(shared_for, threads) if shared_for else shared
        choices.append((threads, _resident_ctas(context, found, threads, needed)))
    threads, ctas = max(choices, key=prod, default=(0, 0))
    context.client.put(grid, "i", ctas * context.chip.multiprocessors)
    context.client.put(block, "i", threads)


@serves("cudaOccupancyMaxActiveClusters", layout=_OF_RUNTIME)
@serves("cuOccupancyMaxActiveClusters", layout=_OF_DRIVER)
def _resident_clusters(
    context: Context, result: int, function: int, configuration: int, *, layout: str
) -> None:
    found = function_at(context, function)
    given = _configuration(context, configuration, layout)
    each = _resident_ctas(context, found, prod(given.block), given.shared)
    context.client.put(
        result, "i", each * context.chip.multiprocessors // max(1, prod(given.cluster or found.cluster))
    )


@serves("cudaOccupancyMaxPotentialClusterSize", "cuOccupancyMaxPotentialClusterSize")
def _largest_cluster(context: Context, result: int, function: int) -> None:
    found = function_at(context, function)
    most = (
        context.chip.cluster if found.allows_large_clusters else min(_PORTABLE_CLUSTER, context.chip.cluster)
    )
    context.client.put(result, "i", prod(found.cluster) or most)
