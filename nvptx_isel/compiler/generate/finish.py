"""From LLVM's reply to the finished PTX."""

from typing import TYPE_CHECKING, NamedTuple

from ...ptx.module import Module
from ...ptx.spelling import respelled, terse
from ...tables.rules import version_text
from ..backend.messages import printed_warnings
from ..backend.process import Reply
from ..errata.kinds import patched
from ..lower.cache_hints import write_hints
from ..select.demands import full_debug_span
from .leftovers import checked_version
from .work import Work

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic


class Finished(NamedTuple):
    ptx: str
    version: int
    kernels: tuple[str, ...]
    warnings: list["Diagnostic"]


def finish(work: Work, reply: Reply) -> Finished:
    """Raises `CompileError` if LLVM failed, or if its PTX has something that ptxas is known to refuse."""
    version = work.prepared.version
    if reply.status != "ok":
        from .recover import recover  # Most compilations never need it.

        version, reply = recover(work, reply)
    module = Module(write_hints(patched(reply.text, work.prepared.consulted)))
    version = checked_version(work, module, version)
    options = [word.strip() for word in module.settings["target"].split(",")[1:]]
    if not any(full_debug_span(unit.module) for unit in work.selected.units):
        # `debug` stops ptxas from optimising, and mere line tables do not need it.
        options = [option for option in options if option != "debug"]
    ptx = respelled(
        module, {"version": version_text(version), "target": ", ".join([work.target.name, *options])}, version
    )
    return Finished(
        ptx=ptx if work.options.asm_verbose else terse(ptx),
        version=version,
        kernels=tuple(kernel.name for kernel in module.kernels),
        warnings=printed_warnings(work.selected.module.name, reply.stderr),
    )
