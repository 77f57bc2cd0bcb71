"""Blackwell's tensor memory: allocation, loads, stores, copies from shared memory, and completion."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.faults import Fault
from ..base.store import Data
from ..base.threads import WARP, Lanes
from ..checks.acts import Act, Agent, Proxy, Queue
from ..machine import access
from ..machine.group import Group
from ..machine.tensor_memory import TensorMemory
from ..numbers.formats import decode, encode
from .floats import extreme
from .fragments import PADDED_SOURCES, widened
from .mbarriers import arrive_when_done, uses
from .operands import Address, each_lane, gather, scatter
from .reader import Decoder, Reader
from .shared_matrices import Tile, chunk_addresses, read_chunks
from .transfers import MULTICASTS, mark
from .warps import aligned_words, full_warps, whole_warps

# The registers for each repetition, and the lane and the column that register i of thread t has.
_SHAPES: dict[str, tuple[int, Callable[[Array, Array], tuple[Array, Array]]]] = {
    "32x32b": (1, lambda t, i: (t, i)),
    "16x32bx2": (1, lambda t, i: (t & 15, i)),
    "16x64b": (1, lambda t, i: ((t >> 2) + 8 * (t & 1), (t >> 1 & 1) + 2 * i)),
    "16x128b": (2, lambda t, i: ((t >> 2) + 8 * (i & 1), (t & 3) + 4 * (i >> 1))),
    "16x256b": (4, lambda t, i: ((t >> 2) + 8 * (i >> 1 & 1), 2 * (t & 3) + (i & 1) + 8 * (i >> 2))),
}
_LANES = np.arange(128)
# The rows in shared memory, the bits of each, the lanes that are written, and the row that each gets.
_COPIES = {
    ("128x256b", ""): (128, 256, _LANES, _LANES),
    ("128x128b", ""): (128, 128, _LANES, _LANES),
    ("4x256b", ""): (4, 256, _LANES[::32], _LANES[:4]),
    ("64x128b", "warpx2::02_13"): (64, 128, _LANES, _LANES % 64),
    ("64x128b", "warpx2::01_23"): (64, 128, _LANES, _LANES % 32 + _LANES // 64 * 32),
    ("32x128b", "warpx4"): (32, 128, _LANES, _LANES % 32),
}


def cta_group(reader: Reader) -> int:
    return int(reader.need("cta_group::1", "cta_group::2")[-1])


def ctas_of(group: Group, lanes: Lanes, size: int) -> Array:
    """The CTA of each lane, or both of its pair."""
    if group.wave.shape.cluster_ctas % size:
        message = f"cta_group::2 needs pairs of CTAs, and the cluster has {group.wave.shape.cluster_ctas}"
        raise access.lane_fault(group.wave, "run-bounds", message, lanes.ids[0])
    return ((lanes.ctas - lanes.ctas % size)[:, None] + np.arange(size)).reshape(-1)


def tensor_address(reader: Reader, position: int) -> Address:
    return reader.address(position, "tensor")


def lane_and_column(addresses: Array) -> tuple[Array, Array]:
    """With two more axes."""
    return addresses[:, None, None] >> 16 & 0xFFFF, addresses[:, None, None] & 0xFFFF


def _allocate(reader: Reader) -> None:
    aligned_words(reader)
    size, is_exclusive, _, _ = cta_group(reader), reader.has("exclusive"), reader.need("b32"), reader.count(2)
    address, wanted = reader.address(0, reader.space("shared::cta")), reader.value(1, "u32")
    act = Act(reader.site, is_collective=True)

    def requests(group: Group) -> list[tuple[int, int, int]]:
        firsts = group.lanes.starts
        columns = group.lanes.ids[firsts], group.lanes.ctas[firsts], each_lane(group, wanted)[firsts]
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def gate(group: Group) -> Array | None:
        """It waits for room. One warp of a CTA goes at a time."""
        memory, served, has_room = group.wave.part(TensorMemory), set[int](), []
        for lane, cta, count in requests(group):
            memory.check_request(lane, cta, count, is_exclusive)
            has_room.append(cta not in served and memory.free_column(cta, count) is not None)
            served.update([cta] if has_room[-1] else [])
        is_whole, is_passing = whole_warps(group), np.array(has_room)[group.lanes.slots]
        return is_passing if is_whole is None else is_passing & is_whole

    def run(group: Group) -> None:
        memory, lanes = group.wave.part(TensorMemory), group.lanes.at(group.lanes.starts)
        ctas_of(group, lanes, size)
        starts = [memory.allocate(cta, count, act.site) for _, cta, count in requests(group)]
        data, agent = Data(np.array(starts, np.uint32).view(np.uint8)), group.wave.checker.agent(act, lanes)
        access.store(
            group,
            address.space,
            address.of(group)[group.lanes.starts],
            4,
            agent,
            data,
            address.pointer.origin,
        )
        group.wave.checker.meet_in_warps(lanes.warp_ids)

    reader.emit(run, gate=gate)


def _free(reader: Reader) -> None:
    aligned_words(reader)
    _, _, _, _ = cta_group(reader), reader.take("exclusive"), reader.need("b32"), reader.count(2)
    start, count, act = reader.value(0, "b32"), reader.value(1, "u32"), Act(reader.site, is_collective=True)

    def run(group: Group) -> None:
        firsts = group.lanes.starts
        lanes, starts, counts = (
            group.lanes.at(firsts),
            each_lane(group, start)[firsts],
            each_lane(group, count)[firsts],
        )
        group.wave.part(TensorMemory).release(
            lanes.ctas, starts, counts, group.wave.checker.agent(act, lanes)
        )

    reader.emit(run, gate=whole_warps)


def _relinquish(reader: Reader) -> None:
    aligned_words(reader)
    cta_group(reader)

    def run(group: Group) -> None:
        group.wave.part(TensorMemory).has_relinquished[group.lanes.ctas] = True

    reader.emit(run, gate=whole_warps)


class _Transfer(NamedTuple):
    """Between the registers of a warp and tensor memory. `rows` and `columns` are by thread and by cell."""

    act: Act
    address: Address
    rows: Array
    columns: Array
    is_contiguous: bool

    def places(self, group: Group) -> tuple[Array, Array, Array, int, Agent]:
        lanes, wave = group.lanes.at(group.lanes.starts), group.wave
        first_rows, first_columns = lane_and_column(self.address.of(group)[group.lanes.starts])
        quarters = lanes.warps % wave.shape.cta_warps % 4
        if self.act.queue is Queue.LD and (first_rows // WARP != quarters[:, None, None]).any():
            first_rows = first_rows % WARP + WARP * quarters[:, None, None]
            message = (
                "the address is in another warp's lanes of tensor memory, and a load takes its own warp's"
            )
            advice = "add 32 times the warp's rank in its warpgroup to the lane of the address"
            if wave.launch.wanted.strict:
                wave.launch.history.warn(Fault("run-strict", message, help=[advice], site=self.act.site))
        rows = first_rows + self.rows
        if (is_foreign := (rows // WARP != quarters[:, None, None]).any(axis=(1, 2))).any():
            first = is_foreign.argmax()
            reach = f"this warp reaches only lanes {WARP * quarters[first]} to {WARP * quarters[first] + 31}"
            message = (
                f"{reach} of tensor memory, and the access is of {rows[first].min()} to {rows[first].max()}"
            )
            raise access.lane_fault(wave, "run-bounds", message, lanes.ids[first])
        width = 4 if self.is_contiguous and not (first_columns % 4).any() else 1
        columns = first_columns + self.columns[:, ::width]
        return lanes.ctas, rows[:, :, ::width], columns, width, wave.checker.agent(self.act, lanes)


def _transfer(reader: Reader, queue: Queue, position: int, is_packed: bool) -> tuple[_Transfer, int]:
    """Gives the count of registers too. A packed register has 16 bits of each of two columns."""
    aligned_words(reader)
    shape = reader.need(*_SHAPES)
    count = _SHAPES[shape][0] * int(reader.need(*(f"x{1 << power}" for power in range(8)))[1:])
    threads = np.arange(WARP)[:, None]
    rows, columns = _SHAPES[shape][1](threads, np.arange(count)[None])
    if is_packed:
        columns = (2 * columns[:, :, None] + np.arange(2)).reshape(len(columns), -1)
        rows = rows if rows.shape[1] == 1 else rows.repeat(2, axis=1)
    if shape == "16x32bx2":
        columns = columns + (threads >> 4) * (reader.number(position + 1) & 0xFFFF)
    is_contiguous = (
        rows.shape[1] == 1 and shape != "16x64b" and not (columns.shape[1] % 4 or (columns[:, 0] % 4).any())
    )
    act = Act(reader.site, queue, Proxy.NONE)
    return _Transfer(act, tensor_address(reader, position), rows, columns, is_contiguous), count


def _reducer(reader: Reader) -> Callable[[Array], Array]:
    """Of `tcgen05.ld.red`, over the registers of each thread."""
    operation, type_ = reader.need("min", "max"), reader.need("f32", "u32", "s32")
    is_absolute, keeps_nan = reader.has("abs"), reader.has("NaN")

    def reduce(registers: Array) -> Array:
        if type_ != "f32":
            integers = registers.view(np.int32) if type_ == "s32" else registers
            return np.array([integers.min(axis=0) if operation == "min" else integers.max(axis=0)]).view(
                np.uint32
            )
        values = decode("f32", registers & 0x7FFFFFFF if is_absolute else registers)
        while len(values) > 1:
            values = extreme(operation, keeps_nan, values[::2], values[1::2])
        return encode("f32", values)

    return reduce


def _load(reader: Reader) -> None:
    reduce = _reducer(reader) if reader.has("red") else None
    is_packed, _ = reader.has("pack::16b"), reader.take("b32")
    transfer, count = _transfer(reader, Queue.LD, 2 if reduce else 1, is_packed)
    results, reduced = reader.results(0, "b32", count), reader.results(1, "b32", 1) if reduce else []
    numbers = [result.number for result in results]

    def registers(cells: Array) -> Array:
        words = np.ascontiguousarray(cells.view(np.uint16)[:, ::2]) if is_packed else cells
        return words.reshape(-1).view(np.uint32).reshape(-1, count).T

    def run(group: Group) -> None:
        data = group.wave.part(TensorMemory).read(*transfer.places(group)).changed(registers)
        scatter(group, results, data)
        if reduce:
            scatter(group, reduced, data.changed(reduce))
        group.loading.update(numbers)

    reader.emit(run, gate=full_warps)


def _store(reader: Reader) -> None:
    is_packed, _ = reader.has("unpack::16b"), reader.need("b32")
    transfer, count = _transfer(reader, Queue.ST, 0, is_packed)
    sources = reader.values(len(reader.items) - 1, "b32", count)

    def cells(registers: Array) -> Array:
        words = np.ascontiguousarray(registers.T)
        return words.view(np.uint16).astype(np.uint32) if is_packed else words

    def run(group: Group) -> None:
        group.wave.part(TensorMemory).write(*transfer.places(group), gather(group, sources).changed(cells))

    reader.emit(run, gate=full_warps)


def _wait(reader: Reader) -> None:
    aligned_words(reader)
    queue = Queue.LD if reader.key.endswith("ld") else Queue.ST

    def run(group: Group) -> None:
        group.wave.checker.wait(queue, group.lanes)
        if queue is Queue.LD:
            group.loading.clear()

    reader.emit(run, gate=whole_warps)


def _copy(reader: Reader) -> None:
    size, shape, _ = cta_group(reader), reader.need(*(shape for shape, _ in _COPIES)), reader.count(2)
    spreads = [spread for one, spread in _COPIES if one == shape]
    rows, bits, lanes, sources = _COPIES[shape, reader.need(*spreads) if spreads != [""] else ""]
    narrow = PADDED_SOURCES[reader.need(*PADDED_SOURCES)] if reader.has("b8x16") else 0
    address, descriptor, act = (
        tensor_address(reader, 0),
        reader.value(1, "b64"),
        Act(reader.site, Queue.CP, Proxy.ASYNC),
    )

    def run(group: Group) -> None:
        ctas, agent = (
            ctas_of(group, group.lanes, size),
            group.wave.checker.agent(act, group.lanes).repeated(size),
        )
        addresses = chunk_addresses(each_lane(group, descriptor).repeat(size), Tile(rows, bits, 1))
        data = read_chunks(group, addresses, ctas, agent).changed(lambda chunks: chunks[:, sources])
        if narrow:
            data = data.changed(lambda chunks: widened(chunks, narrow) << (2 if narrow == 4 else 0))
        first_rows, first_columns = lane_and_column(address.of(group).repeat(size))
        memory = group.wave.part(TensorMemory)
        columns, width = memory.runs(first_columns, bits // 32)
        memory.write(ctas, first_rows + lanes[:, None], columns, width, agent, data)
        mark(group, act.site, group.lanes, Queue.CP, "copy")

    reader.emit(run)


def _commit(reader: Reader) -> None:
    _, _, _, site = cta_group(reader), reader.need("mbarrier::arrive::one"), reader.need("b64"), reader.site
    reader.skip("sync_restrict::")
    mask_type = MULTICASTS.get(reader.take(*MULTICASTS))
    reader.count(1 + bool(mask_type))
    address = reader.address(0, reader.space("shared::cluster", "shared::cta"))
    if address.space != "generic":
        address = address._replace(space="shared::cluster")
    mask, queues = reader.value(1, mask_type) if mask_type else None, (Queue.MMA, Queue.CP)
    reader.emit(lambda group: arrive_when_done(group, site, uses(group, site, address, mask=mask), queues))


def _fence(reader: Reader) -> None:
    is_before = "before" in reader.key
    reader.emit(lambda group: group.wave.checker.tcgen05_fence(group.lanes, is_before))


DECODERS: dict[str, Decoder] = {
    "tcgen05.alloc": _allocate,
    "tcgen05.dealloc": _free,
    "tcgen05.relinquish_alloc_permit": _relinquish,
    "tcgen05.ld": _load,
    "tcgen05.st": _store,
    **dict.fromkeys(["tcgen05.wait::ld", "tcgen05.wait::st"], _wait),
    "tcgen05.cp": _copy,
    "tcgen05.commit": _commit,
    **dict.fromkeys(["tcgen05.fence::before_thread_sync", "tcgen05.fence::after_thread_sync"], _fence),
}
