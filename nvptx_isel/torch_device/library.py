"""Build the C++ of this folder against the user's torch, try it once in a child process, and load it."""

import ctypes
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ..diagnostics import usage_error
from ..shared_objects import built_folder, find_compiler, run_step

_HERE = Path(__file__).parent
_LIBRARY = "device.so"
_PURPOSE = "emulating torch's CUDA device"
TESTED = "torch 2.13 and 2.14"


def _torch_folder() -> Path:
    """torch is not imported for it."""
    spec = find_spec("torch")
    if not spec or not spec.origin:
        raise usage_error(f"{_PURPOSE} needs torch", "pip install 'nvptx-isel[triton]'")
    return Path(spec.origin).parent


def sources() -> dict[str, str]:
    return {file.name: file.read_text() for pattern in ("*.cpp", "*.h") for file in _HERE.glob(pattern)}


def compile_command() -> list[str]:
    """For a folder with the sources."""
    torch = _torch_folder()
    compiler = find_compiler("CXX", ["c++", "g++", "clang++"], _PURPOSE)
    folders = ["-isystem", str(torch / "include"), "-L", str(torch / "lib")]
    return [
        compiler,
        "-std=c++20",
        "-O0",
        "-shared",
        "-fPIC",
        "device.cpp",
        *folders,
        "-ltorch_cpu",
        "-lc10",
        "-o",
        _LIBRARY,
    ]


def _build(folder: Path) -> None:
    run_step(
        compile_command(), folder, f"{_PURPOSE} does not build against this torch; it works with {TESTED}"
    )
    test = [
        "env",
        "-u",
        "NVPTX_ISEL_FOLDER",
        sys.executable,
        "-m",
        "nvptx_isel.torch_device.self_test",
        str(folder / _LIBRARY),
    ]
    run_step(test, Path.cwd(), f"{_PURPOSE} fails its self-test with this torch; it works with {TESTED}")


def load_file(path: Path) -> ctypes.CDLL:
    """torch's own libraries come first, in the way that torch loads them."""
    libraries = _torch_folder() / "lib"
    ctypes.CDLL(str(libraries / "libtorch_global_deps.so"), ctypes.RTLD_GLOBAL)
    ctypes.CDLL(str(libraries / "libtorch.so"))
    library = ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)  # The server of a CUDA program asks it of tensors.
    library.emulated_install.restype = library.emulated_find.restype = ctypes.c_bool
    library.emulated_find.argtypes = ctypes.c_void_p, ctypes.c_void_p
    library.emulated_allocated.restype = library.emulated_peak.restype = ctypes.c_int64
    return library


@cache
def library() -> ctypes.CDLL:
    """A binary for one build of torch would load on another, so the cache is keyed by the build."""
    torch = _torch_folder()
    build = (torch / "version.py").read_text(), (torch / "lib/libtorch_cpu.so").stat().st_size
    return load_file(built_folder("torch-device", sources(), build, _build) / _LIBRARY)
