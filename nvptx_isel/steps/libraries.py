"""Read the libraries of `--link`, and find the part of each that the module uses."""

import os
from typing import TYPE_CHECKING, NamedTuple

from ..ir.header import read_header
from ..ir.source import Edit
from ..options import Options
from ..tables.matches import Module
from .match import match_module
from .read import read_file, read_source
from .respell import respell

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic

LIBDEVICE = "libdevice"


class Unit(NamedTuple):
    """The module, or a library."""

    module: Module
    used: Module
    """Less the calls in functions that will not be linked."""
    triple: str
    edits: list[Edit]
    """They make LLVM 22 read everything but the calls that the tables own."""
    diagnostics: list["Diagnostic"]


def with_libraries(module: Module, options: Options) -> tuple[Unit, ...]:
    """libdevice is not among them: it needs no checks, and goes to LLVM as it is."""
    libraries = []
    for number, given in enumerate(options.link, 1):
        if isinstance(given, str) and given == LIBDEVICE:
            continue
        is_file = isinstance(given, str | os.PathLike)
        name = os.fsdecode(given) if isinstance(given, str | os.PathLike) else f"<library {number}>"
        source = read_source(read_file(name, name) if is_file else given, name, options.timeout)
        libraries.append(match_module(source, options.model))
    used = _used_names(module, libraries) if libraries else set()
    return _unit(module, module, options), *(_unit(one, _restricted(one, used), options) for one in libraries)


def _unit(module: Module, used: Module, options: Options) -> Unit:
    header = read_header(module.source, options.triple, options.short_ptr)
    edits, errors = respell(module.source, options.model, module.respelled)
    return Unit(module, used, header.triple, [*header.edits, *edits], [*header.diagnostics, *errors])


def _used_names(module: Module, libraries: list[Module]) -> set[str]:
    symbols = module.symbols
    used = symbols.reachable([*symbols.by_name, *(variable.name for variable in symbols.variables())])
    used -= symbols.by_name.keys()
    count = 0
    while count < len(used):
        count = len(used)
        for library in libraries:
            used = library.symbols.reachable(used)
    return used


def _restricted(library: Module, names: set[str]) -> Module:
    def is_used(offset: int) -> bool:
        function = library.symbols.function_at(offset)
        return not function or function.name in names

    return library._replace(
        matches=[match for match in library.matches if is_used(match.at)],
        generic=[call for call in library.generic if is_used(call.callee)],
        unknown=[call for call in library.unknown if is_used(call.callee)],
        asm=[asm for asm in library.asm if is_used(asm.call.span[0])],
        asm_matches=[match for match in library.asm_matches if is_used(match.at)],
    )
