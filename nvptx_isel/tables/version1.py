"""Convert users' files of format 1 to format 2. Nothing else knows that there is a format 1.

Format 2 has every key of format 1. They differ in three things: whose top-level tables a row can draw on,
two defaults of a pattern, and whether a value that no call has is an error.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..diagnostics import about_file
from .files import TableFile, shared_tables, with_its_tables
from .node import Node

if TYPE_CHECKING:
    from ..diagnostics.record import Diagnostic
    from .prove import Mistyped

_PATTERN_DEFAULTS = {"separator": " ", "operands": ""}


def is_old(root: Node) -> bool:
    return root.get("version").value == 1


def converted(
    kind: str, copies: Sequence[TableFile], layers: Sequence[Sequence[Node]]
) -> list[list[TableFile]]:
    """The built-in files of the copies, and then the files of each directory.

    In format 1 the top-level tables of all these files were one pool, so an entry of the user's could also
    change a built-in family.
    """
    old = [root for roots in layers for root in roots if is_old(root)]
    for roots in layers:
        _check_distinct(kind, list(filter(is_old, roots)))
    pool = shared_tables(kind, [*(file.root for file in copies), *old])

    def in_format_2(root: Node, layer: Sequence[Node]) -> TableFile:
        if not is_old(root):
            return with_its_tables(kind, root, {os.path.basename(one.file): one for one in layer})
        value = root.expect(dict) | {"version": 2}
        if kind == "patterns":
            patterns = root.get("pattern", {}).entries()
            value["pattern"] = {key: _PATTERN_DEFAULTS | pattern.expect(dict) for key, pattern in patterns}
        return TableFile(root.holding(value), pool)

    built_in = [file._replace(shared=pool) if old else file for file in copies]
    return [built_in, *([in_format_2(root, roots) for root in roots] for roots in layers)]


def _check_distinct(kind: str, roots: Sequence[Node]) -> None:
    seen: dict[str, str] = {}
    for root in roots:
        for table in shared_tables(kind, [root]).values():
            for node in table.values():
                if seen.setdefault(node.key, node.file) != node.file:
                    raise node.error(f"is also in {seen[node.key]}")


def excused(mistyped: Sequence[Mistyped], roots: Sequence[Node]) -> tuple[Diagnostic, ...]:
    """A warning for each such value in a file of format 1. One in any other of `roots` is raised."""
    files, warnings = {root.file: root for root in roots}, []
    for one in mistyped:
        root = files.get(one.origin.file)
        if root and not is_old(root):
            raise one.error()
        if root:
            warnings.append(
                about_file(root.file, "table-value", f"{one.origin.key}: {one.problem}", help=one.help)
            )
    return tuple(warnings)
