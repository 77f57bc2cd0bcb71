"""A module's variables in shared memory."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from ..ir.layout import Layout
from ..ir.symbols import Function, Symbols, Variable
from ..tables.rules import Target

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic

SHARED = 3
_STATIC_KIB = 48
_STATIC_KIB_ON_A = {12: 99}
"""By the generation of an `a` target. The others take 227 KiB."""


class SharedMemory:
    def __init__(self, symbols: Symbols, layout: Layout) -> None:
        self._symbols = symbols
        self._layout = layout
        self._used: dict[Function | None, dict[str, int]] = {}

    @cached_property
    def variables(self) -> dict[str, Variable]:
        if not self._symbols.source.may_have("global", "constant"):
            return {}
        return {variable.name: variable for variable in self._symbols.variables() if variable.space == SHARED}

    @cached_property
    def dynamic(self) -> list[str]:
        """These all start at one address."""
        return [
            name
            for name, variable in self.variables.items()
            if variable.is_external or not self._size(variable)
        ]

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Of the static variables."""
        dynamic = set(self.dynamic)
        return {
            name: self._size(variable) for name, variable in self.variables.items() if name not in dynamic
        }

    def _size(self, variable: Variable) -> int:
        shape = self._layout.shape(variable.type)
        return shape.size if shape else 0

    def used_by(self, function: Function | None) -> dict[str, int]:
        """The static variables of a kernel. Any other function may be called by any kernel."""
        if not self.sizes or not function or not function.is_kernel:
            return self.sizes
        if function not in self._used:
            names = self._symbols.reachable([function.name]) & self.sizes.keys()
            self._used[function] = {name: self.sizes[name] for name in sorted(names)}
        return self._used[function]


def shared_size(shared: SharedMemory, symbols: Symbols, target: Target) -> Iterator[Diagnostic]:
    limit = _STATIC_KIB_ON_A.get(target.sm // 10, 227) if target.suffix == "a" else _STATIC_KIB
    if sum(shared.sizes.values()) <= limit << 10:
        return
    for kernel in symbols.kernels:
        sizes = shared.used_by(kernel)
        if (total := sum(sizes.values())) > limit << 10:
            largest = max(sizes, key=sizes.__getitem__)
            message = (
                f"{kernel.name} has {total} bytes of static shared memory, "
                f"and {target.name} allows {limit} KiB ({limit << 10} bytes)"
            )
            advice = f"move {largest} ({sizes[largest]} bytes) into dynamic shared memory, an external array"
            yield symbols.source.report("shared-size", message, kernel.name_span, help=[advice])
