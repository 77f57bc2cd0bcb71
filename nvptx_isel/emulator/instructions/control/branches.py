"""Branches, the laps of loops, and the end of a thread."""

from ...base.faults import Fault, malformed
from ...checks.collection import collect_if_due
from ...checks.lifetimes import wait_for_grid
from ...machine.clusters import exit_lanes
from ...machine.code import IDLE_TURNS, Op, Polls
from ...machine.faults import lane_fault
from ...machine.splits import add_split, go_to, set_aside
from ...machine.state import Warp
from ...native import Pointer, handler, native
from ...native.primitives import bits_of, copy_words, lowest_bit, words_equal_to
from ..decoding.reader import Decoder, Reader
from ..decoding.steps import Step

_LAPS_BETWEEN_PROBES = 61
_LAPS_IN_A_TURN = 4096
_SPINS_IN_A_TURN = 64


class Branch(Op):
    jumps: Pointer[Op]
    count: int
    index: int


class Lap(Op):
    """The way back to the head of a loop.

    Lanes converge here, and sleep once a whole lap has changed nothing.
    """

    stamp: int
    """A register with the launch's news at each lane's last probe."""
    steering: Pointer[int]
    saved: Pointer[int]
    count: int
    """The registers that decide what the loop does, and their values at that probe."""
    waits_for: int
    has_barrier: bool
    """Other warps need its arrivals, so it never sleeps."""
    is_eager: bool
    """It is made to wait, so each lap is probed."""


class _Refusal(Op):
    fault: Fault


@handler
def _branch(warp: Warp, op: Branch, lanes: int) -> None:
    if lanes == warp.lanes:
        warp.next = op.jumps[0]
    else:
        go_to(warp, op.jumps[0], warp.frame, lanes)


@handler
def _branch_by_index(warp: Warp, op: Branch, lanes: int) -> None:
    indexes = warp.steering(op.index, lanes)
    set_aside(warp, lanes)
    while lanes:
        index = indexes[lowest_bit(lanes)]
        if not 0 <= index < op.count:
            raise lane_fault(
                warp,
                lowest_bit(lanes),
                "run-bounds",
                f"this branch has {op.count} targets, and its index is {index}",
            )
        alike = words_equal_to(indexes, index) & lanes
        add_split(warp, op.jumps[index], warp.frame, alike)
        lanes &= ~alike


@handler
def enter_loop(warp: Warp, op: Lap, lanes: int) -> None:
    warp.register(op.stamp).fill(-1, lanes)
    if op.is_eager:
        warp.spins = 0


@native
def _is_idle(warp: Warp, op: Lap, lanes: int) -> bool:
    """Whether all is as it was at the last probe."""
    stamp = warp.register(op.stamp)
    is_idle = not lanes & ~words_equal_to(stamp.values, warp.launch.news())
    stamp.fill(warp.launch.news(), lanes)
    for index in range(op.count):
        values = warp.register(op.steering[index]).values
        saved = warp.register(op.saved[index]).values
        for lane in bits_of(lanes if is_idle else 0):
            is_idle &= values[lane] == saved[lane]
        copy_words(saved, values, lanes)
    return is_idle


@handler
def run_lap(warp: Warp, op: Lap, lanes: int) -> None:
    launch = warp.launch
    warp.laps += 1
    warp.spins += op.is_eager
    is_probed = op.is_eager or op.has_barrier or warp.laps % _LAPS_BETWEEN_PROBES == 0
    is_idle = is_probed and _is_idle(warp, op, lanes)
    warp.idle_turns = IDLE_TURNS if is_idle else 0
    warp.idle_polls = op.waits_for
    if is_idle and not op.has_barrier:
        split = go_to(warp, op.next, warp.frame, lanes)
        split.polls = op.waits_for
        split.asleep_at = launch.changes
    elif (
        warp.spins > _SPINS_IN_A_TURN
        or warp.laps % _LAPS_IN_A_TURN == 0
        or launch.instructions >= launch.turn_end
    ):
        go_to(warp, op.next, warp.frame, lanes).polls = op.waits_for
        warp.cta.cluster.polls |= op.waits_for & Polls.GLOBAL if warp.spins > _SPINS_IN_A_TURN else 0
        warp.spins = 0
        warp.is_turn_over = True
    elif len(warp.splits):
        set_aside(warp, 0)
    collect_if_due(launch.checker)


@handler
def _exit(warp: Warp, op: Op, lanes: int) -> None:
    exit_lanes(warp, lanes)


def _copy_of(fault: Fault) -> Fault:
    return Fault(fault.code, fault.message, *fault.notes, help=fault.help)


@handler
def _refuse(warp: Warp, op: _Refusal, lanes: int) -> None:
    raise _copy_of(op.fault)


@handler
def _run_trap(warp: Warp, op: Op, lanes: int) -> None:
    raise _trapped(warp, lowest_bit(lanes))


def _trapped(warp: Warp, lane: int) -> Fault:
    return lane_fault(warp, lane, "run-trap", f"the kernel runs {warp.op.site.opcode}")


@handler
def _wait_for_grid(warp: Warp, op: Op, lanes: int) -> None:
    wait_for_grid(warp.order, lanes)


@handler
def _launch_dependents(warp: Warp, op: Op, lanes: int) -> None:
    warp.cta.order.has_triggered = True


def _jump(reader: Reader) -> None:
    reader.take("uni")
    targets = reader.names.function.body.targets(reader.site.statement)
    if None in targets or not targets:
        raise malformed("the label is not in this function")
    if reader.key == "bra":
        reader.count(1)
        reader.emit(_branch, continues=False, targets=tuple(targets))
    else:
        reader.count(2)
        reader.emit(
            _branch_by_index,
            continues=False,
            targets=tuple(targets),
            count=len(targets),
            index=reader.value(0, "u32"),
        )


def _end(reader: Reader) -> None:
    reader.count(0)
    reader.emit(_exit, continues=False)


def _trap(reader: Reader) -> None:
    reader.emit(_run_trap, continues=False)


def _no_effect(reader: Reader) -> None:
    """It emits nothing, since no time is modelled."""


def _plain(run: object) -> Decoder:
    def decode(reader: Reader) -> None:
        reader.emit(run)

    return decode


def refuse(reader: Reader, fault: Fault) -> Step:
    """Emit an operation that faults when it runs."""
    return reader.emit(_refuse, fault=_copy_of(fault))


DECODERS: dict[str, Decoder] = {
    **dict.fromkeys(["bra", "brx.idx"], _jump),
    **dict.fromkeys(["trap", "brkpt"], _trap),
    **dict.fromkeys(["nanosleep.u32", "pmevent", "pmevent.mask"], _no_effect),
    "exit": _end,
    "griddepcontrol.wait": _plain(_wait_for_grid),
    "griddepcontrol.launch_dependents": _plain(_launch_dependents),
}
