"""How a warp's registers hold matrices, and the product of such matrices.

Lane 4g + t has row g of each band of 8 rows, and the t-th of each four runs of neighbouring elements.
"""

from typing import Any

from ...base.threads import WARP, WHOLE_WARP
from ...machine.chips import generation
from ...machine.code import Op
from ...machine.faults import lane_fault
from ...machine.state import Warp
from ...native import U8, Pointer, Struct, inlined, native
from ...native.primitives import (
    address_of,
    copy_words,
    pointer,
    single_of,
    temporary_array,
    unrolled,
    unsigned_shift,
)
from ...numbers.formats import Rounding
from ...numbers.packing import has_set_bits, low_bits
from ...numbers.tensor_cores import (
    ELEMENT_TYPES,
    ElementType,
    Factor,
    Method,
    TensorCore,
    code_of_sum,
    is_zero_group,
    multiply_row,
    order_through_halves,
    place_sparse,
    single_code,
    sum_rule,
    value_of_sum,
)
from ..decoding.reader import Reader
from ..decoding.steps import Operand, Record

INTEGERS = "u8", "s8", "u4", "s4", "b1", "s32"
_MOST_REGISTERS = 128


class Fragment(Struct):
    """A or B has K along its rows."""

    registers: Pointer[int]
    count: int
    type: ElementType
    bits: int
    """That each element takes up. Four bits that are padded lie in the middle of their byte."""


class Product(Op):
    """D = A x B + C, with C and D in a warp's registers."""

    m: int
    n: int
    k: int
    """Of A as it is stored."""
    a: Fragment
    b: Fragment
    c: Fragment
    results: Pointer[int]
    result_count: int
    d_type: ElementType
    method: Method
    kept_bits: int
    block: int
    rounding: Rounding
    saturates: bool
    metadata: int
    """The register that places the elements of a sparse A, if it is one."""
    selector: int
    is_ordered: bool


def fragment(registers: list[Operand], type_: str, bits: int = 0) -> Record:
    element = ELEMENT_TYPES[type_]
    return Record(
        Fragment,
        {"registers": registers, "count": len(registers), "type": element, "bits": bits or element.bits},
    )


def method_fields(reader: Reader, factor: str, k: int, is_by_warp: bool) -> dict[str, Any]:
    """How the target sums factors of a type. This takes the words that say so."""
    if factor == "f64":
        return {
            "method": Method.DOUBLE,
            "rounding": {"rz": 1, "rm": 2, "rp": 3}.get(reader.take("rn", "rz", "rm", "rp"), 0),
        }
    if factor == "b1":
        reader.need("popc")
        return {"method": Method.XOR if reader.need("and", "xor") == "xor" else Method.INTEGER}
    if factor in INTEGERS:
        return {"method": Method.INTEGER, "saturates": reader.has("satfinite")}
    target = generation(reader.names.linker.target)
    bits = ELEMENT_TYPES[factor].bits
    is_through_halves = is_by_warp and bits <= 8 and 90 <= target < 120
    rule = sum_rule(target, 16 if is_through_halves else bits)
    method = Method.THROUGH_HALVES if is_through_halves else Method.ALIGNED
    return {"method": method, "kept_bits": rule.kept_bits, "block": min(rule.block, k)}


@native
def tensor_core(warp: Warp) -> TensorCore:
    launch = warp.launch
    if not launch.tensor_core:
        launch.tensor_core = launch.heap.new(TensorCore, "the tensor cores")
    assert launch.tensor_core
    return launch.tensor_core


