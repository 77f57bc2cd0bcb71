"""Run one operation on a group: its guard, and what is watched in its registers."""

import numpy as np

from ..base.arrays import Array, spread
from ..base.faults import Fault
from ..base.store import Data
from ..checks.acts import Queue
from .access import lane_fault
from .code import Op
from .group import Group


def guard_of(op: Op, group: Group) -> Array | bool:
    """The mask of the lanes that run it, or a bool if all agree."""
    assert op.guard is not None
    if op.guard in group.twins and not op.is_pure:
        raise _unwritten(group, op.guard, "decides whether this runs")
    mask = group.regs[op.guard]
    count = np.count_nonzero(mask)
    if count in (0, len(mask)):
        return bool(count) != op.is_negated
    return ~mask if op.is_negated else mask


def execute(op: Op, group: Group) -> None:
    chosen = True if op.guard is None else guard_of(op, group)
    if chosen is True:
        perform(op, group)
    elif chosen is not False:
        index = chosen.nonzero()[0]
        part = group.borrow(index, op.reads)
        perform(op, part)
        group.take_back(part, index, op.writes)
    for number in op.dead:
        group.regs.pop(number, None)
    if group.twins:
        for number in op.dead:
            group.twins.pop(number, None)


def perform(op: Op, group: Group) -> None:
    if group.in_flight:
        _watch_accumulators(op, group)
    if group.loading and not group.loading.isdisjoint(op.reads):
        group.wave.checker.wait(Queue.LD, group.lanes)
        group.loading.clear()
    twins = group.twins
    if not twins:
        op.run(group)
        return
    doubted = twins.keys() & op.reads
    other = group.twinned(op.reads) if doubted else None
    if other and op.is_pure:
        _run_twice(op, group, other, doubted)
        return
    for number in doubted - op.carried:
        raise _unwritten(group, number, "is an address, a size or a count here")
    for number in op.writes:
        twins.pop(number, None)
    group.other = other
    op.run(group)
    group.other = None


def _run_twice(op: Op, group: Group, other: Group, doubted: set[int]) -> None:
    """Two kinds of rubbish often compare alike, so a comparison is in doubt wherever an operand is."""
    is_test = op.site.opcode.startswith(("setp", "testp"))
    in_doubt = [group.regs[number] != other.regs[number] for number in doubted if is_test]
    op.run(other)
    op.run(group)
    for number in op.writes:
        value, twin = group.regs[number], other.regs[number]
        if is_test:
            twin = value ^ np.logical_or.reduce(np.broadcast_arrays(*in_doubt))
        group.set(number, Data(value, twin))


def _unwritten(group: Group, number: int, use: str) -> Fault:
    is_doubted = spread(group.regs[number] != group.twins[number], group.lanes.count)
    message = f"{group.function.register_names[number]} comes from a value that was never written, and {use}"
    return lane_fault(group.wave, "run-uninitialised", message, group.lanes.ids[is_doubted.argmax()])


def _watch_accumulators(op: Op, group: Group) -> None:
    """LLVM moves accumulators that are in flight from one register to another, and ptxas undoes that."""
    in_flight = group.in_flight
    if op.site.opcode.startswith("wgmma"):
        return
    flight = next((in_flight[number] for number in op.reads if number in in_flight), None)
    if flight and op.site.opcode.startswith("mov."):
        in_flight.update(dict.fromkeys(op.writes, flight))
    elif flight:
        line = group.wave.launch.places.name(flight.site)
        message = f"this reads an accumulator that the wgmma on {line} may still be writing"
        advice = "between the two, run wgmma.commit_group and a wgmma.wait_group that covers the product"
        raise lane_fault(group.wave, "run-race", message, group.lanes.ids[0], help=advice)
    else:
        for number in op.writes:
            in_flight.pop(number, None)
