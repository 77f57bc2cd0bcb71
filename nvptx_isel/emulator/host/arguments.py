"""Put the user's arrays in global memory, and their values in the kernel's parameters."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...diagnostics import counted, usage_error
from ..base.arrays import Array
from ..base.tensor_maps import MAP_BYTES
from ..machine.code import CONSTANT_BANK
from ..machine.launch import Launch
from ..program.kernel import Kernel
from .scalars import can_hold_an_address, scalar_bytes
from .tensor_map import TensorMap
from .views import bytes_at, check_order, spans


def _place(
    launch: Launch, kernel: Kernel, arrays: dict[int, Array], names: Mapping[int, str]
) -> dict[int, int]:
    """Gives the address of each array."""
    addresses = dict[int, int]()
    for span in spans(arrays):
        pointers = {position: array.ctypes.data for position, array in span.arrays.items()}
        # Views of one array keep their alignment, and an array on its own is aligned.
        padding = (
            span.start % 16 if len({*pointers.values()}) > 1 else (span.start - min(pointers.values())) % 256
        )
        base = launch.regions.next_base()
        first = min(pointers)
        data = bytes_at(span.start - padding, padding + span.end - span.start + span.slack)
        store = launch.regions.add(
            names.get(first, f"argument {first}"), base, data, padding, span.slack
        ).store
        store.rights = span.rights(padding, len(data))
        store.may_be_written = kernel.written is None or any(
            kernel.source.parameters[one].name in kernel.written for one in pointers
        )
        addresses |= {
            position: base + padding + pointer - span.start for position, pointer in pointers.items()
        }
    return addresses


def _map_bytes(launch: Launch, value: TensorMap, address: int, size: int, name: str) -> bytes:
    if address % 16:
        raise usage_error(
            f"the array of {name} must start at a multiple of 16 bytes in the array that it overlaps"
        )
    if size != 8:
        return value.encode(address)
    base, data = launch.regions.next_base(), np.frombuffer(bytearray(value.encode(address)), np.uint8)
    launch.regions.add(f"the tensor map of {name}", base, data)
    return base.to_bytes(8, "little")


def pass_arguments(
    launch: Launch, kernel: Kernel, args: Sequence[object], names: Mapping[int, str], types: Sequence[str]
) -> None:
    """`names` is what reports call some of the arguments, and `types` has the type of each parameter."""
    parameters = kernel.source.parameters
    if not isinstance(args, Sequence) or isinstance(args, str | bytes):
        raise usage_error(f"the arguments must be a list, not a {type(args).__name__}")
    if len(args) != len(parameters):
        raise usage_error(
            f"{kernel.source.name} takes {counted(len(parameters), 'argument')}, and is given {len(args)}"
        )
    given = {position: one.array if isinstance(one, TensorMap) else one for position, one in enumerate(args)}
    arrays = {position: one for position, one in given.items() if isinstance(one, np.ndarray)}
    for position, array in arrays.items():
        if array.dtype.hasobject or not array.dtype.isnative:
            raise usage_error(f"argument {position} is an array of {array.dtype}, which a GPU cannot read")
        if args[position] is array:
            check_order(array, f"argument {position}")
    addresses = _place(launch, kernel, arrays, names)
    for position, (value, parameter) in enumerate(zip(args, parameters, strict=True)):
        name = f"argument {position}"
        if isinstance(value, TensorMap):
            data = _map_bytes(launch, value, addresses[position], parameter.size, name)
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
        start = kernel.layout.parameters[position].offset - CONSTANT_BANK
        launch.bank[start : start + len(data)] = np.frombuffer(data, np.uint8)
