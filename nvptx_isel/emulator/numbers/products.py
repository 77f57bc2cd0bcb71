"""The arithmetic of tensor cores. Sums are in float32 and in any order, so they are not exact to the bit."""

import numpy as np

from ..base.arrays import UNSIGNED, Array
from .formats import FORMATS, decode, encode
from .packing import unpack

INTEGERS = {"u8": 8, "s8": 8, "u4": 4, "s4": 4, "b1": 1, "s32": 32}
BITS = {**INTEGERS, **{name: form.bits for name, form in FORMATS.items()}}


def values_of(type_: str, codes: Array) -> Array:
    """Integers become float64, in which their products and sums are exact."""
    if type_ not in INTEGERS:
        return decode(type_, codes)
    sign = 1 << INTEGERS[type_] - 1 if type_[0] == "s" else 0
    return ((codes.astype(np.int64) ^ sign) - sign).astype(np.float64)


def codes_of(type_: str, data: Array, is_padded: bool = False) -> Array:
    """From bytes along the last axis.

    A padded element has a byte of its own, with four bits in the middle.
    """
    bits, data = BITS[type_], np.ascontiguousarray(data).view(np.uint8)
    if bits >= 8:
        return data.view(UNSIGNED[bits // 8])
    if is_padded:
        return data >> 2 & 15 if bits == 4 else data & 63
    return unpack(data, bits)


def scaled(values: Array, scales: Array) -> Array:
    """Each row has one scale for each of its equal blocks. A scale can overflow float32 on its own."""
    blocks = values.reshape(*scales.shape, -1) * scales[..., None].astype(np.float64)
    return blocks.reshape(values.shape)


def product(a: Array, b: Array) -> Array:
    """Both have K as their last axis. No term is too large for a tensor core, though a sum may be."""
    sums = a @ b.swapaxes(-1, -2)
    if sums.dtype == np.float32 and not np.isfinite(sums).all():
        return product(a.astype(np.float64), b.astype(np.float64))
    return sums


def differences(a: Array, b: Array) -> Array:
    """As `product`, for single bits that are combined by exclusive or."""
    return product(a, 1 - b) + product(1 - a, b)


def rounded(type_: str, sums: Array, saturates: bool = False) -> Array:
    if type_ != "s32":
        return encode(type_, sums)
    return (sums.clip(-(2**31), 2**31 - 1) if saturates else sums).astype(np.int64).astype(np.uint32)
