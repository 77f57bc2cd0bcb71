"""Copies and sets. Each is an access in its stream, which may race with a kernel."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...emulator.base.addresses import FIRST_ALLOCATION
from ...emulator.base.arrays import Array
from ...emulator.runtime.allocations import Allocation
from ...emulator.runtime.streams import Queue
from ...emulator.runtime.transfers import Touched, check_transfer
from ..context import Context
from ..errors import Code, CudaError
from ..memory import Kind, contents
from .modules import variable_at
from .table import Int32, UInt32, lacking, serves

_TO_DEVICE = 1
_TO_HOST = 2
_ON_DEVICE = 3
_ANY_DIRECTION = 4


class _Rows(NamedTuple):
    """One side of a copy."""

    address: int
    pitch: int
    width: int
    height: int
    is_of_device: bool = True
    """Whether the call says so."""

    @property
    def starts(self) -> range:
        return range(self.address, self.address + self.height * self.pitch, self.pitch)


def _allocation(context: Context, rows: _Rows, call: str, verb: str) -> Allocation | None:
    """None for the program's own memory."""
    space = context.gpu.memory
    freed = space.freed_note(rows.address)
    kind = context.memory.kind_at(rows.address)
    if not rows.is_of_device and not kind and not freed and rows.address < FIRST_ALLOCATION:
        return None
    found = space.holding(rows.address)
    size = rows.starts[-1] + rows.width - rows.address
    if found and rows.address + size <= found.end:
        return found
    if found:
        place = f"from byte {rows.address - found.address:,} of {found.name}, which has {found.size:,}"
    else:
        place = f"at {rows.address:#x}, where the device has no memory"
    context.complain("run-bounds", f"{call} {verb} {size:,} bytes {place}", freed)
    raise CudaError(Code.InvalidValue)


def _touched(allocation: Allocation | None, rows: _Rows, is_written: bool) -> list[Touched]:
    return [Touched(allocation, start, rows.width, is_written) for start in rows.starts] if allocation else []


def _unwritten(allocation: Allocation | None, start: int, size: int) -> Array | None:
    bits = allocation.unwritten if allocation else None
    return bits[start - allocation.address :][:size] if allocation and bits is not None else None


def _store(
    context: Context, allocation: Allocation | None, start: int, data: Array, unwritten: Array | None
) -> None:
    if not allocation:
        context.client.write(start, data)
        return
    contents(allocation, start, len(data))[:] = data
    bits = _unwritten(allocation, start, len(data))
    if bits is not None:
        bits[:] = 0 if unwritten is None else unwritten


def _check(context: Context, queue: Queue, call: str, touched: list[Touched], waits: bool) -> None:
    """If the host waits, and all work before it is in order, nothing can race with it."""
    if waits and context.gpu.has_done_all(queue.known):
        return
    context.report(check_transfer(context.gpu, queue, context.settings, context.program, call, touched))


def _submit(context: Context, handle: int, action: Callable[[Queue], None], waits: bool) -> None:
    stream = context.stream(handle)

    def mirrored(queue: Queue) -> None:
        with context.memory.mirroring():
            action(queue)

    context.streams.submit(stream, mirrored)
    if waits and not stream.capture:
        context.wait_for(stream.queue.record())


def _warn_of_unwritten(context: Context, call: str, source: Allocation, start: int, unwritten: Array) -> None:
    """Padding is copied too, so it proves nothing."""
    if unwritten.any() and "run-uninitialised" not in context.settings.wanted.ignored_codes:
        first = start - source.address + int((unwritten != 0).argmax())
        message = f"{call} gives the host bytes of {source.name}, that were never written"
        note = f"there are {np.count_nonzero(unwritten):,}, and the first is byte {first:,}"
        context.complain("run-uninitialised", message, note, is_warning=True)


def _copy_rows(context: Context, target: _Rows, source: _Rows, stream: int, is_async: bool) -> None:
    """The host waits for a copy to or from it, unless that is asynchronous and the memory is pinned."""
    call = context.call.name
    kinds = [
        Kind.DEVICE if one.is_of_device else context.memory.kind_at(one.address) for one in (target, source)
    ]
    waits = kinds[0] == Kind.PAGEABLE if is_async else not {*kinds} <= {Kind.DEVICE, Kind.MANAGED}

    def copy(queue: Queue) -> None:
        to = _allocation(context, target, call, "writes")
        from_ = _allocation(context, source, call, "reads")
        _check(context, queue, call, [*_touched(from_, source, False), *_touched(to, target, True)], waits)
        for there, here in zip(target.starts, source.starts, strict=True):
            data = contents(from_, here, source.width) if from_ else context.client.read(here, source.width)
            unwritten = _unwritten(from_, here, source.width)
            if from_ and unwritten is not None and kinds[0] != Kind.DEVICE:
                _warn_of_unwritten(context, call, from_, here, unwritten)
            _store(context, to, there, data, unwritten)

    _submit(context, stream, copy, waits)


@serves("cudaMemcpy2DAsync", is_async=True)
@serves("cudaMemcpy2D", stream=0, is_async=False)
def _copy_2d(
    context: Context,
    target: int,
    target_pitch: int,
    source: int,
    source_pitch: int,
    width: int,
    height: int,
    direction: UInt32,
    stream: int,
    *,
    is_async: bool,
) -> None:
    if direction > _ANY_DIRECTION:
        raise CudaError(Code.InvalidMemcpyDirection)
    if width > min(target_pitch, source_pitch):
        raise CudaError(Code.InvalidPitchValue)
    if width and height:
        to = _Rows(target, target_pitch, width, height, direction in (_TO_DEVICE, _ON_DEVICE))
        from_ = _Rows(source, source_pitch, width, height, direction in (_TO_HOST, _ON_DEVICE))
        _copy_rows(context, to, from_, stream, is_async)


