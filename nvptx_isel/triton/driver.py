"""What Triton takes for a GPU's driver."""

import sys
import warnings
from functools import cache, partial
from math import prod
from types import SimpleNamespace
from typing import Any

import torch
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.backends.nvidia.driver import ty_to_cpp
from triton.runtime import driver
from triton.runtime.cache import get_cache_manager

from ..diagnostics import usage_error
from ..emulator.machine.chips import chip_of, generation
from ..emulator.running import KernelFault, Request, Settings, carry_out, load
from .arguments import LiveTensors, flattened, pointer
from .autotuning import run_once
from .hooks import allocate_scratch
from .torch_cuda import MOST_THREADS, REGISTERS, Event


@cache
def _ptx(key: str, name: str) -> tuple[str, str]:
    """Its text and its file. A launcher is not given it, and is made anew for each launch."""
    path = get_cache_manager(key).get_file(f"{name[:150]}.ptx")
    if not path:
        raise usage_error(
            f"Triton's cache has no PTX of {name}", "unset TRITON_STORE_BINARY_ONLY, and clear the cache"
        )
    with open(path, encoding="utf-8") as file:
        return file.read(), path


class _Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        self._source, self._metadata = source, metadata

    def __call__(self, *given: Any) -> None:
        grid, (launch_metadata, before, after), values = given[:3], given[6:9], given[9:]
        if before:
            before(launch_metadata)
        if prod(grid):
            self._run([int(extent) for extent in grid], values)
        if after:
            after(launch_metadata)

    def _run(self, grid: list[int], values: tuple[Any, ...]) -> None:
        metadata, signature = self._metadata, self._source.signature
        grid[0] *= metadata.num_ctas
        maps = iter(metadata.tensordesc_meta or ())
        typed = zip(signature.items(), values, strict=True)
        named = [one for (name, type_), value in typed for one in flattened(str(name), type_, value, maps)]
        size = prod(grid) * metadata.global_scratch_size
        scratch = allocate_scratch(size, metadata.global_scratch_align) if size else None
        profile = torch.zeros(prod(grid) * metadata.profile_scratch_size, dtype=torch.int8)
        named += [
            (name, pointer(one, name))
            for name, one in (("the scratch memory", scratch), ("the profile", profile))
        ]
        request = Request(
            [value for _, value in named],
            grid,
            metadata.name,
            block=32 * metadata.num_warps,
            cluster=metadata.num_ctas if metadata.num_ctas > 1 else None,
            shared=metadata.shared,
            names={position: name for position, (name, _) in enumerate(named)},
            find_on_host=LiveTensors().around,
        )
        try:
            ran = carry_out(*load(*_ptx(metadata.hash, self._source.name)), request, driver.active.settings)
        except KernelFault as fault:
            sys.stdout.write(fault.output)
            raise fault.with_traceback(None) from None
        sys.stdout.write(ran.output)
        for diagnostic in ran.diagnostics:
            warnings.warn(str(diagnostic), stacklevel=1)


def _properties(cpu: str, device: object) -> dict[str, int]:
    chip = chip_of(cpu)
    return {
        "max_shared_mem": chip.shared,
        "max_num_regs": REGISTERS,
        "multiprocessor_count": chip.multiprocessors,
        "warpSize": 32,
    }


def _load_binary(*_: object) -> tuple[None, None, int, int, int]:
    """With no module, Triton has nothing to unload through a later driver. Registers are not counted."""
    return None, None, 1, 0, MOST_THREADS


class Driver(DriverBase):  # type: ignore[misc]
    launcher_cls = _Launcher

    def __init__(self, cpu: str, settings: Settings) -> None:
        self.cpu = cpu
        self.settings = settings
        self.utils = SimpleNamespace(
            get_device_properties=partial(_properties, cpu), load_binary=_load_binary
        )

    @classmethod
    def is_active(cls) -> bool:
        return True

    def get_current_device(self) -> str:
        """Each kernel keeps its target and its code under this key."""
        return f"emulated {self.cpu}"

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("cuda", generation(self.cpu), 32)

    def get_active_torch_device(self) -> torch.device:
        return torch.device("cpu")

    def map_python_to_cpp_type(self, ty: str) -> Any:
        return ty_to_cpp(ty)

    def get_benchmarker(self) -> Any:
        return run_once

    # For `triton.testing.do_bench`, which then times the emulator.

    def get_device_interface(self) -> SimpleNamespace:
        return SimpleNamespace(Event=Event, synchronize=lambda: None)

    def get_empty_cache_for_benchmark(self) -> None:
        return None

    def clear_cache(self, cache: None) -> None:
        pass
