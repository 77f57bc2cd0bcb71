"""What the worker is told about the target and the options."""

from __future__ import annotations

import re

from ..ir.source import Source
from ..options import Options
from ..tables.rules import Target
from .floats import reflection

NEWEST_PTX = 90
"""LLVM 22 knows no later version. The header that `finish` writes may name one."""


def stand_in(target: Target, version: int) -> tuple[str, str]:
    """The processor and features with which LLVM 22 compiles for a target."""
    return target.compile_as, f"+ptx{min(version, NEWEST_PTX)}"


def machine(triple: str, target: Target, version: int, options: Options) -> tuple[str, str, str, int]:
    return triple, *stand_in(target, version), options.opt


def settings(source: Source, target: Target, options: Options) -> dict[str, str]:
    """The options of LLVM that are set for every module, so that none can leak into the next."""
    chosen = {
        "nvptx-short-ptr": str(int(options.short_ptr)),
        "verify-machineinstrs": str(int(options.verify_machine)),
        "disable-separate-const-offset-from-gep": "0",
    }
    if options.link or source.may_have("nvvm_reflect", "nvvm.reflect"):
        for name, answer in reflection(source, target, options.floats).items():
            chosen[f"nvvm-reflect-add={name}"] = str(answer)
    return chosen


def sendable(source: Source) -> str:
    """Bytes that are not UTF-8 can only matter in strings."""
    if source.text.isascii():
        return source.text
    return re.sub("[\udc80-\udcff]", lambda byte: f"\\{ord(byte[0]) & 255:02X}", source.text)
