"""Debug information that would make LLVM 22 refuse the module, or discard all of its lines."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...ir.source import Edit, Source

_NODE = r"(!\d+)\s*=\s*(?:distinct\s*)?!(?:(DI\w+)|\{([^{}]*)\})"
_NOT_RETAINED = "GlobalVariableExpression", "Type"
"""LLVM 24 lists a function's static variables and local types with the function."""


def respell_debug_info(source: Source) -> Iterator[Edit]:
    text = source.masked
    for found in re.finditer(r",\s*dialect:\s*DW_LLVM_LANG_DIALECT_\w+", text):
        yield *found.span(), ""
    nodes = {name: (kind, items) for name, kind, items in re.findall(_NODE, text)}
    for found in source.find_word("retainedNodes", r":\s*(!\d+|!\{[^{}]*\})"):
        items = re.findall(r"!\d+", nodes[found[1]][1] if found[1] in nodes else found[1])
        kept = [item for item in items if not nodes.get(item, ("", ""))[0].endswith(_NOT_RETAINED)]
        if kept != items:
            yield *found.span(1), f"!{{{', '.join(kept)}}}"
