"""`mma.sync` and `mma.sp`: a product in the registers of one warp."""

from typing import Any

from ...base.faults import malformed, unsupported
from ...base.threads import WARP
from ...machine.faults import lane_fault
from ...machine.splits import has_gathered_all
from ...machine.state import Warp
from ...native import U32, Struct, handler, inlined, native
from ...native.primitives import temporary_array
from ...numbers.factors import ELEMENT_TYPES, PANEL, Factor
from ...numbers.formats import FORMATS, Format, decode_narrow
from ...numbers.tensor_cores import Method, multiply_rows
from ..decoding.reader import Decoder, Reader
from ..decoding.steps import Record
from .accumulators import multiply_into_registers
from .fragments import (
    INTEGERS,
    Fragment,
    Product,
    fragment,
    load_factor,
    method_fields,
    prepare_core,
    read_metadata,
)

_SHAPES = {f"m{m}n8k{k}": (m, k) for m in (8, 16) for k in (4, 8, 16, 32, 64, 128, 256)}
_SUMS = "f16", "f32", "f64", "s32"
_FACTORS = "f16", "bf16", "tf32", "f64", "e4m3", "e5m2", "e3m2", "e2m3", "e2m1", "u8", "s8", "u4", "s4", "b1"
_KINDS = {"kind::f8f6f4": 1, "kind::mxf8f6f4": 1, "kind::mxf4": 2, "kind::mxf4nvf4": 4}
"""With the count of scales that goes without saying."""


class _Scales(Struct):
    """Of each row of A, or column of B.

    Two selectors name the bytes, and the lanes of each four, that have them.
    """

    data: int
    byte: int
    thread: int
    count: int
    form: Format


class _WarpProduct(Product):
    a_scales: _Scales | None
    b_scales: _Scales
    # For the four products of `m8n8k4`.
    is_a_by_column: bool
    is_b_by_row: bool


