"""Which lanes of a warp run next."""

from ..base.threads import WHOLE_WARP
from ..native import inlined, native, seldom
from ..native.primitives import lowest_bit
from .code import Op
from .faults import lane_fault
from .state import Frame, Split, Warp

AWAKE = -1
_NO_STOP = 1 << 62


@native
def add_split(warp: Warp, op: Op | None, frame: Frame, lanes: int) -> Split:
    assert op
    split = warp.splits.add(warp.launch.heap)
    split.op = op
    split.frame = frame
    split.lanes = lanes
    split.asleep_at = AWAKE
    return split


@native
def set_aside(warp: Warp, lanes: int) -> None:
    """Some of the running lanes stop here. The others wait to be chosen again."""
    rest = warp.lanes & ~lanes
    if rest:
        add_split(warp, warp.next, warp.frame, rest)
    warp.lanes = 0
    warp.next = None


@native
def go_to(warp: Warp, op: Op | None, frame: Frame, lanes: int) -> Split:
    """Some of the running lanes go on at another place."""
    set_aside(warp, lanes)
    return add_split(warp, op, frame, lanes)


@seldom
def block(warp: Warp, op: Op, lanes: int) -> None:
    """Some lanes cannot go on. They try the operation again when something has changed."""
    split = go_to(warp, op, warp.frame, lanes)
    split.asleep_at = warp.launch.changes
    split.is_blocked = True
    warp.launch.instructions -= op.instructions


@inlined
def has_gathered(warp: Warp, op: Op, lanes: int) -> bool:
    """For an `.aligned` instruction: whether all living lanes are here. If not, these wait for the others."""
    if lanes != warp.alive:
        block(warp, op, lanes)
        return False
    return True


@native
def has_gathered_all(warp: Warp, op: Op, lanes: int) -> bool:
    """The same, for one that needs all 32 lanes."""
    if warp.alive != WHOLE_WARP:
        message = "all 32 lanes of a warp must run this, and some have exited or were never launched"
        raise lane_fault(warp, lowest_bit(lanes), "run-barrier", message)
    return has_gathered(warp, op, lanes)


@inlined
def _comes_before(first: Split, second: Split) -> bool:
    if first.frame.depth != second.frame.depth:
        return first.frame.depth > second.frame.depth
    return first.op.rank < second.op.rank


@native
def _chosen(warp: Warp, may_overtake: bool) -> Split | None:
    """Lanes wait for those behind them that are in a loop, unless they may overtake."""
    changes = warp.launch.changes
    best: Split | None = None
    spinner: Split | None = None
    for split in warp.splits:
        is_awake = split.asleep_at != changes
        if may_overtake and split.polls:
            if is_awake and not spinner:
                spinner = split
        elif (is_awake or split.polls) and (not best or _comes_before(split, best)):
            best = split
    if best and best.asleep_at == changes:
        return None
    return best if best else spinner


@native
def resume(warp: Warp, may_overtake: bool) -> bool:
    """Choose the lanes that run next, with all that are at the same place. Gives whether there are any."""
    chosen = _chosen(warp, may_overtake)
    if not chosen:
        return False
    op = chosen.op
    frame = chosen.frame
    warp.next = op
    warp.frame = frame
    warp.registers = frame.registers
    warp.lanes = 0
    warp.stop_rank = _NO_STOP
    kept = 0
    for split in warp.splits:
        if not split.lanes or (split.op is op and split.frame is frame):
            warp.lanes |= split.lanes
            continue
        if split.frame is frame and split.op.rank > op.rank:
            warp.stop_rank = min(warp.stop_rank, split.op.rank)
        warp.splits[kept] = split
        kept += 1
    warp.splits.truncate(kept)
    return True


@native
def drop_empty_splits(warp: Warp) -> None:
    kept = 0
    for split in warp.splits:
        if split.lanes:
            warp.splits[kept] = split
            kept += 1
    warp.splits.truncate(kept)
