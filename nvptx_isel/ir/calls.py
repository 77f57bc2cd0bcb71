"""Find calls to intrinsics, and their declarations, with their positions."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ..regexes import regex
from .source import Edit, Source, Span
from .syntax import (
    END,
    NAME,
    START,
    Operand,
    OperandReader,
    closing,
    hidden,
    plain_name,
    read_type,
    skip_attributes,
    spans,
)

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic

# The second group is the usual argument list, with brackets one level deep.
_REFERENCE = regex(
    rf'(@(?:llvm\.[-\w.$]*+|"{hidden("llvm")}[^"]*"))(?:\(((?:[^()]++|\([^()]*+\))*+)\))?', re.A
)
_KEYWORD = regex(rf"{START}(?:call|declare|define|invoke|callbr){END}", re.A)
_OPENING = regex(r"\s*\(")
_DECLARATION_TAIL = regex(
    r'(?:\s*(?:#\d+|"[^"]*"(?:\s*=\s*"[^"]*")?'
    r"|(?!(?:declare|define|attributes|target|source_filename|module|uselistorder\w*)\b)"
    r"\w+(?:\s*\((?:[^()]|\([^()]*\))*+\))?))*+",
    re.A,
)


class Call(NamedTuple):
    """A call or a declaration."""

    name: str
    returns: str
    operands: tuple[Operand, ...]
    keyword: int
    """Where `call` or `declare` stands."""
    callee: int
    """Where the `@` stands."""
    opening: int
    """Where the `(` stands."""
    end: int
    """Just past the `)`."""

    def name_span(self, source: Source) -> Span:
        return self.callee, self.callee + len(source.masked[self.callee : self.opening].rstrip())

    def operand_spans(self, source: Source) -> list[Span]:
        return spans(source.masked, self.opening + 1, self.end - 1)

    def removal(self, source: Source) -> Edit:
        """The edit that deletes a declaration with its attributes."""
        tail = _DECLARATION_TAIL.match(source.masked, self.end)
        return self.keyword, tail.end() if tail else self.end, ""


class Uses(NamedTuple):
    calls: list[Call]
    declarations: list[Call]
    errors: list["Diagnostic"]


def find_uses(source: Source, wanted: Callable[[str], bool]) -> Uses:
    """Every use of an `llvm.*` function whose name is `wanted`."""
    text, uses, read_list = source.masked, Uses([], [], []), OperandReader().read_list
    names: dict[str, str] = {}
    heads: dict[str, str] = {}
    position = 0
    while reference := _REFERENCE.search(text, position):
        token, arguments = reference.groups()
        name = names.get(token)
        if name is None:
            plain = plain_name(token)[1:]
            name = names[token] = plain if wanted(plain) else ""
        callee, position = reference.span(1)
        if not name:
            continue
        # A module repeats few spellings of what stands between `call` and the callee.
        keyword = text.rfind(" call ", max(0, callee - 200), callee) + 1
        head = text[keyword:callee] if keyword else ""
        word, returns = "call", heads.get(head)
        if returns is None:
            word, start, returns = _read_head(text, callee)
            if start == keyword and head:
                heads[head] = returns
            keyword = start
        opening, end = position, reference.end()
        if arguments is None:
            bracket = _OPENING.match(text, position)
            opening = bracket.end() - 1 if bracket else -1
            end = closing(text, opening) if bracket else -1
            arguments = text[opening + 1 : end - 1] if end > 0 else ""
        if opening < 0 or word not in ("call", "declare"):
            message = f"{name} is an intrinsic, so it can only be declared and called directly"
            uses.errors.append(source.report("intrinsic-use", message, (callee, position)))
        elif end < 0 or text[end - 1] != ")":
            uses.errors.append(
                source.report("syntax", "this argument list never closes", (opening, opening + 1))
            )
            break
        else:
            found = uses.calls if word == "call" else uses.declarations
            found.append(Call(name, returns, read_list(arguments), keyword, callee, opening, end))
            position = end
    return uses


def _read_head(text: str, callee: int) -> tuple[str, int, str]:
    """The keyword before a callee, its position, and the result type."""
    after = text.rfind("@", 0, callee) + 1
    line = max(after, text.rfind("\n", after, callee))
    keywords = [*_KEYWORD.finditer(text, line, callee)] or [*_KEYWORD.finditer(text, after, callee)]
    if not keywords:
        return "", callee, ""
    head = re.sub(rf"!{NAME}", "", text[keywords[-1].end() : callee])
    returns, _ = read_type(head, skip_attributes(head, 0, before_type=True))
    return keywords[-1][0], keywords[-1].start(), returns
