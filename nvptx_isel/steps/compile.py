"""Have LLVM 22 compile a prepared module, at a PTX version that works."""

from typing import TYPE_CHECKING, NamedTuple

from ..backend import pool
from ..backend.process import Reply
from ..options import Options
from ..ptx.module import external_functions
from ..tables.rules import Target
from .machine import machine, sendable
from .prepare import Prepared
from .select import Selected
from .target import full_debug_span

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic


class Generated(NamedTuple):
    ptx: str
    version: int
    has_full_debug: bool
    warnings: list["Diagnostic"]


class Work(NamedTuple):
    selected: Selected
    prepared: Prepared
    target: Target
    options: Options

    def first_job(self) -> pool.Job:
        call = self._call(self.target, self.prepared.version)
        return pool.Job(call, self.options.timeout, self.prepared.settings, self.options.is_last)

    def attempt(self, target: Target, version: int) -> Reply:
        return pool.ask(self._call(target, version), self.options.timeout, self.prepared.settings)

    def _call(self, target: Target, version: int) -> tuple[object, ...]:
        described = machine(self.selected.units[0].triple, target, version, self.options)
        return "compile", sendable(self.prepared.source), described


def generated(work: Work, reply: Reply) -> Generated:
    """The PTX in LLVM's reply, once nothing is known that ptxas would refuse in it."""
    version, warnings = work.prepared.version, []
    if reply.status != "ok":
        from .recover import recover

        version, reply = recover(work, reply)
    if reply.stderr:
        from .failures import printed_warnings

        warnings = printed_warnings(work.selected.module.source.name, reply.stderr)
    ptx = reply.text
    for patch in work.prepared.patches:
        ptx = patch(ptx)
    external = external_functions(ptx)
    if external or work.selected.deferred or work.options.link:
        from .audit import audited_version

        version = audited_version(work, ptx, version, external)
    has_full_debug = any(full_debug_span(unit.module.symbols) for unit in work.selected.units)
    return Generated(ptx, version, has_full_debug, warnings)
