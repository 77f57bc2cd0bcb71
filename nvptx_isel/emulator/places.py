"""Point a fault at the user's own line: the front end's source, else the IR, else the PTX."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from ..compiled import IrOrigins
from ..diagnostics import CompileError, Frame, Line, about_file, about_line, own_frame
from ..diagnostics.record import Diagnostic
from ..files import read_file
from ..ir.source import Span
from ..ptx.module import Module
from .base.faults import Fault, Site


class SourcePlaces:
    def __init__(
        self, module: Module, name: str, find_ir_lines: Callable[[], IrOrigins] | None = None
    ) -> None:
        self._module, self._name, self._find_ir_lines = module, name, find_ir_lines

    @cached_property
    def _ir_lines(self) -> IrOrigins | None:
        return self._find_ir_lines() if self._find_ir_lines else None

    def _span(self, site: Site) -> Span | None:
        return self._ir_lines.span(site.function, site.number) if self._ir_lines else None

    def _frames(self, site: Site) -> list[Frame]:
        files, location = self._module.files, site.statement.location
        if frames := [Frame(".", files[file], line) for file, line, _ in location if file in files and line]:
            return frames
        span = self._span(site)
        instruction = self._ir_lines.module.instruction_at(span) if self._ir_lines and span else None
        return self._ir_lines.module.frames(instruction) if self._ir_lines and instruction else []

    def _report(self, site: Site, fault: Fault) -> Diagnostic:
        code, message, notes = fault.code, fault.message, list(fault.notes)
        if frames := self._frames(site):
            notes.append(
                f"the instruction is {site.opcode}, on line {self._ptx_line(site).number} of the PTX"
            )
            diagnostic = _on_source(site, frames, code, message)
            return replace(diagnostic, notes=(*notes, *diagnostic.notes), help=tuple(fault.help))
        if self._ir_lines and (span := self._span(site)):
            return self._ir_lines.module.report(code, message, span, notes=notes, help=fault.help)
        return about_line(self._ptx_line(site), code, message, notes=notes, help=fault.help)

    def _ptx_line(self, site: Site) -> Line:
        number, column, text = self._module.line_at(site.statement.start)
        return Line(self._name, number, text, column, len(site.opcode))

    def name(self, site: Site) -> str:
        if own := own_frame(self._frames(site)):
            return f"{os.path.basename(own.file)}:{own.line}"
        if span := self._span(site):
            return f"line {span.line}"
        return f"line {self._ptx_line(site).number}{' of the PTX' if self._find_ir_lines else ''}"

    def lines(self, site: Site) -> list[tuple[str, int]]:
        if frames := self._frames(site):
            return [(frame.file, frame.line) for frame in frames]
        if self._ir_lines and (span := self._span(site)):
            return [(self._ir_lines.module.name, span.line or 0)]
        return [(self._name, self._ptx_line(site).number)]

    def diagnostic(self, fault: Fault) -> Diagnostic:
        if fault.site:
            return self._report(fault.site, fault)
        return about_file(self._name, fault.code, fault.message, notes=fault.notes, help=fault.help)


def _on_source(site: Site, frames: list[Frame], code: str, message: str) -> Diagnostic:
    own = own_frame(frames)
    assert own
    text = _source_line(own)
    column = next((column for _, line, column in site.statement.location if line == own.line), 0)
    column = max(column, len(text) - len(text.lstrip()) + 1)
    diagnostic = about_line(Line(own.file, own.line, text, column, 1), code, message, frames=frames)
    if len(frames) == 1:
        diagnostic = replace(diagnostic, notes=())
    return diagnostic if text else replace(diagnostic, excerpt=None, underline=None)


def _source_line(frame: Frame) -> str:
    """Nothing, if the file is not on this machine."""
    try:
        data = read_file(frame.file, frame.file) if os.path.isfile(frame.file) else b""
    except CompileError:
        return ""
    return b"".join(data.splitlines()[frame.line - 1 : frame.line]).decode("utf-8-sig", "replace")
