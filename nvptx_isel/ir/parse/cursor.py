"""Step through the tokens of a text."""

import re

from ...limits import MAX_NESTING
from ..source import Source, Span

_SCALAR = r"(?:i\d{1,7}|float|half|bfloat|double|ptr)"
_ELEMENT = rf"(?:{_SCALAR}|<\d{{1,9}}\ x\ {_SCALAR}>)"
# What LLVM prints most often is one token: a plain type, and `, !dbg !7`.
_TOKEN = re.compile(
    rf"""\s*+(?:(?:;[^\r\n]*+|/\*.*?\*/)\s*+)*+
    (   [%@][-\w.$]++
      | ,(?:\ !dbg\ !\d++)?
      | [()=]
      | ptr\ addrspace\(\d{{1,8}}\)
      | [%@!$c]?"[^"]*+":?
      | [-+\w.$]++:?
      | <\d{{1,9}}\ x\ {_SCALAR}>
      | \{{\ (?:{_ELEMENT},\ )*+{_ELEMENT}\ \}}
      | [!\#^][-\w.$\\]*+
      | /\* | . | \Z
    )""",
    re.X | re.A | re.S,
)
_STRING_OR_COMMENT = re.compile(r'"[^"]*+"|;[^\r\n]*+|/\*.*?\*/', re.S)
_OPENING, _CLOSING = ("(", "[", "{", "<"), (")", "]", "}", ">")
_NEVER_ENDS = {'"': "this string never ends", "/*": "this comment never ends"}


class Malformed(Exception):
    """The text is not IR, or is past a limit."""

    def __init__(self, message: str, span: Span, code: str = "syntax") -> None:
        super().__init__(message)
        self.message = message
        self.span = span
        self.code = code


def line_comments(source: Source) -> list[Span]:
    """Each from its semicolon to the end of its line. A semicolon in a string starts none."""
    found = _STRING_OR_COMMENT.finditer(source.text)
    return [Span(source, *one.span()) for one in found if one[0].startswith(";")]


class Cursor:
    """`token` is the next one to be read, and is empty at the end."""

    def __init__(self, source: Source, start: int = 0) -> None:
        self.source = source
        self.depth = 0
        self.jump(start)

    def jump(self, offset: int) -> None:
        self._tokens = _TOKEN.finditer(self.source.text, offset)
        self.found = next(self._tokens)
        self.token: str = self.found[1]

    def take(self) -> str:
        token = self.token
        self.found = found = next(self._tokens, self.found)
        self.token = found[1]
        return token

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.take()
        return True

    def expect(self, token: str) -> None:
        if self.token != token:
            raise self.expected(f"'{token}'")
        self.take()

    def peek(self) -> str:
        """The token after the next."""
        following = _TOKEN.match(self.source.text, self.found.end())
        return following[1] if following else ""

    @property
    def start(self) -> int:
        """Of the next token."""
        return self.found.start(1)

    @property
    def done(self) -> int:
        """Where the last token ended."""
        return self.found.start()

    def here(self) -> Span:
        return Span(self.source, *self.found.span(1))

    def since(self, start: int) -> Span:
        return Span(self.source, start, self.found.start())

    def starts_a_line(self) -> bool:
        space = self.source.text[self.done : self.start]
        return "\n" in space or "\r" in space

    def expected(self, what: str) -> Malformed:
        if self.token in _NEVER_ENDS:
            return Malformed(_NEVER_ENDS[self.token], self.here())
        if self.token:
            return Malformed(f"expected {what}", self.here())
        end = len(self.source.text.rstrip())
        return Malformed(f"expected {what}, but the input ends here", Span(self.source, max(end - 1, 0), end))

    def number(self) -> int:
        if not (self.token.isdecimal() and self.token.isascii() and len(self.token) <= 20):
            raise self.expected("a number")
        return int(self.take())

    def open(self, bracket: str) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise Malformed(f"brackets nest deeper than the limit of {MAX_NESTING}", self.here(), "limit")
        self.expect(bracket)

    def close(self, bracket: str) -> None:
        self.depth -= 1
        self.expect(bracket)

    def bracketed(self) -> list[str]:
        """Pass a bracket with all that it holds, and give the tokens inside."""
        outside, tokens = self.depth, []
        while True:
            tokens.append(self.token)
            if self.token in _OPENING:
                self.open(self.token)
            elif self.token in _CLOSING:
                self.close(self.token)
            elif not self.token or self.token in _NEVER_ENDS:
                raise self.expected("a closing bracket")
            else:
                self.take()
            if self.depth <= outside:
                return tokens[1:-1]

    def skip(self) -> None:
        """Pass one token, or one bracket with all that it holds."""
        if not self.token or self.token in _NEVER_ENDS or self.token in _CLOSING:
            raise self.expected("more of the instruction")
        if self.token in _OPENING:
            self.bracketed()
        else:
            self.take()
