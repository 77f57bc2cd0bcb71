"""Instructions that the lanes of a warp run together."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..base.arrays import Array, spread
from ..base.threads import WARP, Lanes
from ..machine.access import lane_fault
from ..machine.group import Group
from ..machine.meetings import WarpBarriers, absent
from ..numbers.formats import decode, encode
from .floats import extreme
from .operands import Source, put
from .reader import Decoder, Reader, nothing
from .reductions import ASSOCIATIVE

_LANES = np.arange(WARP, dtype=np.uint32)


def whole_warps(group: Group) -> Array | None:
    """The gate of an `.aligned` instruction."""
    missing = absent(group.wave, group.lanes)
    return None if missing is None else missing == 0


def full_warps(group: Group) -> Array | None:
    """The same, for one that needs all 32 lanes."""
    if group.lanes.has_full_warps:
        return None
    is_short = group.wave.alive_bits[group.lanes.warps] != 0xFFFFFFFF
    if is_short.any():
        message = "all 32 lanes of a warp must run this, and some have exited or were never launched"
        raise lane_fault(group.wave, "run-barrier", message, group.lanes.ids[is_short.argmax()])
    return whole_warps(group)


def aligned_words(reader: Reader) -> None:
    reader.need("sync")
    reader.need("aligned")


def _checked_masks(group: Group, source: Source) -> Array:
    masks = source(group)
    if len(masks) > 1 or masks[0] != 0xFFFFFFFF:
        is_outside = masks >> group.lanes.in_warp & 1 == 0
        if is_outside.any():
            lane = is_outside.argmax()
            message = (
                f"a lane runs this with the mask {int(masks[min(lane, len(masks) - 1)]):#x}, "
                "which leaves it out"
            )
            raise lane_fault(group.wave, "run-barrier", message, group.lanes.ids[lane])
    return masks


def _emit(reader: Reader, run: Callable[[Group], None], mask: Source) -> None:
    def gate(group: Group) -> Array | None:
        missing = absent(group.wave, group.lanes, _checked_masks(group, mask))
        return None if missing is None else missing == 0

    reader.emit(run, is_pure=True, gate=gate)


def _by_warp(lanes: Lanes, values: Array) -> Array:
    """A row of 32 for each warp. Absent lanes have 0."""
    if lanes.has_full_warps:
        return spread(values, lanes.count).reshape(-1, WARP)
    rows = np.zeros((len(lanes.starts), WARP), values.dtype)
    rows[lanes.slots, lanes.in_warp] = values
    return rows


def _members(group: Group, mask: Source) -> Array:
    return group.lanes.bits[group.lanes.slots].astype(np.uint32) & mask(group)


def _shuffle(reader: Reader) -> None:
    mode, _, _ = reader.need("up", "down", "bfly", "idx"), reader.need("b32"), reader.count(5)
    data, which, limits, mask = (reader.value(position, "b32") for position in range(1, 5))
    result, in_range = reader.pair("b32")

    def run(group: Group) -> None:
        lanes, values = group.lanes, data(group)
        b, c = which(group).astype(np.int64) & 31, limits(group).astype(np.int64)
        is_alike = len(b) == len(c) == 1 and lanes.has_full_warps
        lane, segment = _LANES.astype(np.int64) if is_alike else lanes.in_warp, c >> 8 & 31
        limit = lane & segment | c & 31 & ~segment
        other = {"up": lane - b, "down": lane + b, "bfly": lane ^ b, "idx": lane & segment | b & ~segment}[
            mode
        ]
        is_valid = other >= limit if mode == "up" else other <= limit
        other, rows = np.where(is_valid, other, lane), _by_warp(lanes, values)
        put(group, in_range, np.tile(is_valid, len(rows)) if is_alike else is_valid)
        put(group, result, rows.take(other, axis=1).reshape(-1) if is_alike else rows[lanes.slots, other])

    _emit(reader, run, mask)


def _ballot(lanes: Lanes, truths: Array) -> Array:
    return (
        np.packbits(_by_warp(lanes, truths), axis=1, bitorder="little")
        .view(np.uint32)
        .reshape(-1)[lanes.slots]
    )


def _vote(reader: Reader) -> None:
    mode = reader.need("all", "any", "uni", "ballot")
    result, _ = reader.result(0, reader.need("b32" if mode == "ballot" else "pred")), reader.count(3)
    truth, mask = reader.value(1, "pred"), reader.value(2, "b32")

    def run(group: Group) -> None:
        members = _members(group, mask)
        votes = _ballot(group.lanes, truth(group)) & members
        answers = {"ballot": votes, "all": votes == members, "any": votes != 0}
        put(group, result, answers["all"] | ~answers["any"] if mode == "uni" else answers[mode])

    _emit(reader, run, mask)


def _match(reader: Reader) -> None:
    is_all, _, type_ = reader.need("any", "all") == "all", reader.need("sync"), reader.need("b32", "b64")
    reader.count(3)
    data, mask, (result, is_same) = reader.value(1, type_), reader.value(2, "b32"), reader.pair("b32")

    def run(group: Group) -> None:
        lanes, members, values = group.lanes, _members(group, mask), data(group)
        is_equal = _by_warp(lanes, values)[lanes.slots] == values[:, None]
        alike = np.packbits(is_equal, axis=1, bitorder="little").view(np.uint32).reshape(-1) & members
        put(group, is_same, alike == members)
        put(group, result, np.where(alike == members, alike, 0) if is_all else alike)

    _emit(reader, run, mask)


def _reduce(reader: Reader) -> None:
    operation, type_, _ = reader.need(*ASSOCIATIVE), reader.need("u32", "s32", "b32", "f32"), reader.count(3)
    combine: Callable[[Array, Array], Array] = ASSOCIATIVE[operation]
    is_absolute = type_ == "f32" and reader.has("abs")
    if type_ == "f32" and operation in ("min", "max"):
        combine = partial(extreme, operation, reader.has("NaN"))
    data, mask, result = reader.value(1, type_), reader.value(2, "b32"), reader.result(0, type_)

    def run(group: Group) -> None:
        lanes, members = group.lanes, _members(group, mask)
        values = decode(type_, data(group)) if type_ == "f32" else data(group)
        rows, slots = _by_warp(lanes, np.abs(values) if is_absolute else values), lanes.slots
        if (members != members[lanes.starts][slots]).any():  # Each lane has a row of its own.
            rows, slots = rows[slots], np.arange(lanes.count)
        else:
            members = members[lanes.starts]
        is_present, width = members[:, None] >> _LANES & 1 == 1, WARP
        while width := width // 2:
            (a, b), (has_a, has_b) = np.hsplit(rows, 2), np.hsplit(is_present, 2)
            rows, is_present = np.where(has_a & has_b, combine(a, b), np.where(has_a, a, b)), has_a | has_b
        put(group, result, (encode(type_, rows[:, 0]) if type_ == "f32" else rows[:, 0])[slots])

    _emit(reader, run, mask)


def _elect(reader: Reader) -> None:
    """The lowest lane wins."""
    reader.count(2)
    mask, (leader, is_leader) = reader.value(1, "b32"), reader.pair("b32")

    def run(group: Group) -> None:
        members = _members(group, mask)
        lowest = np.bitwise_count(~members & members - 1)
        put(group, leader, lowest)
        put(group, is_leader, lowest == group.lanes.in_warp)

    _emit(reader, run, mask)


def _active_mask(reader: Reader) -> None:
    result = reader.result(0, "b32")
    reader.emit(lambda group: put(group, result, group.lanes.bits[group.lanes.slots]), is_pure=True)


def _meet(reader: Reader) -> None:
    reader.count(1)
    mask = reader.value(0, "b32")
    reader.emit(lambda group: group.wave.part(WarpBarriers).arrive(group.lanes, _checked_masks(group, mask)))
    reader.emit(
        lambda group: group.wave.checker.meet_in_warps(group.lanes.warp_ids),
        gate=lambda group: group.wave.part(WarpBarriers).passing(group.lanes),
        is_continuation=True,
    )


def _register_count(reader: Reader) -> None:
    """Registers have no limit here."""
    reader.need("inc", "dec")
    aligned_words(reader)
    reader.need("u32")
    reader.emit(nothing, gate=whole_warps)


DECODERS: dict[str, Decoder] = {
    "shfl.sync": _shuffle,
    "vote.sync": _vote,
    "match": _match,
    "redux.sync": _reduce,
    "elect.sync": _elect,
    "activemask.b32": _active_mask,
    "bar.warp.sync": _meet,
    "setmaxnreg": _register_count,
}
