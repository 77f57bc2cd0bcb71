"""Put the user's arrays in global memory, and their values in the kernel's parameters."""

import ctypes
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ...diagnostics import counted, usage_error
from ...ptx.declarations import Declaration
from ..base.arrays import Array
from ..base.tensor_maps import MAP_BYTES
from ..machine.code import CONSTANT_BANK
from ..machine.launch import Launch
from ..program.kernel import Kernel
from .tensor_map import TensorMap

_FLOATS = {2: np.float16, 4: np.float32, 8: np.float64}


@dataclass
class _Span:
    """Memory of the host that some arguments share."""

    start: int
    end: int
    positions: list[int]


def bytes_at(address: int, count: int) -> Array:
    """Its owner must outlive the result."""
    return np.frombuffer(memoryview((ctypes.c_uint8 * count).from_address(address)), np.uint8)


def _spans(arrays: dict[int, Array]) -> list[_Span]:
    spans = list[_Span]()
    for (start, end), position in sorted(
        (byte_bounds(array), position) for position, array in arrays.items()
    ):
        end = end if arrays[position].size else start
        if spans and start < spans[-1].end:
            spans[-1].end = max(spans[-1].end, end)
            spans[-1].positions.append(position)
        else:
            spans.append(_Span(start, end, [position]))
    return sorted(spans, key=lambda span: min(span.positions))


def _place(
    launch: Launch, kernel: Kernel, arrays: dict[int, Array], names: Mapping[int, str]
) -> dict[int, int]:
    """Gives the address of each array."""
    addresses, parameters = dict[int, int](), kernel.source.parameters
    for span in _spans(arrays):
        pointers = {position: arrays[position].ctypes.data for position in span.positions}
        # Views of one array keep their alignment, and an array on its own is aligned.
        padding = (
            span.start % 16 if len({*pointers.values()}) > 1 else (span.start - min(pointers.values())) % 256
        )
        base, first = launch.regions.next_base(), min(span.positions)
        data = bytes_at(span.start - padding, padding + span.end - span.start)
        store = launch.regions.add(names.get(first, f"argument {first}"), base, data, padding).store
        store.is_read_only = not all(arrays[position].flags.writeable for position in span.positions)
        store.may_be_written = kernel.written is None or any(
            parameters[one].name in kernel.written for one in pointers
        )
        addresses |= {
            position: base + padding + pointer - span.start for position, pointer in pointers.items()
        }
    return addresses


def _scalar(value: object, parameter: Declaration, name: str) -> bytes:
    size = parameter.size
    if value is None:
        return bytes(8)
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if isinstance(value, Integral | np.bool_) and not parameter.type.startswith("f"):
        if not -(1 << 8 * size) <= 2 * int(value) < 2 << 8 * size:
            raise usage_error(f"{name} is {value}, which does not fit in its {counted(size, 'byte')}")
        return (int(value) % (1 << 8 * size)).to_bytes(size, "little")
    if isinstance(value, float | np.floating | Integral) and size in _FLOATS:
        return np.array(value, _FLOATS[size]).tobytes()
    if isinstance(value, np.generic) and not value.dtype.hasobject:
        return value.tobytes()
    kinds = "a NumPy array, a TensorMap, a number, None, bytes or a structured scalar"
    raise usage_error(f"{name} is a {type(value).__name__}, for {counted(size, 'byte')}", f"pass {kinds}")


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


def pass_arguments(launch: Launch, kernel: Kernel, args: Sequence[object], names: Mapping[int, str]) -> None:
    """`names` is what reports call some of the arguments."""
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
    addresses = _place(launch, kernel, arrays, names)
    for position, (value, parameter) in enumerate(zip(args, parameters, strict=True)):
        name = f"argument {position}"
        if isinstance(value, TensorMap):
            data = _map_bytes(launch, value, addresses[position], parameter.size, name)
        elif position in addresses:
            data = addresses[position].to_bytes(8, "little")
        else:
            data = _scalar(value, parameter, name)
        if len(data) != parameter.size:
            kind = (
                "a pointer" if value is None or isinstance(value, np.ndarray) else f"a {type(value).__name__}"
            )
            message = f"{name} is {kind} of {len(data)} bytes, and its parameter has {parameter.size}"
            raise usage_error(message, *(["pass a TensorMap"] if parameter.size == MAP_BYTES else []))
        start = kernel.layout.parameters[position].offset - CONSTANT_BANK
        launch.bank[start : start + len(data)] = np.frombuffer(data, np.uint8)
