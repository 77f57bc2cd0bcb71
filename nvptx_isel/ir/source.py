"""A module's text: positions in it, diagnostics about it, and edits to it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING

from ..diagnostics import CODES, about_file, printable
from .syntax import START, mask

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic
    from .debug import LineTables

Span = tuple[int, int]
Edit = tuple[int, int, str]
"""Replace the text from start to end. An edit inside another one is dropped."""

_WINDOW = 70
_ONE_DIGIT = bytes.maketrans(b"123456789", b"000000000")


class Source:
    """IR text, beside its masked twin (see `syntax`).

    A source that was made by editing another reports on the lines of the first.
    """

    def __init__(self, text: str, name: str, *, has_lines: bool = True) -> None:
        """Text that LLVM printed has no lines that a user knows."""
        self.name = name
        self.text = text
        self.has_lines = has_lines
        self.is_bitcode = self.has_bom = False
        self.has_final_newline = True

    @cached_property
    def masked(self) -> str:
        return mask(self.text)

    @cached_property
    def _vocabulary(self) -> bytes:
        return _vocabulary(self.text)

    def may_have(self, *texts: str) -> bool:
        """False only if the text has none of these. After one scan, asking costs next to nothing."""
        vocabulary = self._vocabulary
        for text in texts:
            for word in _words(text):
                if word not in vocabulary:
                    break
            else:
                return True
        return False

    def find_word(self, word: str, rest: str, within: Span | None = None) -> Iterator[re.Match[str]]:
        """A keyword and a pattern for what follows. With the word first, the search is a fast scan."""
        if not self.may_have(word):
            return iter(())
        start, end = within or (0, len(self.masked))
        return re.compile(f"{word}(?<={START}{word}){rest}", re.A).finditer(self.masked, start, end)

    @cached_property
    def _line_tables(self) -> LineTables:
        from .debug import LineTables

        return LineTables(self.masked)

    def origin(self, span: Span) -> tuple[Source, Span]:
        """The text before any edit, and where a span came from."""
        return self, span

    def line_of(self, offset: int) -> int | None:
        """The user's line for an offset."""
        first, (start, _) = self.origin((offset, offset))
        return first.position(start)[0] if first.has_lines else None

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in re.finditer("\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset."""
        line = bisect_right(self._line_starts, min(offset, len(self.text) - 1))
        return line, offset - self._line_starts[line - 1] + 1

    def report(
        self,
        code: str,
        message: str,
        span: Span,
        operand: str | None = None,
        *,
        notes: Iterable[str] = (),
        help: Iterable[str] = (),
    ) -> Diagnostic:
        """A diagnostic that points at `span`."""
        first, span = self.origin(span)
        if first is not self:
            return first.report(code, message, span, operand, notes=notes, help=help)
        if not self.has_lines:
            return about_file(self.name, code, message, notes=notes, help=help)
        from ..diagnostics import Diagnostic

        line, column = self.position(span[0])
        excerpt, underline = self._excerpt(span, self._line_starts[line - 1], self._line_starts[line] - 1)
        frames = self._line_tables.frames(span[0])
        # The outermost frame is the kernel. Frames in other files are in libraries.
        own = next((frame for frame in frames if frame.file == frames[-1].file), None)
        if frames:
            notes = [
                f"from {', inlined at '.join(map(str, dict.fromkeys([frames[0], own, frames[-1]])))}",
                *notes,
            ]
        return Diagnostic(
            severity=CODES[code][0],
            code=code,
            message=message,
            file=self.name,
            line=line,
            column=column,
            operand=operand,
            excerpt=excerpt,
            underline=underline,
            notes=tuple(notes),
            help=tuple(help),
            source_file=own.file if own else None,
            source_line=own.line if own else None,
        )

    def _excerpt(self, span: Span, line_start: int, line_end: int) -> tuple[str, str]:
        """A window on the line that shows the span, and the carets to put under it."""
        start, end = min(span[0], line_end), min(span[1], line_end)
        left = line_start
        if line_end - line_start > _WINDOW:
            left = max(line_start, min(start - 8, end + 18 - _WINDOW, line_end - _WINDOW))
        right = min(line_end, left + _WINDOW)
        before = printable(self.text[left:start])
        culprit = printable(self.text[start : min(end, right)])
        after = printable(self.text[min(end, right) : right])
        if left > line_start:
            before = "…" + before
        if right < line_end:
            after += "…"
        return (before + culprit + after).rstrip(), " " * _cells(before) + "^" * max(1, _cells(culprit))

    def edited(self, edits: Iterable[Edit]) -> Source:
        kept = list(_outermost(edits))
        return _Edited(self, kept) if kept else self


class _Edited(Source):
    def __init__(self, before: Source, edits: list[Edit]) -> None:
        pieces: list[str] = []
        done = 0
        for start, end, new in edits:
            pieces += before.text[done:start], new
            done = end
        super().__init__("".join([*pieces, before.text[done:]]), before.name)
        self._before = before
        self._edits = edits

    @cached_property
    def masked(self) -> str:
        """No edit cuts a string or a comment in two, so only the new text needs masking."""
        before, pieces, done = self._before.masked, list[str](), 0
        masks = {new: mask(new) for new in {new for _, _, new in self._edits}}
        for start, end, new in self._edits:
            pieces += before[done:start], masks[new]
            done = end
        return "".join([*pieces, before[done:]])

    @cached_property
    def _vocabulary(self) -> bytes:
        """Words that were edited out stay in it."""
        return self._before._vocabulary + b" " + _vocabulary(" ".join({new for _, _, new in self._edits}))

    @cached_property
    def _starts(self) -> list[int]:
        """Where the new text of each edit begins."""
        starts, growth = [], 0
        for start, end, new in self._edits:
            starts.append(start + growth)
            growth += len(new) - (end - start)
        return starts

    def origin(self, span: Span) -> tuple[Source, Span]:
        """New text came from the whole of what it replaced."""
        index = bisect_right(self._starts, span[0]) - 1
        if index < 0:
            return self._before.origin(span)
        start, end, new = self._edits[index]
        past = span[0] - self._starts[index] - len(new)
        if past < 0:
            return self._before.origin((start, end))
        return self._before.origin((end + past, end + past + span[1] - span[0]))


def _vocabulary(text: str) -> bytes:
    """Each distinct word once. With every digit as 0, numbered values are few words."""
    return b" ".join(set(_words(text)))


def _words(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_ONE_DIGIT).split()


def _outermost(edits: Iterable[Edit]) -> Iterator[Edit]:
    """In order. Insertions at one place keep the order in which they were given."""
    done = 0
    for edit in sorted(edits, key=itemgetter(0, 1)):
        if edit[0] >= done:
            done = edit[1]
            yield edit


def _cells(text: str) -> int:
    """The width of `text` on a terminal."""
    if text.isascii():
        return len(text)
    from unicodedata import east_asian_width

    return sum(2 if east_asian_width(c) in "WF" else 1 for c in text)
