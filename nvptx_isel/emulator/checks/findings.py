"""The reports of one launch that do not end it: races, uninitialised values and practices."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...diagnostics.record import Diagnostic
from ...diagnostics.switches import IgnoredLine
from ...limits import MAX_RUN_REPORTS
from ..base.faults import Fault, Places, Site
from .practices import PRACTICES, Practice


class Wanted(NamedTuple):
    """The checks that the user has left on."""

    ignored_codes: frozenset[str]
    ignored_lines: frozenset[IgnoredLine]
    is_strict: bool


class Located(NamedTuple):
    site: Site
    places: Places


class Findings:
    def __init__(self, wanted: Wanted, places: Places) -> None:
        self._wanted = wanted
        self._places = places
        self._found: dict[object, Diagnostic] = {}
        self.race_hides_a_write = False
        """Whether a load found unwritten bytes only because it came before the store that it races with."""

    def add(self, fault: Fault, others: Sequence[Located] = (), practice: Practice | None = None) -> bool:
        """Two are the same if they have one code, and are about the same lines. `others` are those of the
        accesses that conflict with the fault's own. Gives whether the user wants to hear of it.
        """
        assert fault.site
        is_strict = bool(practice and PRACTICES[practice].level == "strict")
        codes = {fault.code, "run-strict"} if is_strict else {fault.code}
        sites = [Located(fault.site, self._places), *others]
        if (is_strict and not self._wanted.is_strict) or self._is_ignored(codes, sites):
            return False
        key = fault.code, practice, frozenset(places.name(site) for site, places in sites)
        if key in self._found or self._count(is_warning=bool(practice)) == MAX_RUN_REPORTS:
            return True
        diagnostic = self._places.diagnostic(fault)
        if practice:
            diagnostic = replace(
                diagnostic, severity="warning", code="run-strict" if is_strict else fault.code
            )
        self._found[key] = diagnostic
        return True

    def add_practice(self, practice: Practice, site: Site, *notes: str) -> None:
        """For one that is about a single instruction."""
        row = PRACTICES[practice]
        self.add(Fault(row.rule, row.complaint, *notes, help=[row.advice], site=site), practice=practice)

    def _count(self, is_warning: bool) -> int:
        return sum((one.severity == "warning") == is_warning for one in self._found.values())

    def _is_ignored(self, codes: set[str], sites: list[Located]) -> bool:
        if codes & self._wanted.ignored_codes:
            return True
        rules = [rule for rule in self._wanted.ignored_lines if rule.code in codes]
        lines = [line for site, places in sites for line in places.lines(site)] if rules else []
        return any(_names(rule, file, number) for rule in rules for file, number in lines)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """The warnings, and then the errors."""
        found = list(self._found.values())
        if self.race_hides_a_write and any(
            one.code == "run-race" and one.severity == "error" for one in found
        ):
            found = [one for one in found if one.code != "run-uninitialised"]
        return sorted(found, key=lambda one: one.severity == "error")


def _names(rule: IgnoredLine, file: str, number: int) -> bool:
    """A rule may leave out the folders of its file, or the whole file."""
    path = os.sep + os.path.normpath(file)
    return rule.line == number and (not rule.file or path.endswith(os.sep + os.path.normpath(rule.file)))
