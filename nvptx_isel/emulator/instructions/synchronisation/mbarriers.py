"""`mbarrier`, and the arrivals that asynchronous work makes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...checks.accesses import SCOPES, AccessKind, Agent, Scope
from ...checks.barriers import arrive_at_mbarrier, complete_on_mbarrier, pass_mbarrier
from ...checks.threads import completion
from ...machine.code import Address, Op, Polls
from ...machine.cursors import displaced, with_rank
from ...machine.mbarriers import (
    MOST_COUNT,
    barrier_fault,
    bring_bytes,
    check_multicast,
    count_arrivals,
    expect_bytes,
    initialise,
    invalidate,
    lanes_in_this_phase,
    use_barrier,
)
from ...machine.state import Mbarrier, Warp, is_same_site
from ...native import handler, native
from ...native.primitives import bits_of, count_ones, lowest_bit, words_equal_to
from ..arithmetic.bits import both
from ..decoding.reader import SHARED, Decoder, Reader
from ..decoding.steps import NOWHERE, ZERO, Operand, Place, constant_operand

_PENDING_BITS = 20
"""A state holds the phase above the pending count."""


class _OnBarrier(Op):
    act: Callable[[Warp, _OnBarrier, int, int, int], None]
    """It is given lanes with one address and one operand, and those two."""
    place: Address
    kind: AccessKind
    operand: int
    multicast: int
    """The register with the mask of CTAs, if there is one."""
    second_result: int
    scope: Scope
    is_relaxed: bool
    is_v1: bool
    expects: bool
    drops: bool
    must_not_end: bool
    by_parity: bool
    is_conditional: bool
    agents: int
    """A bit for each `Agent` whose completion makes the arrival."""
    is_counted: bool
    """Whether the barrier's count has that arrival."""
    track: str


@handler
def _run_on_barriers(warp: Warp, op: _OnBarrier, lanes: int) -> None:
    bases = warp.steering(op.place.base, lanes)
    operands = warp.steering(op.operand, lanes)
    while lanes:
        lane = lowest_bit(lanes)
        alike = words_equal_to(bases, bases[lane]) & words_equal_to(operands, operands[lane]) & lanes
        address = displaced(warp, op.place, bases[lane])
        operand = operands[lane]
        if op.multicast:
            masks = warp.steering(op.multicast, lanes)
            alike &= words_equal_to(masks, masks[lane])
            for rank in bits_of(check_multicast(warp, lane, masks[lane])):
                op.act(warp, op, alike, with_rank(address, rank), operand)
        else:
            op.act(warp, op, alike, address, operand)
        lanes &= ~alike


@handler
def _initialise(warp: Warp, op: _OnBarrier, lanes: int, address: int, count: int) -> None:
    initialise(warp, lanes, op.place, op.kind, address, count, op.is_v1)


@handler
def _invalidate(warp: Warp, op: _OnBarrier, lanes: int, address: int, operand: int) -> None:
    invalidate(warp, lanes, op.place, op.kind, address)


@handler
def _count_bytes(warp: Warp, op: _OnBarrier, lanes: int, address: int, size: int) -> None:
    barrier = use_barrier(warp, lanes, op.place, op.kind, address, True)
    if op.expects:
        expect_bytes(warp, lowest_bit(lanes), barrier, size * count_ones(lanes))
    else:
        bring_bytes(warp, lowest_bit(lanes), barrier, size * count_ones(lanes), None)


@handler
def _arrive(warp: Warp, op: _OnBarrier, lanes: int, address: int, operand: int) -> None:
    barrier = use_barrier(warp, lanes, op.place, op.kind, address, True)
    count = 1 if op.expects else operand
    if op.expects:
        expect_bytes(warp, lowest_bit(lanes), barrier, operand * count_ones(lanes))
    state = warp.register(op.result)
    while lanes:
        some = lanes_in_this_phase(barrier, lanes, count)
        lanes &= ~some
        phase = barrier.phase
        pending = barrier.pending
        for lane in bits_of(some if op.result else 0):
            state.put(lane, phase << _PENDING_BITS | pending & MOST_COUNT, 0)
            pending -= count
        warp.launch.checker.tick()
        arrive_at_mbarrier(warp.order, some, barrier.order, op.site, op.scope, op.is_relaxed)
        barrier.expected -= count * count_ones(some) if op.drops else 0
        count_arrivals(warp, lowest_bit(some), barrier, count * count_ones(some), "")
        if op.must_not_end and barrier.phase != phase:
            raise barrier_fault(
                warp,
                lowest_bit(some),
                barrier.cta,
                barrier.offset,
                "ends its phase on an arrival that says .noComplete",
            )


