"""Let tests that were written for a GPU run as they are: torch's device "cuda" becomes the CPU."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch
from weakref import WeakSet

import torch
from torch.autograd.function import BackwardCFunction
from torch.overrides import TorchFunctionMode

from ..emulator.machine.chips import chip_of, generation

MOST_THREADS = 1024
REGISTERS = 65536
_MEMORY = 80 << 30
_IDLE = (
    "synchronize empty_cache set_device manual_seed manual_seed_all reset_peak_memory_stats init set_stream"
)
_CPU = torch.device("cpu")
_BACKWARD = BackwardCFunction.apply
_IS_AVAILABLE = torch.cuda.is_available
_on_the_host = WeakSet[torch.UntypedStorage]()
"""Those that the test itself would have on the CPU. Moving a tensor there or back must copy it."""


class Event:
    """It tells the emulator's time, which predicts no GPU's."""

    def __init__(self, *_: object, **__: object) -> None:
        self._time = time.perf_counter()

    def record(self, stream: object = None) -> None:
        self._time = time.perf_counter()

    def synchronize(self) -> None:
        pass

    def elapsed_time(self, end: "Event") -> float:
        return 1000 * (end._time - self._time)


class _Stream:
    """Launches end before they return, so all streams are one."""

    cuda_stream = 0

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def synchronize(self, *_: object) -> None:
        pass

    wait_stream = wait_event = synchronize


def _is_cuda(device: object) -> bool:
    return isinstance(device, str | torch.device) and str(device).startswith("cuda")


def _is_on_the_host(tensor: torch.Tensor) -> bool:
    return tensor.layout == torch.strided and tensor.untyped_storage() in _on_the_host


def _note_on_the_host(result: object) -> None:
    if isinstance(result, torch.Tensor) and result.layout == torch.strided:
        _on_the_host.add(result.untyped_storage())


class _Redirect(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = dict(kwargs or {})
        if func == torch.Tensor.is_cuda.__get__:
            return True
        if func is torch.device:
            return _CPU if args and _is_cuda(args[0]) else func(*args, **kwargs)
        if func in (torch.Tensor.cuda, torch.Tensor.cpu):
            func, args, kwargs = torch.Tensor.to, (args[0], "cpu" if func is torch.Tensor.cpu else _CPU), {}
        device = kwargs.get("device")
        if func is torch.Tensor.to and len(args) > 1 and isinstance(args[1], str | int | torch.device):
            device = args[1]
            args = (args[0], _CPU, *args[2:]) if _is_cuda(device) or isinstance(device, int) else args
        elif _is_cuda(device) or isinstance(device, int):
            kwargs["device"] = _CPU
        result = func(*args, **kwargs)
        if not isinstance(result, torch.Tensor):
            return result
        if func is torch.Tensor.to and device is not None and result is args[0]:
            result = result.clone() if _is_on_the_host(result) != (device == "cpu") else result
        given = (
            one
            for item in (*args, *kwargs.values())
            for one in (item if isinstance(item, list | tuple) else [item])
        )
        if device == "cpu" or (
            device is None and all(_is_on_the_host(one) for one in given if isinstance(one, torch.Tensor))
        ):
            _note_on_the_host(result)
        return result


def _backward(self: BackwardCFunction, *args: Any) -> Any:
    """torch turns the redirection off while it runs a backward pass."""
    with _Redirect():
        return _BACKWARD(self, *args)


def _answers(cpu: str) -> dict[str, Any]:
    chip, (major, minor) = chip_of(cpu), divmod(generation(cpu), 10)
    properties = SimpleNamespace(
        name=f"emulated {cpu}",
        major=major,
        minor=minor,
        multi_processor_count=chip.multiprocessors,
        shared_memory_per_block_optin=chip.shared,
        shared_memory_per_multiprocessor=chip.shared + 1024,
        max_threads_per_multi_processor=2 * MOST_THREADS,
        regs_per_multiprocessor=REGISTERS,
        warp_size=32,
        total_memory=_MEMORY,
    )
    constants = {
        **dict.fromkeys(_IDLE.split()),
        "is_available": True,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (major, minor),
        "get_device_name": properties.name,
        "get_device_properties": properties,
        "mem_get_info": (_MEMORY, _MEMORY),
        **dict.fromkeys(["current_stream", "default_stream"], _Stream()),
        **dict.fromkeys(["device", "device_of", "stream"], nullcontext()),
    }
    return {**{name: _giving(value) for name, value in constants.items()}, "Event": Event, "Stream": _Stream}


def _giving(value: object) -> Callable[..., object]:
    return lambda *_, **__: value


@contextmanager
def cuda_on_the_cpu(cpu: str) -> Iterator[None]:
    with ExitStack() as stack:
        if torch.cuda.is_available is _IS_AVAILABLE:  # Otherwise a block around this one has done it.
            stack.enter_context(_Redirect())
            stack.enter_context(patch.object(BackwardCFunction, "apply", _backward))
        stack.enter_context(patch.multiple(torch.cuda, **_answers(cpu)))
        yield
