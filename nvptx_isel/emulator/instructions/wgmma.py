"""Hopper's `wgmma`. A product is done when it is issued, and its registers are watched until its wait."""

import numpy as np

from ..base.arrays import Array
from ..base.faults import unsupported
from ..base.store import combined
from ..checks.acts import Act, Proxy, Queue
from ..machine.access import lane_fault
from ..machine.group import Group, InFlight
from ..numbers.products import BITS, INTEGERS, product, rounded, values_of
from .fragments import accumulator_codes, accumulator_registers, operand_codes
from .operands import Source, each_lane, gather, scatter
from .reader import Decoder, Reader, malformed, nothing
from .shared_matrices import Tile, read_matrix
from .transfers import mark
from .warps import aligned_words, full_warps

_SHAPES = {f"m64n{n}k{k}": (n, k) for n in range(8, 257, 8) for k in (8, 16, 32)}
_FACTORS = "f16", "bf16", "tf32", "e4m3", "e5m2", "u8", "s8"
_WARPS = 4
_HOPPER_BITS = 0x3FFF | 0x3FFF << 16 | 0x3FFF << 32 | 7 << 49 | -1 << 62


def _whole_warpgroups(group: Group) -> Array | None:
    lanes, shape = group.lanes, group.wave.shape
    is_passing = full_warps(group)
    warps = lanes.warp_ids if is_passing is None else lanes.warp_ids[is_passing[lanes.starts]]
    firsts = warps - warps % shape.cta_warps % _WARPS
    if (
        is_passing is None
        and len(warps) % _WARPS == 0
        and (firsts[::_WARPS] == firsts[_WARPS - 1 :: _WARPS]).all()
    ):
        return None
    if (is_short := firsts % shape.cta_warps + _WARPS > shape.cta_warps).any():
        message = f"wgmma needs a whole warpgroup of 128 threads, and the CTA has {shape.threads}"
        raise lane_fault(group.wave, "run-barrier", message, 32 * warps[is_short][0])
    return np.isin(lanes.warps, warps[np.bincount(firsts)[firsts] == _WARPS])


def _is_enabled(reader: Reader, position: int) -> Source:
    return reader.value(position, "pred" if reader.is_predicate(position) else "u32")


def _multiply(reader: Reader) -> None:
    aligned_words(reader)
    (n, k), saturates, site = _SHAPES[reader.need(*_SHAPES)], reader.has("satfinite"), reader.site
    d_type, a_type, b_type = reader.need("f16", "f32", "s32"), reader.need(*_FACTORS), reader.need(*_FACTORS)
    bits, is_in_registers = BITS[a_type], reader.item(1).kind == "{"
    if (
        k * bits != 256
        or BITS[b_type] != bits
        or len({one in INTEGERS for one in (d_type, a_type, b_type)}) > 1
    ):
        raise unsupported("this form of wgmma")
    signs, turns = 0 if d_type == "s32" else 2, 0 if bits != 16 else 2 - is_in_registers
    immediates = [reader.number(position) for position in range(4, reader.count(4 + signs + turns))]
    if not {*immediates[:signs]} <= {1, -1}:
        raise malformed("the scales of A and B must be 1 or -1")
    is_negated = immediates[:signs].count(-1) == 1
    # Each warp has 16 rows of A, which for the warpgroup are one matrix.
    a_tile = Tile(64, k, bits, turns == 2 and bool(immediates[-2]))
    b_tile = Tile(n, k, bits, bool(turns and immediates[-1]))
    a = reader.values(1, "b32", 4) if is_in_registers else [reader.value(1, "b64")]
    b, is_enabled = reader.value(2, "b64"), _is_enabled(reader, 3)
    count = n * BITS[d_type] // 64
    c, results = reader.values(0, "b32", count), reader.results(0, "b32", count)
    act, flights = (
        Act(site, Queue.WGMMA, Proxy.ASYNC),
        {result.number: InFlight(site, 0) for result in results},
    )

    def run(group: Group) -> None:
        checker, firsts = group.wave.checker, group.lanes.starts
        lanes = group.lanes.at(firsts)
        agent = checker.agent(act, lanes)
        descriptors = each_lane(group, b)[firsts[::_WARPS]] & _HOPPER_BITS
        right = read_matrix(
            group, b_type, b_tile, descriptors, lanes.ctas[::_WARPS], checker.warpgroup(agent)
        )
        if is_in_registers:
            left = gather(group, a).changed(lambda rows: values_of(a_type, operand_codes(a_type, rows, 16)))
        else:
            descriptors = each_lane(group, a[0])[firsts] & _HOPPER_BITS
            left = read_matrix(group, a_type, a_tile, descriptors, lanes.ctas, agent, parts=_WARPS)
        is_kept = each_lane(group, is_enabled)[firsts, None, None] != 0

        def accumulate(left: Array, right: Array, registers: Array) -> Array:
            sums = product(left.reshape(-1, 64, k), right).reshape(-1, 16, n)
            old = values_of(d_type, accumulator_codes(d_type, registers, 16))
            old = old if is_kept.all() else np.where(is_kept, old, 0)
            return accumulator_registers(rounded(d_type, old - sums if is_negated else old + sums, saturates))

        scatter(group, results, combined(accumulate, left, right, gather(group, c)))
        if group.wave.launch.wanted.races:
            group.in_flight.update(flights)
        mark(group, site, lanes, Queue.WGMMA, "product")

    reader.emit(run, gate=_whole_warpgroups)


def _fence(reader: Reader) -> None:
    aligned_words(reader)
    reader.emit(nothing)


def _commit(reader: Reader) -> None:
    aligned_words(reader)

    def run(group: Group) -> None:
        group.wave.checker.commit(Queue.WGMMA, group.lanes.at(group.lanes.starts))
        group.in_flight.update(
            {number: InFlight(site, age + 1) for number, (site, age) in group.in_flight.items()}
        )

    reader.emit(run, gate=full_warps)


def _wait(reader: Reader) -> None:
    aligned_words(reader)
    pending = max(0, reader.number(0))

    def run(group: Group) -> None:
        group.wave.checker.wait(Queue.WGMMA, group.lanes.at(group.lanes.starts), pending)
        for number in [number for number, flight in group.in_flight.items() if flight.commits > pending]:
            del group.in_flight[number]

    reader.emit(run, gate=full_warps)


DECODERS: dict[str, Decoder] = {
    "wgmma.mma_async": _multiply,
    "wgmma.fence": _fence,
    "wgmma.commit_group": _commit,
    "wgmma.wait_group": _wait,
}
