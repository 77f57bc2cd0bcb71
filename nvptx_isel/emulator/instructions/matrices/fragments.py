"""How a warp's registers hold matrices, and the product of such matrices.

Lane 4g + t has row g of each band of 8 rows, and the t-th of each four runs of neighbouring elements.
"""

from typing import Any

from ...base.addresses import LOW_WORD
from ...base.threads import WARP
from ...machine.chips import generation
from ...machine.code import Op
from ...machine.faults import lane_fault
from ...machine.state import Warp
from ...native import U32, Pointer, Struct, inlined, native
from ...native.primitives import (
    address_of,
    bits_of,
    copy_bytes,
    double_bits,
    double_of,
    fill_bytes,
    temporary_array,
    unrolled,
    unsigned_shift,
)
from ...numbers.aligned_sums import MOST_SUMS, sum_rule
from ...numbers.factors import (
    ELEMENT_TYPES,
    ElementType,
    Factor,
)
from ...numbers.formats import Rounding
from ...numbers.packing import has_set_bits, low_bits
from ...numbers.tensor_cores import (
    Method,
    TensorCore,
    is_zero_group,
    multiply_rows,
    order_through_halves,
    pitch_of,
    place_sparse,
    rows_at_once,
    sum_of_doubles,
)
from ..decoding.reader import Reader
from ..decoding.steps import Operand, Record

INTEGERS = "u8", "s8", "u4", "s4", "b1", "s32"
_MOST_REGISTERS = 128
_MOST_DOUBLES = 4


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
        core = launch.heap.new(TensorCore, "the tensor cores")
        core.a = launch.heap.new(Factor, "the tensor cores")
        core.b = launch.heap.new(Factor, "the tensor cores")
        launch.tensor_core = core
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
    core.saturates = op.saturates
    core.c_type = op.c.type
    core.d_type = op.d_type
    core.weight = 1.0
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
    mask = low_bits(source.type.bits)
    band_bits = rows // 16
    codes = temporary_array(U32, 8)
    for index in range(source.count):
        register = warp.register(source.registers[index])
        first_row = 8 * (index & (1 << band_bits) - 1)
        first_k = (index >> band_bits) * 4 * each
        for lane in bits_of(register.unwritten_lanes):
            factor.is_unwritten[first_row + (lane >> 2)] = 1
        if bits == 64:
            for lane in range(WARP):
                factor.put_double(first_row + (lane >> 2), first_k + (lane & 3), register.values[lane])
            continue
        for thread in range(4):
            for element in range(each):
                for row in unrolled(8):
                    codes[row] = register.values[4 * row + thread] >> element * bits + shift & mask
                k = first_k + thread * each + element
                factor.put_codes(first_row, order_through_halves(k) if is_reordered else k, codes, 8)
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
def _corner(op: Product, tile: int) -> tuple[int, int]:
    """C and D lie in tiles of 8 x 8, of which each lane has two neighbours.

    This gives a tile's first row and column.
    """
    shift = op.m // 16
    return 8 * (tile & (1 << shift) - 1), 8 * (tile >> shift)


