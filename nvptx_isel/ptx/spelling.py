"""Spell what LLVM 22 has printed as LLVM 24 does."""

import re

from .body import without_comments
from .marks import BEGIN_ASM, END_ASM, OURS, split_asm
from .module import Module

_KERNEL_PARAMETER = re.compile(r"(\t\.param )\.[usf](\d+ (?!\.ptr))")
_THROUGH_A_POINTER = re.compile(r"\tld\.param::func(?=\.[^;]*\[%)")
_RETURNED = re.compile(r"\tld\.param::entry(?=\.[^;]*\[retval\d+[+\]])")
_REGISTER = re.compile(r"(%(?:rd|rs|rq|r|p)\d+)\b")
_CLASSES = "%rd", "%rs", "%rq", "%r", "%p"
_NAMES_PARAMETER_SPACES = 83
"""From this version on, `.param` can say whose it is."""


def respelled(module: Module, header: dict[str, str], version: int) -> str:
    """With other values after `.version` and `.target`, and our own asm as if LLVM had selected it."""
    text = module.with_settings(header)
    growth, done, pieces = len(text) - len(module.text), 0, []
    for function in module.functions.values():
        if function.is_defined:
            piece, done = text[done : function.end + growth], function.end + growth
            # Debug information can name registers, so they keep their numbers.
            pieces.append(_function(piece, function.is_kernel, version, may_renumber=not module.files))
    return "".join([*pieces, _function(text[done:], False, version, may_renumber=False)])


def _function(text: str, is_kernel: bool, version: int, may_renumber: bool) -> str:
    """A function with all that stands before it."""
    is_ours = OURS in text
    if is_ours:
        text = text.replace(f"{BEGIN_ASM}\t{OURS}", "\t").replace(f"{OURS}\n{END_ASM}", "\n")
    parts = split_asm(text)
    parts[::2] = [_parameters(part, is_kernel, version) for part in parts[::2]]
    text = "".join(parts)
    is_straight = "\n$L__BB" not in text and "// %bb.1" not in text
    return _renumbered(text) if is_ours and may_renumber and len(parts) == 1 and is_straight else text


def _parameters(text: str, is_kernel: bool, version: int) -> str:
    """The parameters of a function are `::func`. Those behind a pointer are always a kernel's."""
    if ".func " in text or ".entry " in text:
        text = text.replace(".func  (", ".func (").replace("\n{\n\n\n", "\n{\n\n")
        text = _KERNEL_PARAMETER.sub(r"\1.b\2", text)
    if version < _NAMES_PARAMETER_SPACES or ".param." not in text:
        return text
    text = text.replace("\tst.param.", "\tst.param::func.")
    if is_kernel:
        return _RETURNED.sub("\tld.param::func", text.replace("\tld.param.", "\tld.param::entry."))
    return _THROUGH_A_POINTER.sub("\tld.param::entry", text.replace("\tld.param.", "\tld.param::func."))


def _renumbered(function: str) -> str:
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


def terse(ptx: str) -> str:
    """Without comments."""
    lines = zip(ptx.split("\n"), without_comments(ptx).split("\n"), strict=False)
    return "\n".join(code.rstrip() for line, code in lines if code.strip() or not line.strip())
