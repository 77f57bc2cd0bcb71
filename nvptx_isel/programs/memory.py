"""The memory of one process's GPU.

Device memory is the server's alone. Pinned and managed memory is mapped by both sides. Memory that the
program has registered, and tensors of torch, are the program's: they are mirrored here for the length of one
operation.
"""

import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..emulator.base.addresses import Space
from ..emulator.base.arrays import Array, aligned
from ..emulator.base.faults import Fault
from ..emulator.machine.chips import DEVICE_BYTES
from ..emulator.runtime.allocations import AddressSpace, Allocation, bytes_at
from .client import Client
from .errors import Code, CudaError

_GAP = 1 << 16


class Kind(IntEnum):
    """As `cudaMemoryType`."""

    PAGEABLE = 0
    PINNED = 1
    DEVICE = 2
    MANAGED = 3


class _Mirror(NamedTuple):
    allocation: Allocation
    before: Array
    unwritten_at: int
    """Where the program has its record of unwritten bytes, or 0."""


def contents(allocation: Allocation, address: int, size: int) -> Array:
    return bytes_at(allocation.host + address - allocation.address, size)


class Memory:
    def __init__(self, client: Client, space: AddressSpace) -> None:
        self.registered: dict[int, int] = {}
        """The sizes of what `cudaHostRegister` was given, by their addresses."""
        self.used = 0
        self._client = client
        self._space = space
        self._kinds: dict[Allocation, Kind] = {}
        self._count = 0
        self._shared = mmap.mmap(client.shared_file, os.fstat(client.shared_file).st_size)
        self._shared.madvise(mmap.MADV_DONTDUMP)
        self._shared_host = np.frombuffer(self._shared, np.uint8).ctypes.data
        self._shared_used = _GAP

    def allocate(self, size: int, kind: Kind, call: str) -> Allocation:
        """No address is used twice, so a newer allocation never hides the use of one that was freed."""
        if size > DEVICE_BYTES - self.used:
            raise CudaError(Code.MemoryAllocation)
        self._count += 1
        name = f"allocation {self._count}, from {call}"
        try:
            allocation = self._space.allocate(name, size) if kind == Kind.DEVICE else self._share(name, size)
            if kind == Kind.DEVICE:
                allocation.mark_unwritten()
        except (MemoryError, Fault):
            raise CudaError(Code.MemoryAllocation, "the emulator has no room for it") from None
        self._kinds[allocation] = kind
        self.used += size
        return allocation

    def _share(self, name: str, size: int) -> Allocation:
        offset = self._shared_used
        end = offset + aligned(size, _GAP) + _GAP
        if end > len(self._shared):
            raise MemoryError
        self._shared_used = end
        return self._space.add(
            Allocation(name, self._client.shared_address + offset, self._shared_host + offset, size)
        )

    def free(self, allocation: Allocation, call: str) -> None:
        if self._kinds.pop(allocation) != Kind.DEVICE:
            self._shared.madvise(mmap.MADV_REMOVE, allocation.host - self._shared_host, allocation.size)
        self.used -= allocation.size
        self._space.release(allocation, f"{allocation.name}, was there until {call} freed it")

    def free_all(self, call: str) -> None:
        for allocation in list(self._kinds):
            self.free(allocation, call)
        self.registered.clear()

    def starting_at(self, address: int) -> Allocation | None:
        """One that the program has allocated."""
        found = self._space.holding(address)
        return found if found and found in self._kinds and found.address == address else None

    def kind_at(self, address: int) -> Kind:
        """Constants have low addresses, which the host may be using too."""
        found = self._space.holding(address)
        if found and found.shadow.space == Space.GLOBAL:
            return self._kinds.get(found, Kind.DEVICE)
        if self._registered_block(address):
            return Kind.PINNED
        return Kind.DEVICE if self._tensor_block(address) else Kind.PAGEABLE

    # Mirrors.

    def _registered_block(self, address: int) -> tuple[int, int, int] | None:
        return next(
            ((start, size, 0) for start, size in self.registered.items() if 0 <= address - start < size), None
        )

    def _tensor_block(self, address: int) -> tuple[int, int, int] | None:
        """Its start, its size, and where its unwritten bytes are recorded."""
        find = self._client.symbol("emulated_find")
        if not find or not self._client.run(find, address, self._client.scratch) & 1:
            return None
        return self._client.get(self._client.scratch, "3Q")

    @contextmanager
    def mirroring(self) -> Iterator[None]:
        mirrors: list[_Mirror] = []

        def find(address: int) -> Allocation | None:
            block = self._registered_block(address) or self._tensor_block(address)
            if block:
                mirrors.append(self._mirror(*block))
            return mirrors[-1].allocation if block else None

        self._space.find_outside = find
        try:
            yield
        finally:
            self._space.find_outside = None
            for mirror in mirrors:
                self._put_back(mirror)

    def _mirror(self, start: int, size: int, unwritten_at: int) -> _Mirror:
        data = self._client.read(start, size)
        allocation = Allocation(f"the memory at {start:#x}", start, data.ctypes.data, size)
        allocation.owner = lambda: data
        if unwritten_at:
            allocation.track_unwritten()[:] = self._client.read(unwritten_at, size)
        return _Mirror(self._space.add(allocation), data.copy(), unwritten_at)

    def _put_back(self, mirror: _Mirror) -> None:
        allocation = mirror.allocation
        after = contents(allocation, allocation.address, allocation.size)
        is_changed = after != mirror.before
        if is_changed.any():
            first = int(is_changed.argmax())
            end = len(after) - int(is_changed[::-1].argmax())
            self._client.write(allocation.address + first, after[first:end])
        if mirror.unwritten_at:
            self._client.write(mirror.unwritten_at, allocation.track_unwritten())
        self._space.release(allocation)
