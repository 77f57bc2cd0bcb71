"""What the names in one function stand for."""

from collections import defaultdict
from typing import Protocol

import numpy as np

from ...ptx.declarations import Declaration, type_bytes
from ...ptx.module import Function as PtxFunction
from ..base.arrays import UNSIGNED, aligned
from ..machine.code import Function, Register, Variable

SINK = Register(0, UNSIGNED[8], "_")
CARRY = Register(1, np.dtype(np.bool_), "the carry flag")
_COMPONENTS = {name: position for names in ("xyzw", "rgba") for position, name in enumerate(names)}


class Linker(Protocol):
    """The rest of the module."""

    target: str

    def symbol(self, name: str) -> Variable | None:
        """A variable of the module. A function is one in the space `code`."""

    def variable(self, declaration: Declaration) -> Variable | None:
        """One that a function declares outside its frame."""

    def function_at(self, address: int) -> Function | str | None:
        """A function that is only declared gives its name."""


class Names:
    def __init__(self, function: PtxFunction, linker: Linker) -> None:
        self.function = function
        self.linker = linker
        self.registers = [SINK, CARRY]
        self.frame_size, self.frame_align = 0, 16
        formals = [*function.results, *function.parameters]
        declarations = [*formals, *function.body.declarations]
        self._registers: dict[tuple[int, str], list[Register]] = {}
        self._slots: dict[int, Variable] = {}
        self._lay_out_frame(function.body.declarations if function.is_kernel else declarations)

    def _lay_out_frame(self, declarations: list[Declaration]) -> None:
        """Scopes that do not nest share their room."""
        by_scope, ends = defaultdict[int, list[Declaration]](list), dict[int, int]()
        for declaration in declarations:
            if declaration.space in ("local", "param"):
                by_scope[declaration.scope].append(declaration)
        for scope in sorted(by_scope):
            end = next((ends[outer] for outer in self.function.body.scopes_around(scope) if outer in ends), 0)
            for one in by_scope[scope]:
                align = max(1, one.align)
                self._slots[id(one)] = Variable(one.name, "local", aligned(end, align), one.size)
                end = aligned(end, align) + one.size
                self.frame_align = max(self.frame_align, align)
            ends[scope] = end
            self.frame_size = max(self.frame_size, aligned(end, 16))

    def find(self, scope: int, text: str) -> list[Register] | Variable | None:
        """A vector, or a register of 128 bits, is several registers."""
        name, _, component = text.partition(".")
        declaration = self.function.declaration(scope, name)
        if not declaration:
            return self.linker.symbol(text)
        if declaration.space != "reg":
            return self._slots.get(id(declaration)) or self.linker.variable(declaration)
        if (declaration.scope, name) not in self._registers:
            self._registers[declaration.scope, name] = self._new_registers(declaration, name)
        registers = self._registers[declaration.scope, name]
        if component:
            return registers[_COMPONENTS.get(component, len(registers)) :][:1] or None
        return registers or None

    def _new_registers(self, declaration: Declaration, name: str) -> list[Register]:
        size = type_bytes(declaration.type)
        dtype = np.dtype(np.bool_) if declaration.type == "pred" else UNSIGNED.get(min(size, 8))
        if dtype is None:
            return []
        first = len(self.registers)
        self.registers += [
            Register(first + n, dtype, name) for n in range(declaration.lanes * (1 + (size == 16)))
        ]
        return self.registers[first:]
