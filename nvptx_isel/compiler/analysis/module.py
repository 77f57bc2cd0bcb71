"""The analysis of each function of a module, made once, when it is first asked for."""

from typing import NamedTuple

from ...ir.entities import Function
from ...ir.layout import Layout, target_layout
from ...ir.module import Module
from .addresses import Addresses
from .places import Places
from .shared import SharedMemory
from .values import Frame, Values


class Known(NamedTuple):
    """Three views of the values of one function."""

    values: Values
    places: Places
    addresses: Addresses


class Analysis:
    def __init__(self, module: Module, short_ptr: bool) -> None:
        self.module = module
        self.short_ptr = short_ptr
        self.layout = Layout(module, target_layout(short_ptr))
        self.shared = SharedMemory(module, self.layout)
        self._known: dict[Function, Known] = {}

    def of(self, function: Function) -> Known:
        if function not in self._known:
            values = Values(Frame(self.module, function, self.layout, self.shared))
            self._known[function] = Known(values, Places(values), Addresses(values))
        return self._known[function]
