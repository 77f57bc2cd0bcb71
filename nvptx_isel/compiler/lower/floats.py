"""llc's options for floating point. llvmlite passes on few of them, so the rest are written into the IR."""

from collections.abc import Iterator
from typing import NamedTuple

from ...ir.emitter import Emitter, Names
from ...ir.entities import Function
from ...ir.instructions import Instruction
from ...ir.module import Module
from ...ir.source import Edit
from ...ir.types import FLOAT, GENERIC, GLOBAL, Type
from ..analysis.slots import is_to_a_slot
from ..options import Options

_F32_MODE = '"denormal-fp-math-f32"'
_MODE = '"denormal-fp-math"'
MODE_ATTRIBUTES = _F32_MODE, _MODE
_IGNORES_MODE = "!atomic.ignore.denormal.mode"


def set_denormal_modes(module: Module, options: Options) -> Iterator[Edit]:
    """As in llc, a function's own mode wins."""
    for name, mode in (_MODE, options.denormal_fp_math), (_F32_MODE, options.denormal_fp_math_f32):
        for function in module.functions if mode else ():
            if not module.attribute(function, name):
                yield function.attributes_span.followed(f' {name}="{mode},{mode}"')


class DenormalMode(NamedTuple):
    """Each is `ieee`, `dynamic`, `preserve-sign` or `positive-zero`."""

    output: str
    input: str


def read_mode(text: str) -> DenormalMode:
    output, _, input_ = text.partition(",")
    return DenormalMode(output or "ieee", input_ or output or "ieee")


def denormal_mode(
    module: Module, function: Function, type_: Type, options: Options | None = None
) -> DenormalMode:
    """Of a function for a float type, once any options have set their modes."""
    sources = [(_MODE, options and options.denormal_fp_math)]
    if type_ == FLOAT:
        sources.insert(0, (_F32_MODE, options and options.denormal_fp_math_f32))
    for name, option in sources:
        if attribute := module.attribute(function, name):
            return read_mode(attribute.value)
        if option:
            return read_mode(option)
    return read_mode("")


def flushes_denormals(module: Module, function: Function, options: Options | None = None) -> bool:
    """Whether it gets the `.ftz` instructions, which flush both inputs and results of type float."""
    mode = denormal_mode(module, function, FLOAT, options)
    return mode.output == "preserve-sign" and mode.input != "ieee"


def exact_float_sums(module: Module, options: Options, names: Names) -> Iterator[Edit]:
    """Without `allow_ftz_atomics`, a sum that would flush becomes a difference, which is a loop."""
    for access in () if options.allow_ftz_atomics else flushing_sums(module, options):
        emit = Emitter(names)
        negated = emit.define(FLOAT, f"fneg {access.operands[1]}")
        yield access.before(*emit.lines)
        yield access.with_flags([*access.flags[:-1], "fsub"])
        yield access.with_operand(1, negated)


def flushing_sums(module: Module, options: Options) -> Iterator[Instruction]:
    """Each `atomicrmw fadd` whose `atom` may flush denormals that its function keeps."""
    for function, access in module.instructions("atomicrmw"):
        if access.flags[-1] != "fadd" or access.type != FLOAT or _IGNORES_MODE in access.attachments:
            continue
        is_global = access.pointer.type.space in (GENERIC, GLOBAL) and not is_to_a_slot(
            function, access.pointer
        )
        if is_global and not flushes_denormals(module, function, options):
            yield access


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
