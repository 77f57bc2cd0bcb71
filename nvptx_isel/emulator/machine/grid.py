"""Run a grid, a wave of clusters at a time."""

from ..base.faults import Fault
from ..base.threads import Roster
from .code import Function
from .deadlock import deadlock
from .launch import Launch
from .scheduler import Scheduler, State
from .tensor_memory import LANES
from .wave import Wave

_WAVE_LANES = 1 << 15
"""Enough that NumPy's cost for each call is small, and few enough that registers stay in the cache."""
_WAVE_BYTES = 128 << 20
_CHECKED = 6
"""A byte of shared or tensor memory takes about this many, with its twin and its stamps."""


def _wave_clusters(launch: Launch, kernel: Function, mnemonics: frozenset[str]) -> int:
    shape = launch.shape
    memory = launch.layout.shared_end(shape.shared)
    if "tcgen05" in mnemonics:
        memory += LANES * launch.chip.tensor_columns * 4
    each = _CHECKED * memory + shape.cta_lanes * (6 * kernel.most_live + 2 * kernel.frame_size)
    budget = min(_WAVE_BYTES, launch.allowance.limit // 4)
    count = min(
        _WAVE_LANES // shape.cluster_lanes, budget // (each * shape.cluster_ctas), launch.most_resident
    )
    if "clusterlaunchcontrol" in mnemonics:  # Leave some to be cancelled.
        count = min(count, shape.clusters // 2)
    return max(1, count)


def run_grid(launch: Launch, kernel: Function, mnemonics: frozenset[str]) -> None:
    try:
        _run_waves(launch, kernel, mnemonics)
    except Fault as fault:
        if fault.code == "run-race" or not launch.unwritten:
            raise
    if launch.unwritten:
        raise launch.unwritten


def _run_waves(launch: Launch, kernel: Function, mnemonics: frozenset[str]) -> None:
    count, total = _wave_clusters(launch, kernel, mnemonics), launch.shape.clusters
    resident, serial = list[Scheduler](), 0
    while (resident or launch.started < total) and not launch.unwritten:
        before = launch.changes
        states = [scheduler.run() for scheduler in resident]
        for scheduler, state in zip(resident, states, strict=True):
            if state is State.DONE:
                scheduler.wave.close()
        resident = [one for one, state in zip(resident, states, strict=True) if state is not State.DONE]
        living = sum(int((one.wave.alive_counts > 0).sum()) for one in resident) // launch.shape.cluster_ctas
        if launch.on_progress:
            launch.on_progress(launch.started - living, total)
        is_stuck = bool(resident) and launch.changes == before and State.POLLING not in states
        room = min(count, total - launch.started, launch.most_resident - living)
        is_wanted = is_stuck or State.POLLING in states
        if room > 0 and (not resident or (is_wanted and any(one.polls_global_memory for one in resident))):
            serial += 1
            resident.append(
                Scheduler(Wave(launch, Roster(serial, launch.shape, launch.take_clusters(room))), kernel)
            )
        elif is_stuck:
            raise deadlock(resident, total - launch.started)
