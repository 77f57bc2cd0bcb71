"""Turn a file, bytes or a module into source text."""

from __future__ import annotations

import os
import re
import sys
from itertools import accumulate

from ..backend import pool
from ..diagnostics import CompileError, about_file
from ..ir.source import Source
from ..limits import MAX_INPUT_BYTES, MAX_NESTING

_BITCODE_MAGIC = b"BC\xc0\xde", b"\xde\xc0\x17\x0b"
_DEPTH_STEP = bytes.maketrans(b"([{<)]}>", b"\x01\x01\x01\x01\xff\xff\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"([{<)]}>"))


def read_file(path: str | int, name: str) -> bytes:
    """Enough of a file, or of a descriptor, to compile it or to see that it is too long."""
    try:
        with open(path, "rb", closefd=isinstance(path, str)) as file:
            return file.read(MAX_INPUT_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise CompileError(about_file(name, "io", f"cannot read the file: {reason}")) from None


def read_source(given: object, name: str | None, timeout: float) -> Source:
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
    if isinstance(given, str):
        text = given.removeprefix("\ufeff")
        if not text.isascii() and re.search("[\ud800-\udc7f\udd00-\udfff]", text):
            raise CompileError(
                about_file(name, "syntax", "the text has a lone surrogate, which is no character")
            )
    elif given.startswith(_BITCODE_MAGIC):
        text = _disassemble(given, name, timeout)
        _check_size(text, name)
    else:
        text = given.decode("utf-8-sig", "surrogateescape")
    source = Source(text if text.endswith("\n") else text + "\n", name)
    source.is_bitcode = isinstance(given, bytes) and given.startswith(_BITCODE_MAGIC)
    source.has_bom = given[:1] == "\ufeff" or given[:3] == b"\xef\xbb\xbf"
    source.has_final_newline = text.endswith("\n")
    _check_tokens(source)
    _check_nesting(source)
    return source


def _check_tokens(source: Source) -> None:
    if "\0" in source.text:  # llvmlite would stop reading here and lose the rest in silence.
        at = source.text.index("\0")
        advice = "pass LLVM IR as UTF-8 text or as bitcode; in a string, write \\00"
        raise CompileError(source.report("syntax", "the input has a NUL byte", (at, at + 1), help=[advice]))
    masked = source.masked
    if not masked.endswith("\n"):
        is_string = masked.count('"') % 2
        at = masked.rindex('"') if is_string else source.text.index("/*", len(masked.rstrip()))
        what = "string" if is_string else "comment"
        raise CompileError(source.report("syntax", f"this {what} never ends", (at, at + 1)))


def _check_nesting(source: Source) -> None:
    brackets = source.masked.encode("utf-8", "ignore").translate(_DEPTH_STEP, _NOT_BRACKETS)
    steps = memoryview(brackets).cast("b")
    if max(accumulate(steps), default=0) > MAX_NESTING:
        depths = zip(re.finditer(r"[()\[\]{}<>]", source.masked), accumulate(steps), strict=True)
        span = next(bracket.span() for bracket, depth in depths if depth > MAX_NESTING)
        raise CompileError(
            source.report("limit", f"brackets nest deeper than the limit of {MAX_NESTING}", span)
        )


def _is_llvmlite_module(given: object) -> bool:
    """Whoever has such a module has imported its class, so there is no need to import it here."""
    homes = (sys.modules.get("llvmlite.ir"), "Module"), (sys.modules.get("llvmlite.binding"), "ModuleRef")
    return any(isinstance(given, getattr(home, kind, ())) for home, kind in homes)


def _check_size(data: str | bytes, name: str) -> None:
    if len(data) > MAX_INPUT_BYTES:
        message = f"the input is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB"
        raise CompileError(about_file(name, "limit", message, help=["split the module"]))


def _disassemble(bitcode: bytes, name: str, timeout: float) -> str:
    reply = pool.ask(("disassemble", bitcode), timeout)
    if reply.status == "ok" and not reply.stderr:  # A warning means that LLVM dropped something.
        return reply.text
    if reply.status == "timeout":
        from .failures import describe_death

        raise CompileError(describe_death(name, reply, timeout))
    said = (reply.text if reply.status == "parse" else reply.stderr or reply.text).strip().splitlines()
    advice = (
        "pass the module as text (llvm-dis); debug information and attributes of LLVM 23 and 24 need that"
    )
    notes = [f"LLVM says: {line[:300]}" for line in said[-1:]]
    raise CompileError(
        about_file(name, "bitcode", "LLVM 22 cannot read this bitcode", notes=notes, help=[advice])
    )
