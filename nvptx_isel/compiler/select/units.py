"""The module and the libraries of `--link`, each matched, with the part of it that is used."""

import os
from typing import NamedTuple

from ...files import read_file
from ...ir.module import Module
from ..analysis.module import Analysis
from ..inputs import read_input
from ..options import LIBDEVICE, Options
from .header import has_short_pointers
from .match import match_module
from .matches import Matched
from .newer import without_vector_atomics
from .nvvm_ir import without_nvvm_ir


class Unit(NamedTuple):
    whole: Matched
    used: Matched
    """Less the calls in functions that will not be linked."""
    analysis: Analysis

    @property
    def module(self) -> Module:
        return self.whole.module


def in_llvm_22_terms(module: Module) -> Module:
    """With what LLVM 22 cannot even parse written out, so that every later phase sees ordinary IR."""
    return without_vector_atomics(without_nvvm_ir(module))


def read_units(module: Module, options: Options) -> list[Unit]:
    """libdevice is not among them: it needs no checks, and goes to LLVM as it is."""
    libraries = []
    for number, given in enumerate(options.libraries, 1):
        if isinstance(given, str | os.PathLike):
            name = os.fsdecode(given)
            if given != LIBDEVICE:
                libraries.append(read_input(read_file(name, name), name, options.timeout).module)
        else:
            libraries.append(read_input(given, f"<library {number}>", options.timeout).module)
    libraries = list(map(in_llvm_22_terms, libraries))
    short_ptr = has_short_pointers(module, options)
    used, units = _used_names(module, libraries), []
    for one in module, *libraries:
        whole = match_module(one, options.model)
        units.append(
            Unit(whole, whole if one is module else _restricted(whole, used), Analysis(one, short_ptr))
        )
    return units


def _used_names(module: Module, libraries: list[Module]) -> set[str]:
    used = (
        module.reachable(module.symbols) - {function.name for function in module.functions}
        if libraries
        else set()
    )
    count = 0
    while count < len(used):
        count = len(used)
        for library in libraries:
            used = library.reachable(used)
    return used


def _restricted(library: Matched, names: set[str]) -> Matched:
    functions = [function for function in library.functions if function.name in names]
    callees = {callee for function in functions for callee in function.body.callees}
    return library._replace(
        functions=functions,
        matches=[match for match in library.matches if match.function.name in names],
        unknown=[call for call in library.unknown if call.callee in callees],
        asm_matches=[match for match in library.asm_matches if match.function.name in names],
    )
