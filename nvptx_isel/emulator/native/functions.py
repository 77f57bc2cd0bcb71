"""The decorators that make a function native."""

from collections.abc import Callable
from functools import cached_property, partial
from types import FunctionType
from typing import Any, TypeVar, get_type_hints

from .types import STRUCTS

Decorated = TypeVar("Decorated", bound=Callable[..., Any])


class NativeFunction:
    is_entry = False

    def __init__(self, source: Any, attributes: str = "", body: str = "") -> None:
        self.source: FunctionType = source
        self.attributes = attributes
        """Those of LLVM."""
        self.body = body
        """The LLVM IR of a primitive."""

    @cached_property
    def closure(self) -> dict[str, Any]:
        cells = (cell.cell_contents for cell in self.source.__closure__ or ())
        return dict(zip(self.source.__code__.co_freevars, cells, strict=True))

    @cached_property
    def name(self) -> str:
        """Functions that one factory made differ by their closures."""
        parts = [getattr(value, "name", getattr(value, "__name__", value)) for value in self.closure.values()]
        return f"{self.source.__module__}.{self.source.__qualname__}{parts or ''}"

    @cached_property
    def annotations(self) -> dict[str, Any]:
        return get_type_hints(self.source, localns=STRUCTS, include_extras=True)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The annotation of each. That of `self` is the struct whose method this is."""
        code = self.source.__code__
        owner = STRUCTS.get(self.source.__qualname__.partition(".")[0])
        return {name: self.annotations.get(name, owner) for name in code.co_varnames[: code.co_argcount]}

    def __get__(self, instance: object, owner: object) -> Any:
        return self if instance is None else partial(self, instance)

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self.name} runs only in native code")


def same_type(source: Decorated, function: NativeFunction) -> Decorated:
    """Type checkers see the function as it is written."""
    return function  # type: ignore[return-value]


def native(source: Decorated) -> Decorated:
    """A function that only native code calls."""
    return same_type(source, NativeFunction(source))


def inlined(source: Decorated) -> Decorated:
    """The same, for one that must not cost a call."""
    return same_type(source, NativeFunction(source, "alwaysinline"))


def seldom(source: Decorated) -> Decorated:
    """The same, for one that is off the hot path, and so should not swell its callers."""
    return same_type(source, NativeFunction(source, "noinline"))


def primitive(body: str) -> Callable[[Decorated], Decorated]:
    """A function that is written in LLVM IR. Its parameters have their Python names."""
    return lambda source: same_type(source, NativeFunction(source, "alwaysinline", body))
