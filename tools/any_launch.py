"""Launch any PTX with arguments that fit its parameters, for the tests and the fuzzer of malformed input."""

from contextlib import suppress

import numpy as np

from nvptx_isel import UsageError
from nvptx_isel.emulator import KernelFault, TensorMap, run
from nvptx_isel.ptx.module import Module

_WORDS = 4096
_FENCE = 64


def _argument(size: int, array: np.ndarray) -> object:
    if size == 128:
        return TensorMap(array.reshape(64, 64), (8, 32), swizzle=128)
    return array if size == 8 else (2).to_bytes(max(1, min(size, 4096)), "little")


def launch_anyhow(text: str, seed: int = 0) -> None:
    """It may fault or be refused. It may not raise anything else, or write beside its arrays."""
    for kernel in Module(text).kernels[:1]:
        memory = np.ones((len(kernel.parameters), _FENCE + _WORDS + _FENCE), np.float32)
        args = [
            _argument(one.size, row[_FENCE:-_FENCE])
            for one, row in zip(kernel.parameters, memory, strict=True)
        ]
        is_free = not {"reqntid", "maxntid"} & kernel.directives.keys()
        with suppress(KernelFault, UsageError):
            run(
                text,
                args,
                2,
                kernel=kernel.name,
                block=128 if is_free else None,
                cluster=2 if seed % 2 and kernel.directives.get("reqnctapercluster") is None else None,
                shared=49152,
                seed=seed,
                strict=True,
                max_instructions=20_000,
                max_memory=256 << 20,
            )
        assert (memory[:, :_FENCE] == 1).all() and (memory[:, -_FENCE:] == 1).all()
