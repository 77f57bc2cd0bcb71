"""The rows of the tables, as inert data, and the two things rows can do: match and fill.

*Facts* describe a call: each axis has its value, each immediate its number and each other operand
its type, all as text. A `when` holds if every key of it has one of the listed facts.
"""

import re
from collections.abc import Iterable, Mapping
from math import prod
from typing import NamedTuple

from ..diagnostics import listed

Facts = Mapping[str, str]
When = Mapping[str, tuple[str, ...]]
Spelling = Mapping[str, Mapping[str, str]]

RESULT = "result"
"""In `operands`, the value or values that the intrinsic returns."""
_SCALAR = r"i(1|8|16|32|64|128)|half|bfloat|float|double"
POINTER_TYPE = r"ptr( addrspace\([1-9]\d{0,2}\))?"
TYPE = rf"{_SCALAR}|<[1-9]\d{{0,2}} x ({_SCALAR})>|{POINTER_TYPE}"
"""Patterns for what a table can name."""
HOLE = re.compile(r"\{(\w+)\}")


def holds(when: When, facts: Facts) -> bool:
    return all(facts.get(key) in values for key, values in when.items())


def fill(template: str, facts: Facts) -> str:
    """Put facts in a template's holes. A hole without a fact stays empty."""
    return HOLE.sub(lambda hole: facts.get(hole[1], ""), template)


def spelled(facts: Facts, spell: Spelling) -> dict[str, str]:
    return {key: spell[key].get(value, value) if key in spell else value for key, value in facts.items()}


def number(expression: str, axes: Facts) -> int | None:
    """The value of `rank`, `rank-1` or `num*width`, if those axes are numbers."""
    parts = re.fullmatch(r"([\w*]+)([-+]\d+)?", expression)
    factors = [axes.get(factor, factor) for factor in parts[1].split("*")] if parts else []
    if not parts or not all(re.fullmatch("[0-9]{1,4}", factor) for factor in factors):
        return None
    return prod(map(int, factors)) + int(parts[2] or 0)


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
    is_constant: bool = False
    """Whether it must be a constant, of any value. Such an operand is no fact."""
    is_spread: bool = False
    """Whether each lane of a vector takes a register of its own."""
    within: range | None = None
    """What it may be when it is a constant."""

    def label(self, value: int) -> str | None:
        return self.labels[self.values.index(value)] if self.labels and self.values else None

    def choices(self) -> str:
        """The values of an immediate or a constant, in words."""
        values = self.values or self.within or range(0)
        if values.step > 1:
            return f"the multiples of {values.step} from {values[0]} to {values[-1]}"
        if len(values) > 8:
            return f"{values[0]} to {values[-1]}"
        return listed((f"{v} ({self.label(v)})" if self.labels else str(v) for v in values), "or")


class Legacy(NamedTuple):
    name: str
    missing: tuple[str, ...]
    cast: Mapping[str, str]
    native: bool
    respell: bool
    """Whether today's call is rewritten to this one when that says the same."""
    was: Mapping[str, str]
    """Today's types, and what the old call has in their place."""
    when: When
    origin: Origin


class Refusal(NamedTuple):
    why: str
    help: str
    when: When
    origin: Origin


class Target(NamedTuple):
    name: str
    sm: int
    suffix: str
    ptx: int
    compile_as: str
    like: "Target | None" = None
    """For a user's new target, its stand-in, whose other intrinsics it has."""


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
    is_inherited: bool = False
    """Whether a user's new target has it because its stand-in does."""

    def lowest_ptx(self, target: Target) -> int | None:
        """The lowest PTX version at which the target has the feature, if it ever does."""
        judged = [target, target.like] if self.is_inherited and target.like else [target]
        return min((max(row.ptx, target.ptx) for row in self.on if any(map(row.has, judged))), default=None)


class Requirement(NamedTuple):
    feature: Feature
    what: str
    operand: str
    when: When
    origin: Origin
    ptx: int = 0
    """The version from which the row is met, if that is later than the feature's."""

    def lowest_ptx(self, target: Target) -> int | None:
        version = self.feature.lowest_ptx(target)
        return max(version, self.ptx) if version else None


def lowest_ptx(rows: Iterable[Requirement], target: Target) -> int | None:
    """The lowest PTX version at which the target meets every requirement, if it ever does."""
    versions = [row.lowest_ptx(target) for row in rows]
    return None if None in versions else max([target.ptx, *filter(None, versions)])


class Via(NamedTuple):
    """An operand that passes through a register that inline asm has no constraint for, or must be in one."""

    operand: str
    register: str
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
    largest: Mapping[str, str]
    """For some of those, the axis that bounds what ptxas takes as a number."""
    requires: tuple[Requirement, ...]
    alternative: str
    effects: str
    via: tuple[Via, ...]
    native: bool
    """Whether LLVM 22 selects today's call itself."""
    new: tuple[When, ...]
    """The forms that LLVM 22 lacks under any name."""
    origin: Origin


class Family(NamedTuple):
    key: str
    about: str
    name: str
    forms: tuple[Facts, ...]
    spell: Spelling
    params: tuple[Param, ...]
    returns: tuple[Param, ...]
    types: Spelling
    """What each value of an axis stands for in a type."""
    legacy: tuple[Legacy, ...]
    refuse: tuple[Refusal, ...]
    pattern: Pattern
    group: str
    """The file of `nvvm/` that has it. The copies and users' families are in none."""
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
