"""What `torch.cuda` answers. Most of its Python is kept, and the calls under that are ours."""

import ctypes
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch

from ..emulator.machine.chips import (
    DEFAULT_SHARED,
    DEVICE_BYTES,
    L2_BYTES,
    MOST_CTA_THREADS,
    MOST_THREADS,
    REGISTERS,
)
from . import gpu_only
from .streams import Event, Graph, Stream, stream_facts

_CUDA_VERSION = "13.0"
_RANGES = "rangePushA", "rangePop", "rangeStartA", "rangeEnd", "markA"


@dataclass(frozen=True)
class Properties:
    name: str
    major: int
    minor: int
    multi_processor_count: int
    shared_memory_per_block_optin: int
    shared_memory_per_multiprocessor: int
    shared_memory_per_block: int = DEFAULT_SHARED
    max_threads_per_multi_processor: int = MOST_THREADS
    max_threads_per_block: int = MOST_CTA_THREADS
    regs_per_multiprocessor: int = REGISTERS
    warp_size: int = 32
    total_memory: int = DEVICE_BYTES
    L2_cache_size: int = L2_BYTES
    is_integrated: int = 0
    is_multi_gpu_board: int = 0
    uuid: str = "00000000-0000-0000-0000-000000000000"

    @property
    def gcnArchName(self) -> str:
        return self.name


active: list[Properties] = []
"""One for each block of `emulate` that has been entered. With none, torch finds no GPU."""


def _nothing(*_: object, **__: object) -> None:
    """There is one device, and it is never busy."""


def _set_device(index: int) -> int:
    if index > 0:
        raise RuntimeError("CUDA error: invalid device ordinal")
    return 0 if index == 0 else -1


def _current_stream(index: int = 0) -> int:
    return int(torch.accelerator.current_stream().stream_id) if torch.accelerator.current_accelerator() else 0


def _set_stream(**facts: int) -> None:
    if torch.accelerator.current_accelerator():
        torch.accelerator.set_stream(Stream(**facts))


def _memory_statistics(library: ctypes.CDLL) -> dict[str, Any]:
    """Nothing is cached, so what is reserved is what is allocated."""
    counts = {"all": {"current": library.emulated_allocated(), "peak": library.emulated_peak()}}
    return dict.fromkeys(["allocated_bytes", "reserved_bytes", "active_bytes", "requested_bytes"], counts)


def _bindings(library: ctypes.CDLL) -> dict[str, Callable[..., object]]:
    """Of `torch._C`."""
    idle = "init synchronize emptyCache resetAccumulatedMemoryStats ipc_collect sleep clearCublasWorkspaces"
    return {
        **{f"_cuda_{name}": _nothing for name in idle.split()},
        **dict.fromkeys(
            ["_host_emptyCache", "_accelerator_emptyCache", "_accelerator_emptyHostCache"], _nothing
        ),
        "_accelerator_isAllocatorInitialized": lambda: True,
        "_accelerator_getDeviceStats": lambda index: _memory_statistics(library),
        "_accelerator_resetPeakStats": lambda index: library.emulated_reset_peak(),
        "_accelerator_getMemoryInfo": lambda index: torch.cuda.mem_get_info(),
        "_cuda_getArchFlags": lambda: " ".join(f"sm_{one.major}{one.minor}" for one in active[-1:]),
        "_cuda_getDevice": lambda: 0,
        "_cuda_getDeviceCount": lambda: len(active[:1]),
        "_cuda_setDevice": _set_device,
        "_cuda_getCurrentRawStream": _current_stream,
        "_cuda_getCurrentStream": lambda index: stream_facts(_current_stream()),
        "_cuda_getDefaultStream": lambda index: stream_facts(0),
        "_cuda_setStream": _set_stream,
        "_cuda_memoryStats": lambda index: _memory_statistics(library),
        "_cuda_resetPeakMemoryStats": lambda index: library.emulated_reset_peak(),
        "_cuda_hasPrimaryContext": lambda index: True,
    }


def _functions(library: ctypes.CDLL) -> dict[str, object]:
    """Of `torch.cuda`."""
    return {
        "_initialized": True,
        "_lazy_init": _nothing,
        "_is_in_bad_fork": lambda: False,
        "_exchange_device": _set_device,
        "_maybe_exchange_device": lambda index: _set_device(index),  # Dynamo needs two distinct functions.
        "_get_device_properties": lambda index: active[-1],
        "default_generators": (torch.ops.nvptx_isel.default_generator(),),
        "is_available": lambda: bool(active),
        "device_count": lambda: len(active[:1]),
        "is_current_stream_capturing": lambda: Graph.capturing is not None,
        "mem_get_info": lambda device=None: (DEVICE_BYTES - library.emulated_allocated(), DEVICE_BYTES),
        "graph_pool_handle": lambda: (0, 0),
        "Stream": Stream,
        "Event": Event,
        "CUDAGraph": Graph,
    }


def _new_storage(kind: type, *args: Any, **keywords: Any) -> Any:
    """A build for the CPU has this one case compiled out."""
    device = keywords.get("device")
    if device is None or torch.device(device).type != "cuda":
        return torch._C.StorageBase.__new__(kind, *args, **keywords)
    return torch.ByteTensor(*args).to(device).untyped_storage()


def _explain_late_hooks() -> None:
    run_backward = torch.autograd._engine_run_backward

    def explained(*args: object, **keywords: object) -> object:
        try:
            return run_backward(*args, **keywords)
        except RuntimeError as error:
            error.add_note(
                "torch was imported before the emulated device was, and then cannot run backward on it"
            )
            error.add_note("give pytest --emulate, or enter emulate(..., cuda=True) before torch is imported")
            raise

    torch.autograd._engine_run_backward = explained


def install(library: ctypes.CDLL) -> None:
    """For the rest of the process."""
    if not library.emulated_install():
        _explain_late_hooks()
    vars(torch._C).update(_bindings(library))
    vars(torch.cuda).update(_functions(library))
    vars(torch.cuda.streams).update(Stream=Stream, Event=Event)
    torch.cuda.graphs.CUDAGraph = Graph
    torch.cuda.nvtx._nvtx = SimpleNamespace(**dict.fromkeys(_RANGES, _nothing))
    with warnings.catch_warnings(action="ignore"):  # Of each kernel that takes the place of one of torch's.
        gpu_only.register()
    torch.UntypedStorage.__new__ = staticmethod(_new_storage)
    torch.version.cuda = torch.version.cuda or _CUDA_VERSION
    torch.backends.cuda.is_built = lambda: True
    torch.backends.cudnn.enabled = False
    torch.autograd.set_multithreading_enabled(
        False
    )  # The device's own thread would miss Ctrl-C, and race with exit.
    for kind in "flash", "mem_efficient", "cudnn":
        getattr(torch.backends.cuda, f"enable_{kind}_sdp")(False)
