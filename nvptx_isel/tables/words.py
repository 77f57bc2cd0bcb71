"""What a PTX instruction needs from the target, judged by the words of its opcode."""

from functools import cache, lru_cache
from typing import NamedTuple

from ..ptx.body import Statement
from ..regex import regex
from .files import built_in_file
from .load import built_in
from .node import Node
from .rules import Requirement
from .schema import read_requirement

_TYPE = regex(r"(?:[bsuf]|bf|tf|u?e\dm|s2f)\d+(?:x\d)?")
_SPECIAL_REGISTER = regex(r"%[a-z]+(?:_\w+|id)")
_STATE_SPACES = "global", "shared::cta", "shared::cluster"
_COUNTS_OPERANDS = "min", "max", "mbarrier"


class Need(NamedTuple):
    requirement: Requirement
    words: tuple[str, ...]
    """Those of the statement that call for it."""


class _Row(NamedTuple):
    terms: list[list[str]]
    forbidden: list[str]
    requirement: Requirement


def _row(key: str, node: Node) -> _Row:
    terms = [term.split("|") for term in key.split() if not term.startswith("!")]
    forbidden = [term[1:] for term in key.split() if term.startswith("!")]
    return _Row(terms, forbidden, read_requirement(node, built_in().features))


def _table() -> Node:
    return built_in_file("patterns/nvvm/asm.toml")


@cache
def rows_of(mnemonic: str) -> list[_Row]:
    """`%` has the rows of the special registers."""
    if mnemonic == "%":
        return [_row(*entry) for entry in _table().get("register").entries()]
    tables = (node for names, node in _table().get("instruction").entries() if mnemonic in names.split("|"))
    return [_row(*entry) for table in tables for entry in table.entries()]


@cache
def mnemonics() -> frozenset[str]:
    return frozenset(name for names, _ in _table().get("instruction").entries() for name in names.split("|"))


def _find(patterns: list[str], words: tuple[str, ...]) -> str | None:
    for pattern in patterns:
        if pattern in words:
            return pattern
        if pattern.endswith("*"):
            for word in words:
                if word.startswith(pattern[:-1]):
                    return word
    return None


@lru_cache(maxsize=4096)
def _matching(mnemonic: str, words: tuple[str, ...]) -> tuple[Need, ...]:
    matched = []
    for row in rows_of(mnemonic):
        found = [_find(term, words) for term in row.terms]
        if all(found) and not _find(row.forbidden, words):
            matched.append(Need(row.requirement, tuple(word for word in found if word)))
    return tuple(matched)


def needs(statement: Statement, predicates: frozenset[str] = frozenset()) -> list[Need]:
    """`predicates` are the operands that are known to be such."""
    mnemonic, *words = statement.words
    if mnemonic == "cvt":
        words += map("".join, zip(["to:", "from:"], filter(_TYPE.fullmatch, list(words)), strict=False))
    if mnemonic in _COUNTS_OPERANDS:
        items = statement.operands.items
        words.append(f"operands:{len(items)}")
        if items and items[0].values == ("_",):
            words.append("sink")
    if mnemonic == "cp" and predicates.intersection(statement.operands.values):
        words.append("predicate")
    registers = (
        tuple(filter(_SPECIAL_REGISTER.fullmatch, statement.operands.names()))
        if "%" in statement.text
        else ()
    )
    own = _matching(mnemonic, tuple(words)) if mnemonic in mnemonics() else ()
    return [*(_matching("%", registers) if registers else ()), *own]


@cache
def _defaults(mnemonic: str) -> tuple[str, ...]:
    return _table().get("default").get(mnemonic, []).texts()


def plain_words(opcode: str) -> list[str]:
    """The words of an opcode that say something, in one spelling."""
    words = ["shared::cta" if word == "shared" else word for word in opcode.split(".")]
    silent = _defaults(words[0]) if words[0] in mnemonics() else ()
    if words[1:2] in (["expect_tx"], ["complete_tx"]):
        silent = *silent, "relaxed"
    return [word for word in words if word not in silent]


def meaning(opcode: str) -> tuple[list[str], list[str]]:
    """What equal opcodes have in common: the words in any order, but the state spaces in theirs."""
    words = plain_words(opcode)
    return sorted(words), [word for word in words if word in _STATE_SPACES]
