"""The one GPU that Triton's kernels run on. A tensor has the same address there as on the host."""

import ctypes
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from unittest.mock import patch

import torch

from ..emulator.runtime.allocations import Allocation
from ..emulator.runtime.gpu import Gpu
from ..torch_device.library import library

GPU = Gpu()
_DATA_POINTER = torch.Tensor.data_ptr


def _noted_address(tensor: torch.Tensor) -> int:
    address: int = _DATA_POINTER(tensor)
    storage = tensor.untyped_storage()
    start = storage.data_ptr()
    if tensor.is_cpu and storage.nbytes():
        with GPU.lock:
            if not GPU.memory.holding_host(start, start + storage.nbytes()):
                GPU.memory.adopt(f"the tensor at {start:#x}", start, storage.nbytes(), storage, start)
    return address


def noting_addresses() -> AbstractContextManager[object]:
    """For tensors of the CPU. A kernel may use those whose `data_ptr()` has been asked for."""
    return patch.object(torch.Tensor, "data_ptr", _noted_address)


@contextmanager
def device_memory() -> Iterator[None]:
    """For one launch on tensors of the emulated device, whose allocator is asked about each address."""
    found: list[Allocation] = []

    def find(address: int) -> Allocation | None:
        facts = (ctypes.c_uint64 * 3)()
        if not library().emulated_find(address, facts):
            return None
        start, size, unwritten = facts
        found.append(GPU.memory.add(Allocation(f"the tensor at {start:#x}", start, start, size)))
        found[-1].shadow.unwritten = unwritten
        return found[-1]

    GPU.memory.find_outside = find
    try:
        yield
    finally:
        GPU.memory.find_outside = None
        for allocation in found:
            GPU.memory.release(allocation)
