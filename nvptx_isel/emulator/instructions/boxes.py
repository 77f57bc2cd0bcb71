"""Which bytes of a tensor some copies move, and where those lie in shared memory."""

from math import gcd
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, aligned
from ..base.swizzles import swizzled
from ..base.tensor_maps import Descriptor

_HALO_PERIOD = 32


class Box(NamedTuple):
    """Cut into units of equal size. `addresses` and `is_inside` have a row for each copy."""

    unit: int
    addresses: Array
    is_inside: Array
    is_padding: Array
    """Past the end of a row, and within the 16 bytes that the row ends in."""
    offsets: Array
    """From the start of the box in shared memory, before the swizzle."""

    def in_shared(self, descriptor: Descriptor, starts: Array) -> Array:
        return swizzled(starts[:, None] + self.offsets, descriptor.swizzle, descriptor.atom).reshape(-1)


def counts(descriptor: Descriptor) -> list[int]:
    """The elements of a tile along each dimension. The innermost has no step, unless it is interleaved."""
    steps = descriptor.steps if descriptor.interleave else (1, *descriptor.steps[1:])
    return [-(-extent // step) for extent, step in zip(descriptor.box, steps, strict=True)]


def tile_rows(descriptor: Descriptor, coordinates: Array) -> list[Array]:
    """For each dimension but the innermost: where each row of each copy is."""
    extents = counts(descriptor)[1:]
    if not extents:
        return []
    indices = np.indices(extents[::-1]).reshape(len(extents), -1)[::-1]
    return [
        coordinates[axis, :, None] + index * descriptor.steps[axis] for axis, index in enumerate(indices, 1)
    ]


def four_rows(coordinates: Array) -> list[Array]:
    return [coordinates[1:].T]


def pixel_numbers(mode: str, pixels: int, halo: int) -> Array:
    """How far along the walk through the image each row is."""
    if mode == "im2col::w::128":
        return (np.arange(0, 128, _HALO_PERIOD)[:, None] + np.arange(_HALO_PERIOD + halo)).reshape(-1)
    return np.arange(pixels + halo)


def walked_axes(descriptor: Descriptor, mode: str) -> range:
    return range(1, len(descriptor.sizes) - 1 if mode == "im2col" else 2)


def bounding_box(descriptor: Descriptor, axis: int) -> tuple[int, int]:
    """The first and the last position of a filter."""
    return descriptor.lower[axis - 1], descriptor.sizes[axis] - 1 + descriptor.upper[axis - 1]


def pixel_rows(
    descriptor: Descriptor, mode: str, coordinates: Array, offsets: list[Array], numbers: Array
) -> list[Array]:
    """The walk goes along W to the end of the bounding box, and then on to the next H, D and N."""
    rows, carry = [start[:, None] for start in coordinates[1:]], numbers[None]
    for axis in walked_axes(descriptor, mode):
        (first, last), step, start = bounding_box(descriptor, axis), descriptor.steps[axis], rows[axis - 1]
        beyond = carry - ((last - start) // step + 1)
        turns, rest = np.divmod(beyond, (last - first) // step + 1)
        rows[axis - 1] = np.where(beyond < 0, start + carry * step, first + rest * step)
        carry = np.where(beyond < 0, 0, turns + 1)
    rows[-1] = rows[-1] + carry
    for axis, offset in enumerate(offsets):
        rows[axis] = rows[axis] + offset[:, None]
    return rows


def row_bytes(descriptor: Descriptor) -> int:
    return counts(descriptor)[0] * descriptor.element_bits // 8


def row_pitch(descriptor: Descriptor) -> int:
    """In shared memory, where a row that is shorter than the swizzle takes all of it."""
    return max(row_bytes(descriptor) * 16 // descriptor.element.payload, descriptor.swizzle)


def cut(descriptor: Descriptor, columns: Array, rows: list[Array]) -> Box:
    """`columns` has the innermost coordinate of each copy."""
    bits, payload = descriptor.element_bits, descriptor.element.payload
    length = descriptor.sizes[0] * bits // 8
    unit = gcd(length, payload, 8 if descriptor.atom == "32B_flip_8B" else 16)
    places = np.arange(0, row_bytes(descriptor), unit)
    along = places
    if descriptor.interleave:
        along = places + places // descriptor.interleave * descriptor.interleave * (descriptor.steps[0] - 1)
    along = (columns * bits // 8)[:, None] + along
    starts, has_row = np.full((len(columns), 1), descriptor.address), np.ones((1, 1), bool)
    for row, size, stride in zip(rows, descriptor.sizes[1:], descriptor.strides, strict=True):
        starts, has_row = starts + row * stride, has_row & (row >= 0) & (row < size)
    addresses = starts[:, :, None] + along[:, None]
    is_inside = has_row[:, :, None] & ((along >= 0) & (along < length))[:, None]
    is_padding = has_row[:, :, None] & ((along >= length) & (along < aligned(length, 16)))[:, None]
    offsets = (
        np.arange(starts.shape[1])[:, None] * row_pitch(descriptor)
        + places // payload * 16
        + places % payload
    )
    by_copy = len(columns), -1
    return Box(
        unit,
        addresses.reshape(by_copy),
        is_inside.reshape(by_copy),
        is_padding.reshape(by_copy),
        offsets.reshape(-1),
    )
