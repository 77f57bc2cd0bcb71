"""Elements of fewer than eight bits, packed from the lowest bit of a byte."""

import numpy as np

from ..base.arrays import Array


def unpack(data: Array, bits: int) -> Array:
    """From bytes along the last axis to a byte for each element."""
    if bits == 4:
        return np.stack([data & 15, data >> 4], axis=-1).reshape(*data.shape[:-1], -1)
    each = np.unpackbits(data, axis=-1, bitorder="little").reshape(*data.shape[:-1], -1, bits)
    return np.packbits(each, axis=-1, bitorder="little")[..., 0]


def pack(codes: Array, bits: int) -> Array:
    each = np.unpackbits(codes[..., None], axis=-1, count=bits, bitorder="little")
    return np.packbits(each.reshape(*codes.shape[:-1], -1), axis=-1, bitorder="little")
