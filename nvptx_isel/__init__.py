"""Compile LLVM IR with NVIDIA TMA intrinsics to PTX. `api.__all__` and `nvptx_isel.builder` are public."""

from importlib import import_module
from typing import TYPE_CHECKING

from .version import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from .api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The library loads on first use, so that the command can start LLVM before anything else."""
        api = import_module(".api", __name__)
        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]
