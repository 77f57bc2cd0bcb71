"""What stands outside a module's functions: its triple, its data layout, and references to keep."""

import re
from typing import TYPE_CHECKING, NamedTuple

from ..regexes import regex
from .source import Edit, Source
from .symbols import Function, Symbols
from .syntax import START, fresh_prefix, unmask

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic

TRIPLE = "nvptx64-nvidia-cuda"
ONLY_64_BITS = "32-bit nvptx is not supported: current CUDA runs 64-bit code only"

_DEFINITION = regex(rf'target(?<={START}target)\s+(triple|datalayout)\s*=\s*("[^"]*")')
_LAYOUT = "e-{}-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
_POINTERS = {False: "p6:32:32", True: "p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32"}


class Header(NamedTuple):
    triple: str
    edits: list[Edit]
    """They give the module the triple and the layout of the machine that compiles it, as llc does."""
    diagnostics: list["Diagnostic"]


def usable_triple(text: str) -> str | None:
    """The triple to compile for; None if `text` is for another machine."""
    if text in ("", "nvptx64") or text.startswith("unknown"):
        return TRIPLE
    return text if re.fullmatch(r"nvptx64(-[\w.]*){1,3}", text, re.A) else None


def read_header(source: Source, override: str | None, short_ptr: bool) -> Header:
    definitions = list(_DEFINITION.finditer(source.masked))
    triple, diagnostics = override, []
    for found in definitions:
        text = unmask(found[2][1:-1])
        if found[1] == "datalayout":
            if text and bool(re.search(r"(?:^|-)p3:32", text)) != short_ptr:
                diagnostics.append(_layout_warning(source, found, short_ptr))
        elif not override and not (triple := usable_triple(text)):
            is_32_bit = text.partition("-")[0] == "nvptx"
            message = ONLY_64_BITS if is_32_bit else f"the module is for {text[:80]}, not for NVPTX"
            diagnostics.append(
                source.report("triple", message, found.span(2), help=[f"generate it for {TRIPLE}"])
            )
    values = {"datalayout": _LAYOUT.format(_POINTERS[short_ptr]), "triple": triple or TRIPLE}
    edits = [(*found.span(2), f'"{values[found[1]]}"') for found in definitions]
    present = {found[1] for found in definitions}
    edits.append((0, 0, "".join(f'target {key} = "{values[key]}"\n' for key in values if key not in present)))
    return Header(values["triple"], edits, diagnostics)


def _layout_warning(source: Source, found: re.Match[str], short_ptr: bool) -> "Diagnostic":
    given, used = (64, 32) if short_ptr else (32, 64)
    message = f"the data layout has {given}-bit shared pointers, but they are compiled as {used}-bit"
    advice = f"{'drop' if short_ptr else 'pass'} --nvptx-short-ptr, so that sizes and offsets agree"
    return source.report("data-layout", message, found.span(2), help=[advice])


def reference_to(source: Source, functions: list[Function]) -> Edit:
    """A global that takes their addresses, and is not printed."""
    pointers = [f"ptr {source.text[slice(*function.name_span)]}" for function in functions]
    name, type_ = fresh_prefix(source.text, "kept"), f"[{len(pointers)} x ptr]"
    text = f'@{name} = appending global {type_} [{", ".join(pointers)}], section "llvm.metadata"\n'
    return len(source.text), len(source.text), text


def with_kernels_kept(source: Source) -> Source:
    """LLVM would drop an internal kernel, which only the host calls."""
    kernels = Symbols(source).kernels
    return source.edited([reference_to(source, kernels)]) if kernels else source
