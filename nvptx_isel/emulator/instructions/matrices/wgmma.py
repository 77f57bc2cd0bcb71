"""Hopper's `wgmma`. It is done when it is issued, and its registers are watched until its wait."""

from ...base.addresses import Space
from ...base.faults import malformed, unsupported
from ...base.threads import WARPGROUP, WHOLE_WARP
from ...checks.accesses import AccessKind, Agent, Proxy
from ...checks.accessors import add_partner
from ...checks.practices import Practice
from ...checks.state import GroupKind
from ...checks.threads import commit_group, wait_for_wgmma
from ...machine.code import Address, Op, Watch
from ...machine.cursors import Cursor, open_jointly
from ...machine.faults import lane_fault
from ...machine.splits import block, has_gathered_all
from ...machine.state import Warp, is_same_site
from ...machine.watching import update_watching
from ...native import Inline, handler, native
from ...native.primitives import address_of, fill_bytes, size_of, temporary, temporary_array
from ...numbers.factors import ELEMENT_TYPES, Factor
from ..copies.groups import GroupOp, read_pending
from ..decoding.reader import Decoder, Reader
from ..decoding.steps import ZERO, Place
from .accumulators import multiply_into_registers
from .fragments import INTEGERS, Product, fragment, load_factor, method_fields, prepare_core, read_metadata
from .mma import sparse_fields
from .shared_matrices import SharedMatrix, check_lines, read_matrix_descriptor, read_rows

_SHAPES = {f"m64n{n}k{k}": (n, k) for n in range(8, 257, 8) for k in (8, 16, 32, 64, 256)}
_FACTORS = "f16", "bf16", "tf32", "e4m3", "e5m2", "u8", "s8", "b1"
_HOPPER_BITS = 0x3FFF | 0x3FFF << 16 | 0x3FFF << 32 | 7 << 49 | -1 << 62
_WARP_ROWS = 16


class _GroupProduct(Product):
    a_descriptor: int
    """It is 0 if A is in registers."""
    b_descriptor: int
    is_a_transposed: bool
    is_b_transposed: bool
    is_negated: bool
    adds_c: int
    shared: Address
    reading: AccessKind
    in_flight: Watch
    """It reads the registers of A, and writes those of D."""


@handler
def _run_join(warp: Warp, op: Op, lanes: int) -> None:
    if not has_gathered_all(warp, op, lanes):
        return
    if warp.index | WARPGROUP - 1 >= len(warp.cta.warps):
        raise lane_fault(
            warp,
            0,
            "run-barrier",
            f"wgmma needs a whole warpgroup of 128 threads, and the CTA has {warp.launch.threads}",
        )
    warp.wgmmas += 1
    warp.launch.changes += 1
    if _has_group_joined(warp):
        time = warp.launch.checker.tick()
        for index in range(WARPGROUP):
            warp.cta.warps[warp.index & -WARPGROUP | index].wgmma_time = time


@native
def _has_group_joined(warp: Warp) -> bool:
    for index in range(WARPGROUP):
        if warp.cta.warps[warp.index & -WARPGROUP | index].wgmmas < warp.wgmmas:
            return False
    return True


@native
def _watch(warp: Warp, op: _GroupProduct) -> None:
    registers = op.in_flight
    warp.wgmma_last_group = warp.wgmma_commits + 1
    for index in range(registers.read_count + registers.write_count):
        is_factor = index < registers.read_count
        watched = warp.frame.watched[
            registers.reads[index] if is_factor else registers.writes[index - registers.read_count]
        ]
        if watched.touched_before > warp.wgmma_fences or not warp.wgmma_fences:
            warp.report_practice(0, Practice.NO_WGMMA_FENCE, None)
        watched.group = warp.wgmma_last_group
        watched.wgmma = op.site
        watched.is_factor = is_factor
    update_watching(warp)


