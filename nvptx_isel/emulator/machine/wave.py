"""Clusters that are resident together, with their shared memory and their stacks."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..base.arrays import Array, aligned
from ..base.faults import Account, Fault, Site
from ..base.store import RUBBISH, TWIN_RUBBISH, Store, unwritten
from ..base.threads import WARP, Lanes, Roster
from ..checks.observer import Observer
from ..checks.races import Checker
from .code import FIRST_SHARED, Variable
from .launch import Launch
from .timeline import Moment

Part = TypeVar("Part")
MOST_STACK = 512 << 10


class Wave:
    def __init__(self, launch: Launch, roster: Roster) -> None:
        self.launch = launch
        self.roster = roster
        self.shape = shape = roster.shape
        self.account = Account(launch.allowance)
        is_checked = launch.wanted.races or launch.wanted.proxy_fences or launch.wanted.strict
        self.checker = Checker(launch.history, roster, self.account) if is_checked else Observer()
        self.is_alive = np.arange(roster.lanes) % shape.cta_lanes < shape.threads
        self.alive_bits = (self.is_alive.reshape(-1, WARP) << np.arange(WARP)).sum(axis=1)
        """For each warp."""
        self.alive_counts = np.full(roster.ctas, shape.threads)
        """For each CTA."""
        self.shared_end = launch.layout.shared_end(shape.shared)
        self.shared_stride = aligned(self.shared_end, 1024)
        self.shared = self.new_store("shared", roster.ctas * self.shared_stride, self._describe_shared)
        self.stack_size = 0
        self.stack = self.new_store("local", 0, self._describe_stack)
        self.on_exit: list[Callable[[Lanes, Site], None]] = []
        self._parts: dict[object, Any] = {}

    def part(self, kind: Callable[["Wave"], Part]) -> Part:
        """Such as its mbarriers. Each is made when a kernel first needs it."""
        if kind not in self._parts:
            self._parts[kind] = kind(self)
        part: Part = self._parts[kind]
        return part

    def new_store(self, space: str, size: int, describe: Callable[[int], str]) -> Store:
        has_twin = self.launch.wanted.uninitialised
        self.account.take(size * (1 + has_twin), f"{space} memory")
        return unwritten(space, size, describe, has_twin)

    def moment(self, warp: int, queue: str = "") -> Moment:
        return Moment(self.roster, int(warp), queue, self.launch.steps)

    def shared_bounds(self, variable: Variable | None) -> tuple[int, int]:
        if variable is None or variable.space != "shared":
            return FIRST_SHARED, self.shared_end
        return variable.offset, variable.offset + (
            self.shape.shared if variable.is_dynamic else variable.size
        )

    def _describe_shared(self, offset: int) -> str:
        cta, offset = divmod(offset, self.shared_stride)
        before = [one for one in self.launch.layout.shared if one.offset <= offset]
        variable = max(before, key=lambda one: one.offset, default=None)
        place = (
            f"byte {offset - variable.offset} of {variable.name}" if variable else f"shared address {offset}"
        )
        return f"{place} in {self.roster.cta_name(cta)}"

    def _describe_stack(self, offset: int) -> str:
        return f"byte {offset % self.stack_size} of the stack"

    def claim_stack(self, lanes: Lanes, start: int, end: int) -> None:
        """Make room for a frame, and forget what was there."""
        if end > MOST_STACK:
            message = f"a thread needs more than the {MOST_STACK >> 10} KiB of stack that a GPU can give it"
            raise Fault("run-limit", message, self.roster.lane_name(int(lanes.ids[0])))
        if end > self.stack_size:
            self._grow_stack(aligned(max(end, min(2 * self.stack_size, MOST_STACK)), 32))
        for data, rubbish in (self.stack.data, RUBBISH), (self.stack.twin, TWIN_RUBBISH):
            if data is not None and start < end:
                self._frames(data)[lanes.ids, start:end] = rubbish

    def _frames(self, data: Array) -> Array:
        return data.reshape(self.roster.lanes, -1)

    def _grow_stack(self, size: int) -> None:
        old, self.stack = self.stack, self.new_store("local", self.roster.lanes * size, self._describe_stack)
        for before, after in (old.data, self.stack.data), (old.twin, self.stack.twin):
            if before is not None and after is not None and self.stack_size:
                self._frames(after)[:, : self.stack_size] = self._frames(before)
        self.stack_size = size

    def exit(self, lanes: Lanes, site: Site) -> Array:
        """Gives the CTAs that have ended with these lanes."""
        self.is_alive[lanes.ids] = False
        self.alive_bits[lanes.warp_ids] &= ~lanes.bits
        leaving = np.bincount(lanes.ctas, minlength=self.roster.ctas)
        self.alive_counts -= leaving
        self.launch.changes += 1
        for listener in self.on_exit:
            listener(lanes, site)
        return ((leaving > 0) & (self.alive_counts == 0)).nonzero()[0]

    def close(self) -> None:
        """Give its memory back now. Its parts refer to it, so the collector would be late."""
        self.account.close()
        vars(self).clear()
