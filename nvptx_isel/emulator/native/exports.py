"""The native functions that Python reaches. Their library is linked when the first of them is needed."""

from typing import Any

from . import library
from .functions import Decorated, NativeFunction, same_type


class Exported(NativeFunction):
    def __init__(self, source: Any, is_entry: bool) -> None:
        super().__init__(source)
        self.is_entry = is_entry
        library.UNLINKED.append(self)

    @property
    def address(self) -> int:
        return library.linked(self).address

    def __call__(self, *arguments: Any) -> Any:
        return library.linked(self).call(*arguments)


def entry(source: Decorated) -> Decorated:
    """A native function that Python may call too."""
    return same_type(source, Exported(source, is_entry=True))


def handler(source: Decorated) -> Decorated:
    """A native function that Python may store in a `Callable` field, for native code to call."""
    return same_type(source, Exported(source, is_entry=False))
