"""Spell a module for LLVM 22. Nothing here changes what the code computes.

Each part can go when llvmlite's LLVM learns the new spelling. The parser notes literals, flags and
attributes as it passes them.
"""

from collections.abc import Iterator

from ...ir.layout import target_layout
from ...ir.module import Module
from ...ir.source import Edit
from ...tables.model import Model
from ...tables.rules import fill
from ..analysis.calls import called_name
from ..options import Options
from ..select.header import triple_of
from ..select.newer import respelled_calls

_NOT_RETAINED = "GlobalVariableExpression", "Type"
"""LLVM 24 lists a function's static variables and local types with the function."""


def respell(module: Module, options: Options, short_ptr: bool) -> Iterator[Edit]:
    for item in module.items:
        yield from item.respellings
    yield from _header(
        module, {"datalayout": target_layout(short_ptr), "triple": triple_of(module, options.triple)}
    )
    yield from _intrinsics(module, options.model)
    yield from _debug_information(module)


def _header(module: Module, values: dict[str, str]) -> Iterator[Edit]:
    """The module gets the triple and the layout of the machine that compiles it."""
    for key, value in values.items():
        spans = [setting.span for setting in module.settings if setting.key == key]
        yield from (span.replaced(f'"{value}"') for span in spans)
        if not spans:
            yield module.prepended(f'target {key} = "{value}"\n')


def _intrinsics(module: Module, model: Model) -> Iterator[Edit]:
    """LLVM 22 declares an intrinsic at its first call, so the new declarations can simply go."""
    for function in module.declarations:
        name = called_name(function.name)
        rule = model.respelling(name)
        if rule and len(module.read(function).arguments) == rule.arity and not model.owns(name):
            yield function.span.replaced("")
    for call, (name, _, last) in respelled_calls(module, model):
        operands = call.operands[:-1] if last else call.operands
        if last:
            name = fill(name, {"last": last.values[call.operands[-1].integer or 0]})
        yield call.rewritten(
            f"{' '.join(['call', *call.flags])} {call.type} @{name}({', '.join(map(str, operands))})"
        )


def _debug_information(module: Module) -> Iterator[Edit]:
    """These would make LLVM 22 refuse the module, or discard all of its lines."""
    for unit in module.nodes_of_kind("DICompileUnit"):
        if "dialect" in unit.fields:
            yield unit.without("dialect")
    for subprogram in module.nodes_of_kind("DISubprogram", having="retainedNodes"):
        items = module.node(subprogram.fields["retainedNodes"]).items
        kept = [item.text for item in items if not module.kind_of(item).endswith(_NOT_RETAINED)]
        if len(kept) < len(items):
            yield subprogram.spans["retainedNodes"].replaced(f"retainedNodes: !{{{', '.join(kept)}}}")
