"""Where a kernel's variables and parameters lie, and what they hold at the start."""

from collections.abc import Callable

import numpy as np

from ...ptx.constants import reference
from ...ptx.declarations import Declaration, type_bytes
from ...ptx.module import Function, Module
from ..base.arrays import aligned
from ..base.faults import Fault, unsupported
from ..instructions.operands import DTYPES
from ..instructions.reader import literal
from ..machine.code import (
    CONSTANT_BANK,
    FIRST_REGION,
    FIRST_SHARED,
    REGION_SPAN,
    SHARED_WINDOW,
    Layout,
    Variable,
)

_MOST_CONSTANTS = 1 << 20
"""Far more than any GPU has."""
_MOST_GLOBALS = (SHARED_WINDOW - FIRST_REGION) // REGION_SPAN // 2


class Placement:
    """Declarations are told apart by identity, since two functions may declare equal ones."""

    def __init__(self, module: Module, kernel: Function) -> None:
        self.variables: dict[int, Variable] = {}
        used = module.reachable(kernel.name)
        functions = [function for name, function in module.functions.items() if name in used]
        declarations = [one for one in module.variables if one.name in used]
        declarations += [one for function in functions for one in function.body.declarations]
        defined = [one for one in declarations if not one.is_external]
        self._constants = [one for one in defined if one.space == "const"]
        self._globals = [one for one in defined if one.space == "global"]
        self._parameters = kernel.parameters
        self._shared = module.shared_variables(kernel)

        self._static_end = self._pack([one for one in self._shared if not _is_dynamic(one)], FIRST_SHARED)
        dynamic = list(filter(_is_dynamic, self._shared))
        self._dynamic_start = aligned(self._static_end, max([16, *(one.align for one in dynamic)]))
        for one in dynamic:
            self.variables[id(one)] = Variable(one.name, "shared", self._dynamic_start, 0, is_dynamic=True)
        self._bank_end = self._pack(
            self._parameters, aligned(self._pack(self._constants, CONSTANT_BANK), 256)
        )
        if self._bank_end - CONSTANT_BANK > _MOST_CONSTANTS or len(self._globals) > _MOST_GLOBALS:
            raise Fault(
                "run-limit", f"{kernel.name} has more constants, parameters or variables than a GPU holds"
            )
        for position, one in enumerate(self._globals):
            self.variables[id(one)] = Variable(
                one.name, "global", FIRST_REGION + position * REGION_SPAN, one.size
            )

    def _pack(self, declarations: list[Declaration], end: int) -> int:
        for one in declarations:
            start = aligned(end, max(1, one.align))
            self.variables[id(one)] = Variable(one.name, one.space, start, one.size)
            end = start + one.size
        return end

    def _placed(self, declarations: list[Declaration]) -> tuple[Variable, ...]:
        return tuple(self.variables[id(one)] for one in declarations)

    def layout(self, symbol: Callable[[str], Variable | None]) -> Layout:
        bank = bytearray(aligned(self._bank_end - CONSTANT_BANK + 1, 32))
        for one in self._constants:
            start, initial = self.variables[id(one)].offset - CONSTANT_BANK, _initial_bytes(one, symbol)
            bank[start : start + len(initial)] = initial
        return Layout(
            shared=self._placed(self._shared),
            static_end=self._static_end,
            dynamic_start=self._dynamic_start,
            parameters=self._placed(self._parameters),
            constants=self._placed(self._constants),
            bank=bytes(bank),
            globals=tuple((self.variables[id(one)], _initial_bytes(one, symbol)) for one in self._globals),
        )


def _is_dynamic(declaration: Declaration) -> bool:
    return declaration.is_external and not declaration.size


def _initial_bytes(declaration: Declaration, symbol: Callable[[str], Variable | None]) -> bytes:
    type_ = declaration.type
    if declaration.initialiser and type_ not in DTYPES:
        raise unsupported(f"the initialiser of {declaration.name}")
    items = {text: _item(text, declaration, symbol) for text in set(declaration.initialiser)}
    return b"".join(items[text] for text in declaration.initialiser)[: declaration.size]


def _item(text: str, declaration: Declaration, symbol: Callable[[str], Variable | None]) -> bytes:
    value = literal(text, declaration.type)
    if value is not None:
        return value.tobytes()
    found = reference(text)
    variable = symbol(found.name) if found and found.name else None
    if not found or (found.name and not variable):
        raise unsupported(f"{text} in the initialiser of {declaration.name}")
    address = found.offset + (variable.offset if variable else 0)
    if variable and variable.space == "shared" and found.is_generic:
        address += SHARED_WINDOW
    bits = address % (1 << 64) if found.shift is None else address >> found.shift & 0xFF
    return np.array([bits], np.uint64).tobytes()[: type_bytes(declaration.type)]
