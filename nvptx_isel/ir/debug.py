"""Follow an instruction's `!dbg` to the front end's own source."""

import re
from functools import cached_property
from typing import NamedTuple

from ..regexes import regex
from .syntax import unescape, unmask

_NODE = regex(r"(!\d+)\s*=\s*(?:distinct\s*)?!DI\w+\s*\(", re.A)
_FIELD = regex(r'\s*(\w+)\s*:\s*("[^"]*"|(?:[^,()]|\([^()]*\))*)\s*,?', re.A)
# The rest of an instruction: it goes on past a line end after a comma or an opening bracket.
_ATTACHMENT = regex(r"(?:[,(]\s*+|\s*+\)|[^\n])*?!dbg\s+(!\d+)", re.A)
_DEEPEST = 200


class Frame(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class LineTables:
    def __init__(self, masked: str) -> None:
        self._text = masked

    @cached_property
    def _nodes(self) -> dict[str, int]:
        return {found[1]: found.end() for found in _NODE.finditer(self._text)}

    def _fields(self, node: str) -> dict[str, str]:
        fields, position = {}, self._nodes.get(node, len(self._text))
        while field := _FIELD.match(self._text, position):
            fields[field[1]], position = field[2].strip(), field.end()
        return fields

    def frames(self, offset: int) -> list[Frame]:
        """Where the instruction at `offset` was written, and then each call that it was inlined into."""
        attachment = _ATTACHMENT.match(self._text, offset) if self._nodes else None
        node, frames = attachment[1] if attachment else "", []
        for _ in range(_DEEPEST):
            fields = self._fields(node)
            file = fields.get("file") or self._fields(fields.get("scope", "")).get("file", "")
            name, line = self._fields(file).get("filename"), fields.get("line", "")
            if name and re.fullmatch("[1-9][0-9]{0,9}", line):
                frames.append(Frame(unescape(unmask(name[1:-1])), int(line)))
            if "inlinedAt" not in fields:
                break
            node = fields["inlinedAt"]
        return frames
