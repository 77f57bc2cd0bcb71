"""What `torch.compile` needs beyond `torch.cuda`.

Its modules are slow to import, so each is mended as it loads.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..import_hooks import on_import


def _configure(config: Any) -> None:
    """Kernels are compiled in this process, and launched through Triton's driver."""
    config.compile_threads = 1
    config.use_static_cuda_launcher = False
    config.shape_padding = False
    config.triton.autotune_pointwise = False


def _run_once(benchmarker: object, call: Callable[[], object], *_: object, **__: object) -> float:
    call()
    return 1.0


def _stop_timing(benchmarking: Any) -> None:
    """Times of the emulator would choose nothing of use."""
    benchmarking.TritonBenchmarker.benchmark_gpu = benchmarking.InductorBenchmarker.benchmark_gpu = _run_once


def _give_raw_streams(interfaces: Any) -> None:
    interfaces.CudaInterface.get_raw_stream = staticmethod(torch._C._cuda_getCurrentRawStream)


_MENDS: dict[str, Callable[[Any], None]] = {
    "torch._inductor.config": _configure,
    "torch._inductor.runtime.benchmarking": _stop_timing,
    "torch._dynamo.device_interface": _give_raw_streams,
}


def _empty_strided(sizes: Sequence[int], strides: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    return torch.empty_strided(sizes, strides, dtype=dtype, device="cuda")


def install() -> None:
    torch._C._dynamo.guards._empty_strided_cuda = _empty_strided
    vars(torch._C).setdefault("_cuda_CUDAAllocator_AllocatorState", type("AllocatorState", (), {}))
    vars(torch._C).setdefault("_set_cached_tensors_enabled", lambda is_enabled: None)
    for name, mend in _MENDS.items():
        on_import(name, after=mend)
