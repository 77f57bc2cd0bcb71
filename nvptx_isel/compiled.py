"""What the emulator needs of the compiler's `Result`. Neither wing knows more of the other."""

from collections.abc import Callable, Mapping
from typing import Protocol, runtime_checkable

from .ir.module import Module
from .ir.source import Span


class IrOrigins(Protocol):
    """The way back from the PTX to the IR that it was compiled from."""

    module: Module

    def span(self, function: str, number: int) -> Span | None:
        """The place in the IR of a statement of the PTX, which is given by its number in its function."""


@runtime_checkable
class Compiled(Protocol):
    @property
    def ptx(self) -> str: ...

    @property
    def parameter_types(self) -> Mapping[str, tuple[str, ...]]: ...

    @property
    def find_ir_lines(self) -> Callable[[], IrOrigins] | None: ...
