"""Read table files, and lay those of one directory over those of another."""

import marshal
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from ..cache import cache_folder
from ..diagnostics import CompileError
from ..files import write
from ..limits import MAX_TABLE_BYTES
from .node import Node, table_error
from .rules import Origin
from .schema import Shared

FORMATS = 1, 2

# Installed, the built-in tables are inside the package. In a checkout they are beside it.
_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_HOME = _PACKAGE if os.path.isdir(os.path.join(_PACKAGE, "patterns")) else os.path.dirname(_PACKAGE)

# For each folder: tables whose entries replace those of an earlier directory, tables that rows
# draw on, and arrays that add up.
_KEYED = {"intrinsics": ("intrinsic", "respell"), "patterns": ("pattern", "target", "feature")}
_SHARED = {"intrinsics": ("forms", "params", "spell", "types"), "patterns": ("requires", "spell", "gate")}
_ADDED = {"intrinsics": ("owned", "not_owned"), "patterns": ("ptx_versions", "hazard")}
KINDS = tuple(_KEYED)


class TableFile(NamedTuple):
    root: Node
    shared: Shared
    """What its rows can draw on."""


def table_files(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if name.endswith(".toml") and name[0] != ".")
    except OSError as error:
        raise table_error(Origin(folder, ""), f"cannot be read: {error.strerror}") from None


def read_file(path: str, shown_as: str) -> Node:
    import tomllib  # A warm start does without it.

    origin = Origin(shown_as, "")
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_TABLE_BYTES + 1)
        if len(text) > MAX_TABLE_BYTES:
            raise table_error(origin, f"is larger than the limit of {MAX_TABLE_BYTES >> 20} MiB")
        root = Node(tomllib.loads(text), shown_as)
    except OSError as error:
        raise table_error(origin, f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise table_error(origin, f"is not TOML in UTF-8: {error}") from None
    version = root.get("version")
    if version.expect(int) not in FORMATS:
        raise version.error(f"this release reads table formats 1 and 2, not {version.value}")
    return root


def _bytes_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


@cache
def built_in_file(name: str) -> Node:
    """Parsing TOML is slow, so what a file says is cached, with its text and under that text's checksum."""
    path = os.path.join(_HOME, name)
    text = _bytes_of(path)
    entry = os.path.join(cache_folder(), "tables", f"{zlib.crc32(text):08x}")
    with suppress(OSError, EOFError, ValueError, TypeError):
        cached_text, value = marshal.loads(_bytes_of(entry))
        if cached_text == text:
            return Node(value, name)
    root = read_file(path, name)
    with suppress(CompileError):
        write(entry, marshal.dumps((text, root.value)), make_folder=True)  # type: ignore[arg-type]
    return root


def built_in_texts() -> list[bytes]:
    from pathlib import Path  # A compilation does without it.

    return [path.read_bytes() for kind in KINDS for path in sorted(Path(_HOME, kind).rglob("*.toml"))]


def user_files(directory: str, kind: str) -> list[Node]:
    folder = os.path.join(directory, kind)
    paths = [os.path.join(folder, name) for name in table_files(folder)] if os.path.isdir(folder) else []
    return [read_file(path, path) for path in paths]


def shared_tables(kind: str, roots: Sequence[Node]) -> Shared:
    """The top-level tables of some files. A later file's entry replaces an earlier one's."""
    return {
        section: {key: node for root in roots for key, node in root.get(section, {}).entries()}
        for section in _SHARED[kind]
    }


def with_its_tables(kind: str, root: Node, neighbours: Mapping[str, Node]) -> TableFile:
    """A file draws on its own tables, and on those of the files beside it that `shares` names."""
    others = [name.pick(dict(neighbours), "file") for name in root.get("shares", []).items()]
    return TableFile(root, shared_tables(kind, [*others, root]))


class Folder:
    """The merged files of every `intrinsics/`, or of every `patterns/`."""

    def __init__(self, kind: str, layers: Iterable[Iterable[TableFile]]) -> None:
        self.keyed: dict[str, dict[str, tuple[Node, Shared]]] = defaultdict(dict)
        self.added: dict[str, list[Node]] = defaultdict(list)
        for files in layers:
            seen: dict[str, str] = {}
            for root, shared in files:
                root.only("version", "shares", *_KEYED[kind], *_SHARED[kind], *_ADDED[kind])
                for section in _KEYED[kind]:
                    for key, node in root.get(section, {}).entries():
                        if seen.setdefault(node.key, node.file) != node.file:
                            raise node.error(f"is also in {seen[node.key]}")
                        self.keyed[section][key] = node, shared
                for section in _ADDED[kind]:
                    self.added[section] += root.get(section, []).items()
