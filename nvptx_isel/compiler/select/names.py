"""Names that PTX cannot spell, or keeps for itself."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...ir.entities import Alias, Function, Symbol, Variable
from ...ir.module import Module
from ...ir.types import SHARED
from ...ir.values import bare_name

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

_IDENTIFIER = re.compile(r"[a-zA-Z][\w$]*|[_$][\w$]+", re.A)
# ptxas refuses the first few. LLVM makes up the rest inside a function, where they would hide a symbol.
_TAKEN = re.compile(
    r"WARP_SZ|function_name|inlined_at|A7"
    r"|(?:param|retval|func_retval|__local_depot|prototype_)\d+|\w+_param_\d+|\$L__\w+",
    re.A,
)
_MAY_BE_DROPPED = "internal", "private", "linkonce", "linkonce_odr", "available_externally"


def printed_name(symbol: Symbol) -> str:
    """LLVM mends most characters of a local name itself, and names an unnamed symbol."""
    name = bare_name(symbol.name).removeprefix("\x01")
    if symbol.name[1:].isdecimal():
        return f"__unnamed_{name}"
    return re.sub(r"[^\w$]", "_$_", name, flags=re.A) if symbol.is_local else name


def unspellable(module: Module) -> Iterator[Symbol]:
    for symbol in module.symbols.values():
        name = printed_name(symbol)
        if not name.startswith(("llvm.", "nvvm.")) and (
            not _IDENTIFIER.fullmatch(name) or _TAKEN.fullmatch(name)
        ):
            yield symbol


def is_looked_up(module: Module, symbol: Symbol) -> bool:
    """Whether a host may ask for it by name."""
    if isinstance(symbol, Alias):
        aliasee = module.symbols.get(next(symbol.aliasee.globals(), ""))
        is_a_device_function = isinstance(aliasee, Function) and not module.is_kernel(aliasee)
        return not symbol.is_local and not is_a_device_function
    if isinstance(symbol, Variable):
        return symbol.space != SHARED and not symbol.has(*_MAY_BE_DROPPED)
    return isinstance(symbol, Function) and module.is_kernel(symbol)


def name_mistakes(module: Module) -> Iterator[Diagnostic]:
    for symbol in unspellable(module):
        if is_looked_up(module, symbol):
            offer = re.sub(r"[^\w$]", "_", printed_name(symbol), flags=re.A)
            while (
                not _IDENTIFIER.fullmatch(offer) or _TAKEN.fullmatch(offer) or f"@{offer}" in module.symbols
            ):
                offer = f"_{offer}_"
            message = f"PTX cannot have the name {symbol.name[:200]}, by which the host would look it up"
            yield module.report("unsupported", message, symbol.name_span, help=[f"call it @{offer[:200]}"])
