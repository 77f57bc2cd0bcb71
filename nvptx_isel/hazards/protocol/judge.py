"""Read each kernel and each function, apply the rules, and put the faults on the user's lines."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ...ir.layout import Layout
from ...ir.source import Source, Span
from ...ir.symbols import Function
from ...regexes import regex
from ...tables.matches import Module
from ..constants import JUDGED, constant_faults
from ..shared import SharedMemory
from ..values import Frame, Values
from .barriers import barrier_faults
from .flow import Unfollowable
from .kernel import Kernel, is_disabled
from .reading import POSITION, Reader, has_protocol, is_whole
from .steps import Fault
from .stores import store_faults

if TYPE_CHECKING:
    from ...diagnostics import Diagnostic

_POSITION = regex(rf"@{re.escape(POSITION)}\(i32 (\d+)\)")
_WORD = regex(r"\w*")


class View:
    """The user's module, or its flattened copy."""

    def __init__(self, module: Module, original: Source, short_ptr: bool) -> None:
        self.module = module
        self.original = original
        self._layout = Layout(module.symbols, short_ptr)
        self.shared = SharedMemory(module.symbols, self._layout)
        self.reader = Reader(module, self._layout)
        self._values: dict[Function, Values] = {}

    def values(self, function: Function) -> Values:
        if function not in self._values:
            self._values[function] = Values(Frame(function, self._layout, self.shared))
        return self._values[function]

    @cached_property
    def _positions(self) -> tuple[list[int], list[int]]:
        marks = list(_POSITION.finditer(self.module.source.masked))
        return [mark.start() for mark in marks], [int(mark[1]) for mark in marks]

    def span(self, span: Span) -> Span:
        """In the user's text."""
        if self.module.source is self.original:
            return span
        marks, offsets = self._positions
        at = offsets[max(0, bisect_right(marks, span[0]) - 1)]
        word = _WORD.match(self.original.masked, at)
        return at, word.end() if word else at

    def line(self, span: Span) -> int:
        return self.original.position(self.span(span)[0])[0]

    def report(self, fault: Fault) -> "Diagnostic":
        message = fault.message
        if fault.related:
            message = message.replace("{line}", str(self.line(fault.related.span)))
        return self.original.report(fault.code, message, self.span(fault.step.span), help=[fault.help])


class Verdict(NamedTuple):
    """A kernel that has barriers or bulk copies."""

    name: str
    view: View
    kernel: Kernel | None
    """None if it was not judged."""
    opaque: tuple[Span, str] | None = None
    """What kept it from being judged."""


def read_kernels(own: View, flat: Module | None, short_ptr: bool) -> Iterator[Verdict]:
    module = own.module
    kernels = module.symbols.kernels
    flattened = View(flat, module.source, short_ptr) if flat else None
    copies = flattened.module.symbols.kernels if flattened else []
    for index, function in enumerate(kernels):
        if not has_protocol(module, function):
            continue
        if flattened and len(copies) == len(kernels) and not is_whole(module, function):
            yield _read_kernel(function.name, flattened, copies[index])
        else:
            yield _read_kernel(function.name, own, function)


def _read_kernel(name: str, view: View, function: Function) -> Verdict:
    source = view.module.source
    try:
        kernel = Kernel(view.values(function), source.text, source.masked, view.reader.all_steps(function))
    except Unfollowable as problem:
        return Verdict(name, view, None, ((problem.args[0], problem.args[0]), "its control flow"))
    if kernel.of("opaque"):
        step = kernel.first_in_text(kernel.of("opaque"))
        return Verdict(name, view, None, (step.span, step.opcode or "the inline asm"))
    return Verdict(name, view, kernel)


def sync_warnings(verdict: Verdict) -> Iterator["Diagnostic"]:
    kernel, view = verdict.kernel, verdict.view
    if not kernel:
        return
    faults = [*barrier_faults(kernel), *store_faults(kernel)]
    if view.module.source is not view.original:  # Inlining has shown more constants.
        for step in kernel.flow.each(kernel.of(*JUDGED)):
            faults += constant_faults(step, kernel.values, view.shared)
    yield from map(view.report, faults)


def constant_warnings(view: View) -> Iterator["Diagnostic"]:
    for function in view.module.symbols.functions:
        if steps := view.reader.instructions(function, JUDGED):
            values = view.values(function)
            faults = (fault for step in steps for fault in constant_faults(step, values, view.shared))
            yield from (view.report(fault) for fault in faults if not is_disabled(fault.step, values))
