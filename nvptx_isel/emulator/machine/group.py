"""Lanes that stand at one instruction and step together, with their registers.

A register is an array with an element for each lane, or with one element if all lanes share the value. No
such array is ever changed in place.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array, spread
from ..base.faults import Site
from ..base.store import RUBBISH, TWIN_RUBBISH, Data, differ
from ..base.threads import Lanes
from .code import Block, Function, Register
from .wave import Wave

Values = dict[int, Array]


class Frame(NamedTuple):
    """What a call has put aside."""

    function: Function
    block: Block
    regs: Values
    twins: Values
    base: int
    top: int
    results: tuple[Any, ...]


class InFlight(NamedTuple):
    """Of an accumulator that a wgmma still has."""

    site: Site
    commits: int


class Group:
    def __init__(self, wave: Wave, lanes: Lanes, function: Function) -> None:
        self.wave = wave
        self.lanes = lanes
        self.function = function
        self.block: Block | None = function.entry
        """None once the lanes have exited."""
        self.regs: Values = {}
        self.twins: Values = {}
        """Of the registers that depend on something unwritten."""
        self.other: Group | None = None
        """While an instruction reads such a register: the same lanes, with the twins as their registers."""
        self.in_flight: dict[int, InFlight] = {}
        self.loading: set[int] = set()
        """Registers of a `tcgen05.ld` that has had no wait."""
        self.frames: tuple[Frame, ...] = ()
        self.base = self.top = 0
        """Of its frame on the stack."""

    @property
    def key(self) -> tuple[Any, ...]:
        """Groups with equal keys can merge, and the least runs first."""
        assert self.block, "lanes that have exited are in no queue"
        if not self.frames:
            return ((self.block.rank,),)
        calls = ((frame.block.rank, frame.block.function, frame.base) for frame in self.frames)
        return *calls, (self.block.rank, self.block.function, self.base)

    def enter(self, function: Function, base: int) -> None:
        self.function, self.block = function, function.entry
        self.base, self.top = base, base + function.frame_size
        self.wave.claim_stack(self.lanes, self.base, self.top)
        self.regs = {one.number: _rubbish(one, RUBBISH) for one in function.unwritten}
        self.twins = {}
        if self.wave.launch.wanted.uninitialised:
            self.twins = {one.number: _rubbish(one, TWIN_RUBBISH) for one in function.unwritten}

    def set(self, number: int, data: Data) -> None:
        self.regs[number] = data.values
        if data.twin is not None and differ(*np.broadcast_arrays(data.values, data.twin)):
            self.twins[number] = data.twin
        else:
            self.twins.pop(number, None)

    def _like(self, lanes: Lanes) -> "Group":
        group = Group(self.wave, lanes, self.function)
        group.block, group.base, group.top = self.block, self.base, self.top
        return group

    def twinned(self, reads: Iterable[int]) -> "Group":
        other = self._like(self.lanes)
        other.regs = {number: self.twins.get(number, self.regs[number]) for number in reads}
        return other

    def borrow(self, index: Array, reads: Iterable[int]) -> "Group":
        """Some lanes, for one instruction."""
        part = self._like(self.lanes.at(index))
        part.regs = _selected({number: self.regs[number] for number in reads}, index)
        part.twins = _selected(
            {number: self.twins[number] for number in part.regs.keys() & self.twins}, index
        )
        part.in_flight, part.loading = self.in_flight, self.loading
        return part

    def take_back(self, part: "Group", index: Array, writes: Iterable[int]) -> None:
        for number in writes:
            old, new = self.regs.get(number), part.regs[number]
            if old is None:  # Nothing reads what the other lanes have.
                self.regs[number] = old = new[:1]
            if number in self.twins or number in part.twins:
                twin = self._patched(self.twins.get(number, old), index, part.twins.get(number, new))
                self.set(number, Data(self._patched(old, index, new), twin))
            else:
                self.regs[number] = self._patched(old, index, new)
        self.top = max(self.top, part.top)

    def _patched(self, old: Array, index: Array, new: Array) -> Array:
        values = spread(old, self.lanes.count).copy()
        values[index] = new
        return values

    def split(self, index: Array) -> "Group":
        """Some lanes, for good."""
        part = self._like(self.lanes.at(index))
        part.regs, part.twins = _selected(self.regs, index), _selected(self.twins, index)
        part.in_flight, part.loading = dict(self.in_flight), set(self.loading)
        part.frames = tuple(
            frame._replace(regs=_selected(frame.regs, index), twins=_selected(frame.twins, index))
            for frame in self.frames
        )
        return part

    def merged(self, other: "Group") -> "Group":
        ids = np.concatenate([self.lanes.ids, other.lanes.ids])
        order = ids.argsort(kind="stable")
        group = self._like(Lanes(ids[order], self.wave.shape))
        group.top = max(self.top, other.top)

        def join(first: Array, second: Array) -> Array:
            if len(first) == len(second) == 1 and first[0] == second[0]:
                return first
            return np.concatenate([spread(first, self.lanes.count), spread(second, other.lanes.count)])[order]

        def both(mine: Frame | Group, theirs: Frame | Group) -> tuple[Values, Values]:
            regs = {
                key: join(value, theirs.regs[key]) for key, value in mine.regs.items() if key in theirs.regs
            }
            twins = {
                key: join(mine.twins.get(key, mine.regs[key]), theirs.twins.get(key, theirs.regs[key]))
                for key in regs.keys() & {*mine.twins, *theirs.twins}
            }
            return regs, twins

        group.regs, group.twins = both(self, other)
        for mine, theirs in zip(self.frames, other.frames, strict=True):
            regs, twins = both(mine, theirs)
            group.frames += (mine._replace(regs=regs, twins=twins, top=max(mine.top, theirs.top)),)
        for number in self.in_flight.keys() & other.in_flight:
            group.in_flight[number] = max(
                self.in_flight[number], other.in_flight[number], key=lambda f: f.commits
            )
        group.loading = self.loading | other.loading
        return group


def _selected(regs: Values, index: Array) -> Values:
    return {number: value if len(value) == 1 else value[index] for number, value in regs.items()}


def _rubbish(register: Register, byte: int) -> Array:
    if register.dtype == np.bool_:
        return np.array([byte == TWIN_RUBBISH])
    return np.full(register.dtype.itemsize, byte, np.uint8).view(register.dtype)
