"""A module's text: positions in it, diagnostics about it, and edits to it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate

from ..diagnostics import CODES, CompileError, Diagnostic, printable
from ..limits import MAX_NESTING
from .syntax import mask

Span = tuple[int, int]
Edit = tuple[int, int, str]
"""Replace the text from start to end. An edit inside another one is dropped."""

_WINDOW = 70
_DEPTH_STEP = bytes.maketrans(b"([{<)]}>", b"\x01" * 4 + b"\xff" * 4)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"([{<)]}>"))


class Source:
    """IR text with Unix line ends, beside its masked twin (see `syntax`)."""

    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self.text = text
        if "\0" in text:  # llvmlite would stop reading here and lose the rest in silence.
            at = text.index("\0")
            advice = "pass LLVM IR as UTF-8 text or as bitcode; in a string, write \\00"
            raise CompileError(self.report("syntax", "the input has a NUL byte", (at, at + 1), help=[advice]))
        self.masked = mask(text)
        if not self.masked.endswith("\n"):
            is_string = self.masked.count('"') % 2
            at = self.masked.rindex('"') if is_string else text.index("/*", len(self.masked.rstrip()))
            what = "string" if is_string else "comment"
            raise CompileError(self.report("syntax", f"this {what} never ends", (at, at + 1)))
        self._check_nesting()

    def _check_nesting(self) -> None:
        steps = memoryview(self.masked.encode("utf-8", "ignore").translate(_DEPTH_STEP, _NOT_BRACKETS)).cast(
            "b"
        )
        if max(accumulate(steps), default=0) > MAX_NESTING:
            brackets = zip(re.finditer(r"[()\[\]{}<>]", self.masked), accumulate(steps), strict=True)
            span = next(bracket.span() for bracket, depth in brackets if depth > MAX_NESTING)
            raise CompileError(
                self.report("limit", f"brackets nest deeper than the limit of {MAX_NESTING}", span)
            )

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
        line, column = self.position(span[0])
        excerpt, underline = self._excerpt(span, self._line_starts[line - 1], self._line_starts[line] - 1)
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
        )

    def _excerpt(self, span: Span, line_start: int, line_end: int) -> tuple[str, str]:
        """A window on the line that shows the span, and the carets to put under it."""
        start, end = min(span[0], line_end), min(span[1], line_end)
        left = line_start
        if line_end - line_start > _WINDOW:
            left = max(line_start, min(start - 8, end + 18 - _WINDOW, line_end - _WINDOW))
        right = min(line_end, left + _WINDOW)
        before = "…" * (left > line_start) + printable(self.text[left:start])
        culprit = printable(self.text[start : min(end, right)])
        after = printable(self.text[min(end, right) : right]) + "…" * (right < line_end)
        return (before + culprit + after).rstrip(), " " * _cells(before) + "^" * max(1, _cells(culprit))

    def edited(self, edits: Iterable[Edit]) -> str:
        pieces: list[str] = []
        done = 0
        for start, end, new in _outermost(edits):
            pieces += self.text[done:start], new
            done = end
        return "".join([*pieces, self.text[done:]])


def _outermost(edits: Iterable[Edit]) -> Iterator[Edit]:
    done = 0
    for edit in sorted(edits):
        if edit[0] >= done:
            done = edit[1]
            yield edit


def original_span(edits: Iterable[Edit], offset: int) -> Span:
    """Where an offset into the edited text came from: one point, or the whole of a replaced span."""
    growth = 0
    for start, end, new in _outermost(edits):
        if offset < start + growth:
            break
        if offset < start + growth + len(new):
            return start, end
        growth += len(new) - (end - start)
    return offset - growth, offset - growth


def _cells(text: str) -> int:
    """The width of `text` on a terminal."""
    if text.isascii():
        return len(text)
    from unicodedata import east_asian_width

    return sum(1 + (east_asian_width(c) in "WF") for c in text)
