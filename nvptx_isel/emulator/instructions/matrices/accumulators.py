"""Multiply the factors in a tensor core, with C and D in a warp's registers."""

from ...base.addresses import LOW_WORD
from ...base.threads import WARP
from ...machine.state import Warp
from ...native import U32, Pointer, inlined, native
from ...native.primitives import (
    address_of,
    copy_bytes,
    double_bits,
    double_of,
    fill_bytes,
    temporary_array,
    unsigned_shift,
)
from ...numbers.aligned_sums import MOST_SUMS
from ...numbers.packing import has_set_bits, low_bits
from ...numbers.tensor_cores import (
    Method,
    TensorCore,
    multiply_rows,
    pitch_of,
    rows_at_once,
    sum_of_doubles,
)
from .fragments import Product

_MOST_REGISTERS = 128
_MOST_DOUBLES = 4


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
