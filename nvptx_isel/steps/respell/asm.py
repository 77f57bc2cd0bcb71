"""`module asm`. LLVM 24 writes one with properties and many lines, and LLVM 22 one for each line."""

from __future__ import annotations

from collections.abc import Iterator

from ...ir.asm import file_scope_asm
from ...ir.source import Edit, Source
from ...ir.syntax import unmask


def respell_module_asm(source: Source) -> Iterator[Edit]:
    for (start, end), lines in file_scope_asm(source):
        if len(lines) > 1 or "(" in source.masked[start:end]:
            yield start, end, "\n".join(f'module asm "{unmask(line)}"' for line in lines)
