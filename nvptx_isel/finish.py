"""The finish step: write the real header, drop our asm markers, and spell the text as LLVM 24 does."""

from __future__ import annotations

import re

from .lower import MARK
from .tables.rules import version_text

_BEGIN, _END = "\t// begin inline asm\n", "\t// end inline asm\n"
_FUNCTION = "// -- Begin function "
_USER_ASM = re.compile(
    r"(\t// begin inline asm\n.*?\t// end inline asm\n"
    r"|// Start of file scope inline assembly\n.*?// End of file scope inline assembly\n)",
    re.S,
)
_HEADER = re.compile(r"^\.version \S+\n\.target \w+", re.M)
_KERNEL = re.compile(r"^(?:\.\w+ )?\.entry ([^\s(]+)", re.M)
_KERNEL_PARAMETER = re.compile(r"(\t\.param )\.[usf](\d+ (?!\.ptr))")
_REGISTER = re.compile(r"(%(?:rd|rs|rq|r|p)\d+)\b")
_CLASSES = "%rd", "%rs", "%rq", "%r", "%p"


def finish(ptx: str, cpu: str, version: int) -> tuple[str, tuple[str, ...]]:
    """The finished module, and the names of its kernels."""
    ptx = _HEADER.sub(f".version {version_text(version)}\n.target {cpu}", ptx, count=1)
    has_debug_info = "\t.loc\t" in ptx  # It can name registers, so they keep their numbers.
    kernels: list[str] = []
    pieces: list[str] = []
    for piece in ptx.split(_FUNCTION):
        is_ours = MARK in piece
        if is_ours:
            piece = piece.replace(f"{_BEGIN}\t{MARK}", "\t").replace(f"{MARK}\n{_END}", "\n")
        parts = _USER_ASM.split(piece) if "inline as" in piece else [piece]
        kernel = _KERNEL.search(parts[0]) if pieces and ".entry " in parts[0] else None
        if kernel and piece.startswith(kernel[1] + "\n"):
            kernels.append(kernel[1])
        else:
            kernel = None
        parts[::2] = [_respell(part, bool(kernel), version) for part in parts[::2]]
        piece = "".join(parts)
        if is_ours and len(parts) == 1 and not has_debug_info and _is_straight(piece):
            piece = _renumber(piece)
        pieces.append(piece)
    return _FUNCTION.join(pieces), tuple(kernels)


def _respell(text: str, is_kernel: bool, version: int) -> str:
    text = text.replace(".func  (", ".func (").replace("\n{\n\n\n", "\n{\n\n")
    if is_kernel:
        text = _KERNEL_PARAMETER.sub(r"\1.b\2", text)
    if version < 83:
        return text
    text = text.replace("\tst.param.", "\tst.param::func.")
    if is_kernel and "[retval" in text:
        text = re.sub(r"\tld\.param(?=\..*\[retval\d+[+\]])", "\tld.param::func", text)
    return text.replace("\tld.param.", "\tld.param::entry." if is_kernel else "\tld.param::func.")


def _is_straight(function: str) -> bool:
    return "\n$L__BB" not in function and "// %bb.1" not in function


def _renumber(function: str) -> str:
    """Number registers by first appearance, as LLVM does for instructions that it selects itself."""
    # The comment on the block's first line has its name, which may look like a register.
    body = function.find("\n", max(0, function.find("// %bb.0:")))
    parts = _REGISTER.split(function[body:])
    registers = parts[1::2]
    counts = dict.fromkeys(_CLASSES, 0)
    names = {}
    for register in dict.fromkeys(registers):
        kind = register.rstrip("0123456789")
        counts[kind] += 1
        names[register] = f"{kind}{counts[kind]}"
    parts[1::2] = map(names.__getitem__, registers)
    return function[:body] + "".join(parts)
