"""llc's options for floating point. llvmlite passes on few of them, so the rest are written into the IR."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..ir.expressions import FAST_MATH
from ..ir.instructions import find_instructions
from ..ir.source import Edit, Source
from ..ir.symbols import Symbols
from ..ir.syntax import END, fresh_prefix, hidden
from ..options import Floats
from ..regexes import regex
from ..tables.rules import Target

_BEFORE_ATTRIBUTES = regex(r"(?:\s*(?:local_)?unnamed_addr\b)?(?:\s*addrspace\s*\([^()]*\))?")
_FUSIBLE = regex(rf"=\s*f(?:add|sub|mul){END}", re.A)
_F32_MODE = "denormal-fp-math-f32"


def set_denormal_mode(symbols: Symbols, mode: str | None) -> Iterator[Edit]:
    """As in llc, a function's own mode wins."""
    for function in symbols.functions if mode else ():
        if hidden(_F32_MODE) not in function.attributes and "denormal_fpenv" not in function.attributes:
            found = _BEFORE_ATTRIBUTES.match(symbols.source.masked, function.parameters_end)
            at = found.end() if found else function.parameters_end
            yield at, at, f' "{_F32_MODE}"="{mode},{mode}"'


def contracted(source: Source, floats: Floats) -> Source:
    if floats.contract == "fast" and floats.fma_level != 0:
        return source.edited(
            [(found.end(), found.end(), " contract") for found in _FUSIBLE.finditer(source.masked)]
        )
    if floats.contract == "off" and source.may_have("fmuladd"):
        return source.edited(_unfused(source))
    return source


def _unfused(source: Source) -> Iterator[Edit]:
    prefix = fresh_prefix(source.text, "product")
    for call in find_instructions(Symbols(source), "call"):
        if call.expression.tail.startswith("@llvm.fmuladd.") and len(call.expression.operands) == 3:
            (type_, a), (_, b), (_, c) = call.expression.operands
            flags = " ".join(re.findall(rf"\b(?:{FAST_MATH})\b", call.expression.flags))
            product = f"%{prefix}{call.at}"
            yield call.replaced(
                f"{product} = fmul {flags} {type_} {a}, {b}", f"fadd {flags} {type_} {product}, {c}"
            )


def float_settings(floats: Floats) -> dict[str, str]:
    fuses = 2 if floats.contract == "fast" else None
    values = {
        "nvptx-fma-level": fuses if floats.fma_level is None else floats.fma_level,
        "nvptx-prec-divf32": floats.prec_divf32,
        "nvptx-prec-sqrtf32": floats.prec_sqrtf32,
    }
    return {name: str(int(value)) for name, value in values.items() if value is not None}


def reflection(source: Source, target: Target, floats: Floats) -> dict[str, int]:
    """What `__nvvm_reflect` answers. LLVM 22 would name the target that stands in, and know one mode only."""

    def flag(name: str) -> bool | None:
        found = re.search(rf'!"{name}"\s*,\s*i32\s+(\d+)', source.text)
        return found[1] != "0" if found else None

    flushes = flag("nvvm-reflect-ftz")
    if floats.denormal_f32:
        flushes = floats.denormal_f32 == "preserve-sign"
    elif flushes is None:
        flushes = bool(re.search(r'"denormal-fp-math(?:-f32)?"\s*=\s*"preserve-sign', source.text))
    is_precise = flag("nvvm-reflect-prec-sqrt") if floats.prec_sqrtf32 is None else floats.prec_sqrtf32
    return {
        "__CUDA_ARCH": target.sm * 10,
        "__CUDA_FTZ": int(flushes),
        "__CUDA_PREC_SQRT": int(bool(is_precise)),
    }
