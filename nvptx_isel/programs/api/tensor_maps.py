"""Encode tensor maps. The driver counts axes from the innermost, and `TensorMap` from the outermost."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ...diagnostics import UsageError
from ...emulator.base import tensor_maps
from ...emulator.base.tensor_maps import ELEMENTS, INTERLEAVES, MAP_BYTES, Bits
from ...emulator.host.tensor_map import Fields, TensorMap
from ..context import Context
from ..errors import Code, CudaError
from .table import Int32, UInt32, serves

_TYPES = 0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 8, 11, 12, 13, 14, 15
"""For each `CUtensorMapDataType`, its place in `ELEMENTS`."""
_SWIZZLES = (
    (0, "16B"),
    (32, "16B"),
    (64, "16B"),
    (128, "16B"),
    (128, "32B"),
    (128, "32B_flip_8B"),
    (128, "64B"),
)
_PROMOTIONS = 0, 64, 128, 256
_FILLS = "zero", "nan"
_MOST_RANK = 5


class _Tensor(NamedTuple):
    """What all three encoders take."""

    type: int
    rank: int
    address: int
    sizes: int
    strides: int
    steps: int
    interleave: int
    swizzle: int
    promotion: int
    fill: int


class _DriverMap(TensorMap):
    """It has no array, only a shape."""

    def __init__(self, context: Context, tensor: _Tensor) -> None:
        element = ELEMENTS[_TYPES[tensor.type]]
        unit = max(1, element.bits // 8)
        interleave = INTERLEAVES[tensor.interleave]
        sizes = list(context.client.get(tensor.sizes, f"{tensor.rank}Q"))
        strides = [interleave or unit, *context.client.get(tensor.strides, f"{tensor.rank - 1}Q")]
        if element.bits < 8:
            sizes[0] = sizes[0] * element.bits // 8
        if interleave:
            sizes.insert(0, interleave // unit)
            strides.insert(0, unit)
        self._shape = sizes[::-1], strides[::-1]
        fields = Fields(
            swizzle=_SWIZZLES[tensor.swizzle][0],
            swizzle_atom=_SWIZZLES[tensor.swizzle][1],
            interleave=interleave,
            element_strides=context.client.get(tensor.steps, f"{tensor.rank}I")[::-1],
            element_type=element.name,
            oob_fill=_FILLS[tensor.fill],
            l2_promotion=_PROMOTIONS[tensor.promotion],
        )
        self._describe(np.zeros(0, f"u{unit}"), fields)

    def _geometry(self) -> tuple[Sequence[int], Sequence[int]]:
        return self._shape


@contextmanager
def _encoding(context: Context, result: int, tensor: _Tensor) -> Iterator[_DriverMap]:
    """The block gives the map its box."""
    if not 1 <= tensor.rank <= _MOST_RANK or result % 64:
        raise CudaError(
            Code.InvalidValue, "a tensor map needs a rank of 1 to 5, and an alignment of 64 bytes"
        )
    try:
        described = _DriverMap(context, tensor)
        yield described
    except UsageError as error:
        raise CudaError(Code.InvalidValue, error.diagnostics[0].message) from None
    except IndexError:
        raise CudaError(Code.InvalidValue, "an enumeration has no such value") from None
    if tensor.address % described.alignment:
        raise CudaError(
            Code.InvalidValue, f"the tensor's address must be a multiple of {described.alignment}"
        )
    context.client.write(result, described.encode(tensor.address))


@serves("cuTensorMapEncodeTiled")
def _encode_tiled(
    context: Context,
    result: int,
    type_: UInt32,
    rank: UInt32,
    address: int,
    sizes: int,
    strides: int,
    box: int,
    steps: int,
    interleave: UInt32,
    swizzle: UInt32,
    promotion: UInt32,
    fill: UInt32,
) -> None:
    tensor = _Tensor(type_, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill)
    with _encoding(context, result, tensor) as described:
        described.put_tile(context.client.get(box, f"{rank}I")[::-1])


@serves("cuTensorMapEncodeIm2col")
def _encode_im2col(
    context: Context,
    result: int,
    type_: UInt32,
    rank: UInt32,
    address: int,
    sizes: int,
    strides: int,
    lower: int,
    upper: int,
    channels: UInt32,
    pixels: UInt32,
    steps: int,
    interleave: UInt32,
    swizzle: UInt32,
    promotion: UInt32,
    fill: UInt32,
) -> None:
    tensor = _Tensor(type_, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill)
    with _encoding(context, result, tensor) as described:
        corners = [context.client.get(one, f"{max(0, rank - 2)}i")[::-1] for one in (lower, upper)]
        described.put_walk(pixels, channels, corners[0], corners[1], "im2col")


@serves("cuTensorMapEncodeIm2colWide")
def _encode_wide(
    context: Context,
    result: int,
    type_: UInt32,
    rank: UInt32,
    address: int,
    sizes: int,
    strides: int,
    lower: Int32,
    upper: Int32,
    channels: UInt32,
    pixels: UInt32,
    steps: int,
    interleave: UInt32,
    mode: UInt32,
    swizzle: UInt32,
    promotion: UInt32,
    fill: UInt32,
) -> None:
    tensor = _Tensor(type_, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill)
    with _encoding(context, result, tensor) as described:
        described.put_walk(pixels, channels, [lower], [upper], ("w", "w128")[mode])


@serves("cuTensorMapReplaceAddress")
def _replace_address(context: Context, tensor_map: int, address: int) -> None:
    if address % 16:
        raise CudaError(Code.InvalidValue, "the tensor's address must be a multiple of 16")
    bits = Bits(context.client.read(tensor_map, MAP_BYTES).tobytes())
    bits.put(tensor_maps.ADDRESS, address)
    context.client.write(tensor_map, bytes(bits))
