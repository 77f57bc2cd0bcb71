"""The special registers."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..base.arrays import Array
from ..base.threads import WARP, WHOLE_WARP, coordinates
from ..machine.code import FIRST_SHARED
from ..machine.group import Group

_WARPS_ON_A_MULTIPROCESSOR = 64


def _tid(axis: int, group: Group) -> Array | int:
    shape = group.wave.shape
    return 0 if shape.block[axis] == 1 else coordinates(group.lanes.ids % shape.cta_lanes, shape.block)[axis]


def _ctaid(axis: int, group: Group) -> Array:
    roster = group.wave.roster
    indexes = roster.cta_index(np.arange(roster.ctas))[axis]
    return indexes[:1] if (indexes == indexes[0]).all() else indexes.take(group.lanes.ctas)


def rank(group: Group) -> Array:
    return group.lanes.ranks if group.wave.shape.cluster_ctas > 1 else np.zeros(1, np.int64)


def _multiprocessor(group: Group) -> Array:
    wave, ctas = group.wave, group.lanes.ctas
    numbers = (
        wave.roster.clusters[ctas // wave.shape.cluster_ctas] * wave.shape.cluster_ctas + group.lanes.ranks
    )
    return numbers % wave.launch.chip.multiprocessors


def _shared_size(group: Group) -> int:
    return group.wave.shared_end - FIRST_SHARED


_BY_AXIS: dict[str, Callable[[int, Group], Array | int]] = {
    "%tid": _tid,
    "%ntid": lambda axis, group: group.wave.shape.block[axis],
    "%ctaid": _ctaid,
    "%nctaid": lambda axis, group: group.wave.shape.grid[axis],
    "%clusterid": lambda axis, group: _ctaid(axis, group) // group.wave.shape.cluster[axis],
    "%nclusterid": lambda axis, group: group.wave.shape.cluster_grid[axis],
    "%cluster_ctaid": lambda axis, group: coordinates(rank(group), group.wave.shape.cluster)[axis],
    "%cluster_nctaid": lambda axis, group: group.wave.shape.cluster[axis],
}

SPECIAL: dict[str, Callable[[Group], Array | int]] = {
    **{
        f"{name}.{letter}": partial(read, axis)
        for name, read in _BY_AXIS.items()
        for axis, letter in enumerate("xyz")
    },
    **{f"{name}.w": lambda group: 0 for name in _BY_AXIS},
    **{f"%envreg{number}": lambda group: 0 for number in range(32)},
    "WARP_SZ": lambda group: WARP,
    "%laneid": lambda group: group.lanes.in_warp,
    "%warpid": lambda group: group.lanes.warps % group.wave.shape.cta_warps,
    "%nwarpid": lambda group: _WARPS_ON_A_MULTIPROCESSOR,
    "%smid": _multiprocessor,
    "%nsmid": lambda group: group.wave.launch.chip.multiprocessors,
    "%gridid": lambda group: 1,
    "%cluster_ctarank": rank,
    "%cluster_nctarank": lambda group: group.wave.shape.cluster_ctas,
    "%is_explicit_cluster": lambda group: group.wave.shape.is_cluster_explicit,
    "%lanemask_eq": lambda group: 1 << group.lanes.in_warp,
    "%lanemask_lt": lambda group: (1 << group.lanes.in_warp) - 1,
    "%lanemask_le": lambda group: (2 << group.lanes.in_warp) - 1,
    "%lanemask_ge": lambda group: WHOLE_WARP << group.lanes.in_warp,
    "%lanemask_gt": lambda group: WHOLE_WARP << 1 << group.lanes.in_warp,
    "%dynamic_smem_size": lambda group: group.wave.shape.shared,
    "%total_smem_size": _shared_size,
    "%aggr_smem_size": lambda group: _shared_size(group) + FIRST_SHARED,
}
CLOCKS = {
    "%clock": 0,
    "%clock64": 0,
    "%clock_hi": 32,
    "%globaltimer": 0,
    "%globaltimer_lo": 0,
    "%globaltimer_hi": 32,
}
"""With the bit that each starts at. They count the emulator's steps."""
