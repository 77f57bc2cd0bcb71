"""Build the model from the built-in tables and users' directories. A file is read when first needed."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache, partial

from ..diagnostics import did_you_mean, usage_error
from . import schema
from .files import KINDS, Folder, built_in_file, table_files, user_files
from .model import FamilyRow, Group, Index, Model, Part
from .node import Node
from .rules import Family, Feature, Hazard, Target

Layers = Sequence[Sequence[Node]]


def _files(kind: str, *stems: str) -> list[Node]:
    return [built_in_file(f"{kind}/{stem}.toml") for stem in stems]


def _rows(
    intrinsics: Folder, patterns: Folder, features: dict[str, Feature], group: str
) -> dict[str, FamilyRow]:
    known, printed = (
        intrinsics.keyed["intrinsic"],
        {key: (node, shared) for key, node, shared in patterns.entries("pattern")},
    )
    for key, node in patterns.keyed["pattern"].items():
        if key not in known:
            raise node.error(f"there is no intrinsic {key!r}", did_you_mean(key, known))

    def read(key: str, node: Node, shared: schema.Shared) -> Family:
        return schema.read_family(key, node, shared, schema.read_pattern(*printed[key], features), group)

    rows = {}
    for key, node, shared in intrinsics.entries("intrinsic"):
        if key not in printed:
            raise node.error(f"has no pattern: add [pattern.{key}] to a file in patterns/")
        names = [
            node.get("name"),
            *(row.get("name") for row in node.get("legacy", []).items() if "name" in row),
        ]
        rows[key] = FamilyRow(
            tuple(name.expect(str).partition("{")[0] for name in names), partial(read, key, node, shared)
        )
    return rows


def _built_in_rows(stems: Sequence[str], group: str = "") -> dict[str, FamilyRow]:
    intrinsics, patterns = (Folder(kind, [_files(kind, *stems)]) for kind in KINDS)
    return _rows(intrinsics, patterns, built_in().features, group)


def _main_group(layers: dict[str, Layers], features: dict[str, Feature]) -> Group:
    """The copies, and users' families. A user's file can draw on any of the copies', so it needs them all."""
    copies = _index().copies
    if any(layers.values()):
        intrinsics = Folder(
            "intrinsics", [_files("intrinsics", "common", "respell", *copies), *layers["intrinsics"]]
        )
        patterns = Folder("patterns", [_files("patterns", "common", *copies), *layers["patterns"]])
        parts = [Part(partial(_rows, intrinsics, patterns, features, ""))]
    else:
        intrinsics = Folder("intrinsics", [_files("intrinsics", "common", "respell")])
        parts = [
            Part(partial(_built_in_rows, ["common", stem]), prefixes) for stem, prefixes in copies.items()
        ]
    return Group(
        parts=parts,
        respellings=dict(
            row for node in intrinsics.keyed["respell"].values() for row in schema.read_respelling(node)
        ),
        owned=tuple(node.text(r"llvm\.[\w.]+", "the start of a name") for node in intrinsics.added["owned"]),
        not_owned=tuple(node.text() for node in intrinsics.added["not_owned"]),
    )


@cache
def _nvvm_group(name: str) -> Group:
    """Users' tables do not reach into these, so a name of theirs cannot clash with a later one of ours."""
    return Group([Part(partial(_built_in_rows, [f"nvvm/{name}"], name))])


def _hazards(layers: Layers, targets: dict[str, Target]) -> list[Hazard]:
    rows = Folder("patterns", [_files("patterns", "hazards"), *layers]).added["hazard"]
    return [schema.read_hazard(node, targets) for node in rows]


@cache
def _index() -> Index:
    file = built_in_file("intrinsics/nvvm/index.toml")

    def prefixes(section: str) -> dict[str, tuple[str, ...]]:
        entries = file.get(section).entries()
        return {name: tuple(f"llvm.nvvm.{text}" for text in node.texts()) for name, node in entries}

    return Index(
        file.get("main").texts(), prefixes("copies"), prefixes("files"), file.get("unjudged").expect(str)
    )


def _targets(patterns: Folder, is_built_in: bool) -> dict[str, Target]:
    read = [schema.read_target(*entry) for entry in patterns.keyed["target"].items()]
    targets = {target.name: target for target in sorted(read, key=lambda t: (t.sm, t.suffix))}
    if is_built_in:
        return targets
    known = built_in().targets
    return {
        name: target if name in known else target._replace(like=known.get(target.compile_as))
        for name, target in targets.items()
    }


def _build(directories: Sequence[str]) -> Model:
    layers: dict[str, Layers] = {kind: [user_files(folder, kind) for folder in directories] for kind in KINDS}
    patterns = Folder("patterns", [_files("patterns", "targets", "nvvm/features"), *layers["patterns"]])
    targets = _targets(patterns, not directories)
    features = {
        key: schema.read_feature(key, node, targets) for key, node in patterns.keyed["feature"].items()
    }
    if not directories:
        features = {key: feature._replace(is_inherited=True) for key, feature in features.items()}
    versions = {node.version() for node in patterns.added["ptx_versions"]}
    versions |= {target.ptx for target in targets.values()}
    versions |= {row.ptx for feature in features.values() for row in feature.on if row.ptx}
    return Model(
        targets=targets,
        features=features,
        ptx_versions=sorted(versions),
        index=_index(),
        load_main=partial(_main_group, layers, features),
        load_group=_nvvm_group,
        load_hazards=partial(_hazards, layers["patterns"], targets),
        formats={root.file.name: root.format for kind in KINDS for roots in layers[kind] for root in roots},
    )


@cache
def built_in() -> Model:
    """The tables that ship with the package. The test suite proves them, so no start-up has to."""
    return _build([])


def load(directories: Sequence[str]) -> Model:
    """The built-in tables with each directory laid over them in turn."""
    if not directories:
        return built_in()
    from .prove import prove_user_tables

    for directory in directories:
        folders = [os.path.join(directory, kind) for kind in KINDS]
        if not any(os.path.isdir(folder) and table_files(folder) for folder in folders):
            problem = "has no table files" if os.path.isdir(directory) else "is not a directory"
            raise usage_error(
                f"{directory} {problem}", "tables go in DIR/intrinsics/*.toml and DIR/patterns/*.toml"
            )
    model = _build(directories)
    model.warnings = prove_user_tables(model, built_in())
    return model
