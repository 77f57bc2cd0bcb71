"""A throwaway copy of the module in which each kernel is whole: calls inlined and stack slots promoted.

The protocol rules then need no analysis of calls or memory.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..backend import pool
from ..hazards.protocol.reading import FLAT_PREFIX, POSITION
from ..ir.expressions import lead_in
from ..ir.header import with_kernels_kept
from ..ir.source import Edit, Source
from ..ir.symbols import Symbols
from ..ir.syntax import END, unmask
from ..options import Options
from ..tables.matches import Module
from .machine import machine, sendable, settings
from .match import match_module
from .select import Selected

_ANY_TARGET = "sm_90a"
"""For a report on a module that names none."""
_MOST_BYTES = 16 << 20
_PLACED = "call", "store", "load", "atomicrmw", "cmpxchg"


def flatten(selected: Selected, options: Options) -> Module | None:
    """None if it cannot be made."""
    unit, target = selected.units[0], selected.target or options.model.targets[_ANY_TARGET]
    module = unit.module
    if _is_too_large(module.symbols):
        return None
    marked = with_kernels_kept(module.source.edited([*unit.edits, *_edits(module)]))
    request = (
        "flatten",
        sendable(marked),
        machine(unit.triple, target, selected.version or target.ptx, options),
    )
    reply = pool.ask(request, options.timeout, settings(marked, target, options))
    if reply.status != "ok":
        return None
    source = Source(reply.text.replace(f"@{FLAT_PREFIX}llvm.", "@llvm."), module.source.name, has_lines=False)
    return match_module(source, options.model)


def _edits(module: Module) -> Iterator[Edit]:
    """Intrinsics that LLVM 22 may not know become plain functions, and each access gets its position."""
    source, names = module.source, set()
    yield from (declaration.removal(source) for declaration in module.declarations)
    for match in module.matches:
        names.add(match.call.name)
        yield *match.call.name_span(source), f"@{FLAT_PREFIX}{match.call.name}"
    for word in "noinline", "optnone":
        yield from ((*found.span(), "nounwind") for found in source.find_word(word, END))
    for word in _PLACED:
        for found in source.find_word(word, END):
            start = lead_in(source.masked, found.start())[0]
            yield start, start, f"call void @{POSITION}(i32 {found.start()}) "
    declared = [
        f"declare void @{unmask(name)}()\n" for name in [POSITION, *(FLAT_PREFIX + n for n in sorted(names))]
    ]
    yield len(source.text), len(source.text), "".join(declared)


def _is_too_large(symbols: Symbols) -> bool:
    """Helpers that each call the next twice would grow without bound."""
    functions, sizes = symbols.by_name, dict[str, int]()
    waiting, opened = [kernel.name for kernel in symbols.kernels], set()
    while waiting:
        function = functions[waiting[-1]]
        if function.name not in opened:
            opened.add(function.name)
            waiting += (name for name in function.references if name in functions and name not in opened)
            continue
        waiting.pop()
        start, end = function.body
        inlined = sum(count * sizes.get(name, 0) for name, count in function.references.items())
        sizes.setdefault(function.name, end - start + inlined)
    return sum(sizes.values()) > _MOST_BYTES + 4 * len(symbols.source.text)
