"""Apply the rules of patterns/hazards.toml to a module's calls: warn, or raise alignments."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..diagnostics import Diagnostic
from ..ir.source import Edit
from ..ir.symbols import Function, Symbols
from ..options import Options
from ..tables.forms import Form
from ..tables.rules import Hazard, Target, fill, holds
from ..verify import Match
from .checks import CHECKS, OF_THE_FORM, Checks, Finding, Site, is_same_anywhere, is_shared_global


class _Rule(NamedTuple):
    """A hazard as it applies to one parameter of one form. It fires once, on the first slot at fault."""

    hazard: Hazard
    check: Callable[[Checks, Site], Finding | None]
    slots: list[int]
    limit: int
    harmless: set[object]
    """Operands and parameters that are known to pass, in any function."""


class Hazards:
    def __init__(
        self, symbols: Symbols, options: Options, target: Target | None, matches: list[Match]
    ) -> None:
        self._source = symbols.source
        self._model = options.model
        self._ignored = options.ignored
        self._target = target
        self._matches = matches
        self._symbols = symbols
        self._checks = Checks(symbols, options, target, matches)
        self._rules: dict[Form, list[_Rule]] = {}
        self._harmless: dict[tuple[str, str], set[object]] = defaultdict(set)

    def warnings(self) -> Iterator[Diagnostic]:
        matches = [match for match in self._matches if not match.spelling.is_native]
        for function, part in self._symbols.by_function([match.call.callee for match in matches]):
            yield from self._check_function(function, matches[part])

    def _check_function(self, function: Function | None, matches: list[Match]) -> Iterator[Diagnostic]:
        parameters = function.parameters if function else {}
        answers: dict[tuple[object, ...], Finding | None] = {}
        for match in matches:
            operands, silenced = match.operands, []
            for hazard, check, slots, limit, harmless in self._rules_for(match.form):
                for slot in slots:
                    operand = operands[slot]
                    subject = parameters.get(operand.value, operand)
                    if subject in harmless:
                        continue
                    key = check, operand, limit, check in OF_THE_FORM and match.form
                    if key not in answers:
                        answers[key] = check(self._checks, Site(match, function, operand, limit))
                    finding = answers[key]
                    if not finding:
                        if is_same_anywhere(check, operand, parameters):
                            harmless.add(subject)
                    elif slot not in silenced and hazard.check not in self._ignored:
                        silenced += [slot] * (check not in OF_THE_FORM)
                        yield self._report(match, hazard, slot, finding)
                        break

    def _report(self, match: Match, hazard: Hazard, slot: int, finding: Finding) -> Diagnostic:
        label = match.form.signature.slots[slot].label
        message = f"{label} {finding.problem}; {fill(hazard.why, match.form.facts)}"
        advice = [finding.help] if finding.help else []
        return self._source.report(hazard.check, message, match.span(self._source, slot), label, help=advice)

    def _rules_for(self, form: Form) -> list[_Rule]:
        if form not in self._rules:
            self._rules[form] = rules = []
            for hazard in self._model.hazards:
                names = [name for name in hazard.operands if name not in form.gated]
                limit = str(
                    form.facts.get(hazard.limit, "") if isinstance(hazard.limit, str) else hazard.limit
                )
                is_excepted = any(not self._target or row.has(self._target) for row in hazard.except_on)
                if holds(hazard.when, form.facts) and not is_excepted and limit.isdecimal() and int(limit):
                    groups = filter(None, map(form.signature.positions, names))
                    check, harmless = CHECKS[hazard.check], self._harmless[hazard.check, limit]
                    rules += [_Rule(hazard, check, slots, int(limit), harmless) for slots in groups]
        return self._rules[form]

    def align_shared(self) -> tuple[list[Edit], list[Diagnostic]]:
        """Raise each shared global to the alignment that its uses need."""
        before: dict[str, int] = {}
        for match in self._matches:
            function = self._symbols.function_at(match.call.callee)
            for hazard, _, slots, limit, _ in self._rules_for(match.form):
                if hazard.check != "misaligned":
                    continue
                for root, *_ in self._checks.places(function, match.operands[slots[0]]):
                    if root and is_shared_global(root) and self._checks.alignment(root) < limit:
                        before[root.name], self._checks.raised[root.name] = root.align, limit
        edits, notes = [], []
        for name, align in self._checks.raised.items():
            if variable := self._symbols.variable(name):
                edits.append(variable.realigned(self._source, align))
                message = f"raised the alignment of {name} from {before[name]} to {align} bytes"
                notes.append(self._source.report("aligned-shared", message, variable.name_span))
        return edits, notes
