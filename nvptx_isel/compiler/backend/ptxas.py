"""Run NVIDIA's assembler, and read what it says."""

import os
import re
import shutil
import signal
import struct
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...diagnostics import CompileError, about_file
from ...diagnostics.record import Diagnostic
from ...ptx.module import Module
from .children import living
from .toolkit import find_ptxas

_INSTALL = "pip install 'nvidia-cuda-nvcc>=13.5' (the cubin extra) has a ptxas for PTX 9.5"
_TOO_OLD = re.compile(r"Unsupported \.version|is not defined for option 'gpu-name'|Unsupported \.target")
_NEEDS_VERSION = re.compile(r"requires PTX ISA (?:\.?version )?(\d+\.\d)")
_ELF_HEADER = struct.Struct("<32xQQ6xHHHH2x")
_RENAMED = {"sm_101": "sm_110"}
"""CUDA 13 knows these targets only by a new name."""


@dataclass(frozen=True, kw_only=True)
class KernelUsage:
    registers: int
    """For each thread."""
    spill_bytes: int
    """What each thread stores for want of registers, in the kernel and in what it calls."""
    shared_bytes: int
    """Static shared memory."""


@dataclass(frozen=True, kw_only=True)
class Cubin:
    data: bytes
    log: str
    """All that ptxas printed."""
    kernels: dict[str, KernelUsage]
    diagnostics: tuple[Diagnostic, ...]
    """ptxas's warnings."""


class _Run:
    """ptxas in a folder of its own. It may be a script, so its whole process group is stopped."""

    def __init__(self) -> None:
        self.folder = tempfile.mkdtemp()
        self._process: subprocess.Popen[str] | None = None
        living.add(self)

    def execute(self, command: list[str], timeout: float) -> tuple[int, str]:
        # A signal waits until `stop` knows the process, or that would outlive the host.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                start_new_session=True,
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        log = self._process.communicate(timeout=min(timeout, 1e6))[0]
        return self._process.returncode, log.replace(self.folder + os.sep, "")

    def stop(self) -> None:
        living.discard(self)
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


def _run(command: list[str], ptx: str, timeout: float) -> tuple[int, str, bytes]:
    run = _Run()
    try:
        source, cubin = Path(run.folder, "module.ptx"), Path(run.folder, "module.cubin")
        source.write_text(ptx, encoding="utf-8")
        status, log = run.execute([*command, str(source), "-o", str(cubin)], timeout)
        return status, log, cubin.read_bytes() if cubin.exists() else b""
    finally:
        run.stop()


def assemble(
    ptx: str,
    cpu: str,
    options: Sequence[str],
    ptxas: str | os.PathLike[str] | None,
    timeout: float,
    file: str,
    may_raise_version: bool,
) -> Cubin:
    def error(message: str, notes: list[str], *help: str) -> CompileError:
        return CompileError(about_file(file, "ptxas", message, notes=notes, help=help))

    program = os.fspath(ptxas) if ptxas else find_ptxas()
    if not program:
        advice = "or set CUDA_HOME, put one on PATH, or pass --ptxas"
        raise error("a cubin needs ptxas, and none was found", [], _INSTALL, advice)
    plain = cpu.rstrip("af")
    command = [program, f"-arch={_RENAMED.get(plain, plain)}{cpu.removeprefix(plain)}", "-v", *options]
    try:
        status, log, data = _run(command, ptx, timeout)
        if status and may_raise_version and (wanted := _NEEDS_VERSION.findall(log)):
            ptx = Module(ptx).with_settings({"version": max(wanted, key=float)})
            status, log, data = _run(command, ptx, timeout)
    except (OSError, ValueError) as problem:
        reason = problem.strerror if isinstance(problem, OSError) else problem
        raise error(f"cannot run {program}: {reason}", [], _INSTALL) from None
    except subprocess.TimeoutExpired:
        message, advice = f"ptxas ran past the time limit of {timeout:g} s", "raise the limit with --timeout"
        raise CompileError(about_file(file, "limit", message, help=[advice])) from None
    if not status and not data:
        raise error(f"{program} ended without an error, but no cubin came", log.splitlines()[:10])
    if not status and not _is_whole(data):
        advice = f"make room in {tempfile.gettempdir()}, or set TMPDIR"
        raise error(f"{program} wrote only part of the cubin ({len(data)} bytes)", [], advice)
    if not status:
        return Cubin(data=data, log=log, kernels=_usage(log, Module(ptx)), diagnostics=_warnings(log, file))
    said = [" ".join(line.split())[:300] for line in log.splitlines() if not line.startswith("ptxas info")][
        :10
    ]
    if _TOO_OLD.search(log):
        version = Module(ptx).settings.get("version")
        advice = _INSTALL if int(plain[3:]) >= 75 else "targets before sm_75 need the ptxas of CUDA 12"
        raise error(
            f"{program} does not know {cpu} at PTX {version}: it is too old, or too new", said, advice
        )
    raise error(f"ptxas rejects the PTX (exit status {status})", said, "--emit ptx shows the lines it names")


def _is_whole(cubin: bytes) -> bool:
    """ptxas exits with 0 on a full disk. A cubin is 64-bit ELF, which ends in its two tables of headers."""
    if len(cubin) < _ELF_HEADER.size:
        return False
    programs_at, sections_at, program_size, programs, section_size, sections = _ELF_HEADER.unpack_from(cubin)
    end: int = max(programs_at + programs * program_size, sections_at + sections * section_size)
    return len(cubin) >= end


def _usage(log: str, module: Module) -> dict[str, KernelUsage]:
    def number(pattern: str, text: str) -> int:
        found = re.search(pattern, text)
        return int(found[1]) if found else 0

    properties = re.findall(r"Function properties for (\S+)\s.*?(\d+) bytes spill stores", log, re.S)
    spills = {function: int(size) for function, size in sorted(properties, key=lambda one: int(one[1]))}
    parts = re.split(r"Compiling entry function '([^']+)'", log)
    return {
        name: KernelUsage(
            registers=number(r"Used (\d+) registers", text),
            spill_bytes=sum(spills.get(function, 0) for function in module.reachable(name)),
            shared_bytes=number(r"(\d+) bytes smem", text),
        )
        for name, text in zip(parts[1::2], parts[2::2], strict=True)
    }


def _warnings(log: str, file: str) -> tuple[Diagnostic, ...]:
    """ptxas prints some advice, such as a loss of performance or a wait that it adds, as mere information."""
    found = re.findall(
        r"^ptxas.*?(?:\bwarning *:|\binfo *:(?=.*(?:Performance Loss|\(C\d{4}\)))) *(.*)", log, re.M
    )
    return tuple(about_file(file, "ptxas-warning", f"ptxas: {text[:400]}") for text in dict.fromkeys(found))
