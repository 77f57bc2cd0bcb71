"""Find the parts of NVIDIA's toolkit that the optional extras install."""

import os
import shutil
import sys
from pathlib import Path


def _packaged(path: str) -> str | None:
    for folder in sys.path:
        if found := sorted(Path(folder).glob(f"nvidia/cu[0-9]*/{path}")):
            return str(found[-1].absolute())
    return None


def find_ptxas() -> str | None:
    """The one from the `nvidia-cuda-nvcc` package, else the one on PATH."""
    return _packaged("bin/ptxas") or shutil.which("ptxas")


def find_libdevice() -> str | None:
    """The one from the `nvidia-nvvm` package, else the one under CUDA_HOME."""
    path = "nvvm/libdevice/libdevice.10.bc"
    home = os.environ.get("CUDA_HOME")
    in_home = os.path.join(home, path) if home else ""
    return _packaged(path) or (in_home if os.path.isfile(in_home) else None)
