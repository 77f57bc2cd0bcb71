"""Which rows of patterns/hazards.toml apply to which calls."""

from functools import lru_cache
from typing import NamedTuple

from ...tables.forms import Form
from ...tables.model import Model
from ...tables.rules import Hazard, Target, holds
from ..select.asm import bulk_reductions
from ..select.matches import Matched, Use


class Rule(NamedTuple):
    """A hazard as it applies to one parameter of one form. It fires once, on the first slot at fault."""

    hazard: Hazard
    slots: list[int]
    limit: int


@lru_cache(maxsize=4096)
def rules_for(model: Model, form: Form, target: Target | None) -> list[Rule]:
    rules = []
    for hazard in model.hazards:
        limit = str(form.facts.get(hazard.limit, "") if isinstance(hazard.limit, str) else hazard.limit)
        is_excepted = any(not target or row.has(target) for row in hazard.except_on)
        if holds(hazard.when, form.facts) and not is_excepted and limit.isdecimal() and int(limit):
            groups = (form.signature.positions(name) for name in hazard.operands if name not in form.gated)
            rules += [Rule(hazard, slots, int(limit)) for slots in groups if slots]
    return rules


def copies(matched: Matched, model: Model) -> list[Use]:
    """The rules are about the copies and users' families, whose operands have the names that they use."""
    calls = [match for match in matched.matches if not match.form.signature.family.group]
    return [*calls, *matched.asm_matches, *bulk_reductions(matched.functions, model)]
