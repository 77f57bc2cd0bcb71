"""Build the model from the built-in tables and users' directories. A file is read when first needed."""

import os
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, partial

from ..diagnostics import did_you_mean, usage_error
from ..version import VERSION
from . import schema, version1
from .files import (
    KINDS,
    Folder,
    TableFile,
    built_in_file,
    built_in_texts,
    table_files,
    user_files,
    with_its_tables,
)
from .model import FamilyRow, Group, Index, Model, Part
from .node import Node
from .rules import Family, Feature, Hazard, Target

Layers = Sequence[Sequence[Node]]
"""The files of one kind in each of the user's directories."""


def _files(kind: str, *stems: str) -> list[TableFile]:
    common = {"common.toml": built_in_file(f"{kind}/common.toml")}
    return [with_its_tables(kind, built_in_file(f"{kind}/{stem}.toml"), common) for stem in stems]


def _folder(kind: str, stems: Sequence[str], layers: Layers = ()) -> Folder:
    return Folder(kind, version1.converted(kind, _files(kind, *stems), layers))


def _rows(
    intrinsics: Folder, patterns: Folder, features: dict[str, Feature], group: str
) -> dict[str, FamilyRow]:
    known, printed = intrinsics.keyed["intrinsic"], patterns.keyed["pattern"]
    for key, (node, _) in printed.items():
        if key not in known:
            raise node.error(f"there is no intrinsic {key!r}", did_you_mean(key, known))

    def read(key: str, node: Node, shared: schema.Shared) -> Family:
        return schema.read_family(key, node, shared, schema.read_pattern(*printed[key], features), group)

    rows = {}
    for key, (node, shared) in known.items():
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


def _built_in_rows(stem: str, group: str = "") -> dict[str, FamilyRow]:
    return _rows(_folder("intrinsics", [stem]), _folder("patterns", [stem]), built_in().features, group)


def _main_group(layers: dict[str, Layers], features: dict[str, Feature]) -> Group:
    """The copies, and users' families. A user's file can replace any of the copies', so it needs them all."""
    copies = _index().copies
    if any(layers.values()):
        intrinsics = _folder("intrinsics", ["common", "respell", *copies], layers["intrinsics"])
        patterns = _folder("patterns", ["common", *copies], layers["patterns"])
        parts = [Part(partial(_rows, intrinsics, patterns, features, ""))]
    else:
        intrinsics = _folder("intrinsics", ["common", "respell"])
        parts = [Part(partial(_built_in_rows, stem), prefixes) for stem, prefixes in copies.items()]
    return Group(
        parts=parts,
        respellings=dict(
            row for node, _ in intrinsics.keyed["respell"].values() for row in schema.read_respelling(node)
        ),
        owned=tuple(node.text(r"llvm\.[\w.]+", "the start of a name") for node in intrinsics.added["owned"]),
        not_owned=tuple(node.text() for node in intrinsics.added["not_owned"]),
    )


@cache
def _nvvm_group(name: str) -> Group:
    """Users' tables do not reach into these, so a name of theirs cannot clash with a later one of ours."""
    return Group([Part(partial(_built_in_rows, f"nvvm/{name}", name))])


def _hazards(layers: Layers, targets: dict[str, Target]) -> list[Hazard]:
    rows = _folder("patterns", ["hazards"], layers).added["hazard"]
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
    read = [schema.read_target(name, node) for name, (node, _) in patterns.keyed["target"].items()]
    targets = {target.name: target for target in sorted(read, key=lambda t: (t.sm, t.suffix))}
    if is_built_in:
        return targets
    known = built_in().targets
    return {
        name: target if name in known else target._replace(like=known.get(target.compile_as))
        for name, target in targets.items()
    }


def _build(layers: dict[str, Layers]) -> Model:
    is_built_in = not any(layers.values())
    patterns = _folder("patterns", ["targets", "nvvm/features"], layers["patterns"])
    targets = _targets(patterns, is_built_in)
    features = {
        key: schema.read_feature(key, node, targets) for key, (node, _) in patterns.keyed["feature"].items()
    }
    if is_built_in:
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
        files=[root.file for kind in KINDS for roots in layers[kind] for root in roots],
    )


@cache
def built_in() -> Model:
    """The tables that ship with the package. The test suite proves them, so no start-up has to."""
    return _build(dict.fromkeys(KINDS, ()))


Directory = str | os.PathLike[str]


class Tables:
    """The built-in tables with each directory laid over them in turn. Load them once and reuse them."""

    def __init__(self, *directories: Directory) -> None:
        paths = [os.fspath(one) for one in directories]
        for path in paths:
            _check_directory(path)
        self._load({kind: [user_files(path, kind) for path in paths] for kind in KINDS})

    def _load(self, layers: dict[str, Layers]) -> None:
        self._layers = layers
        roots = [root for kind in KINDS for files in layers[kind] for root in files]
        self._model = _build(layers) if roots else built_in()
        if roots:
            from .prove import prove_user_tables  # Only users' tables are proved as they load.

            self._model.warnings = version1.excused(prove_user_tables(self._model, built_in()), roots)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for tables that say the same in the same release, wherever their files are."""
        from hashlib import sha256  # A start does without it.

        said = {kind: [[root.value for root in files] for files in self._layers[kind]] for kind in KINDS}
        return sha256(repr([VERSION, built_in_texts(), said]).encode()).hexdigest()

    def __getstate__(self) -> dict[str, Layers]:
        """Another process gets what the files said, whatever has become of them since."""
        return self._layers

    def __setstate__(self, layers: dict[str, Layers]) -> None:
        self._load(layers)


TablesLike = Tables | Directory | Iterable[Directory] | None


def model_of(tables: TablesLike) -> Model:
    if tables is None:
        return built_in()
    if not isinstance(tables, Tables):
        tables = Tables(tables) if isinstance(tables, str | os.PathLike) else Tables(*tables)
    return tables._model


def _check_directory(directory: str) -> None:
    folders = [os.path.join(directory, kind) for kind in KINDS]
    if not any(os.path.isdir(folder) and table_files(folder) for folder in folders):
        problem = "has no table files" if os.path.isdir(directory) else "is not a directory"
        raise usage_error(
            f"{directory} {problem}", "tables go in DIR/intrinsics/*.toml and DIR/patterns/*.toml"
        )
