"""The functions that the driver provides to kernels: `vprintf`, `__assertfail`, `malloc` and `free`."""

from bisect import insort

import numpy as np

from ..base.arrays import aligned
from ..base.faults import Fault, unsupported
from ..instructions.control.calls import read_for_the_driver
from ..machine.faults import lane_fault, lane_name, unsigned
from ..machine.state import Right, Warp
from ..native import Pointer
from .allocations import AddressSpace, Allocation, Window
from .formatting import formatted

MOST_OUTPUT = 16 << 20
_LONGEST_STRING = 1 << 16
_HEAP_BYTES = 8 << 20
_CHUNK = 1 << 20
_GAP = 64


class DeviceHeap:
    """What `malloc` gives out. No address is used twice, so a use after `free` is always seen."""

    def __init__(self, memory: AddressSpace) -> None:
        self.limit = _HEAP_BYTES
        self._memory = memory
        self._used = 0
        self._chunk: Allocation | None = None
        self._next = 0
        self._blocks: dict[int, Window] = {}

    def allocate(self, size: int, name: str) -> int:
        room = aligned(size, 16)
        if not size or self._used + room > self.limit:
            return 0
        if not self._chunk or self._next + room > self._chunk.end:
            self._chunk = self._memory.allocate("the heap", max(_CHUNK, room))
            self._chunk.mark_unwritten()
            self._chunk.parts = []
            self._next = self._chunk.address
        block = self._blocks[self._next] = Window(
            self._chunk, self._next, self._next + size, name, Right.WRITE
        )
        assert self._chunk.parts is not None
        insort(self._chunk.parts, block, key=lambda one: one.start)
        self._next += room + _GAP
        self._used += room
        return block.start

    def free(self, address: int, note: str) -> bool:
        """Gives whether a block starts there."""
        block = self._blocks.pop(address, None)
        if not block:
            return False
        parts = block.allocation.parts
        assert parts is not None
        del parts[next(position for position, part in enumerate(parts) if part is block)]
        self._used -= aligned(block.end - block.start, 16)
        self._memory.note_freed(block.start, block.end, f"{block.name} was there, and {note}")
        if not parts and block.allocation is not self._chunk:
            self._memory.release(block.allocation)
        return True


class DriverFunctions:
    """For one launch."""

    def __init__(self, heap: DeviceHeap) -> None:
        self.output = bytearray()
        self._heap = heap

    def call(self, warp: Warp, lane: int, name: str, first: int, second: int, third: int) -> int:
        line = warp.launch.host.line
        if name == "vprintf":
            return self._print(warp, lane, first, second) if first else -1
        if name == "__assertfail":
            message, file = (
                _read(warp, lane, address).decode(errors="replace") for address in (first, second)
            )
            raise lane_fault(
                warp,
                lane,
                "run-trap",
                f"an assertion failed: {message}",
                f"the assertion is at {file}:{third}",
            )
        if name == "malloc":
            return self._heap.allocate(unsigned(first), f"the block that {line(warp.op.site)} allocated")
        if name != "free":
            raise unsupported(f"{name}, which the module declares and does not define")
        if first and not self._heap.free(first, f"{line(warp.op.site)} freed it in {lane_name(warp, lane)}"):
            message = f"this frees the address {unsigned(first):#x}, where no block from malloc starts"
            raise lane_fault(
                warp, lane, "run-bounds", message, *filter(None, [warp.launch.host.freed_note(first)])
            )
        return 0

    def _print(self, warp: Warp, lane: int, template: int, arguments: int) -> int:
        count = 0

        def take(size: int) -> bytes:
            nonlocal arguments, count
            arguments = aligned(arguments, size) + size
            count += 1
            return _read(warp, lane, arguments - size, size)

        self.output += formatted(
            _read(warp, lane, template), take, lambda address: _read(warp, lane, address)
        )
        if len(self.output) > MOST_OUTPUT:
            raise Fault("run-limit", f"the kernel has printed more than the limit of {MOST_OUTPUT >> 20} MiB")
        return count


def _read(warp: Warp, lane: int, address: int, size: int = 0) -> bytes:
    """Without a size, a string."""
    buffer = np.empty(size or _LONGEST_STRING, np.uint8)
    return buffer[
        : read_for_the_driver(warp, lane, address, Pointer.to(buffer), len(buffer), not size)
    ].tobytes()
