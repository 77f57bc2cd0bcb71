"""Read a program, and find its kernels."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache

from ..compiled import Compiled
from ..diagnostics import did_you_mean, listed, usage_error
from ..files import read_file
from ..limits import MAX_INPUT_BYTES
from ..ptx.module import Module
from ..validate.module import mistakes
from .base.faults import Fault, Places, Site
from .places import SourcePlaces
from .program.kernel import Kernel
from .runtime.settings import KernelFault

Program = Compiled | str | os.PathLike[str]
_parsed = lru_cache(maxsize=32)(Module)


def parameter_types(program: Program) -> Mapping[str, Sequence[str]]:
    """For each kernel, those of the IR. PTX tells only some of them."""
    return program.parameter_types if isinstance(program, Compiled) else {}


def read_program(program: Program, name: str = "<ptx>") -> tuple[Module, SourcePlaces]:
    if isinstance(program, os.PathLike):
        name = os.fsdecode(program)
        program = read_file(name, name).decode("utf-8-sig", "replace")
    if not isinstance(program, Compiled | str):
        raise TypeError(f"the program must be a Result, PTX text or a path, not {type(program).__name__}")
    text = program if isinstance(program, str) else program.ptx
    if len(text) > MAX_INPUT_BYTES:
        raise usage_error(f"{name} is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB")
    module = _parsed(text.removeprefix("\ufeff"))
    _check_program(module)
    return module, SourcePlaces(module, name, None if isinstance(program, str) else program.find_ir_lines)


def _check_program(module: Module) -> None:
    if module.is_cut_short:
        raise usage_error("the PTX ends inside a function")
    if not module.kernels or not module.target:
        advice = "a program is PTX: compile LLVM IR first, and give a file as a Path"
        raise usage_error(f"the program has no {'.target' if module.kernels else 'kernel'}", advice)
    if module.settings.get("address_size") != "64":
        raise usage_error("the PTX must have .address_size 64")


def _kernel_name(module: Module, wanted: str | None) -> str:
    names = [kernel.name for kernel in module.kernels]
    if wanted is None and len(names) > 1:
        raise usage_error(
            "the program has several kernels", f"name one as kernel: {listed(names[:20], 'or')}"
        )
    if wanted is not None and wanted not in names:
        hints = did_you_mean(str(wanted), names) or [f"it has {listed(names[:20])}"]
        raise usage_error(f"the program has no kernel {wanted!r}", *hints)
    return wanted or names[0]


def _invalid(module: Module, kernel: str) -> list[Fault]:
    """What ptxas would refuse in a kernel, or in a function that it may call."""
    used = module.reachable(kernel)
    faults = []
    for one in mistakes(module, [function for name, function in module.functions.items() if name in used]):
        site = (
            Site(one.function.name, one.number, one.function.body.statements[one.number])
            if one.function
            else None
        )
        faults.append(Fault(one.code, one.message, help=one.help, site=site))
    return faults


@lru_cache(maxsize=64)
def _decoded(module: Module, name: str, is_assembled: bool, is_from_triton: bool) -> Kernel | list[Fault]:
    try:
        return (not is_assembled and _invalid(module, name)) or Kernel(
            module, module.functions[name], is_from_triton
        )
    except Fault as fault:
        return [fault.with_traceback(None)]


def find_kernel(
    module: Module,
    places: Places,
    name: str | None,
    *,
    is_assembled: bool = False,
    is_from_triton: bool = False,
) -> Kernel:
    """`is_assembled` says that ptxas has taken the module."""
    found = _decoded(module, _kernel_name(module, name), is_assembled, is_from_triton)
    if isinstance(found, list):
        raise KernelFault(*map(places.diagnostic, found))
    return found
