"""Refuse a program whose CUDA runtime we cannot stand in for."""

import mmap
import os

from ..diagnostics import CompileError, about_file
from .elf import Elf

_OURS = b"libcudart.so.13"


def check_runtime(path: str) -> None:
    """The static runtime needs tables of the driver that NVIDIA does not document."""
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            elf = Elf(data)
            has_kernels = elf.has(b".nvFatBinSegment")
            runtimes = [name for name in elf.needed_libraries() if name.startswith(b"libcudart.so")]
    except (OSError, ValueError):  # A script, or what the loader will itself refuse.
        return
    if runtimes and _OURS not in runtimes:
        message = f"this uses {os.fsdecode(runtimes[0])}, and the emulator stands in for CUDA 13"
        raise CompileError(about_file(path, "run-unsupported", message, help=["rebuild it with CUDA 13"]))
    if has_kernels and not runtimes:
        advice = [
            "rebuild it with nvcc -cudart shared, or in CMake with -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared",
            "NVIDIA's closed libraries, such as cuBLAS, cannot run in the emulator",
        ]
        message = "this has CUDA's static runtime, which the emulator cannot stand in for"
        raise CompileError(about_file(path, "run-unsupported", message, help=advice))


def file_at(pid: int, address: int) -> str:
    """The file that a process has mapped at an address, if any."""
    with open(f"/proc/{pid}/maps", errors="surrogateescape") as maps:
        for line in maps:
            fields = line.rstrip("\n").split(maxsplit=5)
            start, end = (int(bound, 16) for bound in fields[0].split("-"))
            if start <= address < end:
                return "".join(fields[5:])
    return ""