@native
def prepare_core(warp: Warp, op: Product, time: int) -> TensorCore:
    """`time` is that of a `wgmma`, whose four warps can share B; or 0."""
    core = tensor_core(warp)
    core.is_sparse = op.metadata != 0
    core.method = op.method
    core.kept_bits = op.kept_bits
    core.block = op.block
    core.rounding = op.rounding
    core.sum_type = op.d_type
    core.a.reset(op.k)
    if not time or core.b.read_at != time:
        core.b.reset(2 * op.k if op.metadata else op.k)
    warp.launch.spend(op.m * op.n * op.k // 16)
    return core


@native
def load_factor(
    warp: Warp, source: Fragment, rows: int, factor: Factor, method: int, is_reordered: bool
) -> None:
    bits = source.bits
    each = max(1, 32 // bits)
    shift = 2 if bits == 8 and source.type.bits == 4 else 0
    bands = rows // 8
    for index in range(source.count):
        register = warp.register(source.registers[index])
        first_row = 8 * (index % bands)
        first_k = index // bands * 4 * each
        for lane in range(WARP):
            row = first_row + (lane >> 2)
            factor.is_unwritten[row] |= register.unwritten_lanes >> lane & 1
            for element in range(each):
                k = first_k + (lane & 3) * each + element
                code = unsigned_shift(register.values[lane], element * bits + shift) & low_bits(
                    source.type.bits
                )
                factor.put_code(row, order_through_halves(k) if is_reordered else k, code)
    factor.decode_codes(rows, source.type, method == Method.THROUGH_HALVES)


@native
def read_metadata(warp: Warp, op: Product, core: TensorCore) -> None:
    """Of 16 rows.

    For wide types a word has four groups each of rows g and g + 8, and else eight of one row.
    """
    words = warp.steering(op.metadata, 0)
    unwritten = warp.register(op.metadata).unwritten_lanes
    bits = op.a.bits
    groups = op.k * bits // (32 if bits > 8 else 16)
    for row in range(16):
        for group in range(groups):
            if bits > 8:
                lane = 4 * (row & 7) + (op.selector * (groups // 4) + group // 4 & 3)
                shift = 16 * (row >> 3) + 4 * (group & 3)
            else:
                lane = 4 * (row & 7) + (2 * op.selector + 2 * (group // 8) + (row >> 3) & 3)
                shift = 4 * (group & 7)
            nibble = words[lane] >> shift & 15
            is_valid = place_sparse(core, row, group, nibble, bits) and not (
                op.is_ordered and nibble & 3 > nibble >> 2
            )
            core.a.is_unwritten[row] |= unwritten >> lane & 1
            if not is_valid and not unwritten >> lane & 1 and not is_zero_group(core, row, group, bits):
                raise lane_fault(
                    warp,
                    lane,
                    "run-bounds",
                    f"the metadata of a sparse matrix has the bits {nibble:04b}, which place no elements",
                )


@inlined
def _place_of_sum(row: int, column: int, bands: int) -> tuple[int, int]:
    """The lane that has an element of C or D, and which of its elements it is."""
    return 4 * (row & 7) + (column >> 1 & 3), 2 * ((column >> 3) * bands + (row >> 3)) + (column & 1)


@native
def _read_sums(warp: Warp, op: Product, core: TensorCore, row: int, unwritten: Pointer[U8]) -> None:
    c = op.c
    bands = op.m // 8
    is_single = c.type.form.bits == 32
    for block in range(0, op.n if is_single else 0, 8):
        for odd in unrolled(2):
            first_lane, element = _place_of_sum(row, block + odd, bands)
            register = warp.register(c.registers[element])
            for lane in unrolled(4):
                core.sums[block + 2 * lane + odd] = single_of(register.values[first_lane + lane])
                unwritten[block + 2 * lane + odd] = register.unwritten_lanes >> first_lane + lane & 1
    for column in range(0 if is_single else op.n):
        lane, element = _place_of_sum(row, column, bands)
        shift = 16 * (element & 1) if c.bits == 16 else 0
        register = warp.register(c.registers[element >> 1 if c.bits == 16 else element])
        core.sums[column] = value_of_sum(c.type, register.values[lane] >> shift)
        unwritten[column] = register.unwritten_bits(lane) >> shift & low_bits(c.bits) != 0


@inlined
def _put_singles(core: TensorCore, codes: Pointer[int], row: int, columns: int, bands: int) -> None:
    for block in range(0, columns, 8):
        for odd in unrolled(2):
            first_lane, element = _place_of_sum(row, block + odd, bands)
            for lane in unrolled(4):
                codes[element * WARP + first_lane + lane] = single_code(core.sums[block + 2 * lane + odd])


@native
def multiply_into_registers(warp: Warp, op: Product, core: TensorCore, adds_c: bool) -> None:
    """A and B are in the core. An element of D is uninitialised if anything that goes into it is."""
    codes = temporary_array(int, _MOST_REGISTERS * WARP)
    unwritten_lanes = temporary_array(int, _MOST_REGISTERS)
    unwritten = temporary_array(U8, 2 * _MOST_REGISTERS)
    for index in range(op.result_count):
        unwritten_lanes[index] = 0
    is_half = op.d_type.bits == 16
    is_single = op.d_type.form.bits == 32
    bands = op.m // 8
    is_b_written = not has_set_bits(address_of(core.b.is_unwritten), op.n)
    for row in range(op.m):
        if adds_c:
            _read_sums(warp, op, core, row, unwritten)
        for column in range(0 if adds_c else op.n):
            core.sums[column] = 0.0
            unwritten[column] = 0
        multiply_row(core, row, 0, op.n)
        is_written = not core.a.is_unwritten[row] and not has_set_bits(address_of(unwritten), op.n)
        if is_single and is_written and is_b_written:
            _put_singles(core, codes, row, op.n, bands)
            continue
        for column in range(op.n):
            lane, element = _place_of_sum(row, column, bands)
            index = element >> 1 if is_half else element
            code = (
                single_code(core.sums[column])
                if is_single
                else code_of_sum(op.d_type, core.sums[column], op.saturates)
            )
            codes[index * WARP + lane] = (
                codes[index * WARP + lane] | code << 16 if is_half and column & 1 else code
            )
            if unwritten[column] | core.a.is_unwritten[row] | core.b.is_unwritten[column]:
                unwritten_lanes[index] |= 1 << lane
    for index in range(op.result_count):
        result = warp.register(op.results[index])
        copy_words(result.values, pointer(int, address_of(codes) + 8 * WARP * index), WHOLE_WARP)
        result.unwritten_lanes = 0
        if unwritten_lanes[index]:
            result.mark_unwritten(low_bits(max(32, op.d_type.bits)), unwritten_lanes[index])