@native
def _begin_reading(cursor: Cursor, warp: Warp, op: _GroupProduct) -> Cursor:
    open_jointly(cursor, warp, op.shared, op.reading, WHOLE_WARP)
    if cursor.accessor.warp:
        cursor.accessor.access.time = warp.wgmma_time
    return cursor


@native
def _is_b_of_the_group(warp: Warp, op: _GroupProduct) -> bool:
    """Whether the other warps of the group have yet to run this very product, and have the same B."""
    for index in range(1, WARPGROUP):
        other = warp.cta.warps[warp.index ^ index]
        if other.wgmmas_run != warp.wgmmas_run - 1 or not is_same_site(other.op.site, op.site):
            return False
        if other.register(op.b_descriptor).values[0] != warp.value(op.b_descriptor, 0):
            return False
    return True


@native
def _load_b(warp: Warp, op: _GroupProduct, factor: Factor) -> None:
    """As a rule the first warp of a group reads it for all four, and enters the reads of all."""
    descriptor = warp.value(op.b_descriptor, 0)
    is_loaded = factor.read_at != 0 and factor.source == descriptor
    is_checked = warp.b_checked_at == warp.wgmma_time or not warp.launch.checker.is_on
    if is_loaded and is_checked:
        return
    cursor = _begin_reading(temporary(Cursor), warp, op)
    if not is_loaded:
        matrix = read_matrix_descriptor(
            warp, 0, descriptor & _HOPPER_BITS, op.is_b_transposed, temporary(SharedMatrix)
        )
        factor.reset(factor.k)
        read_rows(cursor, 0, matrix, op.b.type, op.b.bits, 0, op.n, factor, 0)
        factor.decode_codes(op.n, op.b.type, False)
        factor.read_at = warp.wgmma_time
        factor.source = descriptor
    if is_checked:
        return
    others = temporary_array(Inline[Cursor], WARPGROUP)
    fill_bytes(address_of(others), 0, WARPGROUP * size_of(Cursor))
    for index in range(1, WARPGROUP if _is_b_of_the_group(warp, op) else 0):
        other = warp.cta.warps[warp.index ^ index]
        other.b_checked_at = warp.wgmma_time
        add_partner(cursor.accessor, _begin_reading(others[index], other, op).accessor)
    check_lines(cursor, 0, factor)


@native
def _load_a(warp: Warp, op: _GroupProduct, factor: Factor) -> None:
    if not op.a_descriptor:
        load_factor(warp, op.a, _WARP_ROWS, factor, op.method, False)
        return
    cursor = _begin_reading(temporary(Cursor), warp, op)
    descriptor = warp.value(op.a_descriptor, 0) & _HOPPER_BITS
    matrix = read_matrix_descriptor(warp, 0, descriptor, op.is_a_transposed, temporary(SharedMatrix))
    first = _WARP_ROWS * (warp.index % WARPGROUP)
    read_rows(cursor, 0, matrix, op.a.type, op.a.bits, first, _WARP_ROWS, factor, 0)
    check_lines(cursor, 0, factor)
    factor.decode_codes(_WARP_ROWS, op.a.type, False)


@handler
def _run_product(warp: Warp, op: _GroupProduct, lanes: int) -> None:
    """Each warp has 16 rows of A and of D. It waits until its whole warpgroup has come."""
    if not _has_group_joined(warp):
        block(warp, op, lanes)
        return
    warp.wgmmas_run += 1
    warp.launch.changes += 1
    core = prepare_core(warp, op, warp.wgmma_time)
    _load_b(warp, op, core.b)
    _load_a(warp, op, core.a)
    for row in range(_WARP_ROWS if op.is_negated else 0):
        core.a.scale(row, 0, op.k, -1.0)
    if op.metadata:
        read_metadata(warp, op, core)
    multiply_into_registers(warp, op, core, warp.value(op.adds_c, 0) != 0)
    _watch(warp, op)
    if warp.launch.has_timeline:
        warp.launch.host.mark(warp, "wgmma", "product", "")


@handler
def _run_fence(warp: Warp, op: Op, lanes: int) -> None:
    warp.wgmma_fences += 1


