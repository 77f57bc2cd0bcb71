"""The one PTX tokenizer. It reads inline asm, where `$0` stands for an operand, and whole modules."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..regexes import regex

_NAME = r"(?:[\w%]|\$\{[\w:]+\}|\$)+"
_STRING_OR_COMMENT = regex(r'"[^"\n]*"|//.*|/\*(?s:.*?)(?:\*/|\Z)')
_STATEMENT = regex(
    rf"""[\s{{}};]*+(?:
        (?P<label>{_NAME})\s*:(?!:)
      | (?P<directive>\.(?:loc|file|version|target|address_size|section|b\d+)\b.*|\.(?:"[^"\n]*"|[^;{{])*)
      | (?:@\s*(?P<negation>!?)\s*(?P<guard>{_NAME})\s+)?
        (?P<opcode>[a-zA-Z]\w*(?:\s*\.(?:[\w:]|\$\{{[\w:]+\}}|\$)+)*)(?P<operands>[^;]*)
      | (?P<unreadable>[^;]+)
    )""",
    re.X | re.A,
)
_OPERAND_TOKEN = regex(r"[\[\]{},|]|(?:\$\{[\w:]+\}|[^\[\]{},|])+")
_PLACEHOLDER = regex(r"\$(?:(\d{1,6})|\{(\d{1,6})(?::\w+)?\})")
_INTEGER = regex(r"(-?)(?:0[xX]([0-9a-fA-F]{1,32})|0[bB]([01]{1,64})|0([0-7]{1,32})|(\d{1,32}))U?", re.A)
_PREDICATES = regex(r"\.reg\s*\.pred\b([^;]*)")
_DISPLACED = regex(r"(.+?)(?:\+|(?=-))(-?[^-+]+)")

NAME = regex(r"[\w$%]+", re.A)
REGISTER = regex(r"(%(?:rd|rs|rq|r|p)\d+)\b")
"""One of LLVM's virtual registers."""


class Statement(NamedTuple):
    """An instruction. Text that is not PTX has no opcode, and stands in `operands`."""

    opcode: str
    operands: str
    guard: str
    """The predicate, if there is one."""
    is_negated: bool
    start: int
    """Where the opcode stands."""
    end: int
    """Where the operands end."""
    predicates: frozenset[str] = frozenset()
    """The operands that are known to be predicates."""

    @property
    def words(self) -> list[str]:
        return self.opcode.split(".")


def without_comments(text: str) -> str:
    """`text` with spaces for its comments, so that every position stays."""
    if "/" not in text:
        return text
    return _STRING_OR_COMMENT.sub(lambda found: found[0] if found[0][0] == '"' else " " * len(found[0]), text)


def statements(text: str) -> Iterator[Statement]:
    """The instructions of `text`. Labels, directives, comments and the braces of blocks are passed over."""
    for found in _STATEMENT.finditer(without_comments(text)):
        if found["opcode"]:
            opcode = "".join(found["opcode"].split())
            guard, is_negated = found["guard"] or "", bool(found["negation"])
            yield Statement(opcode, found["operands"], guard, is_negated, found.start("opcode"), found.end())
        elif found["unreadable"] and found["unreadable"].strip(" \t\r\n{}"):
            yield Statement("", found["unreadable"], "", False, *found.span("unreadable"))


class Operands(NamedTuple):
    shape: str
    """The brackets and commas, with `_` for each value: `[_],[_,{_,_}]`."""
    values: tuple[str, ...]

    def items(self) -> list[tuple[str, ...]]:
        """The values of each operand. One in brackets or braces may have several."""
        found: list[list[str]] = [[]]
        values, depth = iter(self.values), 0
        for mark in self.shape:
            if mark == "_":
                found[-1].append(next(values))
            elif mark in "[{":
                depth += 1
            elif mark in "]}":
                depth -= 1
            elif mark == "," and not depth:
                found.append([])
        return [tuple(item) for item in found if item]


def read_operands(text: str) -> Operands:
    shape, values = [], []
    for token in _OPERAND_TOKEN.findall("".join(text.split())):
        if token in "[]{},|":
            shape.append(token)
        else:
            shape.append("_")
            values.append(token)
    return Operands("".join(shape), tuple(values))


def placeholder(value: str) -> int | None:
    """The number of `$2` or `${2}`."""
    found = _PLACEHOLDER.fullmatch(value)
    return int(found[1] or found[2]) if found else None


def integer(value: str) -> int | None:
    found = _INTEGER.fullmatch(value)
    if not found:
        return None
    sign, *spellings = found.groups()
    return next(
        int(sign + digits, base) for digits, base in zip(spellings, (16, 2, 8, 10), strict=True) if digits
    )


def displaced(value: str) -> tuple[str, str]:
    """The base and the offset of an address such as `$1+0x60`."""
    found = _DISPLACED.fullmatch(value)
    return (found[1], found[2]) if found else (value, "0")


def with_predicates(text: str, read: Iterable[Statement], constraints: str = "") -> tuple[Statement, ...]:
    """The statements of some asm, told which operands its text or its constraints declare as predicates."""
    declared = {name for names in _PREDICATES.findall(text) for name in NAME.findall(names)}
    for number, code in enumerate(constraints.split(",")):
        if code.lstrip("=&+") == "b":
            declared |= {f"${number}", f"${{{number}}}"}
    return tuple(statement._replace(predicates=frozenset(declared)) for statement in read)


def with_brackets(text: str, constraints: str) -> str:
    """LLVM prints an operand that has the constraint `m` in square brackets."""
    for number, code in enumerate(constraints.split(",")):
        if code.lstrip("=*") == "m":
            text = re.sub(rf"\$(?:{number}\b|\{{{number}\}})", f"[${number}]", text)
    return text
