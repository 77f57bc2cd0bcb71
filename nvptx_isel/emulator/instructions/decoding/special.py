"""The special registers, and the addresses of variables."""

from collections.abc import Callable
from enum import IntEnum
from functools import partial

from ...base.addresses import RANK_SHIFT
from ...base.threads import WARP, WHOLE_WARP, Shape
from ...machine.chips import Chip
from ...machine.code import Op
from ...machine.state import Warp
from ...native import handler, native
from ...native.primitives import bits_of

_WARPS_ON_A_MULTIPROCESSOR = 64


class Source(IntEnum):
    UNIFORM = 0
    """`axis` is its position in the launch's table."""
    THREAD = 1
    CTA = 2
    CLUSTER = 3
    CTA_IN_CLUSTER = 4
    LANE = 5
    LANE_MASK = 6
    """`axis` has a bit each for the lower lanes, the lane itself, and the higher ones."""
    WARP = 7
    MULTIPROCESSOR = 8
    RANK = 9
    SHARED_BASE = 10
    LOCAL_BASE = 11
    CLOCK = 12
    """`axis` is the bit that it starts at. It counts the emulator's instructions."""


_BY_AXIS = {
    "%tid": Source.THREAD,
    "%ctaid": Source.CTA,
    "%clusterid": Source.CLUSTER,
    "%cluster_ctaid": Source.CTA_IN_CLUSTER,
}
_LANE_MASKS = {"lt": 1, "eq": 2, "le": 3, "gt": 4, "ge": 6}
VARYING = {
    **{
        f"{name}.{letter}": (source, axis)
        for name, source in _BY_AXIS.items()
        for axis, letter in enumerate("xyz")
    },
    **{f"%lanemask_{name}": (Source.LANE_MASK, bits) for name, bits in _LANE_MASKS.items()},
    "%laneid": (Source.LANE, 0),
    "%warpid": (Source.WARP, 0),
    "%smid": (Source.MULTIPROCESSOR, 0),
    "%cluster_ctarank": (Source.RANK, 0),
}
CLOCKS = {
    "%clock": 0,
    "%clock64": 0,
    "%clock_hi": 32,
    "%globaltimer": 0,
    "%globaltimer_lo": 0,
    "%globaltimer_hi": 32,
}
_EXTENTS = {"%ntid": "block", "%nctaid": "grid", "%nclusterid": "cluster_grid", "%cluster_nctaid": "cluster"}


def _extent(name: str, axis: int, shape: Shape, chip: Chip) -> int:
    return int(getattr(shape, name)[axis])


UNIFORM: dict[str, Callable[[Shape, Chip], int]] = {
    **{
        f"{name}.{letter}": partial(_extent, attribute, axis)
        for name, attribute in _EXTENTS.items()
        for axis, letter in enumerate("xyz")
    },
    **{f"{name}.w": lambda shape, chip: 0 for name in [*_BY_AXIS, *_EXTENTS]},
    "WARP_SZ": lambda shape, chip: WARP,
    "%nwarpid": lambda shape, chip: _WARPS_ON_A_MULTIPROCESSOR,
    "%nsmid": lambda shape, chip: chip.multiprocessors,
    "%cluster_nctarank": lambda shape, chip: shape.cluster_ctas,
    "%is_explicit_cluster": lambda shape, chip: shape.is_cluster_explicit,
    "%dynamic_smem_size": lambda shape, chip: shape.shared,
}
OF_THE_LAUNCH = frozenset(
    ["%gridid", "%total_smem_size", "%aggr_smem_size", *(f"%envreg{number}" for number in range(32))]
)
"""The launch gives those that are not 0."""


class ReadSpecial(Op):
    source: Source
    axis: int
    offset: int
    mask: int


@native
def _special_value(warp: Warp, source: int, axis: int) -> int:
    """Of one that all lanes see alike."""
    launch = warp.launch
    cta = warp.cta
    if source == Source.UNIFORM:
        return launch.uniforms[axis]
    if source == Source.CTA:
        return cta.index[axis]
    if source == Source.CLUSTER:
        return cta.index[axis] // launch.cluster_shape[axis]
    if source == Source.CTA_IN_CLUSTER:
        return cta.index[axis] % launch.cluster_shape[axis]
    if source == Source.WARP:
        return warp.index
    if source == Source.MULTIPROCESSOR:
        return cta.number % launch.multiprocessors
    if source == Source.RANK:
        return cta.rank
    if source == Source.SHARED_BASE:
        return cta.rank << RANK_SHIFT
    if source == Source.LOCAL_BASE:
        return warp.frame.base
    return launch.instructions + launch.skipped_time >> axis


@native
def _lane_value(warp: Warp, source: int, axis: int, lane: int) -> int:
    if source == Source.LANE:
        return lane
    if source == Source.LANE_MASK:
        lower = (1 << lane) - 1 if axis & 1 else 0
        higher = WHOLE_WARP & -2 << lane if axis & 4 else 0
        return lower | (axis >> 1 & 1) << lane | higher
    block = warp.launch.block
    thread = WARP * warp.index + lane
    if axis == 0:
        return thread if thread < block[0] else thread % block[0]
    return thread // block[0] % block[1] if axis == 1 else thread // (block[0] * block[1])


@handler
def read_special(warp: Warp, op: ReadSpecial, lanes: int) -> None:
    result = warp.register(op.result)
    if op.source in (Source.THREAD, Source.LANE, Source.LANE_MASK):
        for lane in bits_of(lanes):
            result.values[lane] = _lane_value(warp, op.source, op.axis, lane) & op.mask
        result.unwritten_lanes &= ~lanes
    else:
        result.fill(_special_value(warp, op.source, op.axis) + op.offset & op.mask, lanes)
