"""Give the user's arrays addresses on a device, and put their values in the kernel's parameters."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...diagnostics import counted, usage_error
from ..base.arrays import Array
from ..base.tensor_maps import MAP_BYTES
from ..program.kernel import Kernel
from ..runtime.allocations import AddressSpace, Allocation, Window, bytes_at
from .scalars import can_hold_an_address, scalar_bytes
from .tensor_map import TensorMap
from .views import Span, check_order, spans


def _allocation_of(memory: AddressSpace, span: Span, name: str, is_alone: bool) -> Allocation:
    """A launch that is alone has each span far from the others.

    Else a view has its place in its whole array.
    """
    first, end = span.owned
    if is_alone or span.start == span.end:
        pointers = {array.ctypes.data for array in span.arrays.values()}
        # Views of one array keep their alignment, and an array on its own is aligned.
        padding = span.start % 16 if len(pointers) > 1 else (span.start - min(pointers)) % 256
        size = min(end, span.end + 16) - span.start if span.start < span.end else 0
        return memory.add(Allocation(name, memory.new_address(size) + padding, span.start, size))
    known = memory.holding_host(span.start, span.end)
    return known or memory.adopt(name, first, end - first, span.owner, memory.new_address(end - first))


def _map_bytes(memory: AddressSpace, value: TensorMap, address: int, size: int, name: str) -> bytes:
    if address % value.alignment:
        raise usage_error(
            f"the array of {name} must start at a multiple of {value.alignment} bytes "
            "in the array that it is part of"
        )
    if size != 8:
        return value.encode(address)
    allocation = memory.allocate(f"the tensor map of {name}", MAP_BYTES)
    bytes_at(allocation.host, MAP_BYTES)[:] = np.frombuffer(value.encode(address), np.uint8)
    return allocation.address.to_bytes(8, "little")


def arrays_among(kernel: Kernel, args: Sequence[object]) -> dict[int, Array]:
    """By their positions."""
    if not isinstance(args, Sequence) or isinstance(args, str | bytes):
        raise usage_error(f"the arguments must be a list, not a {type(args).__name__}")
    wanted = len(kernel.source.parameters)
    if len(args) != wanted:
        raise usage_error(
            f"{kernel.source.name} takes {counted(wanted, 'argument')}, and is given {len(args)}"
        )
    given = {position: one.array if isinstance(one, TensorMap) else one for position, one in enumerate(args)}
    return {position: one for position, one in given.items() if isinstance(one, np.ndarray)}


def pass_arguments(
    memory: AddressSpace,
    kernel: Kernel,
    args: Sequence[object],
    names: Mapping[int, str],
    types: Sequence[str],
    is_alone: bool,
) -> tuple[Array, list[Window]]:
    """Gives the bytes of the parameters, and what the arrays cover.

    `types` has the type of each parameter.
    """
    arrays = arrays_among(kernel, args)
    for position, array in arrays.items():
        if array.dtype.hasobject or not array.dtype.isnative:
            raise usage_error(f"argument {position} is an array of {array.dtype}, which a GPU cannot read")
        if args[position] is array:
            check_order(array, f"argument {position}")
    windows = []
    addresses: dict[int, int] = {}
    for span in spans(arrays):
        name = names.get(min(span.arrays), f"argument {min(span.arrays)}")
        windows.append(span.window(_allocation_of(memory, span, name, is_alone), name))
        addresses |= {
            position: windows[-1].start + array.ctypes.data - span.start
            for position, array in span.arrays.items()
        }
    return parameter_bytes(memory, kernel, args, addresses, types), windows


def parameter_bytes(
    memory: AddressSpace,
    kernel: Kernel,
    args: Sequence[object],
    addresses: dict[int, int],
    types: Sequence[str],
) -> Array:
    """`addresses` has that of each array."""
    whole = np.zeros(kernel.layout.parameter_bytes + 8, np.uint8)
    for position, (value, parameter) in enumerate(zip(args, kernel.layout.parameters, strict=True)):
        name = f"argument {position}"
        if isinstance(value, TensorMap):
            data = _map_bytes(memory, value, addresses[position], parameter.size, name)
        elif position in addresses or value is None:
            data = addresses.get(position, 0).to_bytes(8, "little")
        else:
            data = scalar_bytes(value, types[position], parameter.size, name)
        if len(data) != parameter.size:
            kind = (
                "a pointer" if value is None or isinstance(value, np.ndarray) else f"a {type(value).__name__}"
            )
            message = f"{name} is {kind} of {len(data)} bytes, and its parameter has {parameter.size}"
            raise usage_error(message, *(["pass a TensorMap"] if parameter.size == MAP_BYTES else []))
        is_address = value is None or (position in addresses and parameter.size == 8)
        if is_address and not can_hold_an_address(types[position]):
            raise usage_error(f"{name} is a pointer, and its parameter is a {types[position][:80]}")
        start = kernel.layout.parameter_starts[parameter]
        whole[start : start + len(data)] = np.frombuffer(data, np.uint8)
    return whole
