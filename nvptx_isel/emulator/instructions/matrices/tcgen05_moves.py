"""Moves between tensor memory and registers, and copies to it from shared memory."""

from enum import IntEnum
from typing import Any

from ...base.addresses import Space
from ...base.faults import unsupported
from ...base.threads import WARP, WARPGROUP, WHOLE_WARP
from ...checks.accesses import AccessKind, Agent, Proxy
from ...checks.practices import Practice
from ...checks.state import Accessor
from ...checks.threads import complete
from ...machine.code import Address, Op, Register, Watch
from ...machine.cursors import Cursor, address_in, open_jointly, read_bytes
from ...machine.faults import lane_fault
from ...machine.splits import has_gathered, has_gathered_all
from ...machine.state import TENSOR_LANES, Warp
from ...machine.tensor_memory import access_cells, begin_tensor_access, first_of_group, unwritten_cells
from ...machine.watching import update_watching
from ...native import U32, Pointer, handler, inlined, native
from ...native.primitives import (
    address_of,
    bits_of,
    copy_bytes,
    fill_bytes,
    pointer,
    temporary,
    temporary_array,
)
from ...numbers.packing import has_set_bits, widen_chunk
from ..decoding.reader import Decoder, Reader
from ..decoding.steps import NOWHERE, ZERO, Place
from ..memory.reductions import Reduction, reduced, reduction_of
from .matrix_moves import PADDED_SOURCES
from .shared_matrices import SharedMatrix, chunk_address, read_tcgen05_descriptor
from .tcgen05_allocation import cta_group

_MOST_REGISTERS = 128


class _Shape(IntEnum):
    BY_32X32 = 0
    BY_16X32X2 = 1
    BY_16X64 = 2
    BY_16X128 = 3
    BY_16X256 = 4