@handler
def _arrive_when_done(warp: Warp, op: _OnBarrier, lanes: int, address: int, operand: int) -> None:
    barrier = use_barrier(warp, lanes, op.place, op.kind, address, op.agents != 1 << Agent.CP_ASYNC)
    barrier.pending += 0 if op.is_counted else count_ones(lanes)
    while lanes:
        some = lanes_in_this_phase(barrier, lanes, 1)
        lanes &= ~some
        complete_on_mbarrier(
            warp.order, barrier.order, op.site, completion(warp.order, some, op.agents), False
        )
        count_arrivals(warp, lowest_bit(some), barrier, count_ones(some), op.track)


@handler
def _test(warp: Warp, op: _OnBarrier, lanes: int, address: int, operand: int) -> None:
    barrier = use_barrier(warp, lanes, op.place, op.kind, address, False)
    phase = barrier.conditional_phase if op.is_conditional else barrier.phase
    wanted = operand & 1 if op.by_parity else operand >> _PENDING_BITS
    is_over = phase & 1 != wanted if op.by_parity else phase > wanted
    if is_over:
        pass_mbarrier(warp.order, lanes, barrier.order, op.site, op.scope, op.is_relaxed)
    _note_wait(warp, op, barrier, wanted, is_over)
    warp.register(op.second_result).fill(barrier.was_reported, lanes)
    warp.register(op.result).fill(is_over, lanes)


@native
def _note_wait(warp: Warp, op: _OnBarrier, barrier: Mbarrier, wanted: int, is_over: bool) -> None:
    """For a report of a deadlock, and for the timeline."""
    kept = 0
    for wait in warp.failed_waits:
        if wait.barrier is not barrier and not (is_over and is_same_site(wait.site, op.site)):
            warp.failed_waits[kept] = wait
            kept += 1
    warp.failed_waits.truncate(kept)
    if not is_over:
        wait = warp.failed_waits.add(warp.launch.heap)
        wait.site = op.site
        wait.barrier = barrier
        wait.wanted = wanted
        wait.is_parity = op.by_parity
    if warp.launch.has_timeline:
        warp.launch.host.begin_wait(warp)
        if is_over:
            warp.launch.host.end_wait(warp, barrier.ended_by)


@handler
def _check_layout(warp: Warp, op: _OnBarrier, lanes: int, address: int, operand: int) -> None:
    barrier = use_barrier(warp, lanes, op.place, op.kind, address, False)
    warp.register(op.result).fill(barrier.is_v1 == op.is_v1, lanes)


def barrier_kind(reader: Reader, **fields: Any) -> AccessKind:
    """To the checker, `init` and `inval` write an mbarrier, and all else reads it."""
    return AccessKind(
        site=reader.site, is_mbarrier=True, is_collective=True, stores_a_constant=True, **fields
    )


def _emit(reader: Reader, act: object, place: Place, operand: Operand = ZERO, **fields: Any) -> None:
    reader.emit(
        _run_on_barriers, act=act, place=place, operand=operand, **{"kind": barrier_kind(reader), **fields}
    )


def _address(reader: Reader, position: int) -> Place:
    reader.need("b64")
    return reader.address(position, reader.space(*SHARED))


def _order(reader: Reader, usual: str) -> dict[str, Any]:
    is_relaxed = reader.take(usual, "relaxed") == "relaxed"
    return {"is_relaxed": is_relaxed, "scope": SCOPES.get(reader.take("cta", "cluster"), Scope.CTA)}


def _multicast(reader: Reader) -> dict[str, Operand]:
    return (
        {"multicast": reader.value(len(reader.items) - 1, "b32")}
        if reader.has("multicast::cluster::32b")
        else {}
    )


