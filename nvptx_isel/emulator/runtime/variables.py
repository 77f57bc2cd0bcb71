"""A module on one GPU. Each of its variables is made when it is first needed, and then keeps its value."""

import numpy as np

from ...ptx.constants import reference
from ...ptx.declarations import Declaration, type_bytes
from ...ptx.module import Module
from ..base.addresses import Space
from ..base.faults import Fault, Places, unsupported
from ..instructions.decoding.reader import TYPE_BITS, literal
from ..program.kernel import function_addresses
from .allocations import AddressSpace, Allocation, bytes_at


class LoadedModule:
    def __init__(self, source: Module, places: Places, memory: AddressSpace, most_bytes: int) -> None:
        self.source = source
        self.places = places
        self._memory = memory
        self._most_bytes = most_bytes
        self._allocations: dict[int, Allocation] = {}
        self._unfilled: list[Declaration] = []

    def declaration(self, name: str) -> Declaration | None:
        defined = (
            one for one in self.source.variables if one.space in ("global", "const") and not one.is_external
        )
        return next((one for one in defined if one.name == name), None)

    def allocation(self, declaration: Declaration) -> Allocation:
        """With all the variables that its initialiser names."""
        allocation = self._placed(declaration)
        while self._unfilled:
            one = self._unfilled.pop()
            initial = self._initial_bytes(one)
            bytes_at(self._allocations[id(one)].host, one.size + 1)[: len(initial)] = np.frombuffer(
                initial, np.uint8
            )
        return allocation

    def put(self, declaration: Declaration, allocation: Allocation) -> None:
        """Give a variable memory of the caller's, before it is first used."""
        self._allocations[id(declaration)] = allocation
        self._unfilled.append(declaration)
        self.allocation(declaration)

    def unload(self) -> None:
        for allocation in self._allocations.values():
            self._memory.release(allocation, f"{allocation.name} was there, until its module was unloaded")
        self._allocations.clear()

    def _placed(self, declaration: Declaration) -> Allocation:
        if id(declaration) not in self._allocations:
            if declaration.size > self._most_bytes:
                message = (
                    f"the variable {declaration.name} is past the run's limit of {self._most_bytes:,} bytes"
                )
                raise Fault("run-limit", message, help=["raise max_memory"])
            space = Space.CONST if declaration.space == "const" else Space.GLOBAL
            self._allocations[id(declaration)] = self._memory.allocate(
                declaration.name, declaration.size, space
            )
            self._unfilled.append(declaration)
        return self._allocations[id(declaration)]

    def _initial_bytes(self, declaration: Declaration) -> bytes:
        if declaration.initialiser and declaration.type not in TYPE_BITS:
            raise unsupported(f"the initialiser of {declaration.name}")
        size = type_bytes(declaration.type)
        items = {
            text: self._item(text, declaration).to_bytes(8, "little")[:size]
            for text in set(declaration.initialiser)
        }
        return b"".join(items[text] for text in declaration.initialiser)[: declaration.size]

    def _item(self, text: str, declaration: Declaration) -> int:
        value = literal(text, declaration.type)
        if value is not None:
            return value
        found = reference(text)
        start = self._address_of(found.name) if found and found.name else 0
        if not found or start is None:
            raise unsupported(f"{text} in the initialiser of {declaration.name}")
        address = start + found.offset
        return address % (1 << 64) if found.shift is None else address >> found.shift & 0xFF

    def _address_of(self, name: str) -> int | None:
        declaration = self.declaration(name)
        return self._placed(declaration).address if declaration else function_addresses(self.source).get(name)
