"""`tcgen05.mma`: a product into tensor memory, by one CTA or by a pair. It is done when it is issued."""

from ...base.addresses import Space
from ...base.faults import malformed, unsupported
from ...checks.accesses import AccessKind, Agent, Proxy
from ...checks.state import Accessor
from ...machine.code import Address, Op
from ...machine.cursors import Cursor, address_in, open_jointly
from ...machine.faults import lane_fault
from ...machine.state import TENSOR_LANES, Cta, Warp
from ...machine.tensor_memory import (
    access_cells,
    begin_tensor_access,
    first_of_group,
    shift_rows,
    unwritten_cells,
)
from ...native import U8, U32, Pointer, Struct, handler, inline, inlined, native
from ...native.primitives import (
    address_of,
    are_bytes_equal,
    bits_of,
    copy_bytes,
    fill_bytes,
    pointer,
    temporary,
    temporary_array,
)
from ...numbers.aligned_sums import MOST_SUMS
from ...numbers.factors import MOST_ROWS, PANEL, Factor
from ...numbers.formats import decode_narrow, power_of_two
from ...numbers.packing import has_set_bits, load_bits, low_bits
from ...numbers.tensor_cores import (
    PRODUCTS_PER_INSTRUCTION,
    TensorCore,
    is_zero_group,
    multiply_rows,
    pitch_of,
    place_sparse,
    rows_at_once,
)
from ..decoding.reader import Decoder, Reader
from ..decoding.steps import ZERO, Place
from .fragments import tensor_core
from .instruction_descriptors import FACTORS, Plan, read_plan
from .shared_matrices import SharedMatrix, check_lines, read_rows, read_tcgen05_descriptor
from .tcgen05_allocation import cta_group

_BLOCKS = {"block16": 16, "block32": 32, "scale_vec::1X": 32, "scale_vec::2X": 32, "scale_vec::4X": 16}
_SCALE_ADDRESS = (1 << 30) - 1
"""The two bits above are ignored. CUTLASS leaves the id of the scale there."""
_MOST_SCALES = 8
_QUARTER = 32


class _TensorProduct(Op):
    kind_name: str
    ctas: int
    is_stationary: bool
    shifts_a: bool
    scale_block: int
    d: Address
    a: Address | None
    """In tensor memory."""
    a_descriptor: int
    b_descriptor: int
    descriptor: int
    metadata: Address | None
    a_scales: Address
    b_scales: Address
    disabled: Pointer[int] | None
    adds_d: int
    shift_of_d: int
    zero_columns: int
    shared: Address
    reading_a: AccessKind
    reading_b: AccessKind
    reading_cells: AccessKind
    reading_scales: AccessKind
    writing: AccessKind


class _Issue(Struct):
    """One lane's product."""

    warp: Warp
    op: _TensorProduct
    lane: int
    plan: Plan
    core: TensorCore
    first_rank: int
    cta: Cta
    """The one whose rows are being worked on."""
    scaled_fold: int
    """The part of B that has scales applied, or -1."""
    scales: Pointer[U8] = inline(2 * MOST_ROWS * _MOST_SCALES)
    applied_scales: Pointer[U8] = inline(2 * MOST_ROWS * _MOST_SCALES)
    """For each row: the scales, and which of their bits are uninitialised."""


@inlined
def _lane_of(plan: Plan, index: int) -> int:
    """Of a row of sums, and of A. 64 rows take half of each quarter."""
    return index // 16 * _QUARTER + index % 16 if plan.rows * plan.folds == 64 else index