_SHAPES = {
    "32x32b": (_Shape.BY_32X32, 1),
    "16x32bx2": (_Shape.BY_16X32X2, 1),
    "16x64b": (_Shape.BY_16X64, 1),
    "16x128b": (_Shape.BY_16X128, 2),
    "16x256b": (_Shape.BY_16X256, 4),
}
"""With the registers for each repetition."""
_COPIES = {
    ("128x256b", ""): (256, list(range(128))),
    ("128x128b", ""): (128, list(range(128))),
    ("4x256b", ""): (256, [-1 if lane % 32 else lane // 32 for lane in range(128)]),
    ("64x128b", "warpx2::02_13"): (128, [lane % 64 for lane in range(128)]),
    ("64x128b", "warpx2::01_23"): (128, [lane % 32 + lane // 64 * 32 for lane in range(128)]),
    ("32x128b", "warpx4"): (128, [lane % 32 for lane in range(128)]),
}
"""The bits of a row in shared memory, and the row that each lane of tensor memory gets."""


class _TensorTransfer(Op):
    place: Address
    kind: AccessKind
    shape: _Shape
    count: int
    is_packed: bool
    """A register has 16 bits of each of two columns."""
    second_half: int
    """The column at which the upper lanes of `16x32bx2` start."""
    results: Pointer[int]
    sources: Pointer[int]
    reduction: Reduction | None
    kept_bits: int
    in_flight: Watch


class _TensorWait(Op):
    agent: Agent


class _TensorFill(Op):
    place: Address
    descriptor: int
    ctas: int
    chunks: int
    rows: Pointer[int]
    narrow_bits: int
    shared: Address
    reading: AccessKind
    writing: AccessKind


@inlined
def _cell_of(shape: int, thread: int, index: int) -> tuple[int, int]:
    """The row and the column that a register of a thread has.

    The two halves of `16x32bx2` count as 32 rows.
    """
    if shape <= _Shape.BY_16X32X2:
        return thread, index
    if shape == _Shape.BY_16X64:
        return (thread >> 2) + 8 * (thread & 1), (thread >> 1 & 1) + 2 * index
    if shape == _Shape.BY_16X128:
        return (thread >> 2) + 8 * (index & 1), (thread & 3) + 4 * (index >> 1)
    return (thread >> 2) + 8 * (index >> 1 & 1), 2 * (thread & 3) + (index & 1) + 8 * (index >> 2)


@native
def _find_rows(warp: Warp, op: _TensorTransfer, rows: Pointer[int]) -> None:
    """Check the access, and give the address on the host of each row's first cell."""
    address = address_in(warp, op.place, 0)
    first_row = address >> 16
    own = WARP * (warp.index % WARPGROUP)
    if not op.kind.writes and first_row & -WARP != own:
        warp.report_practice(0, Practice.FOREIGN_LANES, None)
        first_row = own + first_row % WARP
    last_row = first_row + (31 if op.shape == _Shape.BY_32X32 else 15)
    if first_row < own or last_row >= own + WARP:
        raise lane_fault(
            warp,
            0,
            "run-bounds",
            f"this warp reaches only lanes {own} to {own + 31} of tensor memory, "
            f"and the access is of {first_row} to {last_row}",
        )
    accessor = begin_tensor_access(temporary(Accessor), warp, op.kind, WHOLE_WARP)
    is_wide = op.shape > _Shape.BY_16X32X2
    for row in range(16 if is_wide else 32):
        is_upper = op.shape == _Shape.BY_16X32X2 and row >= 16
        column = (address & 0xFFFF) + (op.second_half if is_upper else 0)
        rows[row] = access_cells(
            accessor,
            warp,
            0,
            warp.cta,
            first_row + row - 16 * is_upper,
            column,
            op.count << is_wide + op.is_packed,
        )
    warp.launch.spend(8 * op.count)


@inlined
def _word(cells: int, column: int, is_packed: bool) -> int:
    words = pointer(U32, cells)
    return words[2 * column] & 0xFFFF | (words[2 * column + 1] & 0xFFFF) << 16 if is_packed else words[column]


@inlined
def _put_word(cells: int, column: int, is_packed: bool, value: int) -> None:
    words = pointer(U32, cells)
    if is_packed:
        words[2 * column] = value & 0xFFFF
        words[2 * column + 1] = value >> 16 & 0xFFFF
    else:
        words[column] = value


@inlined
def _is_plain(op: _TensorTransfer) -> bool:
    """Whether each thread has a row, and each of its registers a column."""
    return op.shape <= _Shape.BY_16X32X2 and not op.is_packed


@native
def _are_rows_written(warp: Warp, op: _TensorTransfer, rows: Pointer[int]) -> bool:
    has_unwritten = False
    for lane in range(WARP):
        has_unwritten |= has_set_bits(unwritten_cells(warp.cta, rows[lane]), 4 * op.count)
    return not has_unwritten


@native
def _load_rows(warp: Warp, op: _TensorTransfer, rows: Pointer[int]) -> None:
    """Row by row, since the rows of tensor memory all fall in the same few sets of the host's cache."""
    count = op.count
    registers = temporary_array(Register, _MOST_REGISTERS)
    for index in range(count):
        registers[index] = warp.register(op.results[index])
        registers[index].unwritten_lanes = 0
    for lane in range(WARP):
        cells = pointer(U32, rows[lane])
        for index in range(count):
            registers[index].values[lane] = cells[index]


@native
def _load_cells(warp: Warp, op: _TensorTransfer, rows: Pointer[int]) -> None:
    for lane in range(WARP):
        for index in range(op.count):
            row, column = _cell_of(op.shape, lane, index)
            value = _word(rows[row], column, op.is_packed)
            unwritten = _word(unwritten_cells(warp.cta, rows[row]), column, op.is_packed)
            warp.register(op.results[index]).put(lane, value, unwritten)


@handler
def _run_load(warp: Warp, op: _TensorTransfer, lanes: int) -> None:
    if not has_gathered_all(warp, op, lanes):
        return
    rows = temporary_array(int, WARP)
    _find_rows(warp, op, rows)
    if _is_plain(op) and _are_rows_written(warp, op, rows):
        _load_rows(warp, op, rows)
    else:
        _load_cells(warp, op, rows)
    if op.reduction:
        _reduce_registers(warp, op, op.reduction)
    warp.last_load = warp.launch.checker.time
    for index in range(op.in_flight.write_count):
        warp.frame.watched[op.in_flight.writes[index]].loaded_at = warp.last_load
    update_watching(warp)


@native
def _reduce_registers(warp: Warp, op: _TensorTransfer, reduction: Reduction) -> None:
    for lane in range(WARP):
        total = warp.register(op.results[0]).values[lane] & op.kept_bits
        unwritten = 0
        for index in range(op.count):
            register = warp.register(op.results[index])
            total = reduced(reduction, total, register.values[lane] & op.kept_bits)
            unwritten |= register.unwritten_bits(lane)
        warp.register(op.result).put(lane, total, 0xFFFFFFFF if unwritten else 0)


@native
def _store_rows(warp: Warp, op: _TensorTransfer, rows: Pointer[int]) -> bool:
    """Gives False, and stores nothing, if any register has uninitialised bits."""
    count = op.count
    registers = temporary_array(Register, _MOST_REGISTERS)
    for index in range(count):
        registers[index] = warp.register(op.sources[index])
        if registers[index].unwritten_lanes:
            return False
    for lane in range(WARP):
        cells = pointer(U32, rows[lane])
        for index in range(count):
            cells[index] = registers[index].values[lane]
        fill_bytes(unwritten_cells(warp.cta, rows[lane]), 0, 4 * count)
    return True


@handler
def _run_store(warp: Warp, op: _TensorTransfer, lanes: int) -> None:
    if not has_gathered_all(warp, op, lanes):
        return
    rows = temporary_array(int, WARP)
    _find_rows(warp, op, rows)
    if _is_plain(op) and _store_rows(warp, op, rows):
        return
    for lane in range(WARP):
        for index in range(op.count):
            source = warp.register(op.sources[index])
            row, column = _cell_of(op.shape, lane, index)
            _put_word(rows[row], column, op.is_packed, source.values[lane])
            _put_word(unwritten_cells(warp.cta, rows[row]), column, op.is_packed, source.unwritten_bits(lane))


@handler
def _run_wait(warp: Warp, op: _TensorWait, lanes: int) -> None:
    if not has_gathered(warp, op, lanes):
        return
    time = warp.launch.checker.time
    complete(warp.order, lanes, warp.order.key + op.agent, WHOLE_WARP, time)
    if op.agent == Agent.TCGEN05_LD:
        warp.loads_done = time
        update_watching(warp)


@native
def _fill_one(warp: Warp, op: _TensorFill, lane: int, rank: int) -> None:
    matrix = read_tcgen05_descriptor(
        warp, lane, warp.value(op.descriptor, lane), False, 8, temporary(SharedMatrix)
    )
    matrix.rank = rank
    cta = warp.cta.cluster.ctas[rank]
    address = address_in(warp, op.place, lane)
    cursor = open_jointly(temporary(Cursor), warp, op.shared, op.reading, 1 << lane)
    accessor = begin_tensor_access(temporary(Accessor), warp, op.writing, 1 << lane)
    data = address_of(temporary_array(int, 4))
    for row in range(TENSOR_LANES):
        if op.rows[row] < 0:
            continue
        cells = access_cells(
            accessor, warp, lane, cta, (address >> 16) + row, address & 0xFFFF, 4 * op.chunks
        )
        for chunk in range(op.chunks):
            read_bytes(cursor, lane, chunk_address(matrix, op.rows[row], chunk), 16, data, data + 16)
            if op.narrow_bits:
                widen_chunk(data, op.narrow_bits, 2 if op.narrow_bits == 4 else 0)
                widen_chunk(data + 16, op.narrow_bits, 2 if op.narrow_bits == 4 else 0)
            copy_bytes(cells + 16 * chunk, data, 16)
            copy_bytes(unwritten_cells(cta, cells) + 16 * chunk, data + 16, 16)


@handler
def _run_copy(warp: Warp, op: _TensorFill, lanes: int) -> None:
    for lane in bits_of(lanes):
        first = first_of_group(warp, lane, op.ctas)
        for rank in range(first, first + op.ctas):
            _fill_one(warp, op, lane, rank)
    warp.launch.spend(1000)
    if warp.launch.has_timeline:
        warp.launch.host.mark(warp, "tcgen05.cp", "copy", "")


def _transfer(reader: Reader, position: int, **kind: Any) -> dict[str, Any]:
    reader.need_all("sync", "aligned")
    shape, each = _SHAPES[reader.need(*_SHAPES)]
    count = each * int(reader.need(*(f"x{1 << power}" for power in range(8)))[1:])
    if count > _MOST_REGISTERS:
        raise unsupported(f"this form of {reader.key}")
    return {
        "shape": shape,
        "count": count,
        "second_half": reader.number(position + 1) & 0xFFFF if shape == _Shape.BY_16X32X2 else 0,
        "place": reader.address(position, Space.TENSOR),
        "kind": reader.kind(proxy=Proxy.NONE, **kind),
    }


def _load(reader: Reader) -> None:
    reduction = None
    kept_bits = -1
    if reader.has("red"):
        reduction = reduction_of(
            reader.need("min", "max"), reader.need("f32", "u32", "s32"), keeps_nan=reader.has("NaN")
        )
        kept_bits = 0x7FFFFFFF if reader.has("abs") else -1
    reader.take("b32")
    fields = _transfer(reader, 2 if reduction else 1, agent=Agent.TCGEN05_LD)
    reader.emit(
        _run_load,
        is_packed=reader.has("pack::16b"),
        results=reader.results(0, "b32", fields["count"]),
        result=reader.result(1, "b32") if reduction else NOWHERE,
        reduction=reduction,
        kept_bits=kept_bits,
        in_flight=None,
        **fields,
    )


def _store(reader: Reader) -> None:
    reader.need("b32")
    fields = _transfer(reader, 0, agent=Agent.TCGEN05_ST, writes=True)
    sources = reader.values(len(reader.items) - 1, "b32", fields["count"])
    reader.emit(_run_store, is_packed=reader.has("unpack::16b"), sources=sources, **fields)


def _wait(reader: Reader) -> None:
    reader.need_all("sync", "aligned")
    reader.emit(_run_wait, agent=Agent.TCGEN05_LD if reader.key.endswith("ld") else Agent.TCGEN05_ST)


def _copy(reader: Reader) -> None:
    reader.count(2)
    shape = reader.need(*(shape for shape, _ in _COPIES))
    spreads = [spread for one, spread in _COPIES if one == shape]
    bits, rows = _COPIES[shape, reader.need(*spreads) if spreads != [""] else ""]
    reader.emit(
        _run_copy,
        ctas=cta_group(reader),
        place=reader.address(0, Space.TENSOR),
        descriptor=reader.value(1, "b64"),
        chunks=bits // 128,
        rows=rows,
        narrow_bits=PADDED_SOURCES[reader.need(*PADDED_SOURCES)] if reader.has("b8x16") else 0,
        shared=Place(Space.SHARED_CLUSTER, ZERO, 0),
        reading=reader.kind(agent=Agent.TCGEN05_CP, proxy=Proxy.ASYNC),
        writing=reader.kind(agent=Agent.TCGEN05_CP, proxy=Proxy.NONE, writes=True),
    )


DECODERS: dict[str, Decoder] = {
    "tcgen05.ld": _load,
    "tcgen05.st": _store,
    **dict.fromkeys(["tcgen05.wait::ld", "tcgen05.wait::st"], _wait),
    "tcgen05.cp": _copy,
}
