"""What a module's inline asm needs of the target."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...ir.entities import Function
from ...ir.instructions import InlineAsm
from ...ir.source import Span
from ...ptx.asm import read_asm
from ...ptx.body import Statement
from ...tables import words
from ...tables.rules import Requirement
from .asm import templates
from .generic import roundings
from .matches import Matched

Site = tuple[Function | None, Span]


class Written(NamedTuple):
    """An instruction that stands in the module as text, or will."""

    statement: Statement
    needs: list[words.Need]
    sites: Callable[[], list[Site]]
    """Few are refused, so where one stands is found only then."""

    @property
    def rows(self) -> list[Requirement]:
        return [need.requirement for need in self.needs]


def written_instructions(matched: Matched) -> list[Written]:
    """Each distinct statement that needs something."""
    module, judged, found = matched.module, set(matched.functions), list[Written]()

    def sites_of(template: InlineAsm) -> list[Site]:
        callers = (function for function in module.callers[template] if function in judged)
        return [
            (function, call.callee_span) for function in callers for call in function.body.calls_of(template)
        ]

    for template, asm in templates(matched.functions).items():
        found += (
            Written(one, words.needs(one, asm.predicates), partial(sites_of, template))
            for one in asm.statements
        )
    for text, span in module.asm:
        found += (
            Written(one, words.needs(one), partial(list, [(None, span)]))
            for one in read_asm(text, "").statements
        )
    for function, call, statement in roundings(module):
        if function in judged:
            found.append(
                Written(statement, words.needs(statement), partial(list, [(function, call.callee_span)]))
            )
    return [written for written in found if written.needs]
