"""The code of a function or of inline asm: instructions, labels and declarations, in nested scopes."""

import re
from functools import cached_property
from typing import NamedTuple

from ..regex import regex
from .declarations import Declaration, read_declarations
from .operands import Operands, read_operands

_NAME = r"(?:[\w%]|\$\{[\w:]+\}|\$)++"
_STRING_OR_COMMENT = regex(r'"[^"\n]*"|//.*|/\*(?s:.*?)(?:\*/|\Z)')
# Our own asm stands between two \x01, which count as spaces.
_STATEMENT = regex(
    rf"""[\s;\x01]*+(?:
        (?P<brace>[{{}}])
      | (?P<label>{_NAME})\s*:(?!:)
      | \.loc\s+(?P<location>.*)
      | \.(?:file|version|target|address_size|section|b\d+)\b.*
      | (?P<directive>\.(?:"[^"\n]*"|\$\{{[\w:]+\}}|=[^;]*|[^;{{])*+)
      | (?:@\s*(?P<negation>!?)\s*(?P<guard>{_NAME})\s+)?
        (?P<opcode>[a-zA-Z]\w*+(?:\s*\.(?:[\w:]|\$\{{[\w:]+\}}|\$)++)*+)(?P<operands>[^;]*+)
      | (?P<unreadable>[^;]++)
    )""",
    re.X | re.A,
)
_INLINE_ASM = regex(r"// begin inline asm\n(?:[^/]++|/(?!/ (?:begin|end) inline asm\n))*+")
_LOCATION_LINE = regex(r"^[ \t]*\.loc\b.*", re.M)
_POSITION = regex(r"(?:^|inlined_at)\s*(\d{1,9})\s+(\d{1,9})\s+(\d{1,9})")

Position = tuple[int, int, int]
"""The number of a file, a line and a column."""


class Statement(NamedTuple):
    """An instruction. Text that is not PTX has no opcode, and stands in `text`."""

    opcode: str
    text: str = ""
    """Its operands as they are written."""
    guard: str = ""
    """The predicate, if there is one."""
    is_negated: bool = False
    start: int = 0
    """Where the opcode stands."""
    end: int = 0
    """Where the operands end."""
    scope: int = 0
    location: tuple[Position, ...] = ()
    """From the last `.loc`, and then each call that it was inlined into."""

    @property
    def words(self) -> list[str]:
        return self.opcode.split(".")

    @property
    def operands(self) -> Operands:
        return read_operands(self.text, self.opcode.partition(".")[0] == "call")


def without_comments(text: str) -> str:
    """`text` with spaces for its comments, so that every position stays."""
    if "/" not in text:
        return text
    return _STRING_OR_COMMENT.sub(lambda found: found[0] if found[0][0] == '"' else " " * len(found[0]), text)


def _without_locations(asm: re.Match[str]) -> str:
    """LLVM gives each line of inline asm the next line of the source, which is not where it came from."""
    return _LOCATION_LINE.sub(lambda line: " " * len(line[0]), asm[0]) if ".loc" in asm[0] else asm[0]


class Body:
    """`offset` is where the text stands in its module."""

    def __init__(self, text: str, offset: int = 0) -> None:
        self.statements: list[Statement] = []
        self.declarations: list[Declaration] = []
        self._parents = [0]
        self._labels: dict[tuple[int, str], int] = {}
        self._lists: dict[tuple[int, str], tuple[str, ...]] = {}
        self._chains: dict[Position, tuple[Position, ...]] = {}
        scope, label, location = 0, "", tuple[Position, ...]()
        for found in _STATEMENT.finditer(without_comments(_INLINE_ASM.sub(_without_locations, text))):
            if found["opcode"]:
                opcode, guard = "".join(found["opcode"].split()), found["guard"] or ""
                start, end = offset + found.start("opcode"), offset + found.end()
                self.statements.append(
                    Statement(
                        opcode, found["operands"], guard, bool(found["negation"]), start, end, scope, location
                    )
                )
            elif found["brace"] == "{":
                self._parents.append(scope)
                scope = len(self._parents) - 1
            elif found["brace"]:
                scope = self._parents[scope]
            elif found["label"]:
                label = found["label"]
                self._labels[scope, label] = len(self.statements)
            elif found["location"]:
                location = self._location(found["location"])
            elif found["directive"] and found["directive"].startswith(".branchtargets"):
                self._lists[scope, label] = read_operands(
                    found["directive"].removeprefix(".branchtargets")
                ).values
            elif found["directive"]:
                self.declarations += read_declarations(found["directive"], scope)
            elif found["unreadable"]:
                start, end = offset + found.start("unreadable"), offset + found.end()
                self.statements.append(
                    Statement("", found["unreadable"], "", False, start, end, scope, location)
                )

    def _location(self, text: str) -> tuple[Position, ...]:
        """A call that is itself inlined has had a `.loc` of its own."""
        positions = [(int(file), int(line), int(column)) for file, line, column in _POSITION.findall(text)]
        if not positions:
            return ()
        callers = self._chains.get(positions[1], (positions[1],)) if len(positions) > 1 else ()
        self._chains[positions[0]] = chain = (positions[0], *callers[:100])
        return chain

    def scopes_around(self, scope: int) -> list[int]:
        """From the scope itself to the outermost."""
        scopes = [scope]
        while scopes[-1]:
            scopes.append(self._parents[scopes[-1]])
        return scopes

    @cached_property
    def _declared(self) -> dict[tuple[int, str, bool], Declaration]:
        return {(one.scope, one.name, one.copies is not None): one for one in self.declarations}

    def declaration(self, scope: int, name: str) -> Declaration | None:
        """The innermost one of a name that a scope can see. `%r<5>` declares `%r0` to `%r4`."""
        stem = len(name.rstrip("0123456789"))
        for outer in self.scopes_around(scope):
            if declaration := self._declared.get((outer, name, False)):
                return declaration
            for cut in range(max(stem, len(name) - 9), len(name)):
                declaration = self._declared.get((outer, name[:cut], True))
                if declaration and int(name[cut:]) < (declaration.copies or 0):
                    return declaration
        return None

    def label(self, scope: int, name: str) -> int | None:
        """The index of the statement after a label."""
        found = (self._labels.get((outer, name)) for outer in self.scopes_around(scope))
        return next((index for index in found if index is not None), None)

    def targets(self, branch: Statement) -> list[int | None]:
        """Where a `bra` or a `brx.idx` may lead. None is a label that is not here."""
        name = "".join(branch.operands.values[-1:])
        for scope in self.scopes_around(branch.scope):
            if (scope, name) in self._lists:
                return [self.label(scope, label) for label in self._lists[scope, name]]
        return [self.label(branch.scope, name)]
