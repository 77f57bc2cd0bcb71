"""A set of tables, and the questions that the steps ask of it."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ..diagnostics.wording import nearest
from .forms import Form
from .rules import Facts, Family, Feature, Hazard, Legacy, Respelling, Target
from .signatures import (
    Signature,
    Spelling,
    base_name,
    current_spelling,
    legacy_names,
    legacy_spellings,
    signatures,
)

if TYPE_CHECKING:
    from ..diagnostics.record import Diagnostic

_OVERLOAD_SUFFIX = re.compile(r"\.(?:v\d+)?(?:i|p|f|bf)\d\w*$")


class Index(NamedTuple):
    """Which names each built-in file can have."""

    main: tuple[str, ...]
    copies: dict[str, tuple[str, ...]]
    files: dict[str, tuple[str, ...]]
    unjudged: str
    """A pattern for the NVVM names that LLVM 22 knows and no table has."""


class _Entry(NamedTuple):
    family: Family
    form: int
    legacy: Legacy | None
    implied: Facts


class FamilyRow(NamedTuple):
    """A family that has not been read yet."""

    stems: tuple[str, ...]
    """How its names can start."""
    read: Callable[[], Family]


class Part:
    """Files that are read together, when one of their names is first asked for."""

    def __init__(self, read: Callable[[], dict[str, FamilyRow]], prefixes: tuple[str, ...] = ("",)) -> None:
        self.prefixes = prefixes
        self._read = read

    @cached_property
    def rows(self) -> dict[str, FamilyRow]:
        return self._read()


class Group:
    """Families that are searched together. Each is read, and its rows expanded, when first asked for."""

    def __init__(
        self,
        parts: list[Part],
        respellings: Mapping[str, Respelling] | None = None,
        owned: tuple[str, ...] = (),
        not_owned: tuple[str, ...] = (),
    ) -> None:
        self.respellings = respellings or {}
        self._parts = parts
        self._owned = owned
        self._not_owned = not_owned
        self._families: dict[str, Family] = {}
        self._entries: dict[str, dict[str, list[_Entry]]] = {}
        self._signatures: dict[tuple[str, int], list[Signature]] = {}
        self._spellings: dict[str, list[Spelling]] = {}

    def _rows(self) -> Iterator[tuple[str, FamilyRow]]:
        for part in self._parts:
            yield from part.rows.items()

    def _family(self, key: str, row: FamilyRow) -> Family:
        return self._families.get(key) or self._families.setdefault(key, row.read())

    @cached_property
    def families(self) -> dict[str, Family]:
        return {key: self._family(key, row) for key, row in self._rows()}

    def _entries_of(self, key: str, row: FamilyRow) -> dict[str, list[_Entry]]:
        """By name, without any overload suffix."""
        if key not in self._entries:
            family, entries = self._family(key, row), dict[str, list[_Entry]]()
            for form, axes in enumerate(family.forms):
                entries.setdefault(base_name(family, axes), []).append(_Entry(family, form, None, {}))
                for legacy in family.legacy:
                    for name, implied in legacy_names(family, axes, legacy):
                        entries.setdefault(name, []).append(_Entry(family, form, legacy, implied))
            self._entries[key] = entries
        return self._entries[key]

    def _named(self, name: str) -> list[_Entry]:
        rows = [row for part in self._parts if name.startswith(part.prefixes) for row in part.rows.items()]
        return [
            entry
            for key, row in rows
            if name.startswith(row.stems)
            for entry in self._entries_of(key, row).get(name, ())
        ]

    def names(self) -> list[str]:
        """Every name that a call may use, today's and older."""
        return list(dict.fromkeys(name for key, row in self._rows() for name in self._entries_of(key, row)))

    def claims(self, name: str) -> bool:
        return name.startswith(self._owned) and not name.startswith(self._not_owned)

    def signatures_of(self, family: Family, form: int) -> list[Signature]:
        key = family.key, form
        if key not in self._signatures:
            self._signatures.setdefault(key, list(signatures(family, family.forms[form])))
        return self._signatures[key]

    def signatures(self) -> Iterator[Signature]:
        """Every signature that has a valid call."""
        for family in self.families.values():
            for form in range(len(family.forms)):
                yield from (s for s in self.signatures_of(family, form) if not s.refusal(s.facts))

    def spellings(self, name: str) -> list[Spelling]:
        """What a call to `name` may look like. A missing or wrong overload suffix is forgiven."""
        if name in self._spellings or self._named(name):
            return self._spellings.get(name) or self._spellings.setdefault(name, list(self._expand(name)))
        base = name[:300]
        while not self._named(base) and (suffix := _OVERLOAD_SUFFIX.search(base)):
            base = base[: suffix.start()]
        found = self.spellings(base) if self._named(base) else []
        return [s for s in found if not s.legacy and s.signature.name != base]

    def _expand(self, name: str) -> Iterator[Spelling]:
        for family, form, legacy, implied in self._named(name):
            for signature in self.signatures_of(family, form):
                if legacy:
                    yield from legacy_spellings(signature, legacy, implied)
                else:
                    yield current_spelling(signature)


