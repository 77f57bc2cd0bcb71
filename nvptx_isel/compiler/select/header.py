"""What a module says of its machine: the triple, the data layout, the target and the PTX version."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ...diagnostics import about_file, did_you_mean, listed
from ...ir.instructions import Attribute
from ...ir.layout import read_rules
from ...ir.module import Module
from ...tables.availability import best_target
from ...tables.model import Model
from ...tables.rules import Target
from ..options import Options

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

TRIPLE = "nvptx64-nvidia-cuda"
_DEFAULT_TARGET = "sm_75"
ONLY_64_BITS = "32-bit nvptx is not supported: current CUDA runs 64-bit code only"


def usable_triple(text: str) -> str | None:
    """The triple to compile for; None if `text` is for another machine."""
    if text in ("", "nvptx64") or text.startswith("unknown"):
        return TRIPLE
    return text if re.fullmatch(r"nvptx64(-[\w.]*){1,3}", text, re.A) else None


def triple_of(module: Module, override: str | None) -> str:
    named = [usable_triple(setting.value) for setting in module.settings if setting.key == "triple"]
    return override or (named[-1] if named else None) or TRIPLE


def has_short_pointers(module: Module, options: Options) -> bool:
    """Unless the options choose, the module's data layout does."""
    if options.short_ptr is not None:
        return bool(options.short_ptr)
    layouts = [setting.value for setting in module.settings if setting.key == "datalayout"]
    return bool(layouts) and read_rules(layouts[-1]).has_short_pointers


def header_mistakes(module: Module, override: str | None) -> Iterator[Diagnostic]:
    for key, text, span in module.settings:
        if key == "triple" and not override and not usable_triple(text):
            is_32_bit = text.partition("-")[0] == "nvptx"
            message = ONLY_64_BITS if is_32_bit else f"the module is for {text[:80]}, not for NVPTX"
            yield module.report("triple", message, span, help=[f"generate it for {TRIPLE}"])


def _attributes(module: Module, name: str) -> list[Attribute]:
    found = (module.attribute(function, name) for function in module.ordinary_functions)
    return [attribute for attribute in found if attribute and attribute.value]


def module_target(
    module: Module, model: Model, working: Callable[[], dict[Target, int]]
) -> Target | Diagnostic:
    """The target that the module's functions name, or else llc's default. `working` gives those that fit."""
    named = {attribute.value: attribute.span for attribute in _attributes(module, '"target-cpu"')}
    if len(named) == 1 and min(named) in model.targets:
        return model.targets[min(named)]
    fitting = working()
    if not named and model.targets[_DEFAULT_TARGET] in fitting:
        return model.targets[_DEFAULT_TARGET]
    best = best_target(fitting, None)
    advice = [f"pass -mcpu={best.name}, which has all that the module needs"] if best else []
    if not named:
        message = (
            f'no target: there is no -mcpu or "target-cpu", and the module does not fit {_DEFAULT_TARGET}'
        )
        return about_file(module.name, "no-target", message, help=advice)
    name, span = [*named.items()][-1]
    if len(named) > 1:
        message = f"the module's functions name different targets: {listed(list(named)[:8])[:200]}"
    else:
        message = f"the module names the unknown target {name[:80]!r}"
        advice = did_you_mean(name, model.targets) + advice
    return module.report("no-target", message, span, help=advice)


def requested_version(module: Module, model: Model) -> int:
    """The newest known version that is no later than what `"target-features"` asks for."""
    features = {word for one in _attributes(module, '"target-features"') for word in one.value.split(",")}
    numbers = (word.removeprefix("+ptx") for word in features if word.startswith("+ptx"))
    asked = max((int(number) for number in numbers if number.isdecimal() and len(number) < 4), default=0)
    return max((version for version in model.ptx_versions if version <= asked), default=0)
