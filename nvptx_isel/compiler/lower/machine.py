"""What the worker is told about the target and the options."""

from collections.abc import Sequence

from ...ir.emitter import Names
from ...ir.entities import Function
from ...ir.module import Module
from ...ir.source import Edit
from ...tables.rules import Target
from ..options import Options
from ..select.header import triple_of
from ..select.refusals import REFLECT
from ..select.target import Selected
from .floats import flushes_denormals

NEWEST_PTX = 90
"""LLVM 22 knows no later version. The header of the finished PTX may name one."""


def stand_in(target: Target, version: int) -> tuple[str, str]:
    """The processor and features with which LLVM 22 compiles for a target."""
    return target.compile_as, f"+ptx{min(version, NEWEST_PTX)}"


def machine(selected: Selected, target: Target, version: int, options: Options) -> tuple[str, str, str, int]:
    return triple_of(selected.module, options.triple), *stand_in(target, version), int(options.opt)


def settings(selected: Selected, target: Target, options: Options) -> dict[str, str]:
    """The options of LLVM that are set for every module, so that none can leak into the next."""
    chosen = {"nvptx-short-ptr": selected.short_ptr, "verify-machineinstrs": options.verify_machineinstrs}
    answers = {}
    if options.libraries or any(name in selected.module.callers for name in REFLECT):
        answers = _reflection(selected.module, target, options)
    return {name: str(int(bool(value))) for name, value in chosen.items()} | {
        f"nvvm-reflect-add={name}": str(answer) for name, answer in answers.items()
    }


def float_settings(options: Options) -> dict[str, str]:
    values = {
        "nvptx-fma-level": 2 if options.fp_contract == "fast" else options.fma_level,
        "nvptx-prec-divf32": options.prec_divf32,
        "nvptx-prec-sqrtf32": options.prec_sqrtf32,
    }
    return {name: str(int(value)) for name, value in values.items() if value is not None}


def _reflection(module: Module, target: Target, options: Options) -> dict[str, int]:
    """What `__nvvm_reflect` answers. LLVM 22 would name the target that stands in, and know one mode only.

    The answer is one for the whole module, and a function that may flush denormals need not.
    """
    flushes = module.flag("nvvm-reflect-ftz")
    if options.denormal_fp_math or options.denormal_fp_math_f32 or flushes is None:
        flushes = all(flushes_denormals(module, function, options) for function in module.functions)
    is_precise = (
        module.flag("nvvm-reflect-prec-sqrt") if options.prec_sqrtf32 is None else options.prec_sqrtf32
    )
    return {
        "__CUDA_ARCH": target.sm * 10,
        "__CUDA_FTZ": int(bool(flushes)),
        "__CUDA_PREC_SQRT": int(is_precise is None or bool(is_precise)),
    }


def reference_to(module: Module, functions: Sequence[Function]) -> list[Edit]:
    """A global that takes their addresses, and is not printed."""
    if not functions:
        return []
    pointers = ", ".join(f"ptr {function.name}" for function in functions)
    contents = f'[{len(functions)} x ptr] [{pointers}], section "llvm.metadata"'
    return [module.appended(f"{Names(module, 'kept').new('@')} = appending global {contents}")]


def kernels_kept(module: Module) -> list[Edit]:
    """LLVM's passes would drop a kernel that need not be exported, though the host calls it."""
    droppable = "internal", "private", "linkonce", "linkonce_odr"
    return reference_to(module, [kernel for kernel in module.kernels if kernel.has(*droppable)])
