"""Mark an instruction with the line of Python that asked for it.

Diagnostics name that line, and LLVM ignores it.
"""

import contextlib
import inspect
import os
from typing import Any

from llvmlite import ir

from ..ir.module import AUTHOR

_FOLDER = os.path.dirname(__file__)


def signed(instruction: ir.Instruction) -> ir.Instruction:
    frame = inspect.currentframe()
    while frame and _is_ours(frame.f_code.co_filename):
        frame = frame.f_back
    if frame:
        file = os.fsencode(frame.f_code.co_filename).decode("utf-8", "replace")
        instruction.set_metadata(
            AUTHOR[1:], instruction.module.add_metadata([file, ir.IntType(32)(frame.f_lineno)])
        )
    return instruction


def _is_ours(file: str) -> bool:
    return os.path.dirname(file) == _FOLDER or file == contextlib.__file__


class KernelBuilder(ir.IRBuilder):  # type: ignore[misc]
    """An `IRBuilder` whose own accesses to memory have their author's line too."""

    def load(self, *args: Any, **keywords: Any) -> ir.Instruction:
        return signed(super().load(*args, **keywords))

    def store(self, *args: Any, **keywords: Any) -> ir.Instruction:
        return signed(super().store(*args, **keywords))

    def atomic_rmw(self, *args: Any, **keywords: Any) -> ir.Instruction:
        return signed(super().atomic_rmw(*args, **keywords))

    def cmpxchg(self, *args: Any, **keywords: Any) -> ir.Instruction:
        return signed(super().cmpxchg(*args, **keywords))

    def ret_void(self) -> ir.Instruction:
        return signed(super().ret_void())
