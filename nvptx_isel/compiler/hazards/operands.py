"""Apply the rules of patterns/hazards.toml to a module's copies."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...tables.forms import Form
from ...tables.rules import Hazard, Target, fill
from ..options import Options
from ..select.matches import Match, Use
from ..select.units import Unit
from .checks import OF_THE_FORM, OF_THE_VALUE, Checks, Finding
from .rules import Rule, copies, rules_for

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic


def operand_warnings(
    unit: Unit, options: Options, target: Target | None, refused: frozenset[Form], raised: dict[str, int]
) -> Iterator[Diagnostic]:
    uses = [use for use in copies(unit.used, options.model) if use.form not in refused]
    checks = Checks(unit, options.model, target, uses, raised)
    for use in uses:
        if isinstance(use, Match) and use.is_native:
            continue
        rules = rules_for(options.model, use.form, target)
        for hazard, slot, finding in _findings(checks, rules, use, options.ignored):
            label = use.form.signature.slots[slot].label
            message = f"{label} {finding.problem}; {fill(hazard.why, use.form.facts)}"
            advice = [finding.help] if finding.help else []
            yield unit.module.report(hazard.check, message, use.span(slot), label, help=advice)


def _findings(
    checks: Checks, rules: list[Rule], use: Use, ignored: frozenset[str]
) -> Iterator[tuple[Hazard, int, Finding]]:
    """The first rule that fires on an operand silences the rest."""
    silenced = set()
    unknown = checks.unknown(use.function) if isinstance(use, Match) else frozenset()
    for hazard, slots, limit in rules:
        if hazard.check in ignored:
            continue
        for slot in slots:
            if use.operands[slot].text in unknown and hazard.check in OF_THE_VALUE:
                continue
            if slot not in silenced and (finding := checks.find(hazard.check, use, slot, limit)):
                if hazard.check not in OF_THE_FORM:
                    silenced.add(slot)
                yield hazard, slot, finding
                break
