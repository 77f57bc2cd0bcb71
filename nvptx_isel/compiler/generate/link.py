"""Link what a module uses of its libraries, and run LLVM's optimiser if that is asked for."""

from collections.abc import Sequence

from ...diagnostics import CompileError, about_file
from ...files import read_file
from ...ir.module import Module, parse
from ...ir.source import Edit, Source
from ...tables.rules import Target
from ..backend import pool
from ..backend.process import Reply
from ..backend.toolkit import find_libdevice
from ..errata.kinds import KINDS_OF_THE_OPTIMISER, work_around
from ..lower.machine import kernels_kept, machine, settings
from ..lower.module import lower
from ..options import LIBDEVICE, Options
from ..select.target import Selected
from ..select.units import Unit
from .failures import describe_failure


def link(selected: Selected, more: Sequence[Edit], target: Target, options: Options, mark: str) -> Module:
    """`more` are edits of any of the modules. The result is as LLVM prints it, so its lines are new."""

    def mended(unit: Unit) -> list[Edit]:
        kinds = KINDS_OF_THE_OPTIMISER if options.optimize else {}
        return work_around(unit.analysis, [*lower(unit, options, mark), *more], target, not mark, kinds).edits

    module, libraries = selected.module, list[str | bytes]()
    for unit in selected.units[1:]:
        libraries.append(verify(unit.module, mended(unit), options).for_llvm())
    if len(libraries) < len(options.libraries):
        libraries.append(_libdevice(module.name))
    sent = module.printed([*mended(selected.units[0]), *kernels_kept(module)])
    described = machine(selected, target, selected.version, options)

    def attempt(source: Source) -> Reply:
        request = "link", source.for_llvm(), libraries, described, bool(options.optimize)
        return pool.ask(request, options.timeout, settings(selected, target, options))

    reply = attempt(sent)
    if reply.status != "ok":
        raise CompileError(*describe_failure(module, sent, reply, options, attempt))
    return parse(Source(reply.text, module.name, has_lines=False))


def verify(module: Module, edits: Sequence[Edit], options: Options) -> Source:
    """The edited text, once LLVM has found no fault in it."""

    def attempt(source: Source) -> Reply:
        return pool.ask(("verify", source.for_llvm()), options.timeout)

    sent = module.printed(edits)
    reply = attempt(sent)
    if reply.status != "ok":
        raise CompileError(*describe_failure(module, sent, reply, options, attempt))
    return sent


def _libdevice(file: str) -> bytes:
    path = find_libdevice()
    if not path:
        advice = "pip install nvidia-nvvm (the libdevice extra), set CUDA_HOME, or give --link the file"
        raise CompileError(about_file(file, "link", f"{LIBDEVICE} was not found", help=[advice]))
    return read_file(path, path)