@handler
def _run_commit(warp: Warp, op: Op, lanes: int) -> None:
    if has_gathered_all(warp, op, lanes):
        commit_group(warp.order, 1, GroupKind.WGMMA)
        warp.wgmma_commits += 1


@handler
def _run_wait(warp: Warp, op: GroupOp, lanes: int) -> None:
    """One warp's wait may stand for its group, so the others first do their parts."""
    if not has_gathered_all(warp, op, lanes):
        return
    first = warp.index & -WARPGROUP
    for index in range(first, min(first + WARPGROUP, len(warp.cta.warps))):
        if warp.cta.warps[index].wgmmas_run < warp.wgmmas_run:
            block(warp, op, lanes)
            return
    wait_for_wgmma(warp.order, op.pending)
    warp.wgmma_done = max(warp.wgmma_done, warp.wgmma_commits - op.pending)
    update_watching(warp)


def _multiply(reader: Reader) -> None:
    reader.need_all("sync", "aligned")
    is_sparse = reader.has("sp")
    n, k = _SHAPES[reader.need(*_SHAPES)]
    d_type = reader.need("f16", "f32", "s32")
    a_type = reader.need(*_FACTORS)
    b_type = reader.need(*_FACTORS)
    bits = ELEMENT_TYPES[a_type].bits
    stored_k = k // 2 if is_sparse else k
    is_mixed = (
        len({one in INTEGERS for one in (d_type, a_type, b_type)}) > 1 or ELEMENT_TYPES[b_type].bits != bits
    )
    if stored_k * bits != 256 or is_mixed:
        raise unsupported("this form of wgmma")
    is_in_registers = reader.item(1).kind == "{"
    fields = method_fields(reader, a_type, stored_k, is_by_warp=False)
    if is_sparse:
        fields |= sparse_fields(reader, "sp", 3)
    if not is_in_registers:
        fields["a_descriptor"] = reader.value(1, "b64")
    position = 5 if is_sparse else 3
    signs = 0 if d_type == "s32" else 2
    turns = 2 - is_in_registers if bits == 16 else 0
    immediates = [
        reader.number(one) for one in range(position + 1, reader.count(position + 1 + signs + turns))
    ]
    if not {*immediates[:signs]} <= {1, -1}:
        raise malformed("the scales of A and B must be 1 or -1")
    count = n * ELEMENT_TYPES[d_type].bits // 64
    sources = {"adds_c": reader.condition(position), "b_descriptor": reader.value(2, "b64")}
    reader.emit(_run_join)
    reader.emit(
        _run_product,
        m=_WARP_ROWS,
        n=n,
        k=stored_k,
        a=fragment(reader.values(1, "b32", 4) if is_in_registers else [], a_type),
        b=fragment([], b_type),
        c=fragment(reader.values(0, "b32", count), d_type),
        results=reader.results(0, "b32", count),
        result_count=count,
        d_type=ELEMENT_TYPES[d_type],
        is_a_transposed=turns == 2 and bool(immediates[-2]),
        is_b_transposed=bool(turns and immediates[-1]),
        is_negated=immediates[:signs].count(-1) == 1,
        shared=Place(Space.SHARED_CLUSTER, ZERO, 0),
        reading=reader.kind(agent=Agent.WGMMA, proxy=Proxy.ASYNC),
        in_flight=None,
        **sources,
        **fields,
    )


def _fence(reader: Reader) -> None:
    reader.need_all("sync", "aligned")
    reader.emit(_run_fence)


def _commit(reader: Reader) -> None:
    reader.need_all("sync", "aligned")
    reader.emit(_run_commit)


def _wait(reader: Reader) -> None:
    reader.need_all("sync", "aligned")
    reader.emit(_run_wait, pending=read_pending(reader))


DECODERS: dict[str, Decoder] = {
    "wgmma.mma_async": _multiply,
    "wgmma.fence": _fence,
    "wgmma.commit_group": _commit,
    "wgmma.wait_group": _wait,
}
