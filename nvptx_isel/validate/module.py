"""Check a whole module of PTX."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from ..diagnostics import did_you_mean
from ..ptx.body import Statement
from ..ptx.module import Function, Module
from ..tables import words
from ..tables.availability import absent, too_old
from ..tables.load import built_in
from ..tables.rules import Target, lowest_ptx, version_text
from .names import duplicates, name_mistakes
from .operand_types import operand_mistakes

_MOST_MISTAKES = 20


class Mistake(NamedTuple):
    code: str
    message: str
    help: tuple[str, ...] = ()
    function: Function | None = None
    number: int = 0
    """Of the statement in that function."""


def mistakes(module: Module, functions: Iterable[Function]) -> list[Mistake]:
    """The first few, in the header and in some functions."""
    return list(islice(_mistakes(module, functions), _MOST_MISTAKES))


def _mistakes(module: Module, functions: Iterable[Function]) -> Iterator[Mistake]:
    targets = built_in().targets
    versions = {version_text(version): version for version in built_in().ptx_versions}
    target = targets.get(module.target)
    version = versions.get(module.settings.get("version", ""))
    if module.is_cut_short:
        yield Mistake("invalid-ptx", "the PTX ends inside a function")
    elif not target:
        advice = did_you_mean(module.target, targets)
        yield Mistake("invalid-ptx", "the PTX has no .target that is known", tuple(advice))
    elif not version:
        yield Mistake("invalid-ptx", "the PTX has no .version that is known")
    elif version < target.ptx:
        yield Mistake("ptx-version", f"{target.name} needs PTX {version_text(target.ptx)} or later")
    else:
        for function in functions:
            yield from _in_function(module, function, target, version)


def _in_function(module: Module, function: Function, target: Target, version: int) -> Iterator[Mistake]:
    yield from (Mistake("invalid-ptx", message) for message in duplicates(function))
    predicates = frozenset(one.name for one in function.body.declarations if one.type == "pred")
    for number, statement in enumerate(function.body.statements):
        messages = [*name_mistakes(module, function, statement), *operand_mistakes(function, statement)]
        mistake = (
            Mistake("invalid-ptx", messages[0])
            if messages
            else _lacking(statement, predicates, target, version)
        )
        if mistake:
            yield mistake._replace(function=function, number=number)


def _lacking(
    statement: Statement, predicates: frozenset[str], target: Target, version: int
) -> Mistake | None:
    rows = [need.requirement for need in words.needs(statement, predicates)]
    need = lowest_ptx(rows, target) if rows else version
    if need and need <= version:
        return None
    if need:
        advice = f"write .version {version_text(need)}"
        return Mistake(
            "ptx-version", too_old(statement.opcode, need, target, version, need).message, (advice,)
        )
    refusal = absent(built_in(), [statement.opcode], rows, target)
    return Mistake(refusal.code, refusal.message)
