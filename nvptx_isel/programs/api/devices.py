"""The one device, and its one context."""

from ...emulator.machine.chips import DEVICE_BYTES
from ..context import Context
from ..errors import Code, CudaError
from .attributes import LAST_ATTRIBUTE, attributes, device_name, properties
from .table import Int32, serves

_VERSION = 13050
_CONTEXT = 0x7E56 << 48
_LIMITS = {0: 1024, 1: 1 << 20, 2: 8 << 20, 3: 2, 4: 2048, 5: 64, 6: 0}
"""The defaults of `cudaLimit`."""
_HEAP = 2


@serves(
    "cudaSetDevice",
    "cudaInitDevice",
    "cuDevicePrimaryCtxRelease_v2",
    "cuDevicePrimaryCtxSetFlags_v2",
    needs_the_device=False,
)
def _check_device(context: Context, device: Int32) -> None:
    if device:
        raise CudaError(Code.InvalidDevice)


@serves("cuInit", "cuCtxSetCurrent", "cuCtxPushCurrent_v2", "cuCtxDestroy_v2", needs_the_device=False)
@serves(
    "cudaSetDeviceFlags", "cudaDeviceSetCacheConfig", "cuCtxSetCacheConfig", "cudaCtxResetPersistingL2Cache"
)
@serves("cuLogsUnregisterCallback", "cudaLogsUnregisterCallback", needs_the_device=False)
@serves("cudaProfilerStart", "cudaProfilerStop", "cuProfilerStart", "cuProfilerStop")
def _nothing_to_do(context: Context) -> None:
    """There is one context, and no cache or profiler."""


@serves("cuLogsRegisterCallback", "cudaLogsRegisterCallback", needs_the_device=False)
def _register_logger(context: Context, function: int, data: int, result: int) -> None:
    """Nothing is logged. The summary has the reasons for errors."""
    context.client.put_if_wanted(result, "Q", function)


@serves("cudaGetDeviceCount", "cuDeviceGetCount", needs_the_device=False, value=1)
@serves(
    "cudaGetDevice",
    "cuCtxGetDevice",
    "cuCtxGetDevice_v2",
    "cudaChooseDevice",
    needs_the_device=False,
    value=0,
)
@serves(
    "cudaGetDeviceFlags",
    "cuCtxGetFlags",
    "cudaDeviceGetCacheConfig",
    "cudaDeviceCanAccessPeer",
    "cuDeviceCanAccessPeer",
    value=0,
)
@serves(
    "cudaDriverGetVersion",
    "cudaRuntimeGetVersion",
    "cuDriverGetVersion",
    needs_the_device=False,
    value=_VERSION,
)
@serves("cuModuleGetLoadingMode", value=2)
def _constant(context: Context, result: int, *, value: int) -> None:
    context.client.put(result, "i", value)


@serves("cuDeviceGet", needs_the_device=False)
def _device(context: Context, result: int, ordinal: Int32) -> None:
    _check_device(context, ordinal)
    context.client.put(result, "i", 0)


@serves("cuDevicePrimaryCtxRetain", "cuCtxCreate_v4", "cuCtxGetCurrent", needs_the_device=False)
def _context(context: Context, result: int) -> None:
    context.client.put(result, "Q", _CONTEXT)


@serves("cuCtxPopCurrent_v2", needs_the_device=False)
def _pop_context(context: Context, result: int) -> None:
    context.client.put_if_wanted(result, "Q", _CONTEXT)


@serves("cuStreamGetCtx")
def _context_of(context: Context, stream: int, result: int) -> None:
    context.stream(stream)
    _context(context, result)


@serves("cuDevicePrimaryCtxGetState", needs_the_device=False)
def _context_state(context: Context, device: Int32, flags: int, is_active: int) -> None:
    _check_device(context, device)
    context.client.put(flags, "I", 0)
    context.client.put(is_active, "i", 1)


@serves("cudaDeviceGetAttribute", "cuDeviceGetAttribute", needs_the_device=False)
def _attribute(context: Context, result: int, number: Int32, device: Int32) -> None:
    _check_device(context, device)
    if not 1 <= number <= LAST_ATTRIBUTE:
        raise CudaError(Code.InvalidValue)
    found = attributes(context.target).get(number)
    context.client.put(result, "i", found.value if found else 0)


@serves("cudaGetDeviceProperties", needs_the_device=False)
def _properties(context: Context, result: int, device: Int32) -> None:
    _check_device(context, device)
    context.client.write(result, properties(context.target))


@serves("cuDeviceGetName", needs_the_device=False)
def _name(context: Context, result: int, room: Int32, device: Int32) -> None:
    _check_device(context, device)
    if room < 1:
        raise CudaError(Code.InvalidValue)
    context.client.write(result, device_name(context.target)[: room - 1] + b"\0")


@serves("cuDeviceGetUuid_v2", needs_the_device=False)
def _uuid(context: Context, result: int, device: Int32) -> None:
    _check_device(context, device)
    context.client.write(result, bytes(16))


@serves("cuDeviceTotalMem_v2", needs_the_device=False)
def _total_memory(context: Context, result: int, device: Int32) -> None:
    _check_device(context, device)
    context.client.put(result, "Q", DEVICE_BYTES)


@serves("cudaMemGetInfo", "cuMemGetInfo_v2")
def _memory_left(context: Context, free: int, total: int) -> None:
    context.client.put_if_wanted(free, "Q", DEVICE_BYTES - context.memory.used)
    context.client.put_if_wanted(total, "Q", DEVICE_BYTES)


@serves("cudaDeviceGetLimit", "cuCtxGetLimit")
def _limit(context: Context, result: int, limit: Int32) -> None:
    if limit not in _LIMITS:
        raise CudaError(Code.UnsupportedLimit)
    context.client.put(result, "Q", context.limits.get(limit, _LIMITS[limit]))


@serves("cudaDeviceSetLimit", "cuCtxSetLimit")
def _set_limit(context: Context, limit: Int32, value: int) -> None:
    if limit not in _LIMITS:
        raise CudaError(Code.UnsupportedLimit)
    context.limits[limit] = value
    if limit == _HEAP:
        context.gpu.heap.limit = value


@serves("cudaDeviceGetStreamPriorityRange", "cuCtxGetStreamPriorityRange")
def _priorities(context: Context, least: int, greatest: int) -> None:
    context.client.put_if_wanted(least, "i", 0)
    context.client.put_if_wanted(greatest, "i", -5)


@serves("cudaDeviceSynchronize", "cuCtxSynchronize", "cuCtxSynchronize_v2")
def _synchronise(context: Context) -> None:
    context.streams.refuse_during_capture()
    context.wait_for(None)


@serves("cudaDeviceReset", "cuDevicePrimaryCtxReset_v2", needs_the_device=False)
def _reset(context: Context) -> None:
    context.wait_for(None)
    context.memory.free_all(context.call.name)
    for library in context.registered.values():
        library.unload()
    context.sticky_error = Code.Success
    context.last_errors.clear()
