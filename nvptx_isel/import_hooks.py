"""Act before or after another library's module is imported, without importing it now."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


class _Finder:
    def __init__(self, name: str, before: Callable[[], object], after: Callable[[Any], object]) -> None:
        self._name = name
        self._before = before
        self._after = after

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == self._name else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_between(module: ModuleType) -> None:
                self._before()
                execute(module)
                self._after(sys.modules[name])

            spec.loader.exec_module = execute_between  # type: ignore[method-assign]
        return spec


def on_import(
    name: str,
    *,
    before: Callable[[], object] = lambda: None,
    after: Callable[[Any], object] = lambda module: None,
) -> None:
    """If the module is there already, both are called at once."""
    if name in sys.modules:
        before()
        after(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Finder(name, before, after))
