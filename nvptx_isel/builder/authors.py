"""Mark a call with the line of Python that asked for it. Diagnostics name that line, and LLVM ignores it."""

import contextlib
import inspect
import os

from llvmlite import ir

from ..ir.module import AUTHOR

_FOLDER = os.path.dirname(__file__)


def signed(call: ir.CallInstr) -> ir.CallInstr:
    frame = inspect.currentframe()
    while frame and _is_ours(frame.f_code.co_filename):
        frame = frame.f_back
    if frame:
        file = os.fsencode(frame.f_code.co_filename).decode("utf-8", "replace")
        call.set_metadata(AUTHOR[1:], call.module.add_metadata([file, ir.IntType(32)(frame.f_lineno)]))
    return call


def _is_ours(file: str) -> bool:
    return os.path.dirname(file) == _FOLDER or file == contextlib.__file__