@native
def _load_b(issue: _Issue) -> None:
    """Each CTA of a pair holds half of N, and both use all."""
    warp = issue.warp
    op = issue.op
    plan = issue.plan
    factor = issue.core.b
    factor.reset(2 * plan.k if op.metadata else plan.k)
    descriptor = warp.value(op.b_descriptor, issue.lane)
    matrix = read_tcgen05_descriptor(
        warp, issue.lane, descriptor, plan.is_b_transposed, plan.b_bits, temporary(SharedMatrix)
    )
    cursor = open_jointly(temporary(Cursor), warp, op.shared, op.reading_b, 1 << issue.lane)
    zero_columns = warp.value(op.zero_columns, issue.lane)
    rows = plan.n // op.ctas
    for half in range(op.ctas):
        matrix.rank = issue.first_rank + half
        read_rows(
            cursor,
            issue.lane,
            matrix,
            plan.b_type,
            plan.b_bits,
            zero_columns >> 56 & 63,
            rows,
            factor,
            half * rows,
        )
        check_lines(cursor, issue.lane, factor)
    if zero_columns >> 39 & 1:
        _zero_columns(factor, plan, zero_columns)
    factor.decode_codes(plan.n, plan.b_type, False)


@native
def _zero_columns(factor: Factor, plan: Plan, descriptor: int) -> None:
    """Runs of columns that count as zeros alternate with runs that are used. Each fold has its own start."""
    zeros = (descriptor >> 40 & 0xFF) + 1
    used = (descriptor >> 48 & 0xFF) + 1
    width = plan.n // plan.folds
    for column in range(plan.n):
        fold = column // width
        position = (column % width + (descriptor >> 8 * fold & 0xFF)) % (zeros + used)
        if position < zeros if descriptor >> 32 + fold & 1 else position >= used:
            factor.is_unwritten[column] = 0
            for k in range(factor.k):
                factor.put_code(column, k, 0)


@native
def _load_a(issue: _Issue) -> None:
    """A row for each lane of D. In tensor memory each lane has its own."""
    warp = issue.warp
    op = issue.op
    plan = issue.plan
    factor = issue.core.a
    factor.reset(plan.k)
    if op.a:
        _load_a_from_cells(issue, op.a)
    else:
        descriptor = warp.value(op.a_descriptor, issue.lane)
        matrix = read_tcgen05_descriptor(
            warp, issue.lane, descriptor, plan.is_a_transposed, plan.a_bits, temporary(SharedMatrix)
        )
        matrix.rank = issue.cta.rank
        cursor = open_jointly(temporary(Cursor), warp, op.shared, op.reading_a, 1 << issue.lane)
        for fold in range(plan.folds):
            read_rows(
                cursor, issue.lane, matrix, plan.a_type, plan.a_bits, 0, plan.rows, factor, fold * plan.rows
            )
            check_lines(cursor, issue.lane, factor)
    factor.decode_codes(plan.rows * plan.folds, plan.a_type, False)
    for row in range(plan.rows * plan.folds if plan.is_negated else 0):
        factor.scale(row, 0, plan.k, -1.0)


@native
def _load_a_from_cells(issue: _Issue, place: Address) -> None:
    warp = issue.warp
    plan = issue.plan
    factor = issue.core.a
    address = address_in(warp, place, issue.lane)
    accessor = begin_tensor_access(temporary(Accessor), warp, issue.op.reading_cells, 1 << issue.lane)
    columns = plan.k * plan.a_bits // 32
    shift = 2 if plan.a_bits == 8 and plan.a_type.bits == 4 else 0
    for row in range(plan.rows * plan.folds):
        cells = access_cells(
            accessor,
            warp,
            issue.lane,
            issue.cta,
            (address >> 16) + _lane_of(plan, row),
            address & 0xFFFF,
            columns,
        )
        factor.is_unwritten[row] = has_set_bits(unwritten_cells(issue.cta, cells), 4 * columns)
        for k in range(plan.k):
            factor.put_code(
                row, k, load_bits(cells, k * plan.a_bits, plan.a_bits) >> shift & low_bits(plan.a_type.bits)
            )