def _decode_init(reader: Reader) -> None:
    is_v1 = reader.take("layout::v0", "layout::v1") == "layout::v1"
    reader.count(2)
    _emit(
        reader,
        _initialise,
        _address(reader, 0),
        reader.value(1, "u32"),
        is_v1=is_v1,
        kind=barrier_kind(reader, writes=True),
    )


def _decode_inval(reader: Reader) -> None:
    reader.count(1)
    _emit(reader, _invalidate, _address(reader, 0), kind=barrier_kind(reader, writes=True, invalidates=True))


def _decode_bytes(reader: Reader) -> None:
    _order(reader, "relaxed")
    multicast = _multicast(reader)
    reader.count(2 + len(multicast))
    _emit(
        reader,
        _count_bytes,
        _address(reader, 0),
        reader.value(1, "u32"),
        expects="expect" in reader.key,
        **multicast,
    )


def _decode_arrive(reader: Reader) -> None:
    expects = reader.has("expect_tx")
    multicast = _multicast(reader)
    has_operand = reader.count(2 + expects + len(multicast), 3 + len(multicast)) == 3 + len(multicast)
    _emit(
        reader,
        _arrive,
        _address(reader, 1),
        reader.value(2, "u32") if has_operand else constant_operand(1),
        result=reader.result(0, "b64"),
        expects=expects,
        drops=reader.key.endswith("drop"),
        must_not_end=reader.has("noComplete"),
        **_order(reader, "release"),
        **multicast,
    )


def _decode_wait(reader: Reader) -> None:
    by_parity = reader.has("parity")
    is_over, is_reported = reader.pair("pred")
    position = 1 if reader.item(1).kind == "[" else 2
    reader.count(position + 2, position + 3)
    _emit(
        reader,
        _test,
        _address(reader, position),
        reader.value(position + 1, "u32" if by_parity else "b64"),
        polls=Polls.SHARED,
        is_strong=True,
        result=is_over,
        second_result=is_reported,
        by_parity=by_parity,
        is_conditional=reader.take("phase_type::primary", "phase_type::conditional").endswith("conditional"),
        **_order(reader, "acquire"),
    )
    report = reader.result(1, "b8") if position == 2 else NOWHERE
    if report is not NOWHERE:  # A copy's report changes only the predicate.
        reader.compute(both, report, ZERO)


def _pending_count(reader: Reader) -> None:
    reader.take("layout::v0")
    reader.count(2)
    reader.compute(
        both, reader.result(0, "u32"), reader.value(1, reader.need("b64")), constant_operand(MOST_COUNT)
    )


def _decode_layout(reader: Reader) -> None:
    is_v1 = reader.need("layout::v0", "layout::v1") == "layout::v1"
    reader.count(2)
    _emit(reader, _check_layout, _address(reader, 1), result=reader.result(0, "pred"), is_v1=is_v1)


def emit_arrival_when_done(
    reader: Reader, place: Place, agents: list[Agent], track: str, **fields: Any
) -> None:
    """Each lane arrives once its work of some kinds is done."""
    _emit(reader, _arrive_when_done, place, agents=sum(1 << agent for agent in agents), track=track, **fields)


def _after_copies(reader: Reader) -> None:
    reader.count(1)
    emit_arrival_when_done(
        reader, _address(reader, 0), [Agent.CP_ASYNC], "cp.async", is_counted=reader.has("noinc")
    )


DECODERS: dict[str, Decoder] = {
    "mbarrier.init": _decode_init,
    "mbarrier.inval": _decode_inval,
    **dict.fromkeys(["mbarrier.expect_tx", "mbarrier.complete_tx"], _decode_bytes),
    **dict.fromkeys(["mbarrier.arrive", "mbarrier.arrive_drop"], _decode_arrive),
    **dict.fromkeys(["mbarrier.test_wait", "mbarrier.try_wait"], _decode_wait),
    "mbarrier.pending_count": _pending_count,
    "mbarrier.check_layout": _decode_layout,
    "cp.async.mbarrier.arrive": _after_copies,
}
