"""Find NVIDIA's assembler and run it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .diagnostics import CompileError, about_file

_INSTALL = "pip install 'nvidia-cuda-nvcc>=13.5' (the cubin extra) has a ptxas for PTX 9.4"
_TOO_OLD = re.compile(r"Unsupported \.version|is not defined for option 'gpu-name'|Unsupported \.target")
_RENAMED = {"sm_101": "sm_110"}
"""CUDA 13 knows these targets only by a new name."""


def find_ptxas() -> str | None:
    """The one from the `nvidia-cuda-nvcc` package, else the one on PATH."""
    packaged = [
        found for folder in sys.path for found in sorted(Path(folder).glob("nvidia/cu[0-9]*/bin/ptxas"))[::-1]
    ]
    return str(packaged[0].absolute()) if packaged else shutil.which("ptxas")


def assemble(ptx: str, cpu: str, ptxas: str | os.PathLike[str] | None, timeout: float, file: str) -> bytes:
    def error(message: str, notes: list[str], *help: str) -> CompileError:
        return CompileError(about_file(file, "ptxas", message, notes=notes, help=help))

    program = os.fspath(ptxas) if ptxas else find_ptxas()
    if not program:
        raise error(
            "a cubin needs ptxas, and none was found", [], _INSTALL, "or put one on PATH, or pass --ptxas"
        )
    plain = cpu.rstrip("af")
    arch = _RENAMED.get(plain, plain) + cpu.removeprefix(plain)
    try:
        with tempfile.TemporaryDirectory() as folder:
            source, cubin = Path(folder, "module.ptx"), Path(folder, "module.cubin")
            source.write_text(ptx, encoding="utf-8")
            command: list[str | Path] = [program, f"-arch={arch}", source, "-o", cubin]
            run = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=timeout,
            )
            if not run.returncode:
                return cubin.read_bytes()
    except OSError as problem:
        raise error(f"cannot run {program}: {problem.strerror}", [], _INSTALL) from None
    except subprocess.TimeoutExpired:
        message = f"ptxas ran past the time limit of {timeout:g} s"
        raise CompileError(
            about_file(file, "limit", message, help=["raise the limit with --timeout"])
        ) from None
    said = [
        " ".join(line.replace(f"{folder}{os.sep}", "").split())[:300] for line in run.stderr.splitlines()[:10]
    ]
    if _TOO_OLD.search(run.stderr):
        version = ptx.partition("\n.version ")[2][:4].strip()
        advice = _INSTALL if int(plain[3:]) >= 75 else "targets before sm_75 need the ptxas of CUDA 12"
        raise error(
            f"{program} does not know {cpu} at PTX {version}: it is too old, or too new", said, advice
        )
    raise error(
        f"ptxas rejects the PTX (exit status {run.returncode})", said, "--emit ptx shows the lines it names"
    )
