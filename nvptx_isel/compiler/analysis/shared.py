"""A module's variables in shared memory."""

from ...ir.entities import Function
from ...ir.layout import Layout
from ...ir.module import Module
from ...ir.types import SHARED


class SharedMemory:
    def __init__(self, module: Module, layout: Layout) -> None:
        self._module = module
        self._used: dict[Function, dict[str, int]] = {}
        self.variables = {name: one for name, one in module.variables.items() if one.space == SHARED}
        self.sizes = {
            name: layout.size(variable.type)
            for name, variable in self.variables.items()
            if variable.initialiser and layout.size(variable.type)
        }
        """Of the static variables."""
        self.dynamic = self.variables.keys() - self.sizes.keys()
        """These all start at one address."""

    def used_by(self, function: Function) -> dict[str, int]:
        """The static variables of a kernel. Any other function may be called by any kernel."""
        if not self.sizes or not self._module.is_kernel(function):
            return self.sizes
        if function not in self._used:
            names = self._module.reachable([function.name]) & self.sizes.keys()
            self._used[function] = {name: self.sizes[name] for name in sorted(names)}
        return self._used[function]

    def dynamic_array(self, function: Function) -> str:
        """The one that stands for all that a function names. It has the alignment that they all get."""
        named = (self.variables[name] for name in function.references if name in self.dynamic)
        return max(named, key=lambda variable: variable.align or 0).name
