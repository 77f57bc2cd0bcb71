"""Watch the registers that a `wgmma` or a `tcgen05.ld` may still be using."""

from ..base.threads import WHOLE_WARP
from ..checks.accesses import Agent
from ..checks.practices import Practice
from ..checks.threads import complete
from ..native import native, seldom
from ..native.primitives import lowest_bit
from .code import Watch
from .state import Warp


@native
def update_watching(warp: Warp) -> None:
    checker = warp.launch.checker
    is_busy = warp.wgmma_last_group > warp.wgmma_done or warp.last_load > warp.loads_done
    warp.is_watching = checker.is_on and (is_busy or checker.is_strict)


@seldom
def watch_registers(warp: Warp, watch: Watch, lanes: int) -> None:
    """LLVM moves accumulators that are in flight from one register to another, and ptxas undoes that."""
    watched = warp.frame.watched
    for index in range(watch.write_count):
        register = watched[watch.writes[index]]
        if register.group > warp.wgmma_done and register.is_factor:
            warp.report_practice(lowest_bit(lanes), Practice.A_OVERWRITTEN, register.wgmma)
    if watch.is_move and watch.read_count and watch.write_count:
        source = watched[watch.reads[0]]
        for index in range(1, watch.read_count):
            if watched[watch.reads[index]].group > source.group:
                source = watched[watch.reads[index]]
        for index in range(watch.write_count):
            watched[watch.writes[index]] = source
            watched[watch.writes[index]].group = 0 if source.is_factor else source.group
        return
    for index in range(watch.read_count):
        register = watched[watch.reads[index]]
        if register.group > warp.wgmma_done and not register.is_factor:
            warp.launch.host.report_early_read(warp, lowest_bit(lanes), register.wgmma)
            register.group = 0
        if not register.is_factor:
            register.touched_before = warp.wgmma_fences + 1
        if register.loaded_at > warp.loads_done:
            _use_load(warp, lanes, register.loaded_at)
    for index in range(watch.write_count):
        register = watched[watch.writes[index]]
        register.group = register.loaded_at = 0
        register.touched_before = warp.wgmma_fences + 1


@native
def _use_load(warp: Warp, lanes: int, time: int) -> None:
    """In practice, a lane that uses a value has waited for its load."""
    complete(warp.order, lanes, warp.order.key + Agent.ASSUMED_LD, WHOLE_WARP, time)
    if lanes == warp.alive:
        warp.loads_done = time
        update_watching(warp)