@native
def _apply_scales(warp: Warp, scales: _Scales, rows: int, factor: Factor) -> None:
    byte = warp.value(scales.byte, 0)
    thread = warp.value(scales.thread, 0) * (rows // 8)
    if not 0 <= byte <= 4 - scales.count or not 0 <= thread <= 3:
        raise lane_fault(warp, 0, "run-bounds", "a selector of the scales is out of range")
    data = warp.register(scales.data)
    block = factor.k // scales.count
    for row in range(rows):
        lane = 4 * (row & 7) + thread + (row >> 3)
        for index in range(scales.count):
            shift = 8 * (byte + index)
            factor.scale(row, index * block, block, decode_narrow(scales.form, data.values[lane] >> shift))
            factor.is_unwritten[row] |= data.unwritten_bits(lane) >> shift & 0xFF != 0


@handler
def run_product(warp: Warp, op: _WarpProduct, lanes: int) -> None:
    if not has_gathered_all(warp, op, lanes):
        return
    core = prepare_core(warp, op, 0)
    is_reordered = op.method == Method.THROUGH_HALVES and not op.metadata
    load_factor(warp, op.a, op.m, core.a, op.method, is_reordered)
    load_factor(warp, op.b, op.n, core.b, op.method, is_reordered)
    if op.metadata:
        read_metadata(warp, op, core)
    if op.a_scales:
        _apply_scales(warp, op.a_scales, op.m, core.a)
        _apply_scales(warp, op.b_scales, op.n, core.b)
    multiply_into_registers(warp, op, core, True)


@native
def _load_quad_pair(warp: Warp, source: Fragment, pair: int, is_across: bool, factor: Factor) -> None:
    """A lane has the four elements of a row, or one of each of four rows."""
    factor.reset(4)
    for thread in range(8):
        lane = 4 * pair + (thread & 3) + 4 * (thread & 4)
        for element in range(4):
            register = warp.register(source.registers[element >> 1])
            row = thread & 4 | element if is_across else thread
            factor.put_code(
                row, thread & 3 if is_across else element, register.values[lane] >> 16 * (element & 1)
            )
            factor.is_unwritten[row] |= register.unwritten_lanes >> lane & 1
    factor.decode_codes(8, source.type, False)


@inlined
def _place_in_quad_pair(pair: int, row: int, column: int, bits: int) -> tuple[int, int, int]:
    """The lane, the register and the first bit of an element of C or D."""
    first_lane = 4 * pair + 4 * (row & 4)
    if bits == 16:
        return first_lane + (row & 3), column >> 1, 16 * (column & 1)
    return first_lane + (row & 1 | column & 2), column & 5 | row & 2, 0


@handler
def _run_quad_pairs(warp: Warp, op: _WarpProduct, lanes: int) -> None:
    """Volta's shape of halves is four products. Each is in lanes 4p to 4p + 3, and those 16 higher."""
    if not has_gathered_all(warp, op, lanes):
        return
    core = prepare_core(warp, op, 0)
    codes = temporary_array(int, 8 * WARP)
    unwritten = temporary_array(int, 8 * WARP)
    sums = temporary_array(U32, 8 * PANEL)
    doubts = temporary_array(int, 8 * PANEL)
    for pair in range(4):
        _load_quad_pair(warp, op.a, pair, op.is_a_by_column, core.a)
        _load_quad_pair(warp, op.b, pair, op.is_b_by_row, core.b)
        for row in range(8):
            for column in range(8):
                lane, index, shift = _place_in_quad_pair(pair, row, column, op.c.bits)
                register = warp.register(op.c.registers[index])
                sums[row * PANEL + column] = register.values[lane] >> shift
                is_in_factor = core.a.is_unwritten[row] | core.b.is_unwritten[column]
                doubts[row * PANEL + column] = register.unwritten_lanes >> lane & 1 | is_in_factor
        multiply_rows(core, 0, 0, sums, 8)
        for row in range(8):
            for column in range(8):
                lane, index, shift = _place_in_quad_pair(pair, row, column, op.d_type.bits)
                place = index * WARP + lane
                codes[place] = sums[row * PANEL + column] << shift | (codes[place] if shift else 0)
                unwritten[place] = doubts[row * PANEL + column] | (unwritten[place] if shift else 0)
    for place in range(op.result_count * WARP):
        warp.register(op.results[place // WARP]).put(
            place % WARP, codes[place], 0xFFFFFFFF * unwritten[place]
        )


def sparse_fields(reader: Reader, sparsity: str, position: int) -> dict[str, Any]:
    if not 0 <= reader.number(position + 1) <= 3:
        raise malformed("the selector of the metadata is from 0 to 3")
    return {
        "metadata": reader.value(position, "b32"),
        "selector": reader.number(position + 1),
        "is_ordered": sparsity != "sp",
    }


def _scales(reader: Reader, position: int, type_: str, count: int) -> Record:
    byte, thread = reader.values(position + 1, "u16", 2)
    return Record(
        _Scales,
        {
            "data": reader.value(position, "b32"),
            "byte": byte,
            "thread": thread,
            "count": count,
            "form": FORMATS[type_],
        },
    )


def _multiply(reader: Reader) -> None:
    reader.need_all("sync", "aligned")
    sparsity = reader.take("sp", "sp::ordered_metadata")
    m, k = _SHAPES[reader.need(*_SHAPES)]
    kind = reader.take(*_KINDS)
    layouts = reader.need("row", "col"), reader.need("row", "col")
    d_type, a_type, b_type, c_type = (reader.need(*types) for types in (_SUMS, _FACTORS, _FACTORS, _SUMS))
    word = 64 if a_type == "f64" else 32
    bits, b_bits = (8 if kind.endswith("f8f6f4") else ELEMENT_TYPES[one].bits for one in (a_type, b_type))
    stored_k = k // 2 if sparsity else k
    is_volta = (m, k, a_type, b_type) == (8, 4, "f16", "f16") and not sparsity
    classes = {(one in INTEGERS, one == "f64") for one in (d_type, a_type, b_type, c_type)}
    is_laid_out = is_volta or (
        layouts == ("row", "col")
        and word % bits == 0
        and stored_k * bits in range(4 * word, 16 * word + 1, 4 * word)
    )
    is_sparse_shape = m == 16 and 4 <= bits <= 32 and stored_k * bits in (128, 256)
    if len(classes) > 1 or bits != b_bits or not is_laid_out or (sparsity and not is_sparse_shape):
        raise unsupported("this form of mma")

    def count(elements: int, width: int) -> int:
        return (4 if is_volta else 1) * elements * width // (WARP * word)

    is_scaled = bool(kind) and reader.has("block_scale")
    fields = method_fields(reader, a_type, stored_k, is_by_warp=not kind)
    position = 6 if sparsity else 4
    reader.count(position + 4 * is_scaled)
    if sparsity:
        fields |= sparse_fields(reader, sparsity, 4)
    if is_scaled:
        vector = reader.take("scale_vec::1X", "scale_vec::2X", "scale_vec::4X")
        scale = reader.need("ue8m0", "ue4m3"), int(vector[-2]) if vector else _KINDS[kind]
        fields |= {
            "a_scales": _scales(reader, position, *scale),
            "b_scales": _scales(reader, position + 2, *scale),
        }
    results = reader.results(0, f"b{word}", count(m * 8, ELEMENT_TYPES[d_type].bits))
    reader.emit(
        _run_quad_pairs if is_volta else run_product,
        crosses_lanes=True,
        m=m,
        n=8,
        k=stored_k,
        a=fragment(reader.values(1, f"b{word}", count(m * stored_k, bits)), a_type, bits),
        b=fragment(reader.values(2, f"b{word}", count(8 * k, bits)), b_type, bits),
        c=fragment(reader.values(3, f"b{word}", count(m * 8, ELEMENT_TYPES[c_type].bits)), c_type),
        results=results,
        result_count=len(results),
        d_type=ELEMENT_TYPES[d_type],
        is_a_by_column=layouts[0] == "col",
        is_b_by_row=layouts[1] == "row",
        **fields,
    )


DECODERS: dict[str, Decoder] = {"mma": _multiply}
