"""The finish step: write the real header, drop our asm markers, and spell the text as LLVM 24 does."""

import re
from typing import NamedTuple

from ..ptx.module import BEGIN_ASM, END_ASM, END_FUNCTION, kernel_name, split_asm
from ..ptx.tokens import REGISTER, without_comments
from ..regexes import regex
from ..tables.rules import version_text
from .lower import MARK

_HEADER = regex(r"^\.version \S+\n\.target \w+(.*?)(, debug)?$", re.M)
_KERNEL_PARAMETER = regex(r"(\t\.param )\.[usf](\d+ (?!\.ptr))")
_THROUGH_A_POINTER = regex(r"\tld\.param::func(?=\.[^;]*\[%)")
_RETURNED = regex(r"\tld\.param::entry(?=\.[^;]*\[retval\d+[+\]])")
_CLASSES = "%rd", "%rs", "%rq", "%r", "%p"


class Finished(NamedTuple):
    ptx: str
    kernels: tuple[str, ...]


def finish(ptx: str, cpu: str, version: int, has_full_debug: bool, is_verbose: bool) -> Finished:
    """`debug` in the header stops ptxas from optimising, and mere line tables do not need it."""
    debug = r"\2" if has_full_debug else ""
    ptx = _HEADER.sub(rf".version {version_text(version)}\n.target {cpu}\1{debug}", ptx, count=1)
    has_lines = "\t.loc\t" in ptx  # Debug information can name registers, so they keep their numbers.
    kernels, pieces = [], []
    for piece in ptx.split(END_FUNCTION):
        is_ours = MARK in piece
        if is_ours:
            piece = piece.replace(f"{BEGIN_ASM}\t{MARK}", "\t").replace(f"{MARK}\n{END_ASM}", "\n")
        kernel = kernel_name(piece)
        if kernel:
            kernels.append(kernel)
        parts = split_asm(piece)
        parts[::2] = [_respell(part, bool(kernel), version) for part in parts[::2]]
        piece = "".join(parts)
        if is_ours and len(parts) == 1 and not has_lines and _is_straight(piece):
            piece = _renumber(piece)
        pieces.append(piece)
    ptx = END_FUNCTION.join(pieces)
    return Finished(ptx if is_verbose else _terse(ptx), tuple(kernels))


def _respell(text: str, is_kernel: bool, version: int) -> str:
    """The parameters of a function are `::func`. Those behind a pointer are always a kernel's."""
    if ".func " in text or ".entry " in text:
        text = text.replace(".func  (", ".func (").replace("\n{\n\n\n", "\n{\n\n")
        text = _KERNEL_PARAMETER.sub(r"\1.b\2", text)
    if version < 83 or ".param." not in text:
        return text
    text = text.replace("\tst.param.", "\tst.param::func.")
    if is_kernel:
        text = text.replace("\tld.param.", "\tld.param::entry.")
        return _RETURNED.sub("\tld.param::func", text) if "[retval" in text else text
    return _THROUGH_A_POINTER.sub("\tld.param::entry", text.replace("\tld.param.", "\tld.param::func."))


def _is_straight(function: str) -> bool:
    return "\n$L__BB" not in function and "// %bb.1" not in function


def _renumber(function: str) -> str:
    """Number registers by first appearance, as LLVM does for instructions that it selects itself."""
    # The comment on the block's first line has its name, which may look like a register.
    body = function.find("\n", max(0, function.find("// %bb.0:")))
    parts = REGISTER.split(function[body:])
    registers = parts[1::2]
    counts = dict.fromkeys(_CLASSES, 0)
    names = {}
    for register in dict.fromkeys(registers):
        kind = register.rstrip("0123456789")
        counts[kind] += 1
        names[register] = f"{kind}{counts[kind]}"
    parts[1::2] = map(names.__getitem__, registers)
    return function[:body] + "".join(parts)


def _terse(ptx: str) -> str:
    lines = zip(ptx.split("\n"), without_comments(ptx).split("\n"), strict=False)
    return "\n".join(code.rstrip() for line, code in lines if code.strip() or not line.strip())
