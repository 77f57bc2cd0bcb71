"""Allocate and free memory, and tell what an address is."""

from dataclasses import dataclass, field

from ...emulator.base.arrays import aligned
from ...emulator.runtime.allocations import Allocation
from ...emulator.runtime.streams import Queue
from ...emulator.runtime.transfers import Touched, check_transfer
from ..context import Context
from ..errors import Code, CudaError
from ..memory import Kind
from .table import Int32, UInt32, lacking, serves

_PITCH = 512
_OF_THE_DEVICE = Kind.DEVICE, Kind.MANAGED


@serves("cudaMalloc", "cuMemAlloc_v2", kind=Kind.DEVICE)
@serves("cudaMallocHost", "cudaHostAlloc", "cuMemAllocHost_v2", "cuMemHostAlloc", kind=Kind.PINNED)
@serves("cudaMallocManaged", "cuMemAllocManaged", kind=Kind.MANAGED)
def _allocate(context: Context, result: int, size: int, *, kind: Kind) -> None:
    context.client.put(
        result, "Q", context.memory.allocate(size, kind, context.call.name).address if size else 0
    )


@serves("cudaMallocPitch", "cuMemAllocPitch_v2")
def _allocate_rows(context: Context, result: int, pitch: int, width: int, height: int) -> None:
    _allocate(context, result, aligned(width, _PITCH) * height, kind=Kind.DEVICE)
    context.client.put(pitch, "Q", aligned(width, _PITCH))


def _use_whole(context: Context, allocation: Allocation, call: str, queue: Queue) -> None:
    """A use of stream-ordered memory must come after its allocation, and before it is freed."""
    touched = [Touched(allocation, allocation.address, allocation.size, True)]
    context.report(check_transfer(context.gpu, queue, context.settings, context.program, call, touched))


@serves("cudaMallocAsync", "cuMemAllocAsync", pool=0)
@serves("cudaMallocFromPoolAsync", "cuMemAllocFromPoolAsync")
def _allocate_in_stream(context: Context, result: int, size: int, pool: int, stream: int) -> None:
    """One that is captured keeps its address, and is uninitialised at each launch of the graph."""
    found = context.stream(stream)
    if not size:
        context.client.put(result, "Q", 0)
        return
    call = context.call.name
    allocation = context.memory.allocate(size, Kind.DEVICE, call)

    def begin(queue: Queue) -> None:
        allocation.mark_unwritten()
        _use_whole(context, allocation, call, queue)

    context.streams.submit(found, begin)
    context.client.put(result, "Q", allocation.address)


def _to_be_freed(context: Context, address: int, kinds: tuple[Kind, ...]) -> Allocation:
    allocation = context.memory.starting_at(address)
    if not allocation or context.memory.kind_at(address) not in kinds:
        message = (
            f"{context.call.name} is given {address:#x}, which is not the start of memory that it can free"
        )
        context.complain("run-bounds", message, context.gpu.memory.freed_note(address))
        raise CudaError(Code.InvalidValue)
    return allocation


@serves("cudaFree", "cuMemFree_v2", kinds=_OF_THE_DEVICE)
@serves("cudaFreeHost", "cuMemFreeHost", kinds=(Kind.PINNED,))
def _free(context: Context, address: int, *, kinds: tuple[Kind, ...]) -> None:
    if address:
        allocation = _to_be_freed(context, address, kinds)
        context.wait_for(None)
        context.memory.free(allocation, context.call.name)


@serves("cudaFreeAsync", "cuMemFreeAsync")
def _free_in_stream(context: Context, address: int, stream: int) -> None:
    found = context.stream(stream)
    if not address:
        return
    call = context.call.name
    allocation = _to_be_freed(context, address, _OF_THE_DEVICE)
    context.streams.submit(found, lambda queue: _use_whole(context, allocation, call, queue))
    if not found.capture:
        context.memory.free(allocation, call)


@dataclass(eq=False)
class _Pool:
    """It keeps no memory, since no address is used twice."""

    attributes: dict[int, int] = field(default_factory=dict)


_DEFAULT = _Pool()
_LAST_POLICY = 3
"""The attributes of a pool up to this one are `int`s."""


@serves(
    "cudaDeviceGetDefaultMemPool", "cudaDeviceGetMemPool", "cuDeviceGetDefaultMemPool", "cuDeviceGetMemPool"
)
def _default_pool(context: Context, result: int) -> None:
    context.give(result, _DEFAULT)


