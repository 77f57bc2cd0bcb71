"""Which target a module is for, and what its functions ask of the PTX version by themselves."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ..diagnostics import about_file, did_you_mean, listed
from ..ir.instructions import find_instructions
from ..ir.layout import Layout
from ..ir.source import Span
from ..ir.symbols import Function, Symbols, read_alignment
from ..ir.syntax import by_value_type, hidden, unmask
from ..regexes import regex
from ..tables.matches import Module
from ..tables.model import Model
from ..tables.rules import Target

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic

_ATTRIBUTE = r'"{}"\s*=\s*"([^"]+)"'
_TARGET_CPU = regex(_ATTRIBUTE.format(hidden("target-cpu")))
_TARGET_FEATURES = regex(_ATTRIBUTE.format(hidden("target-features")))
_MOST_PARAMETER_BYTES = 4352


def module_target(module: Module, model: Model) -> "Target | Diagnostic":
    """The target that the module's functions name."""
    source = module.source
    named = {unmask(found[1]): found.span(1) for found in _TARGET_CPU.finditer(source.masked)}
    if len(named) == 1 and min(named) in model.targets:
        return model.targets[min(named)]
    from ..tables.availability import best_target, working_targets

    forms = {match.form for match in module.matches} | {match.form for match in module.asm_matches}
    best = best_target(working_targets(model, (row for form in forms for row in form.requires)), None)
    advice = [f"pass -mcpu={best.name}, which has every intrinsic in the module"] if best else []
    if not named:
        message = 'no target: there is no -mcpu, and the module has no "target-cpu"'
        return about_file(source.name, "no-target", message, help=advice)
    name, span = [*named.items()][-1]
    if len(named) > 1:
        message = f"the module's functions name different targets: {listed(list(named)[:8])[:200]}"
    else:
        message = f"the module names the unknown target {name[:80]!r}"
        advice = did_you_mean(name, model.targets) + advice
    return source.report("no-target", message, span, help=advice)


def requested_version(module: Module, model: Model) -> int:
    """The newest known version that is no later than what `"target-features"` asks for."""
    if not module.source.may_have("+ptx"):
        return 0
    features = " ".join(map(unmask, set(_TARGET_FEATURES.findall(module.source.masked))))
    asked = max(map(int, re.findall(r"\+ptx([0-9]{2,3})\b", features)), default=0)
    return max((version for version in model.ptx_versions if version <= asked), default=0)


class Demand(NamedTuple):
    what: str
    version: int
    span: Span


def full_debug_span(symbols: Symbols) -> Span | None:
    found = next(symbols.source.find_word("emissionKind", r":\s*(?:FullDebug|1)\b"), None)
    return found.span() if found else None


def demands(symbols: Symbols, target: Target, short_ptr: bool) -> Iterator[Demand]:
    """What LLVM's own output will need."""
    if span := full_debug_span(symbols):
        yield Demand("full debug information", 75, span)
    layout = Layout(symbols, short_ptr)
    for kernel in symbols.kernels:
        if (size := _parameter_bytes(layout, kernel)) > _MOST_PARAMETER_BYTES:
            yield Demand(f"a kernel with {size} bytes of parameters", 81, kernel.name_span)
    if target.sm < 90 or not symbols.source.may_have("i128", "fp128"):
        return
    for opcode, word in ("atomicrmw", ""), ("cmpxchg", ""), ("load", "atomic"), ("store", "atomic"):
        if not symbols.source.may_have(word):
            continue
        for access in find_instructions(symbols, opcode, rf"\s+{word}"):
            expression = access.expression
            if {"i128", "fp128"} & {expression.type, *(type_ for type_, _ in expression.operands)}:
                version = 83 if "syncscope" in expression.tail else 84
                yield Demand("a 128-bit atomic", version, (access.at, access.at + len(opcode)))


def _parameter_bytes(layout: Layout, kernel: Function) -> int:
    total = 0
    for _, parameter in kernel.parameters.values():
        copied = by_value_type(parameter)
        if shape := layout.shape(copied or parameter.type):
            declared = read_alignment(parameter.attributes) if copied else None
            total += -total % max(shape.align, declared or 1) + shape.size
    return total
