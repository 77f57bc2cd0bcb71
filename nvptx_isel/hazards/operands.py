"""Apply the rules of patterns/hazards.toml to a module's copies: warn, or raise alignments."""

from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from ..ir.source import Edit
from ..ir.symbols import Function
from ..options import Options
from ..tables.forms import Form
from ..tables.matches import Match, Module, Use
from ..tables.model import Model
from ..tables.rules import Hazard, Target, fill, holds
from .checks import CHECKS, OF_ADDRESSES, OF_THE_FORM, Checks, Finding, Site, is_shared_global

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic


class Alignments(NamedTuple):
    """What `--align-shared` does."""

    raised: dict[str, int]
    edits: list[Edit]
    notes: list["Diagnostic"]


class _Rule(NamedTuple):
    """A hazard as it applies to one parameter of one form. It fires once, on the first slot at fault."""

    hazard: Hazard
    slots: list[int]
    limit: int


@lru_cache(maxsize=4096)
def _rules(model: Model, form: Form, target: Target | None) -> list[_Rule]:
    rules = []
    for hazard in model.hazards:
        limit = str(form.facts.get(hazard.limit, "") if isinstance(hazard.limit, str) else hazard.limit)
        is_excepted = any(not target or row.has(target) for row in hazard.except_on)
        if holds(hazard.when, form.facts) and not is_excepted and limit.isdecimal() and int(limit):
            groups = (form.signature.positions(name) for name in hazard.operands if name not in form.gated)
            rules += [_Rule(hazard, slots, int(limit)) for slots in groups if slots]
    return rules


def _copies(module: Module) -> list[Use]:
    """The rules are about the copies and users' families, whose operands have the names that they use."""
    calls = [match for match in module.matches if not match.form.signature.family.group]
    return sorted([*calls, *module.asm_matches], key=attrgetter("at"))


def operand_warnings(
    module: Module, options: Options, target: Target | None, refused: frozenset[Form], raised: dict[str, int]
) -> Iterator["Diagnostic"]:
    copies = [use for use in _copies(module) if use.form not in refused]
    checks = Checks(module, options, target, copies, raised)
    judged = [use for use in copies if not (isinstance(use, Match) and use.is_native)]
    for function, part in module.symbols.by_function([use.at for use in judged]):
        answers: dict[tuple[object, ...], Finding | None] = {}
        for use in judged[part]:
            for hazard, slot, finding in _findings(
                checks, _rules(options.model, use.form, target), function, use, answers
            ):
                if hazard.check not in options.ignored:
                    label = use.form.signature.slots[slot].label
                    message = f"{label} {finding.problem}; {fill(hazard.why, use.form.facts)}"
                    advice = [finding.help] if finding.help else []
                    span = use.span(module.source, slot)
                    yield module.source.report(hazard.check, message, span, label, help=advice)


def _findings(
    checks: Checks,
    rules: list[_Rule],
    function: Function | None,
    use: Use,
    answers: dict[tuple[object, ...], Finding | None],
) -> list[tuple[Hazard, int, Finding]]:
    """The first rule that fires on an operand silences the rest. `answers` lasts for one function."""
    found, silenced = [], set()
    for hazard, slots, limit in rules:
        code = hazard.check
        for slot in slots:
            operand = use.operands[slot]
            if operand.integer is None and code not in OF_ADDRESSES and code not in OF_THE_FORM:
                continue
            key = code, operand, limit, use.form if code in OF_THE_FORM else None
            if key not in answers:
                answers[key] = CHECKS[code](checks, Site(use, function, operand, limit))
            if (finding := answers[key]) and slot not in silenced:
                if code not in OF_THE_FORM and code not in checks.ignored:
                    silenced.add(slot)
                found.append((hazard, slot, finding))
                break
    return found


def align_shared(module: Module, options: Options) -> Alignments:
    """Raise each shared global to the alignment that its uses need, if the options ask for that."""
    if not options.align_shared:
        return Alignments({}, [], [])
    copies, symbols = _copies(module), module.symbols
    checks = Checks(module, options, None, copies, {})
    before, raised = dict[str, int](), dict[str, int]()
    for use in copies:
        function = symbols.function_at(use.at)
        for hazard, slots, limit in _rules(options.model, use.form, None):
            if hazard.check != "misaligned":
                continue
            for root, *_ in checks.places(function, use.operands[slots[0]]):
                if root and is_shared_global(root) and raised.get(root.name, root.align) < limit:
                    before[root.name], raised[root.name] = root.align, limit
    edits, notes = [], []
    for name, align in raised.items():
        if variable := symbols.variable(name):
            edits.append(variable.realigned(module.source, align))
            message = f"raised the alignment of {name} from {before[name]} to {align} bytes"
            notes.append(module.source.report("aligned-shared", message, variable.name_span))
    return Alignments(raised, edits, notes)
