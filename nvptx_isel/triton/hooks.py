"""What is asked of Triton. Its private names stand only here, and `_bench` in `autotuning.py`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from inspect import getattr_static
from typing import Any
from unittest.mock import patch

from ..diagnostics import usage_error

WORKING = "Triton 3.8 or 3.9"
_OLDEST = 3, 8
_INSTALL = "pip install 'nvptx-isel[triton]'"
_HOOKS = {
    "triton.runtime": [
        "driver._active",
        "driver.set_active",
        "Autotuner.run",
        "Autotuner._bench",
        "Autotuner.prune_configs",
    ],
    "triton.runtime._allocation": ["_allocator.get"],
    "triton.runtime.cache": ["get_cache_manager"],
    "triton.backends.driver": ["DriverBase", "decompose_descriptor"],
    "triton.backends.nvidia.driver": ["ty_to_cpp"],
}


def check_triton() -> None:
    try:
        import_module("torch")
        triton = import_module("triton")
    except ImportError as error:
        raise usage_error(f"this needs torch and {WORKING}: {error}", _INSTALL) from None
    refusal = f"this works with {WORKING}, and Triton {triton.__version__} is installed"
    if tuple(int(part) for part in triton.__version__.split(".")[:2]) < _OLDEST:
        raise usage_error(refusal, _INSTALL)
    for module, paths in _HOOKS.items():
        for path in paths:
            try:
                found = import_module(module)
                for name in path.split("."):
                    found = getattr_static(found, name)
            except (ImportError, AttributeError):
                raise usage_error(f"{refusal}, which has no {module}.{path}", _INSTALL) from None
    if triton.knobs.runtime.interpret:
        raise usage_error("TRITON_INTERPRET is set, so no kernel would be compiled", "unset it")


@contextmanager
def active(driver: object) -> Iterator[None]:
    """With no GPU, even asking for the driver that was active raises."""
    config = import_module("triton.runtime").driver
    backends = import_module("triton.backends").backends
    before = config._active
    config.set_active(driver)
    try:
        with patch.dict(
            backends, nvidia=replace(backends["nvidia"], driver=type(driver))
        ):  # Inductor asks there.
            yield
    finally:
        config.set_active(before)


def allocate_scratch(size: int, alignment: int) -> Any:
    """Through what the user gave `triton.set_allocator`."""
    return import_module("triton.runtime._allocation")._allocator.get()(size, alignment, 0)
