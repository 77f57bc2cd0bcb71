"""A loaded set of tables, and the questions that the phases ask of it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from .forms import Form
from .rules import Facts, Family, Feature, Hazard, Legacy, Pattern, Respelling, Target
from .signatures import (
    Signature,
    Spelling,
    base_name,
    current_spelling,
    legacy_names,
    legacy_spellings,
    signatures,
)

_OVERLOAD_SUFFIX = re.compile(r"\.(?:v\d+)?(?:i|p|f|bf)\d\w*$")


class _Entry(NamedTuple):
    family: Family
    form: int
    legacy: Legacy | None
    implied: Facts


class Model:
    """Rows are expanded when first asked for, so a start-up pays only for the names it meets."""

    def __init__(
        self,
        families: dict[str, Family],
        patterns: dict[str, Pattern],
        targets: dict[str, Target],
        features: dict[str, Feature],
        hazards: list[Hazard],
        respellings: dict[str, Respelling],
        ptx_versions: list[int],
        owned: tuple[str, ...],
        not_owned: tuple[str, ...],
    ) -> None:
        self.families = families
        self.patterns = patterns
        self.targets = targets
        self.features = features
        self.hazards = hazards
        self.respellings = respellings
        self.ptx_versions = ptx_versions
        self._owned = owned
        self._not_owned = not_owned
        self._signatures: dict[tuple[str, int], list[Signature]] = {}
        self._spellings: dict[str, list[Spelling]] = {}
        self._forms: dict[tuple[Signature, tuple[int, ...]], Form] = {}

    @cached_property
    def _index(self) -> dict[str, list[_Entry]]:
        """Entries by name, without any overload suffix."""
        index: dict[str, list[_Entry]] = {}
        for family in self.families.values():
            for form, axes in enumerate(family.forms):
                index.setdefault(base_name(family, axes), []).append(_Entry(family, form, None, {}))
                for legacy in family.legacy:
                    for name, implied in legacy_names(family, axes, legacy):
                        index.setdefault(name, []).append(_Entry(family, form, legacy, implied))
        return index

    def names(self) -> list[str]:
        """Every name that a call may use, today's and older."""
        return list(self._index)

    @cached_property
    def _words(self) -> dict[str, frozenset[str]]:
        return {signature.name: frozenset(signature.name.split(".")) for signature in self.signatures()}

    def nearest_names(self, name: str) -> list[str]:
        """Today's names that are most like `name`, best first."""
        from difflib import get_close_matches

        words = frozenset(name[:200].split("."))
        near = sorted(self._words, key=lambda other: len(words ^ self._words[other]))
        return get_close_matches(name[:200], near[:16], 3)

    def signatures_of(self, family: Family, form: int) -> list[Signature]:
        key = family.key, form
        return self._signatures.get(key) or self._signatures.setdefault(
            key, list(signatures(family, family.forms[form]))
        )

    def signatures(self) -> Iterator[Signature]:
        """Every signature that has a valid call."""
        for family in self.families.values():
            for form in range(len(family.forms)):
                yield from (s for s in self.signatures_of(family, form) if not s.refusal(s.facts))

    def spellings(self, name: str) -> list[Spelling]:
        """What a call to `name` may look like. A missing or wrong overload suffix is forgiven."""
        if name in self._index:
            return self._spellings.get(name) or self._spellings.setdefault(name, list(self._expand(name)))
        base = name[:300]
        while base not in self._index and (suffix := _OVERLOAD_SUFFIX.search(base)):
            base = base[: suffix.start()]
        found = self.spellings(base) if base in self._index else []
        return [s for s in found if not s.legacy and s.signature.name != base]

    def _expand(self, name: str) -> Iterator[Spelling]:
        for family, form, legacy, implied in self._index[name]:
            for signature in self.signatures_of(family, form):
                yield from (
                    legacy_spellings(signature, legacy, implied) if legacy else [current_spelling(signature)]
                )

    def owns(self, name: str) -> bool:
        claimed = name.startswith(self._owned) and not name.startswith(self._not_owned)
        return claimed or bool(self.spellings(name))

    def form(self, signature: Signature, immediates: tuple[int, ...]) -> Form:
        key = signature, immediates
        return self._forms.get(key) or self._forms.setdefault(
            key, Form(signature, self.patterns[signature.family.key], immediates)
        )
