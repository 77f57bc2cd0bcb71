"""A text, places in it, and a new text that is made by editing it."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple


class Source:
    """`has_lines` is false for text that LLVM printed, whose lines no user knows."""

    def __init__(self, text: str, name: str, *, has_lines: bool = True) -> None:
        self.text = text
        self.name = name
        self.has_lines = has_lines

    @cached_property
    def _line_starts(self) -> list[int]:
        with_one_ending = self.text.replace("\r\n", " \n").replace("\r", "\n")
        return [0, *accumulate(len(line) + 1 for line in with_one_ending.split("\n")[:-1])]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and the column of an offset."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line(self, number: int) -> str:
        """Without its end."""
        starts = self._line_starts
        end = starts[number] if number < len(starts) else len(self.text)
        return self.text[starts[number - 1] : end].rstrip("\r\n")

    def for_llvm(self) -> str:
        """llvmlite takes only UTF-8. Other bytes can only matter in strings, where an escape does as well."""
        if self.text.isascii():
            return self.text
        return re.sub("[\udc80-\udcff]", lambda byte: f"\\{ord(byte[0]) & 255:02X}", self.text)

    def origin(self, start: int, end: int) -> "Span":
        """Where a part of this text stood before any edit."""
        return Span(self, start, end)


class Span(NamedTuple):
    source: Source
    start: int
    end: int

    def origin(self) -> "Span":
        return self.source.origin(self.start, self.end)

    def position(self) -> tuple[int, int]:
        """The line and the column in the text before any edit."""
        source, start, _ = self.origin()
        return source.position(start)

    @property
    def line(self) -> int | None:
        """None if the user has no such line."""
        return self.position()[0] if self.origin().source.has_lines else None

    def through(self, last: "Span") -> "Span":
        return Span(self.source, self.start, last.end)

    def replaced(self, text: str) -> "Edit":
        return Edit(self.source, self.start, self.end, text)

    def preceded(self, text: str) -> "Edit":
        return Edit(self.source, self.start, self.start, text)

    def followed(self, text: str) -> "Edit":
        return Edit(self.source, self.end, self.end, text)

    def line_break(self) -> str:
        """What puts this on a line of its own again, after something new has taken its place."""
        line, column = self.source.position(self.start)
        indent = self.source.line(line)[: column - 1]
        if indent.strip():
            return " "
        return ("\r\n" if self.source.text.endswith("\r\n", 0, self.start - len(indent)) else "\n") + indent


class Edit(NamedTuple):
    """New text for a part of a source. An edit inside another one is dropped."""

    source: Source
    start: int
    end: int
    text: str


class Spliced(Source):
    """A text of pieces: spans that are kept, and edits."""

    def __init__(self, name: str, pieces: list[Span | Edit]) -> None:
        self._pieces = pieces
        self._texts = [
            piece.text if isinstance(piece, Edit) else piece.source.text[piece.start : piece.end]
            for piece in pieces
        ]
        super().__init__("".join(self._texts), name)

    @cached_property
    def _starts(self) -> list[int]:
        starts = [0]
        for text in self._texts[:-1]:
            starts.append(starts[-1] + len(text))
        return starts

    def origin(self, start: int, end: int) -> Span:
        """New text came from the whole of what it replaced."""
        index = bisect_right(self._starts, start) - 1
        piece = self._pieces[index]
        if isinstance(piece, Edit):
            return piece.source.origin(piece.start, piece.end)
        first = piece.start + start - self._starts[index]
        return piece.source.origin(first, min(first + end - start, piece.end))


def cut(span: Span, edits: Iterable[Edit]) -> Iterator[Span | Edit]:
    """The pieces of a span with some sorted edits made."""
    source, done, end = span
    for edit in edits:
        if edit.start >= done:
            yield Span(source, done, edit.start)
            yield edit
            done = edit.end
    yield Span(source, done, end)
