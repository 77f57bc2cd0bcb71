"""The address space of a GPU."""

import ctypes
import weakref
from bisect import bisect_right, insort
from collections import deque
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..base.addresses import (
    ALLOCATION_SPAN,
    BANK_GAP,
    CONSTANT_BANK,
    FIRST_ALLOCATION,
    PARAMETER_BANK,
    SHARED_WINDOW,
    Space,
)
from ..base.arrays import Array, aligned
from ..base.faults import Fault
from ..checks.state import Shadow
from ..machine.cursors import UNWRITTEN
from ..machine.state import Region, Right
from ..native import Pointer

_NEAR = 1 << 16
"""Among the host's own addresses, a stray one is blamed on an allocation only within this many bytes."""
_FREED_KEPT = 4096
_ADDRESS = attrgetter("address")
_HOST = attrgetter("host")


def bytes_at(address: int, count: int) -> Array:
    """Of the host. Their owner must outlive the result."""
    return np.frombuffer(memoryview((ctypes.c_uint8 * count).from_address(address)), np.uint8)


class Labels:
    """What reports call the parts of an allocation."""

    def __init__(self) -> None:
        self.names: dict[int, str] = {}
        """By the offset of each."""

    def describe(self, offset: int, cta: int) -> str:
        start = max((start for start in self.names if start <= offset), default=min(self.names))
        return f"byte {offset - start} of {self.names[start]}"


class Allocation:
    """Memory of the host that has one address on a GPU, all its life."""

    def __init__(self, name: str, address: int, host: int, size: int, space: Space = Space.GLOBAL) -> None:
        self.name = name
        self.address = address
        self.host = host
        self.size = size
        self.owner: Callable[[], object] = lambda: True
        """Gives what keeps the bytes alive, or None once they are gone."""
        self.parts: list[Window] | None = None
        """If only some stretches of it may be used."""
        self.labels = Labels()
        self._skew = address % 4
        self.labels.names[self._skew] = name
        self.shadow = Shadow(
            describer=self.labels, space=space, data=host - self._skew, size=size + self._skew
        )
        self._unwritten: Array | None = None

    @property
    def end(self) -> int:
        return self.address + self.size

    def shadow_offset(self, address: int) -> int:
        return address - self.address + self._skew

    def whole(self) -> "Window":
        right = Right.WRITE if self.shadow.space == Space.GLOBAL else Right.READ
        return Window(self, self.address, self.end, self.name, right)

    def region(self, window: "Window") -> Region:
        base = self.address - self._skew
        self.labels.names[window.start - base] = window.name
        rights = None if window.rights is None else Pointer.to(window.rights)
        limit = min(self.end, window.end + window.slack)
        return Region(
            name=window.name,
            start=window.start,
            end=window.end,
            limit=limit,
            base=base,
            shadow=self.shadow,
            right=window.right,
            rights=rights,
        )

    @property
    def unwritten(self) -> Array | None:
        """For each byte, its uninitialised bits. None if there have never been any."""
        return bytes_at(self.shadow.unwritten + self._skew, self.size) if self.shadow.unwritten else None

    def track_unwritten(self) -> Array:
        if not self.shadow.unwritten:
            self._unwritten = np.zeros(self.shadow.size + 1, np.uint8)
            self.shadow.unwritten = self._unwritten.ctypes.data
        return bytes_at(self.shadow.unwritten + self._skew, self.size)

    def mark_unwritten(self) -> None:
        self.track_unwritten()[:] = UNWRITTEN


class Window(NamedTuple):
    """Addresses in an allocation that a kernel may use."""

    allocation: Allocation
    start: int
    end: int
    name: str
    right: Right
    rights: Array | None = None
    """For each byte, if they differ."""
    slack: int = 0
    """The bytes after it that a tensor store may overwrite."""


