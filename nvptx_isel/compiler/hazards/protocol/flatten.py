"""A throwaway copy of the module in which each kernel is whole: calls inlined and stack slots promoted.

The protocol rules then need no analysis of calls or memory.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ....ir.instructions import Call
from ....ir.module import Module, parse
from ....ir.source import Edit, Source
from ....ir.values import spelled_name
from ...analysis.calls import DISGUISE, called_name
from ...analysis.module import Analysis
from ...backend import pool
from ...lower.calls import foreign_declarations
from ...lower.machine import kernels_kept, machine, settings
from ...lower.respell import respell
from ...options import Options
from ...select.match import match_module
from ...select.matches import Matched
from ...select.target import Selected
from .find_steps import ACCESSES, POSITION

_ANY_TARGET = "sm_90a"
"""For a report on a module that names none."""
_MOST_INSTRUCTIONS = 250_000
"""That inlining may add."""
_AGAINST_INLINING = "noinline", "optnone"


class Flattened(NamedTuple):
    copy: tuple[Matched, Analysis] | None
    obstacle: str = ""
    """Why there is no copy."""


def flatten(selected: Selected, options: Options) -> Flattened:
    module, target = selected.module, selected.target or options.model.targets[_ANY_TARGET]
    if _growth(module) > _MOST_INSTRUCTIONS:
        return Flattened(None, f"inlining would add more than {_MOST_INSTRUCTIONS} instructions")
    edits = [
        *_positions(module),
        *respell(module, options, selected.short_ptr),
        *_disguises(selected.units[0].whole, options),
        *kernels_kept(module),
    ]
    described = machine(selected, target, selected.version or target.ptx, options)
    request = "flatten", module.printed(edits).for_llvm(), described
    reply = pool.ask(request, options.timeout, settings(selected, target, options))
    if reply.status != "ok":
        return Flattened(
            None, "LLVM ran out of time" if reply.status == "timeout" else "LLVM refuses the module"
        )
    copy = parse(Source(reply.text, module.name, has_lines=False))
    return Flattened((match_module(copy, options.model), Analysis(copy, selected.short_ptr)))


def _positions(module: Module) -> Iterator[Edit]:
    """Each call and access gets its position, and nothing forbids inlining."""
    attributes = [one for group in module.groups.values() for one in group]
    attributes += (one for function in module.functions for one in function.attributes)
    for _, instruction in module.instructions("call", *ACCESSES):
        yield instruction.span.preceded(f"call void {POSITION}(i32 {instruction.start}) ")
        attributes += instruction.attributes if isinstance(instruction, Call) else ()
    yield from (one.span.replaced("nounwind") for one in attributes if one.name in _AGAINST_INLINING)
    yield module.appended(f"declare void {POSITION}(i32)")


def _disguises(matched: Matched, options: Options) -> Iterator[Edit]:
    """Intrinsics that LLVM 22 may not know become plain functions."""
    names = {}
    for match in matched.matches:
        if not match.is_native:
            names[match.call.callee] = name = spelled_name("@", DISGUISE + called_name(match.call.callee))
            yield match.call.callee_span.replaced(name)
    yield from foreign_declarations(matched, options.model)
    yield from (matched.module.appended(f"declare void {name}()") for name in names.values())


def _growth(module: Module) -> int:
    """Helpers that each call the next twice would grow without bound."""
    sizes, opened = dict[str, int](), set[str]()
    waiting = list(module.functions)
    while waiting:
        function = waiting[-1]
        if function.name not in opened:
            opened.add(function.name)
            waiting += filter(
                None, (module.defined(name) for name in function.references if name not in opened)
            )
            continue
        waiting.pop()
        inlined = sum(count * sizes.get(name, 0) for name, count in function.references.items())
        sizes.setdefault(function.name, min(len(function.body) + inlined, 1 << 62))
    own = sum(len(function.body) for function in module.functions)
    return sum(sizes[kernel.name] for kernel in module.kernels) - own
