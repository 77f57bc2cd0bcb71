"""`bar`, `barrier` and `barrier.cluster`."""

from enum import IntEnum

from ...base.threads import WARP
from ...machine.code import Op
from ...machine.faults import lane_fault
from ...machine.named_barriers import arrive, arrive_in_cluster, pass_cluster_barrier
from ...machine.splits import block, has_gathered
from ...machine.state import Warp
from ...native import handler
from ...native.primitives import bits_of, lowest_bit, words_equal_to
from ..decoding.reader import Decoder, Reader
from ..decoding.steps import NOWHERE, ZERO


class _Count(IntEnum):
    NONE = 0
    POPC = 1
    AND = 2
    OR = 3


class _Arrive(Op):
    number: int
    count: int
    has_count: bool
    vote: int
    is_aligned: bool
    waits: bool
    is_relaxed: bool


class _Wait(Op):
    counting: _Count


@handler
def _run_arrive(warp: Warp, op: _Arrive, lanes: int) -> None:
    if op.is_aligned and not has_gathered(warp, op, lanes):
        return
    lane = lowest_bit(lanes)
    count = warp.value(op.count, lane)
    most = WARP * len(warp.cta.warps)
    if op.has_count and (count % WARP or not 0 < count <= most):
        raise lane_fault(
            warp,
            lane,
            "run-barrier",
            f"a barrier's count must be a multiple of 32 up to {most}, and this is {count}",
        )
    votes = lanes & ~words_equal_to(warp.steering(op.vote, lanes), 0)
    numbers = warp.steering(op.number, lanes)
    while lanes:
        alike = words_equal_to(numbers, numbers[lowest_bit(lanes)]) & lanes
        arrive(warp, alike, numbers[lowest_bit(lanes)], count, op.is_aligned, op.waits, votes & alike)
        lanes &= ~alike


@handler
def _run_wait(warp: Warp, op: _Wait, lanes: int) -> None:
    for lane in bits_of(lanes & ~warp.barred if op.counting else 0):
        votes = warp.votes[lane]
        answer = (
            votes
            if op.counting == _Count.POPC
            else votes > 0
            if op.counting == _Count.OR
            else votes == warp.voters[lane]
        )
        warp.register(op.result).put(lane, answer, 0)
    if lanes & warp.barred:
        block(warp, op, lanes & warp.barred)


@handler
def _run_cluster_arrive(warp: Warp, op: _Arrive, lanes: int) -> None:
    if not op.is_aligned or has_gathered(warp, op, lanes):
        arrive_in_cluster(warp, lanes, op.is_relaxed)


@handler
def run_gather(warp: Warp, op: Op, lanes: int) -> None:
    has_gathered(warp, op, lanes)


@handler
def _run_cluster_wait(warp: Warp, op: Op, lanes: int) -> None:
    waiting = lanes & ~pass_cluster_barrier(warp, lanes)
    if waiting:
        block(warp, op, waiting)


def _named(reader: Reader) -> None:
    reader.take("cta")
    kind = reader.need("sync", "arrive", "red")
    first = int(kind == "red")
    counting = _Count[reader.need("popc", "and", "or").upper()] if first else _Count.NONE
    has_count = reader.count(1 + 2 * first, 2 + 2 * first) == 2 + 2 * first
    reader.emit(
        _run_arrive,
        number=reader.value(first, "u32"),
        count=reader.value(first + 1, "u32") if has_count else ZERO,
        has_count=has_count,
        vote=reader.value(len(reader.items) - 1, "pred") if first else ZERO,
        is_aligned=reader.has("aligned") or reader.key == "bar",
        waits=kind != "arrive",
    )
    if kind != "arrive":
        result = (
            reader.result(0, reader.need("u32" if counting == _Count.POPC else "pred")) if first else NOWHERE
        )
        reader.emit(_run_wait, counting=counting, result=result)


def _cluster(reader: Reader) -> None:
    is_aligned = reader.has("aligned")
    if reader.need("arrive", "wait") == "arrive":
        reader.emit(
            _run_cluster_arrive,
            is_aligned=is_aligned,
            is_relaxed=reader.take("release", "relaxed") == "relaxed",
        )
        return
    reader.take("acquire")
    if is_aligned:
        reader.emit(run_gather)
    reader.emit(_run_cluster_wait)


DECODERS: dict[str, Decoder] = {"bar": _named, "barrier": _named, "barrier.cluster": _cluster}
