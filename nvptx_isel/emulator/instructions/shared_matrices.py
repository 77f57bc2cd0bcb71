"""Read a matrix in shared memory through its 64-bit descriptor, as `wgmma` and `tcgen05` do."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, by_value
from ..base.faults import Fault, unsupported
from ..base.store import Data
from ..base.swizzles import swizzled
from ..checks.acts import Agent
from ..machine import access
from ..machine.code import RANK_SHIFT
from ..machine.group import Group
from ..numbers.products import BITS, codes_of, values_of
from .fragments import widened

# By bits 61 to 63: the span of the swizzle and its atom. Hopper's codes are the even ones.
_SWIZZLES = {0: (0, "16B"), 1: (128, "32B"), 2: (128, "16B"), 4: (64, "16B"), 6: (32, "16B")}
_START, _FIELD = 0x7FFF, 0x3FFF


class Tile(NamedTuple):
    """The rows are along M or N."""

    rows: int
    k: int
    bits: int
    """That each element takes up."""
    is_transposed: bool = False
    """Whether neighbours in memory are along the rows, and not along K."""


@lru_cache(maxsize=256)
def _offsets(tile: Tile, span: int, group_rows: int, leading: int, stride: int) -> tuple[Array, Array]:
    """Of each 16 bytes, from the start. The second is their column among those, where K is contiguous."""
    width, each = span or 16, (span or 16) // 16
    if not tile.is_transposed:
        row, chunk = np.indices((tile.rows, tile.k * tile.bits // 128))
        return row % 8 * width + row // 8 * stride + chunk % each * 16 + chunk // each * leading, chunk
    k, chunk = np.indices((tile.k, -(-tile.rows * tile.bits // 128)))
    if not span:
        return chunk * stride + k % 8 * 16 + k // 8 * leading, chunk
    return (
        chunk % each * 16 + chunk // each * leading + k % group_rows * width + k // group_rows * stride,
        chunk,
    )


def chunk_addresses(descriptors: Array, tile: Tile) -> Array:
    """For each descriptor, with the axis that is contiguous last."""
    parts, places = [], []
    for fields, index in by_value(descriptors >> 16):
        if fields >> 45 & 7 not in _SWIZZLES:
            raise Fault(
                "run-bounds", f"a matrix descriptor has the swizzle {fields >> 45 & 7}, which does not exist"
            )
        (span, atom), leading, stride = (
            _SWIZZLES[fields >> 45 & 7],
            (fields & _START) << 4,
            (fields >> 16 & _FIELD) << 4,
        )
        offsets, chunks = _offsets(tile, span, 4 if atom == "32B" else 8, leading, stride)
        starts = (descriptors[index, None, None] & _START) << 4
        addresses, base = starts + offsets, (fields >> 33 & 7) << 7
        if (
            fields >> 36 & 1
        ):  # The leading field is an address, at which rows go on that pass the swizzle's end.
            if tile.is_transposed or span != 128:
                raise unsupported("an absolute leading address without the swizzle of 128 bytes along K")
            addresses = np.where(
                starts % 128 + 16 * chunks < 128, addresses, leading + offsets + starts % 128 - 128
            )
        parts.append(swizzled(addresses - base, span, atom) + base)
        places.append(index)
    return np.concatenate(parts)[np.concatenate(places).argsort()]


def read_chunks(group: Group, addresses: Array, ctas: Array, agent: Agent) -> Data:
    """The first axis of `addresses` is for `ctas` and the agent.

    The result has a last axis more, of 16 bytes.
    """
    ranks = ctas % group.wave.shape.cluster_ctas << RANK_SHIFT
    data = access.load(group, "shared::cluster", addresses.reshape(len(ctas), -1) + ranks[:, None], 16, agent)
    return data.changed(lambda chunks: chunks.reshape(*addresses.shape, 16))


def matrix_values(type_: str, chunks: Array, tile: Tile) -> Array:
    """With K as the last axis."""
    is_padded = tile.bits > BITS[type_]
    codes = widened(chunks, BITS[type_]) if is_padded else codes_of(type_, chunks)
    values = values_of(type_, codes.reshape(*chunks.shape[:2], -1))
    return values[:, :, : tile.rows].swapaxes(1, 2) if tile.is_transposed else values


def read_matrix(
    group: Group, type_: str, tile: Tile, descriptors: Array, ctas: Array, agent: Agent, parts: int = 1
) -> Data:
    """With several parts, neighbours among the descriptors each read their own share of the rows."""
    addresses = chunk_addresses(descriptors, tile)
    if parts > 1:
        shares, each = (
            np.stack(np.split(addresses, parts, axis=1 + tile.is_transposed)),
            np.arange(len(addresses)),
        )
        addresses, tile = shares[each % parts, each], tile._replace(rows=tile.rows // parts)
    return read_chunks(group, addresses, ctas, agent).changed(
        lambda chunks: matrix_values(type_, chunks, tile)
    )
