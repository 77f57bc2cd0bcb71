"""What Triton takes for a GPU's driver."""

import time
from functools import partial
from math import prod
from types import SimpleNamespace
from typing import Any, Self

import torch
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.backends.nvidia.driver import ty_to_cpp
from triton.runtime import driver

from ..emulator.machine.chips import MOST_CTA_THREADS, REGISTERS, chip_of, generation
from ..emulator.runtime.settings import Settings
from ..torch_device.streams import Event, Graph
from .arguments import Flattener
from .autotuning import run_once
from .hooks import allocate_scratch
from .launching import Options, run_kernel


class _Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        self._source = source
        self._metadata = metadata

    def __call__(self, *given: Any) -> None:
        launch_metadata, before, after = given[6:9]
        if before:
            before(launch_metadata)
        if prod(given[:3]):
            self._run([int(extent) for extent in given[:3]], given[9:])
        if after:
            after(launch_metadata)

    def _run(self, grid: list[int], values: tuple[Any, ...]) -> None:
        metadata = self._metadata
        active = driver.active
        grid[0] *= metadata.num_ctas
        flattener = Flattener(iter(getattr(metadata, "tensordesc_meta", None) or ()), active.options.is_cuda)
        typed = zip(self._source.signature.items(), values, strict=True)
        arguments = [
            one for (name, type_), value in typed for one in flattener.flattened(str(name), type_, value)
        ]
        size = prod(grid) * metadata.global_scratch_size
        scratch = allocate_scratch(size, metadata.global_scratch_align) if size else None
        size = prod(grid) * metadata.profile_scratch_size
        profile = (
            torch.zeros(size, dtype=torch.int8, device=active.get_active_torch_device()) if size else None
        )
        arguments += [
            flattener.pointer("the scratch memory", scratch),
            flattener.pointer("the profile", profile),
        ]
        run = partial(run_kernel, self._source.name, metadata, grid, arguments)
        if Graph.capturing:
            Graph.capturing.work.append(lambda: run(driver.active.options))
        else:
            run(active.options)


class _DeviceIndex(int):
    """It is 0.

    Triton keeps a kernel's target and code in a dictionary under it, so each target has its own hash.
    """

    target: str

    def __new__(cls, target: str) -> Self:
        index = super().__new__(cls, 0)
        index.target = target
        return index

    def __hash__(self) -> int:
        return hash(self.target)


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
    return None, None, 1, 0, MOST_CTA_THREADS


class Driver(DriverBase):  # type: ignore[misc]
    launcher_cls = _Launcher

    def __init__(self, cpu: str, settings: Settings, is_cuda: bool, max_seconds: float | None) -> None:
        self.cpu = cpu
        self.options = Options(settings, is_cuda, time.monotonic() + max_seconds if max_seconds else None)
        self.utils = SimpleNamespace(
            get_device_properties=partial(_properties, cpu), load_binary=_load_binary
        )

    @classmethod
    def is_active(cls) -> bool:
        return True

    def get_current_device(self) -> int:
        return _DeviceIndex(self.cpu)

    def set_current_device(self, device: int) -> None:
        """There is one."""

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        return divmod(generation(self.cpu), 10)

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("cuda", generation(self.cpu), 32)

    def get_active_torch_device(self) -> torch.device:
        return torch.device("cuda", 0) if self.options.is_cuda else torch.device("cpu")

    def map_python_to_cpp_type(self, ty: str) -> Any:
        return ty_to_cpp(ty)

    def get_benchmarker(self) -> Any:
        return run_once

    # For `triton.testing.do_bench`, which then times the emulator.

    def get_device_interface(self) -> Any:
        return torch.cuda if self.options.is_cuda else SimpleNamespace(Event=Event, synchronize=lambda: None)

    def get_empty_cache_for_benchmark(self) -> None:
        return None

    def clear_cache(self, cache: None) -> None:
        """No cache is modelled."""
