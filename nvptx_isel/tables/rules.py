"""The rows of the tables, as inert data, and the two things rows can do: match and fill.

*Facts* describe a call: each axis has its value, each immediate its number and each other operand
its type, all as text. A `when` holds if every key of it has one of the listed facts.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from ..diagnostics import listed

Facts = Mapping[str, str]
When = Mapping[str, tuple[str, ...]]
Spelling = Mapping[str, Mapping[str, str]]

HOLE = re.compile(r"\{(\w+)\}")


def holds(when: When, facts: Facts) -> bool:
    return all(facts.get(key) in values for key, values in when.items())


def fill(template: str, facts: Facts) -> str:
    """Put facts in a template's holes. A hole without a fact stays empty."""
    return HOLE.sub(lambda hole: facts.get(hole[1], ""), template)


def spelled(facts: Facts, spell: Spelling) -> dict[str, str]:
    return {key: spell[key].get(value, value) if key in spell else value for key, value in facts.items()}


def version_text(version: int) -> str:
    """PTX versions are held as llc writes them: 94 is 9.4."""
    return f"{version // 10}.{version % 10}"


class Origin(NamedTuple):
    """Where a row was written."""

    file: str
    key: str

    def __str__(self) -> str:
        return f"{self.file}: {self.key}"


class Param(NamedTuple):
    name: str
    types: tuple[str, ...]
    overloaded: bool
    repeat: int | str | None
    """The row's `count`."""
    values: range | None
    """The range of an immediate."""
    labels: tuple[str, ...]
    when: When
    origin: Origin

    def label(self, value: int) -> str | None:
        return self.labels[value - self.values.start] if self.labels and self.values else None

    def choices(self) -> str:
        """The values of an immediate, in words."""
        values = self.values or range(0)
        if len(values) > 8:
            return f"{values[0]} to {values[-1]}"
        return listed((f"{v} ({self.label(v)})" if self.labels else str(v) for v in values), "or")


class Legacy(NamedTuple):
    name: str
    missing: tuple[str, ...]
    cast: Mapping[str, str]
    native: bool
    when: When
    origin: Origin


class Refusal(NamedTuple):
    why: str
    help: str
    when: When
    origin: Origin


class Family(NamedTuple):
    key: str
    about: str
    name: str
    forms: tuple[Facts, ...]
    spell: Spelling
    params: tuple[Param, ...]
    returns: tuple[str, ...]
    legacy: tuple[Legacy, ...]
    refuse: tuple[Refusal, ...]
    origin: Origin


class Target(NamedTuple):
    name: str
    sm: int
    suffix: str
    ptx: int
    compile_as: str


class TargetSet(NamedTuple):
    """One row of a feature's `on`, or of a hazard's `except_on`."""

    min_sm: int
    max_sm: int
    family: tuple[int, ...]
    targets: tuple[str, ...]
    ptx: int

    def has(self, target: Target) -> bool:
        in_family = target.suffix and any(f <= target.sm and f // 10 == target.sm // 10 for f in self.family)
        return (
            self.min_sm <= target.sm <= self.max_sm
            and bool(in_family or not self.family)
            and (target.name in self.targets or not self.targets)
        )


class Feature(NamedTuple):
    name: str
    about: str
    on: tuple[TargetSet, ...]

    def lowest_ptx(self, target: Target) -> int | None:
        """The lowest PTX version at which the target has the feature, if it ever does."""
        return min((max(row.ptx, target.ptx) for row in self.on if row.has(target)), default=None)


class Requirement(NamedTuple):
    feature: Feature
    what: str
    operand: str
    when: When
    origin: Origin


class Keep(NamedTuple):
    operand: str
    when: When
    origin: Origin


class Pattern(NamedTuple):
    opcode: str
    separator: str
    operands: str
    spell: Spelling
    gate: Mapping[str, str]
    keep: tuple[Keep, ...]
    literal: tuple[str, ...]
    requires: tuple[Requirement, ...]
    alternative: str
    origin: Origin


class Hazard(NamedTuple):
    check: str
    operands: tuple[str, ...]
    limit: int | str
    why: str
    except_on: tuple[TargetSet, ...]
    when: When
    origin: Origin


class Trailing(NamedTuple):
    """A last operand that LLVM 22 lacks."""

    name: str
    type: str
    values: tuple[str, ...]


class Respelling(NamedTuple):
    """One name of a respelling rule. `old` may still hold `{last}`."""

    old: str
    arity: int
    last: Trailing | None