@native
def _read_metadata(issue: _Issue, place: Address) -> None:
    """For wide types, lane 16i + 8h + g has half h of K for rows 16i + g and 16i + g + 8.

    Else each row has its own.
    """
    warp = issue.warp
    plan = issue.plan
    address = address_in(warp, place, issue.lane)
    accessor = begin_tensor_access(temporary(Accessor), warp, issue.op.reading_scales, 1 << issue.lane)
    is_wide = plan.sparse_bits > 8
    for row in range(plan.rows * plan.folds):
        lane = _lane_of(plan, row)
        for group in range(plan.k * plan.sparse_bits // (32 if is_wide else 16)):
            holder = lane & ~8 | 2 * (group & 4) if is_wide else lane
            column = (address & 0xFFFF) + (plan.selector if is_wide else group // 8)
            shift = 2 * (lane & 8) + 4 * (group & 3) if is_wide else 4 * (group & 7)
            cell = access_cells(accessor, warp, issue.lane, issue.cta, (address >> 16) + holder, column, 1)
            nibble = pointer(U32, cell)[0] >> shift & 15
            is_unwritten = pointer(U32, unwritten_cells(issue.cta, cell))[0] >> shift & 15 != 0
            issue.core.a.is_unwritten[row] |= is_unwritten
            is_valid = place_sparse(issue.core, row, group, nibble, plan.sparse_bits)
            if (
                not is_valid
                and not is_unwritten
                and not is_zero_group(issue.core, row, group, plan.sparse_bits)
            ):
                raise lane_fault(
                    warp,
                    issue.lane,
                    "run-bounds",
                    f"the metadata of a sparse matrix has the bits {nibble:04b}, which place no elements",
                )


@native
def _read_scales(issue: _Issue, is_of_a: bool, quarter: int, first: int, rows: int) -> None:
    """Of some rows, from the copy in one quarter of the lanes. Every four scales take a set of columns."""
    warp = issue.warp
    plan = issue.plan
    address = (
        address_in(warp, issue.op.a_scales if is_of_a else issue.op.b_scales, issue.lane) & _SCALE_ADDRESS
    )
    if address & 1:
        raise lane_fault(
            warp,
            issue.lane,
            "run-misaligned",
            f"block scales cannot start at the odd column {address & 0xFFFF}",
        )
    is_flat = is_of_a and plan.has_a_lane_for_each_scale
    each = 1 if is_flat else 4 if is_of_a else max(4, (rows + 127) // 128 * 4)
    accessor = begin_tensor_access(temporary(Accessor), warp, issue.op.reading_scales, 1 << issue.lane)
    for row in range(rows):
        lane = (address >> 16) + _QUARTER * quarter + (first + row) % _QUARTER
        cell = 0
        for index in range(plan.scale_count):
            byte = (plan.a_scale_id if is_of_a else plan.b_scale_id) + index
            if not index or not byte % 4:
                column = (address & 0xFFFF) + (0 if is_flat else (first + row) // _QUARTER) + byte // 4 * each
                cell = access_cells(accessor, warp, issue.lane, issue.cta, lane, column, 1)
            place = 2 * (row * plan.scale_count + index)
            issue.scales[place] = pointer(U8, cell)[byte % 4]
            issue.scales[place + 1] = pointer(U8, unwritten_cells(issue.cta, cell))[byte % 4]


@native
def _apply_scales(issue: _Issue, factor: Factor, first: int, rows: int) -> None:
    count = issue.plan.scale_count
    for row in range(rows):
        for index in range(count):
            place = 2 * (row * count + index)
            scale = decode_narrow(issue.plan.scale_form, issue.scales[place])
            factor.scale(first + row, index * factor.k // count, factor.k // count, scale)
            factor.is_unwritten[first + row] |= issue.scales[place + 1] != 0


@native
def _scale_quarter(issue: _Issue, first: int, rows: int) -> None:
    """For the rows of D in one quarter of the lanes, which reads its own copy of all scales."""
    plan = issue.plan
    quarter = _lane_of(plan, first) // _QUARTER
    _read_scales(issue, True, quarter, first % plan.rows, rows)
    _apply_scales(issue, issue.core.a, first, rows)
    fold = first // plan.rows
    width = plan.n // plan.folds
    _read_scales(issue, False, quarter, 0, width)
    size = 2 * width * plan.scale_count
    if issue.scaled_fold == fold and are_bytes_equal(
        address_of(issue.scales), address_of(issue.applied_scales), size
    ):
        return
    if issue.scaled_fold >= 0:
        _load_b(issue)
    _apply_scales(issue, issue.core.b, fold * width, width)
    copy_bytes(address_of(issue.applied_scales), address_of(issue.scales), size)
    issue.scaled_fold = fold


@native
def _find_cells(issue: _Issue, accessor: Accessor, row: int) -> int:
    """Check the write of a row of D. Gives the address of its cells on the host, or 0 if it is disabled."""
    warp = issue.warp
    op = issue.op
    lane = _lane_of(issue.plan, row)
    word = 4 * (issue.cta.rank - issue.first_rank) + lane // _QUARTER
    if op.disabled and warp.value(op.disabled[word], issue.lane) >> lane % _QUARTER & 1:
        return 0
    address = address_in(warp, op.d, issue.lane)
    width = issue.plan.n // issue.plan.folds
    return access_cells(
        accessor, warp, issue.lane, issue.cta, (address >> 16) + lane, address & 0xFFFF, width
    )


@native
def _accumulate_rows(issue: _Issue, accessor: Accessor, first_row: int) -> None:
    """As many as the core takes at once. A sum of 16 bits has a column of its own too."""
    plan = issue.plan
    core = issue.core
    width = plan.n // plan.folds
    first_column = first_row // plan.rows * width
    adds_d = issue.warp.value(issue.op.adds_d, issue.lane) != 0
    cells = temporary_array(int, MOST_SUMS // PANEL)
    codes = temporary_array(U32, MOST_SUMS)
    for row in range(rows_at_once(core, width)):
        cells[row] = _find_cells(issue, accessor, first_row + row)
        if cells[row] and adds_d:
            copy_bytes(address_of(codes) + 4 * row * pitch_of(width), cells[row], 4 * width)
        else:
            fill_bytes(address_of(codes) + 4 * row * pitch_of(width), 0, 4 * width)
    multiply_rows(core, first_row, first_column, codes, width)
    mask = low_bits(plan.d_type.bits)
    kept = mask if adds_d else 0
    in_b = pointer(U8, address_of(core.b.is_unwritten) + first_column)
    for row in range(rows_at_once(core, width)):
        if not cells[row]:
            continue
        copy_bytes(cells[row], address_of(codes) + 4 * row * pitch_of(width), 4 * width)
        unwritten = pointer(U32, unwritten_cells(issue.cta, cells[row]))
        in_a = core.a.is_unwritten[first_row + row]
        for column in range(width):
            unwritten[column] = mask if unwritten[column] & kept | in_a | in_b[column] else 0


@native
def _shift_a(issue: _Issue, place: Address) -> None:
    """`.ashift` moves A once the product has read it."""
    warp = issue.warp
    op = issue.op
    plan = issue.plan
    if op.ctas * plan.rows < TENSOR_LANES:
        raise lane_fault(warp, issue.lane, "run-bounds", ".ashift needs an M of 128 or 256")
    if plan.rows * plan.folds < TENSOR_LANES:
        raise unsupported(".ashift of a sparse A with 64 rows in each CTA")
    column = address_in(warp, place, issue.lane) & 0xFFFF
    shift_rows(warp, issue.lane, issue.cta, op.reading_cells, op.writing, column, plan.k * plan.a_bits // 32)


@native
def _multiply_in_cta(issue: _Issue) -> None:
    warp = issue.warp
    op = issue.op
    plan = issue.plan
    _load_a(issue)
    if op.metadata:
        _read_metadata(issue, op.metadata)
    total = plan.rows * plan.folds
    for first in range(0, total, total // 4):
        if plan.scale_count:
            _scale_quarter(issue, first, total // 4)
        accessor = begin_tensor_access(temporary(Accessor), warp, op.writing, 1 << issue.lane)
        for row in range(first, first + total // 4, rows_at_once(issue.core, plan.n // plan.folds)):
            _accumulate_rows(issue, accessor, row)
    if op.a and op.shifts_a:
        _shift_a(issue, op.a)


@handler
def _run_product(warp: Warp, op: _TensorProduct, lanes: int) -> None:
    issue = temporary(_Issue)
    issue.warp = warp
    issue.op = op
    core = issue.core = tensor_core(warp)
    for lane in bits_of(lanes):
        bits = warp.value(op.descriptor, lane) & 0xFFFFFFFF
        generation = warp.launch.generation
        plan = read_plan(
            bits, op.kind_name, op.ctas, op.is_stationary, op.metadata is not None, op.scale_block, generation
        )
        issue.lane = lane
        issue.plan = plan
        issue.first_rank = first_of_group(warp, lane, op.ctas)
        issue.scaled_fold = -1
        core.is_sparse = op.metadata is not None
        core.method = plan.method
        core.kept_bits = plan.kept_bits
        core.block = plan.block
        core.saturates = plan.saturates
        core.c_type = core.d_type = plan.d_type
        core.weight = power_of_two(-op.shift_of_d)
        _load_b(issue)
        for rank in range(issue.first_rank, issue.first_rank + op.ctas):
            issue.cta = warp.cta.cluster.ctas[rank]
            _multiply_in_cta(issue)
        warp.launch.spend(op.ctas * plan.rows * plan.n * plan.k // PRODUCTS_PER_INSTRUCTION)
    if warp.launch.has_timeline:
        warp.launch.host.mark(warp, "tcgen05.mma", "product", "")


def _multiply(reader: Reader) -> None:
    if reader.has("decompress::lut::b"):
        raise unsupported("decompress::lut::b, whose tables the ISA does not lay out")
    ctas = cta_group(reader)
    is_stationary = reader.has("ws")
    kind = reader.need(*(f"kind::{kind}" for kind in FACTORS)).removeprefix("kind::")
    reader.skip("collector::")
    fields: dict[str, object] = (
        {"a": reader.address(1, Space.TENSOR)}
        if reader.item(1).kind == "["
        else {"a_descriptor": reader.value(1, "b64")}
    )
    position = 3
    if reader.has("sp"):
        fields["metadata"] = reader.address(3, Space.TENSOR)
        position += 1
    fields["descriptor"] = reader.value(position, "b32")
    position += 1
    if kind.startswith("mx"):
        reader.need("block_scale")
        fields["scale_block"] = _BLOCKS.get(reader.take(*_BLOCKS), 32)
        fields["a_scales"] = reader.address(position, Space.TENSOR)
        fields["b_scales"] = reader.address(position + 1, Space.TENSOR)
        position += 2
    elif reader.item(position).kind == "{":
        fields["disabled"] = reader.values(position, "b32", 4 * ctas)
        position += 1
    has_last = (
        reader.count(position + 1, position + 1 + (is_stationary or kind in ("f16", "tf32"))) > position + 1
    )
    shift = reader.number(position + 1) if has_last and not is_stationary else 0
    if not 0 <= shift <= 15 or (is_stationary and (ctas == 2 or kind.startswith("mx"))):
        raise malformed("the scale of D is from 0 to 15, and .ws is for one CTA without block scales")
    reader.emit(
        _run_product,
        kind_name=kind,
        ctas=ctas,
        is_stationary=is_stationary,
        shifts_a="a" in fields and not is_stationary and reader.has("ashift"),
        d=reader.address(0, Space.TENSOR),
        b_descriptor=reader.value(2, "b64"),
        adds_d=reader.condition(position),
        shift_of_d=shift,
        zero_columns=reader.value(position + 1, "b64") if has_last and is_stationary else ZERO,
        shared=Place(Space.SHARED_CLUSTER, ZERO, 0),
        reading_a=reader.kind(agent=Agent.TCGEN05_READ_OF_A, proxy=Proxy.ASYNC),
        reading_b=reader.kind(agent=Agent.TCGEN05_MMA, proxy=Proxy.ASYNC),
        reading_cells=reader.kind(agent=Agent.TCGEN05_MMA, proxy=Proxy.NONE),
        reading_scales=reader.kind(agent=Agent.TCGEN05_MMA, proxy=Proxy.NONE, reads_scales=True),
        writing=reader.kind(agent=Agent.TCGEN05_MMA, proxy=Proxy.NONE, writes=True),
        **fields,
    )


DECODERS: dict[str, Decoder] = {"tcgen05.mma": _multiply}
