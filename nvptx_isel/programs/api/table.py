"""The table of entry points, from which the libraries and the reference page are made.

A handler takes the context, and then the arguments of the call, as far as it needs them. `int` stands for any
of 64 bits. It returns nothing for success, or raises `CudaError`.
"""

import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple, NewType, TypeVar

from ...diagnostics import CompileError, about_file
from ..context import Context

Int32 = NewType("Int32", int)
UInt32 = NewType("UInt32", int)
Handler = TypeVar("Handler", bound=Callable[..., int | None])


class Dim3(NamedTuple):
    x: int
    y: int
    z: int


class Entry(NamedTuple):
    handler: Callable[..., int | None]
    parameters: dict[str, object]
    """Those that come from the call, with their types."""
    fixed: dict[str, object]
    needs_the_device: bool
    """Whether it fails once a kernel has."""


ENTRIES: dict[str, Entry] = {}


def serves(*names: str, needs_the_device: bool = True, **fixed: object) -> Callable[[Handler], Handler]:
    """`fixed` has values for the handler's parameters that these entry points do not have."""

    def enter(handler: Handler) -> Handler:
        own = list(inspect.signature(handler).parameters.values())[1:]
        parameters = {
            one.name: one.annotation for one in own if one.name not in fixed and one.kind != one.KEYWORD_ONLY
        }
        ENTRIES.update(dict.fromkeys(names, Entry(handler, parameters, fixed, needs_the_device)))
        return handler

    return enter


@cache
def exported_names() -> list[str]:
    """All that CUDA has, so that a program which never calls what we lack still starts."""
    of_cuda = (Path(__file__).parent / "names.txt").read_text().partition("\n")[2].split()
    return sorted({*of_cuda, *ENTRIES})


def is_of_runtime(name: str) -> bool:
    return name.startswith(("cuda", "__"))


def without_stream_suffix(name: str) -> str:
    """The suffix says that stream 0 is the thread's own."""
    return name.removesuffix("_ptsz").removesuffix("_ptds")


def lacking(context: Context, what: str) -> CompileError:
    advice = "docs/reference/cuda.md lists the entry points that run"
    return CompileError(
        about_file(context.program, "run-unsupported", f"the emulator does not have {what}", help=[advice])
    )
