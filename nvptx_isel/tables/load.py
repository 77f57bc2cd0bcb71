"""Read the built-in tables, lay users' directories over them, and build the model."""

from __future__ import annotations

import os
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from ..diagnostics import usage_error
from ..limits import MAX_TABLE_BYTES
from . import schema
from .model import Model
from .node import Node, table_error
from .rules import Origin

FORMAT_VERSION = 1

# Installed, the built-in tables are inside the package. In a checkout they are beside it.
_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_HOME = _PACKAGE if os.path.isdir(os.path.join(_PACKAGE, "patterns")) else os.path.dirname(_PACKAGE)

# For each folder: tables whose entries replace those of an earlier directory, and arrays that add up.
_KEYED = {
    "intrinsics": ("intrinsic", "forms", "params", "spell", "respell"),
    "patterns": ("pattern", "target", "feature", "requires", "spell", "gate"),
}
_ADDED = {"intrinsics": ("owned", "not_owned"), "patterns": ("ptx_versions", "hazard")}


class _Folder:
    """The merged files of every `intrinsics/`, or of every `patterns/`."""

    def __init__(self, kind: str, directories: Sequence[str]) -> None:
        self.keyed: dict[str, dict[str, Node]] = defaultdict(dict)
        self.added: dict[str, list[Node]] = defaultdict(list)
        self._kind = kind
        self._merge(_read_files(os.path.join(_HOME, kind), kind))
        for directory in directories:
            folder = os.path.join(directory, kind)
            if os.path.isdir(folder):
                self._merge(_read_files(folder, folder))

    def _merge(self, files: Iterator[Node]) -> None:
        seen: dict[str, str] = {}
        for file in files:
            version = file.get("version")
            if version.expect(int) != FORMAT_VERSION:
                raise version.error(f"this release reads table format {FORMAT_VERSION}, not {version.value}")
            file.only("version", *_KEYED[self._kind], *_ADDED[self._kind])
            for section in _KEYED[self._kind]:
                for key, node in file.get(section, {}).entries():
                    if seen.setdefault(node.origin.key, node.origin.file) != node.origin.file:
                        raise node.error(f"is also in {seen[node.origin.key]}")
                    self.keyed[section][key] = node
            for section in _ADDED[self._kind]:
                self.added[section] += file.get(section, []).items()


def _table_files(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if name.endswith(".toml") and name[0] != ".")
    except OSError as error:
        raise table_error(Origin(folder, ""), f"cannot be read: {error.strerror}") from None


def _read_files(folder: str, shown_as: str) -> Iterator[Node]:
    for name in _table_files(folder):
        origin = Origin(os.path.join(shown_as, name), "")
        try:
            with open(os.path.join(folder, name), encoding="utf-8-sig") as file:
                text = file.read(MAX_TABLE_BYTES + 1)
            if len(text) > MAX_TABLE_BYTES:
                raise table_error(origin, f"is larger than the limit of {MAX_TABLE_BYTES >> 20} MiB")
            yield Node(tomllib.loads(text), origin)
        except OSError as error:
            raise table_error(origin, f"cannot be read: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            raise table_error(origin, f"is not TOML in UTF-8: {error}") from None


def _build(directories: Sequence[str]) -> Model:
    intrinsics, patterns = _Folder("intrinsics", directories), _Folder("patterns", directories)
    targets = sorted(
        (schema.read_target(*entry) for entry in patterns.keyed["target"].items()), key=lambda t: t[1:3]
    )
    by_name = {target.name: target for target in targets}
    features = {
        key: schema.read_feature(key, node, by_name) for key, node in patterns.keyed["feature"].items()
    }
    versions = {node.version() for node in patterns.added["ptx_versions"]} | {
        target.ptx for target in targets
    }
    versions |= {row.ptx for feature in features.values() for row in feature.on if row.ptx}
    name_words = schema.read_spelling(intrinsics.keyed["spell"])
    opcode_words = schema.read_spelling(patterns.keyed["spell"])
    return Model(
        families={
            key: schema.read_family(key, node, intrinsics.keyed, name_words)
            for key, node in intrinsics.keyed["intrinsic"].items()
        },
        patterns={
            key: schema.read_pattern(node, patterns.keyed, opcode_words, features)
            for key, node in patterns.keyed["pattern"].items()
        },
        targets=by_name,
        features=features,
        hazards=[schema.read_hazard(node, by_name) for node in patterns.added["hazard"]],
        respellings=dict(
            row for node in intrinsics.keyed["respell"].values() for row in schema.read_respelling(node)
        ),
        ptx_versions=sorted(versions),
        owned=tuple(node.text(r"llvm\.[\w.]+", "the start of a name") for node in intrinsics.added["owned"]),
        not_owned=tuple(node.text() for node in intrinsics.added["not_owned"]),
    )


@cache
def built_in() -> Model:
    """The tables that ship with the package. The test suite proves them, so no start-up has to."""
    return _build([])


def load(directories: Sequence[str]) -> Model:
    """The built-in tables with each directory laid over them in turn."""
    if not directories:
        return built_in()
    from .prove import prove

    for directory in directories:
        folders = [os.path.join(directory, kind) for kind in _KEYED]
        if not any(os.path.isdir(folder) and _table_files(folder) for folder in folders):
            problem = "has no table files" if os.path.isdir(directory) else "is not a directory"
            raise usage_error(
                f"{directory} {problem}", "tables go in DIR/intrinsics/*.toml and DIR/patterns/*.toml"
            )
    model = _build(directories)
    prove(model, built_in())
    return model