@serves("cudaMemcpyAsync", is_async=True)
@serves("cudaMemcpy", stream=0, is_async=False)
@serves("cuMemcpyAsync", direction=_ANY_DIRECTION, is_async=True)
@serves("cuMemcpy", direction=_ANY_DIRECTION, stream=0, is_async=False)
@serves("cuMemcpyHtoDAsync_v2", direction=_TO_DEVICE, is_async=True)
@serves("cuMemcpyHtoD_v2", direction=_TO_DEVICE, stream=0, is_async=False)
@serves("cuMemcpyDtoHAsync_v2", direction=_TO_HOST, is_async=True)
@serves("cuMemcpyDtoH_v2", direction=_TO_HOST, stream=0, is_async=False)
@serves("cuMemcpyDtoDAsync_v2", direction=_ON_DEVICE, is_async=True)
@serves("cuMemcpyDtoD_v2", direction=_ON_DEVICE, stream=0, is_async=False)
def _copy(
    context: Context, target: int, source: int, size: int, direction: UInt32, stream: int, *, is_async: bool
) -> None:
    _copy_2d(context, target, size, source, size, size, 1, direction, stream, is_async=is_async)


@serves("cudaMemcpy3DAsync", is_async=True)
@serves("cudaMemcpy3D", stream=0, is_async=False)
def _copy_3d(context: Context, parameters: int, stream: int, *, is_async: bool) -> None:
    *words, direction = context.client.get(parameters, "19QI")
    width, height, depth = words[16:]
    sides = []
    for array, x, y, z, address, pitch, _, rows in words[8:16], words[:8]:
        if array:
            raise lacking(context, "CUDA's arrays")
        sides.append([(address + x + (y + (z + plane) * rows) * pitch, pitch) for plane in range(depth)])
    for (target, target_pitch), (source, source_pitch) in zip(*sides, strict=True):
        _copy_2d(
            context,
            target,
            target_pitch,
            source,
            source_pitch,
            width,
            height,
            direction,
            stream,
            is_async=is_async,
        )


@serves("cudaMemcpyToSymbolAsync", is_async=True)
@serves("cudaMemcpyToSymbol", stream=0, is_async=False)
def _copy_to_symbol(
    context: Context,
    symbol: int,
    source: int,
    size: int,
    offset: int,
    direction: UInt32,
    stream: int,
    *,
    is_async: bool,
) -> None:
    target = variable_at(context, symbol).address + offset
    _copy(
        context,
        target,
        source,
        size,
        UInt32(_ON_DEVICE if direction == _ON_DEVICE else _TO_DEVICE),
        stream,
        is_async=is_async,
    )


@serves("cudaMemcpyFromSymbolAsync", is_async=True)
@serves("cudaMemcpyFromSymbol", stream=0, is_async=False)
def _copy_from_symbol(
    context: Context,
    target: int,
    symbol: int,
    size: int,
    offset: int,
    direction: UInt32,
    stream: int,
    *,
    is_async: bool,
) -> None:
    source = variable_at(context, symbol).address + offset
    _copy(
        context,
        target,
        source,
        size,
        UInt32(_ON_DEVICE if direction == _ON_DEVICE else _TO_HOST),
        stream,
        is_async=is_async,
    )


@serves("cudaMemset2DAsync", "cuMemsetD2D8Async", unit=1, is_async=True)
@serves("cudaMemset2D", "cuMemsetD2D8_v2", stream=0, unit=1, is_async=False)
def _set_2d(
    context: Context,
    target: int,
    pitch: int,
    value: Int32,
    width: int,
    height: int,
    stream: int,
    *,
    unit: int,
    is_async: bool,
) -> None:
    """The host waits only for a set of memory that it can read."""
    if width > pitch or target % unit:
        raise CudaError(Code.InvalidValue)
    if not width or not height:
        return
    call = context.call.name
    rows = _Rows(target, pitch, width, height)
    waits = not is_async and context.memory.kind_at(target) in (Kind.PINNED, Kind.MANAGED)

    def fill(queue: Queue) -> None:
        allocation = _allocation(context, rows, call, "writes")
        _check(context, queue, call, _touched(allocation, rows, True), waits)
        data = np.full(width // unit, value % (1 << 8 * unit), f"u{unit}").view(np.uint8)
        for start in rows.starts:
            _store(context, allocation, start, data, None)

    _submit(context, stream, fill, waits)


@serves("cudaMemsetAsync", "cuMemsetD8Async", unit=1, is_async=True)
@serves("cudaMemset", "cuMemsetD8_v2", stream=0, unit=1, is_async=False)
@serves("cuMemsetD16Async", unit=2, is_async=True)
@serves("cuMemsetD16_v2", stream=0, unit=2, is_async=False)
@serves("cuMemsetD32Async", unit=4, is_async=True)
@serves("cuMemsetD32_v2", stream=0, unit=4, is_async=False)
def _set(
    context: Context, target: int, value: Int32, count: int, stream: int, *, unit: int, is_async: bool
) -> None:
    _set_2d(context, target, count * unit, value, count * unit, 1, stream, unit=unit, is_async=is_async)
