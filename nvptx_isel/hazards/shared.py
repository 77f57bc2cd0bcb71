"""A module's variables in shared memory."""

from __future__ import annotations

from functools import cached_property

from ..ir.layout import Layout
from ..ir.symbols import Function, Symbols, Variable

SHARED = 3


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
