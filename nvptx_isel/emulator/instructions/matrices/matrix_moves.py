"""`ldmatrix`, `stmatrix` and `movmatrix`."""

from ...base.addresses import Space
from ...base.faults import unsupported
from ...base.threads import WARP, WHOLE_WARP
from ...machine.cursors import Cursor, address_in, check_alignment, open_jointly, read_bytes, write_bytes
from ...machine.splits import has_gathered_all
from ...machine.state import Warp
from ...native import U8, U32, handler, native
from ...native.primitives import address_of, copy_bytes, pointer, temporary, temporary_array
from ...numbers.packing import extended, load_word, store_word, widen_chunk
from ..decoding.reader import Decoder, Reader
from ..memory.loads import Transfer

PADDED_SOURCES = {"b4x16_p64": 4, "b6x16_p32": 6}
_ROW = 16
"""Bytes."""
_MOST_BYTES = WARP * _ROW
"""Each buffer has as many again, for the bits that are uninitialised."""


class _MatrixMove(Transfer):
    rows: int
    """Of one matrix in memory."""
    is_transposed: bool
    narrow_bits: int
    """Of elements that are widened to a byte each."""
    is_signed: bool
    """Whether they are `.s4`. A row of those has 8 bytes and no padding."""


@native
def _transpose(op: _MatrixMove, data: int) -> None:
    """In place. A matrix of 8 rows of bytes is only stored, from two columns each of rows g and g + 8."""
    old = address_of(temporary_array(int, _MOST_BYTES // 8))
    copy_bytes(old, data, 4 * WARP * op.count)
    size = op.size
    for first in range(0, 4 * WARP * op.count, _ROW * op.rows):
        for row in range(op.rows):
            for column in range(_ROW // size):
                source = column * _ROW + row * size
                if size * op.rows < _ROW:
                    source = (column & 7) * _ROW + 4 * (row >> 1) + 2 * (column >> 3) + (row & 1)
                store_word(
                    data + first + row * _ROW + column * size, size, load_word(old + first + source, size)
                )


@native
def _to_registers(warp: Warp, op: _MatrixMove, data: int) -> None:
    words = pointer(U32, data)
    unwritten = pointer(U32, data + _MOST_BYTES)
    for index in range(op.count):
        result = warp.register(op.results[index])
        for lane in range(WARP):
            result.put(lane, words[index * WARP + lane], unwritten[index * WARP + lane])


@native
def _from_registers(warp: Warp, op: _MatrixMove, data: int) -> None:
    for index in range(op.count):
        source = warp.register(op.sources[index])
        for lane in range(WARP):
            pointer(U32, data)[index * WARP + lane] = source.values[lane]
            pointer(U32, data + _MOST_BYTES)[index * WARP + lane] = source.unwritten_bits(lane)
    if op.is_transposed:
        _transpose(op, data)
        _transpose(op, data + _MOST_BYTES)


@native
def _extend_signs(row: int) -> None:
    elements = pointer(U8, row)
    for index in range(_ROW):
        elements[index] = extended(elements[index], 8)


@handler
def _run_load(warp: Warp, op: _MatrixMove, lanes: int) -> None:
    """The first lanes each give a row."""
    if not has_gathered_all(warp, op, lanes):
        return
    data = address_of(temporary_array(int, 2 * _MOST_BYTES // 8))
    cursor = open_jointly(temporary(Cursor), warp, op.place, op.kind, WHOLE_WARP)
    size = _ROW // 2 if op.is_signed else _ROW
    for lane in range(8 * op.count):
        address = address_in(warp, op.place, lane)
        row = data + _ROW * lane
        check_alignment(warp, lane, op.place.space, address, size, "")
        read_bytes(cursor, lane, address, size, row, row + _MOST_BYTES)
        if op.narrow_bits:
            widen_chunk(row, op.narrow_bits, 0)
            widen_chunk(row + _MOST_BYTES, op.narrow_bits, 0)
        if op.is_signed:
            _extend_signs(row)
            _extend_signs(row + _MOST_BYTES)
    if op.is_transposed:
        _transpose(op, data)
        _transpose(op, data + _MOST_BYTES)
    _to_registers(warp, op, data)


@handler
def _run_store(warp: Warp, op: _MatrixMove, lanes: int) -> None:
    if not has_gathered_all(warp, op, lanes):
        return
    data = address_of(temporary_array(int, 2 * _MOST_BYTES // 8))
    _from_registers(warp, op, data)
    cursor = open_jointly(temporary(Cursor), warp, op.place, op.kind, WHOLE_WARP)
    for lane in range(8 * op.count):
        address = address_in(warp, op.place, lane)
        check_alignment(warp, lane, op.place.space, address, _ROW, "")
        write_bytes(cursor, lane, address, _ROW, data + _ROW * lane, data + _MOST_BYTES + _ROW * lane)


@handler
def _run_transpose(warp: Warp, op: _MatrixMove, lanes: int) -> None:
    if has_gathered_all(warp, op, lanes):
        data = address_of(temporary_array(int, 2 * _MOST_BYTES // 8))
        _from_registers(warp, op, data)
        _to_registers(warp, op, data)


def _matrices(reader: Reader, shapes: dict[str, tuple[int, int, bool | None]], *types: str) -> dict[str, int]:
    """`shapes` has the rows, the bytes of an element, and whether it must be transposed.

    Elements of a byte may also have some other `types`.
    """
    reader.need_all("sync", "aligned")
    reader.count(2)
    rows, size, must_transpose = shapes[reader.need(*shapes)]
    count = int(reader.need("x1", "x2", "x4")[1]) * rows // 8
    is_transposed = reader.has("trans")
    reader.need(*(["b16"] if size == 2 else ["b8", "b8x16", *types]))
    if must_transpose not in (None, is_transposed) or count > 4:
        raise unsupported(f"this form of {reader.key}")
    return {"count": count, "rows": rows, "size": size, "is_transposed": is_transposed}


def _load(reader: Reader) -> None:
    is_signed = reader.has("s4")
    shapes = {"m8n8": (8, 2, None), "m16n16": (16, 1, True), "m8n16": (8, 1, False)}
    fields = _matrices(reader, {"m8n16": shapes["m8n16"]}, "s8") if is_signed else _matrices(reader, shapes)
    reader.emit(
        _run_load,
        is_signed=is_signed,
        narrow_bits=4 if is_signed else PADDED_SOURCES.get(reader.take(*PADDED_SOURCES), 0),
        place=reader.address(1, reader.space(Space.SHARED_CTA)),
        kind=reader.kind(is_collective=True),
        results=reader.results(0, "b32", fields["count"]),
        **fields,
    )


def _store(reader: Reader) -> None:
    fields = _matrices(reader, {"m8n8": (8, 2, None), "m16n8": (8, 1, True)})
    reader.emit(
        _run_store,
        place=reader.address(0, reader.space(Space.SHARED_CTA)),
        kind=reader.kind(is_collective=True, writes=True),
        sources=reader.values(1, "b32", fields["count"]),
        **fields,
    )


def _move(reader: Reader) -> None:
    reader.need_all("sync", "aligned", "m8n8", "trans", "b16")
    reader.count(2)
    registers = {"results": [reader.result(0, "b32")], "sources": [reader.value(1, "b32")]}
    reader.emit(_run_transpose, crosses_lanes=True, count=1, rows=8, size=2, is_transposed=True, **registers)


DECODERS: dict[str, Decoder] = {"ldmatrix": _load, "stmatrix": _store, "movmatrix": _move}