@native
def _read_tiles(warp: Warp, op: Product, pairs: Pointer[int]) -> None:
    """The codes of C, tile after tile. The two of a lane make one word of 64 bits."""
    c = op.c
    for tile in range(op.m * op.n // 64):
        if c.bits == 16:
            halves = warp.register(c.registers[tile]).values
            for lane in range(WARP):
                pairs[tile * WARP + lane] = halves[lane] & 0xFFFF | halves[lane] >> 16 << 32
        else:
            even = warp.register(c.registers[2 * tile]).values
            odd = warp.register(c.registers[2 * tile + 1]).values
            for lane in range(WARP):
                pairs[tile * WARP + lane] = even[lane] & LOW_WORD | odd[lane] << 32


@native
def _write_tiles(warp: Warp, op: Product, pairs: Pointer[int]) -> None:
    """The reverse, for D."""
    for tile in range(op.m * op.n // 64):
        if op.d_type.bits == 16:
            halves = warp.register(op.results[tile]).values
            for lane in range(WARP):
                pair = pairs[tile * WARP + lane]
                halves[lane] = pair & 0xFFFF | unsigned_shift(pair, 16)
            continue
        even = warp.register(op.results[2 * tile]).values
        for lane in range(WARP):
            even[lane] = pairs[tile * WARP + lane] & LOW_WORD
        odd = warp.register(op.results[2 * tile + 1]).values
        for lane in range(WARP):
            odd[lane] = unsigned_shift(pairs[tile * WARP + lane], 32)


@native
def _multiply_codes(warp: Warp, op: Product, core: TensorCore, adds_c: bool) -> None:
    pairs = temporary_array(int, _MOST_REGISTERS * WARP)
    if adds_c:
        _read_tiles(warp, op, pairs)
    else:
        fill_bytes(address_of(pairs), 0, 4 * op.m * op.n)
    codes = temporary_array(U32, MOST_SUMS)
    columns = op.n
    step = 4 * op.m
    rows = rows_at_once(core, columns)
    for first in range(0, op.m, rows):
        for row in range(rows):
            in_tiles = address_of(pairs) + 32 * (first + row)
            in_rows = address_of(codes) + 4 * row * pitch_of(columns)
            for column in range(0, columns, 8):
                copy_bytes(in_rows + 4 * column, in_tiles + step * column, 32)
        multiply_rows(core, first, 0, codes, columns)
        for row in range(rows):
            in_tiles = address_of(pairs) + 32 * (first + row)
            in_rows = address_of(codes) + 4 * row * pitch_of(columns)
            for column in range(0, columns, 8):
                copy_bytes(in_tiles + step * column, in_rows + 4 * column, 32)
    _write_tiles(warp, op, pairs)


@native
def _multiply_doubles(warp: Warp, op: Product, core: TensorCore) -> None:
    codes = temporary_array(int, _MOST_DOUBLES * WARP)
    for element in range(op.result_count):
        row, column = _corner(op, element >> 1)
        c = warp.register(op.c.registers[element]).values
        for lane in range(WARP):
            total = sum_of_doubles(
                core, row + (lane >> 2), column + 2 * (lane & 3) + (element & 1), double_of(c[lane])
            )
            codes[element * WARP + lane] = double_bits(total)
    for place in range(op.result_count * WARP):
        warp.register(op.results[place // WARP]).values[place % WARP] = codes[place]


@native
def _is_all_written(warp: Warp, op: Product, core: TensorCore, adds_c: bool) -> bool:
    for index in range(op.c.count if adds_c else 0):
        if warp.register(op.c.registers[index]).unwritten_lanes:
            return False
    if has_set_bits(address_of(core.a.is_unwritten), op.m):
        return False
    return not has_set_bits(address_of(core.b.is_unwritten), op.n)


@native
def _find_unwritten(warp: Warp, op: Product, core: TensorCore, adds_c: bool, lanes: Pointer[int]) -> None:
    """For each result, add the lanes in which anything that goes into it is uninitialised."""
    c = op.c
    for element in range(op.m * op.n // WARP):
        row, column = _corner(op, element >> 1)
        register = warp.register(c.registers[element >> 1 if c.bits == 16 else element])
        mask = low_bits(c.bits) << (16 * (element & 1) if c.bits == 16 else 0)
        for lane in range(WARP):
            is_in_a = core.a.is_unwritten[row + (lane >> 2)]
            is_in_b = core.b.is_unwritten[column + 2 * (lane & 3) + (element & 1)]
            if is_in_a or is_in_b or (adds_c and register.unwritten_bits(lane) & mask):
                lanes[element >> 1 if op.d_type.bits == 16 else element] |= 1 << lane


@native
def multiply_into_registers(warp: Warp, op: Product, core: TensorCore, adds_c: bool) -> None:
    """A and B are in the core."""
    unwritten_lanes = temporary_array(int, _MOST_REGISTERS)
    fill_bytes(address_of(unwritten_lanes), 0, 8 * op.result_count)
    if not _is_all_written(warp, op, core, adds_c):
        _find_unwritten(warp, op, core, adds_c, unwritten_lanes)
    if op.method == Method.DOUBLE:
        _multiply_doubles(warp, op, core)
    else:
        _multiply_codes(warp, op, core, adds_c)
    for index in range(op.result_count):
        result = warp.register(op.results[index])
        result.unwritten_lanes = 0
        if unwritten_lanes[index]:
            result.mark_unwritten(low_bits(max(32, op.d_type.bits)), unwritten_lanes[index])
