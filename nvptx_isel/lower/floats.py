"""llc's options for floating point. llvmlite passes on few of them, so the rest are written into the IR."""

from collections.abc import Iterator

from ..ir.emitter import Emitter, Names
from ..ir.entities import Function
from ..ir.module import Module
from ..ir.source import Edit
from ..options import Options

_F32_MODE, _MODE = '"denormal-fp-math-f32"', '"denormal-fp-math"'


def set_denormal_modes(module: Module, options: Options) -> Iterator[Edit]:
    """As in llc, a function's own mode wins."""
    for name, mode in (_MODE, options.denormal_fp_math), (_F32_MODE, options.denormal_fp_math_f32):
        for function in module.functions if mode else ():
            if not module.attribute(function, name):
                yield function.attributes_span.followed(f' {name}="{mode},{mode}"')


def flushes_denormals(module: Module, function: Function, options: Options | None = None) -> bool:
    """Whether its results of type float are flushed to zero, once any options have set their modes."""
    own, general = module.attribute(function, _F32_MODE), module.attribute(function, _MODE)
    modes = [
        own.value if own else None,
        options.denormal_fp_math_f32 if options else None,
        general.value if general else None,
        options.denormal_fp_math if options else None,
    ]
    return next(filter(None, modes), "").startswith("preserve-sign")


def contracted(module: Module, options: Options) -> Iterator[Edit]:
    if options.fp_contract == "fast":
        for function in module.functions:
            yield from function.body.flagged(["fadd", "fsub", "fmul"], "contract")
    elif options.fp_contract == "off":
        names = Names(module, "product")
        for _, call in module.calls("@llvm.fmuladd."):
            if len(call.operands) == 3:
                emit, flags, (a, b, c) = Emitter(names), " ".join(call.flags), call.operands
                yield emit.in_place_of(
                    call, emit.binary(f"fadd {flags}", emit.binary(f"fmul {flags}", a, b), c)
                )
