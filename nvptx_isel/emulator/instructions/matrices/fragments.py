"""How a warp's registers hold matrices.

Lane 4g + t has row g of each band of 8 rows, and the t-th of each four runs of neighbouring elements.
"""

from typing import Any

from ...base.threads import WARP
from ...machine.chips import generation
from ...machine.code import Op
from ...machine.faults import lane_fault
from ...machine.state import Warp
from ...native import U32, Pointer, Struct, native
from ...native.primitives import (
    bits_of,
    temporary_array,
    unrolled,
)
from ...numbers.aligned_sums import sum_rule
from ...numbers.factors import (
    ELEMENT_TYPES,
    ElementType,
    Factor,
)
from ...numbers.formats import Rounding
from ...numbers.packing import low_bits
from ...numbers.tensor_cores import (
    PRODUCTS_PER_INSTRUCTION,
    Method,
    TensorCore,
    is_zero_group,
    order_through_halves,
    place_sparse,
)
from ..decoding.reader import Reader
from ..decoding.steps import Operand, Record

INTEGERS = "u8", "s8", "u4", "s4", "b1", "s32"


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
    warp.launch.spend(op.m * op.n * op.k // PRODUCTS_PER_INSTRUCTION)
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
