"""`emulate`. Triton and torch load only when it is entered."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from ..diagnostics import did_you_mean, listed, usage_error
from ..emulator.machine.chips import chip_of, generation
from ..emulator.runtime.settings import Settings
from ..limits import RUN_MEMORY
from ..tables.load import built_in
from ..torch_device.library import library
from .hooks import active, check_triton

_OLDEST = 80
CONFIGS = "all", "sample", "first"


def target_for(gpu: str) -> str:
    """The one that Triton compiles for, on the GPU of any target."""
    return f"sm_{generation(gpu)}{'a' if generation(gpu) >= 90 else ''}"


def check_target(cpu: str) -> None:
    """From Hopper on, Triton compiles only for the targets that end in `a`."""
    targets = [name for name in built_in().targets if generation(name) >= _OLDEST]
    targets = [name for name in targets if name.endswith("a") or generation(name) < 90]
    if cpu not in targets:
        advice = did_you_mean(str(cpu), targets)
        raise usage_error(f"Triton has no target {cpu!r}", *advice, f"it has {listed(targets)}")


@cache
def _install_the_device() -> None:
    from ..torch_device import cuda_api, inductor

    cuda_api.install(library())
    inductor.install()


@contextmanager
def cuda_device(cpu: str) -> Iterator[None]:
    from ..torch_device import cuda_api

    _install_the_device()
    chip = chip_of(cpu)
    major, minor = divmod(generation(cpu), 10)
    cuda_api.active.append(
        cuda_api.Properties(
            f"emulated {cpu}", major, minor, chip.multiprocessors, chip.shared, chip.multiprocessor_shared
        )
    )
    try:
        yield
    finally:
        cuda_api.active.pop()


@contextmanager
def emulate(
    cpu: str,
    *,
    cuda: bool = False,
    configs: str = "all",
    seed: int = 0,
    ignore: Iterable[str] = (),
    strict: bool = False,
    timeline: str | os.PathLike[str] | None = None,
    max_instructions: int | None = None,
    max_memory: int = RUN_MEMORY,
    max_seconds: float | None = None,
) -> Iterator[None]:
    """Within the block, kernels are compiled for `cpu` and run on the CPU."""
    settings = Settings(
        seed=seed,
        ignore=ignore,
        strict=strict,
        timeline=timeline,
        max_instructions=max_instructions,
        max_memory=max_memory,
    )
    check_target(cpu)
    if configs not in CONFIGS:
        raise usage_error(f"configs must be {listed(CONFIGS, 'or')}, not {configs!r}")
    if max_seconds is not None and not (isinstance(max_seconds, int | float) and max_seconds > 0):
        raise usage_error(f"max_seconds must be a positive number, not {max_seconds!r}")
    if cuda:
        library()
    check_triton()
    from .autotuning import checking_configs
    from .driver import Driver
    from .memory import noting_addresses

    with ExitStack() as stack:
        stack.enter_context(cuda_device(cpu) if cuda else noting_addresses())
        stack.enter_context(active(Driver(cpu, settings, cuda, max_seconds)))
        stack.enter_context(checking_configs(configs, settings))
        yield
