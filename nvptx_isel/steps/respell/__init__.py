"""IR as LLVM 23 and 24 print it, respelled for LLVM 22.

Nothing here changes what the code computes, and nothing touches a string or a comment. Each part
can go when llvmlite's LLVM learns the new spelling.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...ir.calls import Uses
from ...ir.source import Edit, Source
from ...tables.model import Model
from .floats import respell_floats, retype_half_globals
from .keywords import respell_keywords

if TYPE_CHECKING:
    from ...diagnostics import Diagnostic


def respell(source: Source, model: Model, uses: Uses) -> tuple[list[Edit], list[Diagnostic]]:
    """The edits that make a module readable, and errors for what no edit can."""
    found = [*respell_floats(source), *retype_half_globals(source), *respell_keywords(source)]
    if source.may_have("dialect:", "retainedNodes"):
        from .debug import respell_debug_info

        found += respell_debug_info(source)
    if uses.calls or uses.declarations:
        from .intrinsics import respell_intrinsics

        found += respell_intrinsics(source, model, uses)
    if source.may_have("module asm"):
        from .asm import respell_module_asm

        found += respell_module_asm(source)
    errors = [item for item in found if not isinstance(item, tuple)]
    return [item for item in found if isinstance(item, tuple)], errors


def respell_constant(type_: str, value: str) -> str:
    """One operand, for a step that copies it out of the module."""
    source = Source(f"{type_} {value}\n", "")
    edits = [item for item in [*respell_floats(source), *respell_keywords(source)] if isinstance(item, tuple)]
    return source.edited(edits).text[len(type_) + 1 : -1]
