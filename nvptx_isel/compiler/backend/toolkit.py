"""Find the parts of NVIDIA's toolkit: in the optional extras, under CUDA_HOME or CUDA_PATH, or by PATH."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path


def _homes() -> Iterator[Path]:
    for folder in sys.path:
        yield from sorted(Path(folder).glob("nvidia/cu[0-9]*"), reverse=True)
    yield from (Path(home) for name in ("CUDA_HOME", "CUDA_PATH") if (home := os.environ.get(name)))
    for program in filter(None, map(shutil.which, ["ptxas", "nvcc"])):
        yield from (Path(program).parent.parent, Path(program).resolve().parent.parent)


def _find(path: str) -> str | None:
    return next((str((home / path).absolute()) for home in _homes() if (home / path).is_file()), None)


def find_ptxas() -> str | None:
    return _find("bin/ptxas") or shutil.which("ptxas")


def find_libdevice() -> str | None:
    return _find("nvvm/libdevice/libdevice.10.bc")
