"""`emulate`. Triton and torch load only when it is entered."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from ..diagnostics import did_you_mean, listed, usage_error
from ..emulator.machine.chips import generation
from ..emulator.running import Settings
from ..limits import RUN_MEMORY
from ..tables.load import built_in
from .hooks import WORKING, check_triton

_OLDEST = 80


def _check_target(cpu: str) -> None:
    """From Hopper on, Triton compiles only for the targets that end in `a`."""
    targets = [name for name in built_in().targets if generation(name) >= _OLDEST]
    targets = [name for name in targets if name.endswith("a") or generation(name) < 90]
    if cpu not in targets:
        advice = did_you_mean(str(cpu), targets)
        raise usage_error(f"Triton has no target {cpu!r}", *advice, f"{WORKING} has {listed(targets)}")


@contextmanager
def emulate(
    cpu: str,
    *,
    cuda: bool = False,
    seed: int = 0,
    ignore: Iterable[str] = (),
    strict: bool = False,
    timeline: str | os.PathLike[str] | None = None,
    max_instructions: int | None = None,
    max_memory: int = RUN_MEMORY,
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
    _check_target(cpu)
    check_triton()
    from .autotuning import checking_every_config
    from .driver import Driver
    from .hooks import active
    from .torch_cuda import cuda_on_the_cpu

    with ExitStack() as stack:
        stack.enter_context(active(Driver(cpu, settings)))
        stack.enter_context(checking_every_config())
        if cuda:
            stack.enter_context(cuda_on_the_cpu(cpu))
        yield
