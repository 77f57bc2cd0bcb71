"""Read table files, and lay those of one directory over those of another."""

from __future__ import annotations

import os
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from ..limits import MAX_TABLE_BYTES
from .node import File, Node, table_error
from .rules import Origin
from .schema import Shared

FORMATS = 1, 2

# Installed, the built-in tables are inside the package. In a checkout they are beside it.
_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_HOME = _PACKAGE if os.path.isdir(os.path.join(_PACKAGE, "patterns")) else os.path.dirname(_PACKAGE)

# For each folder: tables whose entries replace those of an earlier directory, tables that rows
# draw on, and arrays that add up.
_KEYED = {"intrinsics": ("intrinsic", "respell"), "patterns": ("pattern", "target", "feature")}
_SHARED = {"intrinsics": ("forms", "params", "spell"), "patterns": ("requires", "spell", "gate")}
_ADDED = {"intrinsics": ("owned", "not_owned"), "patterns": ("ptx_versions", "hazard")}
KINDS = tuple(_KEYED)


def table_files(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if name.endswith(".toml") and name[0] != ".")
    except OSError as error:
        raise table_error(Origin(folder, ""), f"cannot be read: {error.strerror}") from None


def read_file(path: str, shown_as: str, is_proved: bool) -> Node:
    origin = Origin(shown_as, "")
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_TABLE_BYTES + 1)
        if len(text) > MAX_TABLE_BYTES:
            raise table_error(origin, f"is larger than the limit of {MAX_TABLE_BYTES >> 20} MiB")
        value = tomllib.loads(text)
    except OSError as error:
        raise table_error(origin, f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise table_error(origin, f"is not TOML in UTF-8: {error}") from None
    version = Node(value, File(shown_as)).get("version")
    if version.expect(int) not in FORMATS:
        raise version.error(f"this release reads table formats 1 and 2, not {version.value}")
    return Node(value, File(shown_as, version.expect(int), is_proved))


@cache
def built_in_file(name: str) -> Node:
    return read_file(os.path.join(_HOME, name), name, is_proved=True)


def user_files(directory: str, kind: str) -> list[Node]:
    folder = os.path.join(directory, kind)
    paths = [os.path.join(folder, name) for name in table_files(folder)] if os.path.isdir(folder) else []
    return [read_file(path, path, is_proved=False) for path in paths]


class Folder:
    """The merged files of every `intrinsics/`, or of every `patterns/`."""

    def __init__(self, kind: str, layers: Iterable[Iterable[Node]]) -> None:
        self.keyed: dict[str, dict[str, Node]] = defaultdict(dict)
        self.added: dict[str, list[Node]] = defaultdict(list)
        self._kind = kind
        self._private: dict[str, Shared] = {}
        for files in layers:
            self._merge(files)

    def _merge(self, files: Iterable[Node]) -> None:
        seen: dict[str, str] = {}
        keyed, shared, added = _KEYED[self._kind], _SHARED[self._kind], _ADDED[self._kind]
        for root in files:
            root.only(
                "version", *keyed, *shared, *added, since_2=["types"] if self._kind == "intrinsics" else []
            )
            if root.format > 1:
                self._private[root.file.name] = {
                    section: dict(root.get(section, {}).entries()) for section in [*shared, "types"]
                }
            for section in [*keyed, *shared] if root.format == 1 else keyed:
                for key, node in root.get(section, {}).entries():
                    if seen.setdefault(node.key, node.file.name) != node.file.name:
                        raise node.error(f"is also in {seen[node.key]}")
                    self.keyed[section][key] = node
            for section in added:
                self.added[section] += root.get(section, []).items()

    def entries(self, section: str) -> Iterator[tuple[str, Node, Shared]]:
        """Each entry with the tables that it can draw on: in format 1 every file's, in format 2 its own."""
        for key, node in self.keyed[section].items():
            yield key, node, self._private.get(node.file.name, self.keyed)
