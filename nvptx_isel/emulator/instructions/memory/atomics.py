"""`atom` and `red`."""

from ...base.addresses import Space
from ...base.faults import unsupported
from ...checks.accesses import SCOPES, AccessKind, Scope
from ...machine.cursors import (
    Cursor,
    begin_lane,
    check_alignment,
    check_race,
    displaced,
    locate,
    open_for_lanes,
)
from ...machine.faults import lane_fault
from ...machine.state import Warp
from ...native import handler, native
from ...native.primitives import (
    address_of,
    are_bytes_equal,
    bits_of,
    copy_bytes,
    count_ones,
    temporary,
    temporary_array,
)
from ...numbers.packing import has_set_bits
from ..arithmetic.floats import FLOATS
from ..decoding.reader import SHARED, Decoder, Reader
from .loads import MOST_BYTES, Transfer, elements, get_elements, polled, put_elements
from .reductions import REDUCTIONS, Reduction, reduction_of, update_bytes

_EFFORT = 24
"""Of one lane's update, in simple instructions."""
_TYPES = (
    "b16",
    "b32",
    "b64",
    "b128",
    "u32",
    "u64",
    "s32",
    "s64",
    "f16",
    "bf16",
    "f16x2",
    "bf16x2",
    "f32",
    "f64",
)


class _Atomic(Transfer):
    reduction: Reduction
    global_reduction: Reduction
    failure: AccessKind | None
    """A `cas` that finds another value only reads."""
    has_results: bool


@native
def _is_refused(warp: Warp, op: _Atomic, cursor: Cursor, failing: Cursor, lane: int, address: int) -> bool:
    """Whether a `cas` fails."""
    assert op.failure
    size = op.count * op.size
    wanted = address_of(temporary_array(int, 2 * MOST_BYTES // 8))
    if get_elements(warp, op, op.count, lane, wanted, wanted + MOST_BYTES):
        warp.steering(op.sources[op.count], 1 << lane)
    if are_bytes_equal(wanted, cursor.data + address, size):
        return False
    if not failing.kind:
        open_for_lanes(failing, warp, op.place, op.failure, warp.lanes)
    begin_lane(failing, lane)
    locate(failing, lane, address, size)
    check_race(failing, address, size, 0)
    return True


@handler
def _run_atomic(warp: Warp, op: _Atomic, lanes: int) -> None:
    place = op.place
    cursor = open_for_lanes(temporary(Cursor), warp, place, op.kind, lanes)
    warp.launch.spend(_EFFORT * count_ones(lanes))
    failing = temporary(Cursor)
    bases = warp.steering(place.base, lanes)
    size = op.count * op.size
    operand = address_of(temporary_array(int, 2 * MOST_BYTES // 8))
    old = address_of(temporary_array(int, 2 * MOST_BYTES // 8))
    for lane in bits_of(lanes):
        address = displaced(warp, place, bases[lane])
        check_alignment(warp, lane, place.space, address, size, "")
        begin_lane(cursor, lane)
        locate(cursor, lane, address, size)
        if not cursor.shadow:
            raise lane_fault(warp, lane, "run-bounds", "an atomic operation cannot be on the thread's stack")
        get_elements(warp, op, 0, lane, operand, operand + MOST_BYTES)
        has_unwritten = False
        if op.has_results:
            copy_bytes(old, cursor.data + address, size)
            has_unwritten = cursor.unwritten != 0 and has_set_bits(cursor.unwritten + address, size)
        if has_unwritten:
            copy_bytes(old + MOST_BYTES, cursor.unwritten + address, size)
        if not op.failure or not _is_refused(warp, op, cursor, failing, lane, address):
            reduction = op.global_reduction if cursor.region else op.reduction
            update_bytes(cursor, lane, address, size, reduction, operand, operand + MOST_BYTES)
        if op.has_results:
            put_elements(warp, op, lane, old, old + MOST_BYTES if has_unwritten else 0)


def _atomic(reader: Reader) -> None:
    order = reader.take("relaxed", "acquire", "release", "acq_rel")
    scope = SCOPES.get(reader.take(*SCOPES), Scope.GPU)
    space = reader.space(Space.GLOBAL, *SHARED)
    operation = reader.need(*REDUCTIONS, "exch", "cas")
    found = elements(reader, *_TYPES)
    if found.type in FLOATS and operation not in ("add", "min", "max", "exch"):
        raise unsupported(f".{operation} on floats")
    flushes = not reader.has("noftz") and found.type == "f32"
    first = int(reader.key == "atom")
    last = first + (2 if operation == "cas" else 1)
    reader.count(last + 1, last + 1 + reader.skip_cache_hints())
    sources = [
        one for position in range(last, first, -1) for one in reader.values(position, found.type, found.lanes)
    ]
    acquires = order in ("acquire", "acq_rel")
    releases = order in ("release", "acq_rel")
    update = "exch" if operation == "cas" else operation
    reader.emit(
        _run_atomic,
        polls=polled(space),
        is_strong=True,
        place=reader.address(first, space, is_written=True),
        kind=reader.kind(
            scope=scope,
            writes=True,
            is_update=True,
            takes_a_ticket=operation in ("add", "inc", "dec"),
            observes=bool(first),
            acquires=acquires,
            releases=releases,
        ),
        failure=reader.kind(scope=scope, observes=True, acquires=acquires) if operation == "cas" else None,
        reduction=reduction_of(update, found.type),
        global_reduction=reduction_of(update, found.type, flushes),
        sources=sources,
        results=reader.results(0, found.type, found.lanes) if first else [],
        has_results=bool(first),
        mask=-1,
        **found.fields,
    )


DECODERS: dict[str, Decoder] = {"atom": _atomic, "red": _atomic}
