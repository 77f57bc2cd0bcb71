"""What LLVM prints, and how its process ends, as diagnostics that have no line."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ...diagnostics import about_file
from ...limits import MAX_WORKER_MEMORY
from ...regex import regex
from .process import Reply

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

_PREFIX = regex(r"^(?:.*?:\d+:\d+: )?(?:(?:LLVM ERROR|error|warning): )?(?:<unknown>:0:0: )?")


def describe_death(file: str, reply: Reply, timeout: float) -> Diagnostic:
    if reply.status == "timeout":
        advice = "split the largest function, or raise the limit with --timeout"
        return about_file(file, "limit", f"LLVM ran past the time limit of {timeout:g} s", help=[advice])
    if re.search("out of memory|bad_alloc|MemoryError", reply.stderr):
        return about_file(file, "limit", f"LLVM ran past the memory limit of {MAX_WORKER_MEMORY >> 30} GiB")
    lines = message_lines(reply.stderr)
    if reply.text.startswith("it could not start"):
        advice = "raise the limits on open files and on processes (ulimit -n and -u)"
        return about_file(file, "llvm", f"LLVM needs a process of its own, and {reply.text}", help=[advice])
    if not lines:
        return about_file(file, "llvm", f"LLVM's process ended without a message ({reply.text or 'killed'})")
    if lines[0].startswith("Traceback"):
        lines = lines[-1:]
    message = re.sub(r".*: (Assertion .*)", r"\1", lines[0])
    return about_file(file, "llvm", f"LLVM failed: {message}", notes=lines[1:4])


def message_lines(text: str) -> list[str]:
    """LLVM's lines, without its prefixes, its build paths, and addresses that change from run to run."""
    lines = (_PREFIX.sub("", line.strip()[:400]) for line in text.splitlines()[:40])
    return [re.sub(r"0x[0-9a-f]{8,}:? ?|(?<= executed at )/\S*/", "", line) for line in lines if line]


def printed_warnings(file: str, stderr: str) -> list[Diagnostic]:
    """What LLVM printed while it compiled a module all the same."""
    lines = message_lines(stderr)
    if not lines:
        return []
    warned = [_PREFIX.sub("", line) for line in stderr.splitlines() if "warning: " in line]
    message = (warned or lines)[0][:400]
    return [about_file(file, "llvm-warning", message, notes=[line for line in lines if line != message][:4])]
