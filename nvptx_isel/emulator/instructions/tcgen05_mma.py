"""`tcgen05.mma`: a product into tensor memory, by one CTA or by a pair. It is done when it is issued."""

import numpy as np

from ..base.arrays import Array, by_value
from ..base.store import Data, combined
from ..checks.acts import Act, Agent, Proxy, Queue
from ..machine.group import Group
from ..machine.tensor_memory import TensorMemory
from ..numbers.formats import decode
from ..numbers.products import BITS, codes_of, product, rounded, scaled, values_of
from .operands import Address, Source, each_lane
from .product_descriptors import FACTORS, Product, read_product
from .reader import Decoder, Reader, malformed
from .shared_matrices import read_matrix
from .tcgen05 import cta_group, ctas_of, lane_and_column, tensor_address
from .transfers import mark

_BLOCKS = {"block16": 16, "block32": 32, "scale_vec::1X": 32, "scale_vec::2X": 32, "scale_vec::4X": 16}

_SCALE_ADDRESS = (1 << 30) - 1
"""The two bits above are ignored. CUTLASS leaves the id of the scale there."""


class _Issue:
    """Products of one shape. Each array has an entry for each CTA that takes part."""

    def __init__(self, group: Group, index: Array, size: int, shape: Product, act: Act) -> None:
        self.group, self.size, self.shape = group, size, shape
        self.index = index.repeat(size)
        self.lanes = group.lanes.at(index)
        self.ctas = ctas_of(group, self.lanes, size)
        self.agent: Agent = group.wave.checker.agent(act, self.lanes).repeated(size)
        self.memory = group.wave.part(TensorMemory)

    def operand(self, source: Source) -> Array:
        return each_lane(self.group, source)[self.index]

    def places(self, address: Address, lanes: Array, count: int) -> tuple[Array, Array, Array, int, Agent]:
        """Of some columns in each of some lanes."""
        first_rows, first_columns = lane_and_column(address.of(self.group)[self.index])
        return self.ctas, first_rows + lanes[:, None], *self.memory.runs(first_columns, count), self.agent

    def cells(self, address: Address, lanes: Array, count: int) -> Data:
        """As bytes."""
        data = self.memory.read(*self.places(address, lanes, count))
        return data.changed(lambda values: values.reshape(len(self.ctas), len(lanes), 4 * count))

    def left(self, a: Address | Source) -> Data:
        """A row for each lane of D. In tensor memory each lane has its own."""
        type_, tile = self.shape.a_type, self.shape.a_tile
        if not isinstance(a, Address):
            data = read_matrix(self.group, type_, tile, self.operand(a), self.ctas, self.agent)
            return data.changed(lambda rows: np.tile(rows, (1, self.shape.folds, 1)))
        data = self.cells(a, self.shape.lanes, tile.k * tile.bits // 32)
        return data.changed(lambda cells: values_of(type_, codes_of(type_, cells, tile.bits > BITS[type_])))

    def right(self, b: Source) -> Data:
        """With an axis for the parts of the lanes. Each CTA of a pair holds half of N, and both use all."""
        shape = self.shape
        data = read_matrix(self.group, shape.b_type, shape.b_tile, self.operand(b), self.ctas, self.agent)
        parts = -1, shape.folds, shape.n // shape.folds, shape.b_tile.k
        return data.changed(lambda halves: halves.reshape(parts).repeat(self.size, axis=0))

    def scales(self, address: Address, which: int, block: int) -> Data:
        """Of A, or of B for each quarter of the lanes. Every four scales take a set of columns."""
        found, rows = self.shape.scales, np.arange((self.shape.a_tile.rows, self.shape.n)[which])[:, None]
        assert found
        bytes_ = found.first_bytes[which] + np.arange(self.shape.a_tile.k // block)
        is_flat = which == 0 and found.has_lane_for_each_row
        each = 1 if is_flat else -(-len(rows) // 128) * 4
        columns = (0 if is_flat else rows // 32) + bytes_ // 4 * each
        plain = address._replace(base=lambda group: address.of(group) & _SCALE_ADDRESS, offset=0)
        data = self.cells(plain, np.arange(128), int(columns.max()) + 1)
        lanes = rows % 32 + np.arange(0, 128, 32)[:, None, None] if which else rows
        return data.changed(lambda cells: decode(found.type, cells[:, lanes, 4 * columns + bytes_ % 4]))


def _multiply(reader: Reader) -> None:
    size, is_stationary = cta_group(reader), reader.has("ws")
    kind = reader.need(*(f"kind::{kind}" for kind in FACTORS)).removeprefix("kind::")
    reader.skip("collector::")
    d, act = tensor_address(reader, 0), Act(reader.site, Queue.MMA, Proxy.ASYNC)
    a = tensor_address(reader, 1) if reader.item(1).kind == "[" else reader.value(1, "b64")
    b, descriptor, at = reader.value(2, "b64"), reader.value(3, "b32"), 4
    block, scales, disabled = 0, list[Address](), list[Source]()
    if kind.startswith("mx"):
        reader.need("block_scale")
        block, at = _BLOCKS.get(reader.take(*_BLOCKS), 32), 6
        scales = [tensor_address(reader, 4), tensor_address(reader, 5)]
    elif reader.item(4).kind == "{":
        disabled, at = reader.values(4, "b32", 4 * size, is_data=False), 5
    is_enabled = reader.value(at, "pred" if reader.is_predicate(at) else "u32")
    has_shift = reader.count(at + 1, at + 1 + (not is_stationary and kind in ("f16", "tf32"))) > at + 1
    shift = reader.number(at + 1) if has_shift else 0
    if not 0 <= shift <= 15:
        raise malformed("the scale of D is from 0 to 15")

    def run(group: Group) -> None:
        for key, index in by_value(each_lane(group, descriptor) << 1 | (each_lane(group, is_enabled) != 0)):
            issue = _Issue(group, index, size, read_product(key >> 1, kind, size, is_stationary), act)
            left, right = issue.left(a), issue.right(b)
            if scales:
                left = combined(scaled, left, issue.scales(scales[0], 0, block))
                right = combined(_scaled_by_quarter, right, issue.scales(scales[1], 1, block))
            _accumulate(
                issue,
                d,
                combined(_product_by_parts, left, right),
                2.0**-shift if key & 1 else 0,
                _is_off(issue, disabled),
            )
            mark(group, act.site, issue.lanes, Queue.MMA, "product")

    reader.emit(run)


def _scaled_by_quarter(right: Array, scales: Array) -> Array:
    if (scales == scales[:, :1]).all():
        return scaled(right, scales[:, :1])
    return scaled(right.repeat(4, axis=1), scales)


def _product_by_parts(left: Array, right: Array) -> Array:
    """Each part of the lanes has its own B."""
    ctas, parts, columns, k = right.shape
    return product(left.reshape(ctas, parts, -1, k), right).reshape(ctas, -1, columns)


def _is_off(issue: _Issue, disabled: list[Source]) -> Array | None:
    """For each CTA and row, unless all are written."""
    words = np.array([issue.operand(source) for source in disabled])
    if not words.any():
        return None
    each, lanes = np.arange(len(issue.ctas))[:, None], issue.shape.lanes
    is_off: Array = words[each % issue.size * 4 + lanes // 32, each] >> lanes % 32 & 1 == 1
    return is_off[:, :, None]


def _accumulate(issue: _Issue, d: Address, products: Data, weight: float, is_off: Array | None) -> None:
    """`weight` is that of the old sums. A sum of 16 bits has a column of its own too."""
    shape, count = issue.shape, issue.shape.n // issue.shape.folds
    places = issue.places(d, shape.lanes, count)

    def add(new: Array, old: Array | None = None) -> Array:
        sums = -new if shape.is_negated else new
        codes = None if old is None else old.view(np.uint32).reshape(sums.shape)
        if codes is not None and weight:
            values = values_of(shape.d_type, codes & 0xFFFF if shape.d_type == "f16" else codes)
            sums = sums + (values if weight == 1 else values * weight)
        result = rounded(shape.d_type, sums, shape.saturates).astype(np.uint32, copy=False)
        return result if codes is None or is_off is None else np.where(is_off, codes, result)

    inputs = [products, issue.memory.read(*places)] if weight or is_off is not None else [products]
    issue.memory.write(*places, combined(add, *inputs))


DECODERS: dict[str, Decoder] = {"tcgen05.mma": _multiply}