class Model:
    """`main` has the copies and users' families, and wins over the groups of `nvvm/`."""

    def __init__(
        self,
        targets: dict[str, Target],
        features: dict[str, Feature],
        ptx_versions: list[int],
        index: Index,
        load_main: Callable[[], Group],
        load_group: Callable[[str], Group],
        load_hazards: Callable[[], list[Hazard]],
        files: list[str],
    ) -> None:
        self.targets = targets
        self.features = features
        self.ptx_versions = ptx_versions
        self.index = index
        self.group = load_group
        self.files = files
        """The user's."""
        self.warnings: tuple[Diagnostic, ...] = ()
        """About users' tables."""
        self._load_main = load_main
        self._load_hazards = load_hazards
        self._forms: dict[tuple[Signature, tuple[int, ...]], Form] = {}

    @cached_property
    def main(self) -> Group:
        return self._load_main()

    @cached_property
    def hazards(self) -> list[Hazard]:
        return self._load_hazards()

    def groups(self) -> Iterator[Group]:
        yield self.main
        yield from map(self.group, self.index.files)

    def group_of(self, family: Family) -> Group:
        return self.group(family.group) if family.group else self.main

    @property
    def has_user_tables(self) -> bool:
        return bool(self.files)

    def _may_be_main(self, name: str) -> bool:
        return self.has_user_tables or name.startswith(self.index.main)

    def spellings(self, name: str) -> list[Spelling]:
        if self._may_be_main(name):
            found = self.main.spellings(name)
            if found or name in self.main.respellings:
                return found
        for file, prefixes in self.index.files.items():
            if name.startswith(prefixes) and (found := self.group(file).spellings(name)):
                return found
        return []

    def owns(self, name: str) -> bool:
        return bool(self.spellings(name)) or (self._may_be_main(name) and self.main.claims(name))

    def respelling(self, name: str) -> Respelling | None:
        return self.main.respellings.get(name) if self._may_be_main(name) else None

    def signatures(self) -> Iterator[Signature]:
        """Every signature that has a valid call, less those that a user's family hides."""
        yield from self.main.signatures()
        for name in self.index.files:
            for signature in self.group(name).signatures():
                if not (self.has_user_tables and self.main.spellings(signature.name)):
                    yield signature

    @cached_property
    def _words(self) -> dict[str, frozenset[str]]:
        return {signature.name: frozenset(signature.name.split(".")) for signature in self.signatures()}

    def nearest_names(self, name: str) -> list[str]:
        """Today's names that are most like `name`, best first."""
        words = frozenset(name[:200].split("."))
        distances = {other: len(words ^ its_words) for other, its_words in self._words.items()}
        least = min(distances.values())
        near = sorted(
            (other for other in distances if distances[other] <= least + 1), key=distances.__getitem__
        )
        return nearest(name, near[:200], 3)

    def form(self, signature: Signature, immediates: tuple[int, ...]) -> Form:
        key = signature, immediates
        return self._forms.get(key) or self._forms.setdefault(key, Form(signature, immediates))
