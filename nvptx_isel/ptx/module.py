"""The parts of a module as LLVM prints it: functions and blocks of asm."""

from __future__ import annotations

import re

from ..regexes import regex

END_FUNCTION = "// -- End function\n"
BEGIN_ASM, END_ASM = "\t// begin inline asm\n", "\t// end inline asm\n"

_ASM = regex(
    rf"({BEGIN_ASM}.*?{END_ASM}"
    r"|// Start of file scope inline assembly\n.*?// End of file scope inline assembly\n)",
    re.S,
)
_OWN_HEAD = regex(r"^(?:\.\w+ )?\.(entry|func) +(?:\([^)]*\) +)?([^\s(]+)", re.M)
_EXTERNAL = regex(r"^\.extern \.func +(?:\([^)]*\) +)?([^\s(;]+)", re.M)


def split_asm(text: str) -> list[str]:
    """LLVM's own text and blocks of inline asm, in turn."""
    return _ASM.split(text) if "inline as" in text else [text]


def kernel_name(function: str) -> str | None:
    """The name of the first function that LLVM defines in some text, if it is a kernel."""
    body = function.find("\n{\n")
    if "\n// Start of file scope" in function[:body]:
        function = function.partition("// End of file scope")[2]
        body = function.find("\n{\n")
    heads = _OWN_HEAD.findall(function, 0, max(body, 0))  # Prototypes may come first.
    return heads[-1][1] if heads and heads[-1][0] == "entry" else None


def external_functions(ptx: str) -> list[str]:
    return _EXTERNAL.findall(ptx) if ".extern .func" in ptx else []