class AddressSpace:
    def __init__(self) -> None:
        self._by_address: list[Allocation] = []
        self._by_host: list[Allocation] = []
        self._next_global = FIRST_ALLOCATION
        self._next_constant = CONSTANT_BANK
        self._freed: deque[tuple[int, int, str]] = deque(maxlen=_FREED_KEPT)
        self.released: list[Allocation] = []
        """Those that are gone, until the checker has dropped their records."""
        self._orphans: list[Allocation] = []
        self.find_outside: Callable[[int], Allocation | None] | None = None
        """Asks the host's own allocator about an address."""

    def new_address(self, size: int, space: Space = Space.GLOBAL) -> int:
        """Far from all others, and never used again."""
        if space == Space.CONST:
            address = self._next_constant
            self._next_constant += aligned(size, BANK_GAP) + BANK_GAP
        else:
            address = self._next_global
            self._next_global += aligned(2 * size + 1, ALLOCATION_SPAN)
        if self._next_constant > PARAMETER_BANK or self._next_global > SHARED_WINDOW:
            raise Fault("run-limit", "the device has no addresses left for more variables or arrays")
        return address

    def allocate(self, name: str, size: int, space: Space = Space.GLOBAL) -> Allocation:
        """Of zeros."""
        data = np.zeros(size + 1, np.uint8)
        allocation = Allocation(name, self.new_address(size, space), data.ctypes.data, size, space)
        allocation.owner = lambda: data
        return self.add(allocation)

    def adopt(self, name: str, host: int, size: int, owner: object, address: int) -> Allocation:
        """Memory of the host, for as long as its owner lives. It takes the place of any that it overlaps."""
        self.collect_orphans()
        position = bisect_right(self._by_host, host + size - 1, key=_HOST)
        for other in reversed(self._by_host[:position]):
            if other.host + other.size <= host:
                break
            self.release(other)
        allocation = Allocation(name, address, host, size)
        orphans = self._orphans
        allocation.owner = weakref.ref(owner, lambda _: orphans.append(allocation))
        return self.add(allocation)

    def add(self, allocation: Allocation) -> Allocation:
        insort(self._by_address, allocation, key=_ADDRESS)
        if allocation.size:
            insort(self._by_host, allocation, key=_HOST)
        return allocation

    def release(self, allocation: Allocation, note: str = "") -> None:
        """`note` tells a later access where it was freed."""
        for allocations, key in (self._by_address, _ADDRESS), (self._by_host, _HOST):
            position = bisect_right(allocations, key(allocation), key=key) - 1
            if position >= 0 and allocations[position] is allocation:
                del allocations[position]
        self.released.append(allocation)
        if note:
            self.note_freed(allocation.address, allocation.end, note)

    def note_freed(self, start: int, end: int, note: str) -> None:
        self._freed.append((start, end, note))

    def collect_orphans(self) -> None:
        while self._orphans:
            self.release(self._orphans.pop())

    def holding(self, address: int) -> Allocation | None:
        position = bisect_right(self._by_address, address, key=_ADDRESS)
        if (
            position
            and address < self._by_address[position - 1].end
            and self._by_address[position - 1].owner() is not None
        ):
            return self._by_address[position - 1]
        return self.find_outside(address) if self.find_outside and 0 <= address < FIRST_ALLOCATION else None

    def holding_host(self, start: int, end: int) -> Allocation | None:
        """The one with some bytes of the host."""
        self.collect_orphans()
        position = bisect_right(self._by_host, start, key=_HOST)
        found = self._by_host[position - 1] if position else None
        return found if found and end <= found.host + found.size else None

    def near(self, address: int) -> list[Allocation]:
        """Those on either side that an address may have strayed from."""
        position = bisect_right(self._by_address, address, key=_ADDRESS)
        reach = ALLOCATION_SPAN // 2 if address >= FIRST_ALLOCATION - ALLOCATION_SPAN else _NEAR
        sides = self._by_address[max(0, position - 1) : position + 1]
        return [one for one in sides if one.address - reach < address < one.end + reach]

    def freed_note(self, address: int) -> str:
        return next((note for start, end, note in reversed(self._freed) if start <= address < end), "")