@serves("cudaMemPoolCreate", "cuMemPoolCreate")
def _create_pool(context: Context, result: int) -> None:
    context.give(result, _Pool())


@serves("cudaMemPoolDestroy", "cuMemPoolDestroy")
def _destroy_pool(context: Context, pool: int) -> None:
    context.take(pool, _Pool)


@serves("cudaMemPoolTrimTo", "cuMemPoolTrimTo")
def _trim_pool(context: Context, pool: int) -> None:
    context.get(pool, _Pool)


@serves("cudaMemPoolSetAttribute", "cuMemPoolSetAttribute")
def _set_pool_attribute(context: Context, pool: int, number: Int32, value: int) -> None:
    context.get(pool, _Pool).attributes[number] = context.client.get(
        value, "i" if number <= _LAST_POLICY else "Q"
    )[0]


@serves("cudaMemPoolGetAttribute", "cuMemPoolGetAttribute")
def _pool_attribute(context: Context, pool: int, number: Int32, result: int) -> None:
    if number > _LAST_POLICY + 1:
        raise lacking(context, "the statistics of a pool")
    value = context.get(pool, _Pool).attributes.get(number, number <= _LAST_POLICY)
    context.client.put(result, "i" if number <= _LAST_POLICY else "Q", value)


@serves("cudaHostRegister", "cuMemHostRegister_v2")
def _register(context: Context, address: int, size: int) -> None:
    if not address or not size:
        raise CudaError(Code.InvalidValue)
    if context.memory.kind_at(address) or context.memory.kind_at(address + size - 1):
        raise CudaError(Code.HostMemoryAlreadyRegistered)
    context.memory.registered[address] = size


@serves("cudaHostUnregister", "cuMemHostUnregister")
def _unregister(context: Context, address: int) -> None:
    if not context.memory.registered.pop(address, 0):
        raise CudaError(Code.HostMemoryNotRegistered)


@serves("cudaHostGetDevicePointer", "cuMemHostGetDevicePointer_v2")
def _device_pointer(context: Context, result: int, address: int) -> None:
    if not context.memory.kind_at(address):
        raise CudaError(Code.InvalidValue)
    context.client.put(result, "Q", address)


@serves("cudaMemPrefetchAsync", "cuMemPrefetchAsync_v2", "cudaMemAdvise", "cuMemAdvise_v2")
def _advise(context: Context, address: int) -> None:
    """Managed memory is in one place."""
    if context.memory.kind_at(address) != Kind.MANAGED:
        raise CudaError(Code.InvalidValue)


@serves("cudaStreamAttachMemAsync", "cuStreamAttachMemAsync")
def _attach(context: Context, stream: int, address: int) -> None:
    context.stream(stream)
    _advise(context, address)


@serves("cudaPointerGetAttributes")
def _pointer_attributes(context: Context, result: int, address: int) -> None:
    kind = context.memory.kind_at(address)
    on_host = 0 if kind == Kind.DEVICE else address
    context.client.put(result, "2i2Q64x", kind, 0 if kind else -2, address if kind else 0, on_host)


@serves("cuMemGetAddressRange_v2")
def _address_range(context: Context, start: int, size: int, address: int) -> None:
    allocation = context.gpu.memory.holding(address)
    if not allocation:
        raise CudaError(Code.SymbolNotFound)
    context.client.put_if_wanted(start, "Q", allocation.address)
    context.client.put_if_wanted(size, "Q", allocation.size)


@serves("cuPointerGetAttribute")
def _pointer_attribute(context: Context, result: int, number: UInt32, address: int) -> None:
    kind = context.memory.kind_at(address)
    if not kind or (number == 4 and kind == Kind.DEVICE):
        raise CudaError(Code.InvalidValue)
    answers = {
        2: ("I", min(kind, Kind.DEVICE)),  # MEMORY_TYPE
        3: ("Q", address),  # DEVICE_POINTER
        4: ("Q", address),  # HOST_POINTER
        8: ("I", kind == Kind.MANAGED),  # IS_MANAGED
        9: ("i", 0),  # DEVICE_ORDINAL
    }
    if number not in answers:
        raise lacking(context, f"the attribute {number} of a pointer")
    context.client.put(result, *answers[number])
