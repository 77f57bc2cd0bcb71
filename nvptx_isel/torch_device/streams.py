"""Streams, events and graphs. All work is done when it is issued, so all streams are in one order."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

_DEVICE_TYPE = 1
"""CUDA, as torch numbers them."""
_ALLOCATING = "empty", "empty_strided", "empty_like", "new_empty", "new_empty_strided", "empty_permuted"


class Event:
    """It tells the emulator's time, which predicts no GPU's."""

    def __init__(self, *_: object, **__: object) -> None:
        self._time = time.perf_counter()

    def record(self, stream: object = None) -> None:
        self._time = time.perf_counter()

    def wait(self, stream: object = None) -> None:
        """It has happened."""

    def synchronize(self) -> None:
        """It has happened."""

    def query(self) -> bool:
        return True

    def elapsed_time(self, end: "Event") -> float:
        return 1000 * (end._time - self._time)


class Stream(torch.Stream):  # type: ignore[misc]
    priority = 0

    def __new__(cls, device: object = None, priority: int = 0, **known: int) -> Self:
        stream: Self = (
            super().__new__(cls, **known) if known else super().__new__(cls, torch.device("cuda", 0))
        )
        return stream

    @property
    def cuda_stream(self) -> int:
        return int(self.stream_id)

    def wait_event(self, event: Event) -> None:
        """It has happened."""

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def __eq__(self, other: object) -> bool:
        return isinstance(other, torch.Stream) and self.stream_id == other.stream_id

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return self.cuda_stream


def stream_facts(stream_id: int) -> tuple[int, int, int]:
    return stream_id, 0, _DEVICE_TYPE


class _Recorder(TorchDispatchMode):  # type: ignore[misc]
    """An operator that gives new tensors is run for their shapes.

    One that changes a tensor is only recorded.
    """

    def __init__(self, work: list[Callable[[], object]]) -> None:
        super().__init__()
        self._work = work

    def __torch_dispatch__(
        self, func: Any, types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is torch.ops.aten._local_scalar_dense.default and args[0].is_cuda:
            raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
        if func.is_view or func.overloadpacket.__name__ in _ALLOCATING or torch.Tag.inplace_view in func.tags:
            return func(*args, **kwargs)
        if func._schema.is_mutable:
            return self._record_change(func, args, kwargs)
        recorded = len(self._work)
        results = func(*args, **kwargs)
        is_on_device = any(one.is_cuda for one in tree_leaves(results) if isinstance(one, torch.Tensor))
        if is_on_device:
            del self._work[recorded:]
            self._work.append(partial(_run_into, results, func, args, kwargs))
        return results

    def _record_change(self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        tensors = [one for one in tree_leaves((args, kwargs)) if isinstance(one, torch.Tensor)]
        if not any(one.is_cuda for one in tensors):
            return func(*args, **kwargs)
        recorded = len(self._work)
        copies = {id(one): one.clone() for one in tensors}
        originals = {id(copies[id(one)]): one for one in tensors}
        copied_args, copied_kwargs = tree_map_only(torch.Tensor, lambda one: copies[id(one)], (args, kwargs))
        results = func(*copied_args, **copied_kwargs)
        del self._work[recorded:]
        self._work.append(partial(func, *args, **kwargs))
        return tree_map_only(torch.Tensor, lambda one: originals.get(id(one), one), results)


def _run_into(results: object, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    for old, new in zip(tree_leaves(results), tree_leaves(func(*args, **kwargs)), strict=True):
        if isinstance(old, torch.Tensor):
            old.data.copy_(new)


class Graph:
    """`torch.cuda.CUDAGraph`"""

    capturing: "Graph | None" = None

    def __init__(self, keep_graph: bool = False) -> None:
        self.work: list[Callable[[], object]] = []
        self._recorder = _Recorder(self.work)

    def capture_begin(self, *_: object, **__: object) -> None:
        Graph.capturing = self
        self._recorder.__enter__()

    def capture_end(self) -> None:
        self._recorder.__exit__(None, None, None)
        Graph.capturing = None

    def replay(self) -> None:
        with torch.no_grad(), torch.autocast("cuda", enabled=False):
            for run in self.work:
                run()

    def reset(self) -> None:
        self.work.clear()

    def pool(self) -> tuple[int, int]:
        return 0, id(self)

    def instantiate(self) -> None:
        """A list of calls needs no more."""
