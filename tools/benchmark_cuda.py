"""Time five kernels of CUDA C in the emulator, in Oclgrind with its race check, and as plain loops in C."""

import ctypes
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nvptx_isel.compiler.backend.toolkit import find_ptxas
from nvptx_isel.emulator import run

_WORDS = 1 << 19
_LAUNCHES = {
    "narrow": (1, 32, 20_000),
    "tiled": (64, 256, 128),
    "divergent": (64, 256, 0),
    "histogram": (16, 256, 128),
    "scan": (256, 256, 0),
}
"""The blocks, the threads and `n` of each."""
_MACROS = "KERNEL", "GLOBAL", "SHARED", "BLOCK", "EACH_THREAD", "BARRIER", "ADD(at, n)"
_ONCE = "for (int t = {}, once = 1; once; once = 0)"
_DIALECTS = {
    "cu": (
        'extern "C" __global__ void',
        "",
        "__shared__",
        "blockIdx.x",
        _ONCE.format("threadIdx.x"),
        "__syncthreads()",
        "atomicAdd(at, n)",
    ),
    "cl": (
        "kernel void",
        "global",
        "local",
        "get_group_id(0)",
        _ONCE.format("get_local_id(0)"),
        "barrier(CLK_LOCAL_MEM_FENCE)",
        "atomic_add(at, n)",
    ),
    "c": ("void", "", "", "block", "for (int t = 0; t < threads; t++)", "", "*(at) += n"),
}
_GRID_IN_C = """
typedef void Kernel(unsigned *, unsigned *, int);
void launch(Kernel kernel, unsigned *in, unsigned *out, int blocks, int size, int n) {
  threads = size;
  for (block = 0; block < blocks; block++) kernel(in, out, n);
}
"""


class Times(NamedTuple):
    name: str
    emulator: float
    oclgrind: float
    c: float


def _seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _build(folder: Path) -> None:
    kernels = Path(__file__).with_name("benchmark_programs.h").read_text()
    for suffix, values in _DIALECTS.items():
        macros = "".join(f"#define {macro} {value}\n" for macro, value in zip(_MACROS, values, strict=True))
        text = f"static int block, threads;\n{kernels}{_GRID_IN_C}" if suffix == "c" else kernels
        (folder / f"kernels.{suffix}").write_text(macros + text)
    nvcc = Path(find_ptxas() or "").with_name("nvcc")
    subprocess.run([nvcc, "-ptx", "-arch=sm_90", "kernels.cu"], cwd=folder, check=True)
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "kernels.c", "-o", "kernels.so"], cwd=folder, check=True)


def _in_oclgrind(folder: Path, name: str, blocks: int, threads: int, n: int) -> float:
    arrays = [f"<size={4 * _WORDS} range=0:1:{_WORDS - 1}>", f"<size={4 * _WORDS} fill=0>"]
    lines = ["kernels.cl", name, f"{blocks * threads} 1 1", f"{threads} 1 1", *arrays, f"<size=4> {n}\n"]
    (folder / "launch.sim").write_text("\n".join(lines))
    command = ["oclgrind-kernel", "--data-races", "--num-threads", "1", "launch.sim"]
    return _seconds(partial(subprocess.run, command, cwd=folder, check=True, capture_output=True))


def times() -> Iterator[Times]:
    """Oclgrind's start is taken off, as the time of a launch of one thread.

    The results must equal those of C.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _build(folder)
        library = ctypes.CDLL(str(folder / "kernels.so"))
        given = np.arange(_WORDS, dtype=np.uint32)
        start = _in_oclgrind(folder, "narrow", 1, 1, 0)
        for kernel, (blocks, threads, n) in _LAUNCHES.items():
            ours, theirs = np.zeros_like(given), np.zeros_like(given)
            emulated = partial(
                run, folder / "kernels.ptx", [given, ours, n], blocks, kernel=kernel, block=threads
            )
            in_c = partial(library.launch, library[kernel], given.ctypes, theirs.ctypes, blocks, threads, n)
            pairs = [(_seconds(emulated), _seconds(in_c)) for _ in range(4)][1:]
            assert (ours == theirs).all(), kernel
            emulator, c = np.median(pairs, axis=0)
            yield Times(kernel, emulator, _in_oclgrind(folder, kernel, blocks, threads, n) - start, c)
