"""Turn a file, bytes or an llvmlite module into a parsed module."""

import os
import sys
from typing import NamedTuple

from ..diagnostics import CompileError, about_file
from ..files import read_file
from ..ir.module import Module, parse
from ..ir.source import Source
from ..limits import MAX_INPUT_BYTES

_BITCODE_MAGIC = b"BC\xc0\xde", b"\xde\xc0\x17\x0b"
_BOM = "\ufeff"


class Input(NamedTuple):
    module: Module
    bom: str
    """What stood before the text, and is put back when the file is upgraded."""
    is_bitcode: bool


def read_input(given: object, name: str | None, timeout: float) -> Input:
    if isinstance(given, os.PathLike):
        path = os.fsdecode(given)
        name = name or path
        given = read_file(path, name)
    name = name or "<input>"
    if isinstance(given, bytearray | memoryview):
        given = bytes(given)
    elif _is_llvmlite_module(given):
        given = str(given)
    if not isinstance(given, str | bytes):
        kinds = "IR text, bytes, a path, an llvmlite.ir.Module or a ModuleRef"
        raise TypeError(f"the source must be {kinds}, not {type(given).__name__}")
    _check_size(given, name)
    try:
        data = given.encode("utf-8", "surrogateescape") if isinstance(given, str) else given
    except UnicodeEncodeError:
        message = "the text has a lone surrogate, which is no character"
        raise CompileError(about_file(name, "syntax", message)) from None
    is_bitcode = data.startswith(_BITCODE_MAGIC)
    text = _disassemble(data, name, timeout) if is_bitcode else data.decode("utf-8", "surrogateescape")
    _check_size(text, name)
    module = parse(Source(text.removeprefix(_BOM), name))
    return Input(module, _BOM if text.startswith(_BOM) else "", is_bitcode)


def _is_llvmlite_module(given: object) -> bool:
    """Whoever has such a module has imported its class, so there is no need to import it here."""
    homes = (sys.modules.get("llvmlite.ir"), "Module"), (sys.modules.get("llvmlite.binding"), "ModuleRef")
    return any(isinstance(given, getattr(home, kind, ())) for home, kind in homes)


def _check_size(data: str | bytes, name: str) -> None:
    if len(data) > MAX_INPUT_BYTES:
        message = f"the input is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB"
        raise CompileError(about_file(name, "limit", message, help=["split the module"]))


def _disassemble(bitcode: bytes, name: str, timeout: float) -> str:
    from .backend import pool  # A check of text starts no worker.
    from .backend.messages import describe_death

    reply = pool.ask(("disassemble", bitcode), timeout)
    if reply.status == "ok" and not reply.stderr:  # A warning means that LLVM dropped something.
        return reply.text
    if reply.status == "timeout":
        raise CompileError(describe_death(name, reply, timeout))
    said = (reply.text if reply.status == "parse" else reply.stderr or reply.text).strip().splitlines()
    advice = (
        "pass the module as text (llvm-dis); debug information and attributes of LLVM 23 and 24 need that"
    )
    notes = [f"LLVM says: {line[:300]}" for line in said[-1:]]
    raise CompileError(
        about_file(name, "bitcode", "LLVM 22 cannot read this bitcode", notes=notes, help=[advice])
    )
