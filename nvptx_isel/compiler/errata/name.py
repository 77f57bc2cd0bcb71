"""A name that PTX cannot spell, or reserves, is printed as it is (llvm-project 173018 mends one kind).

The new name depends on the old one alone, so modules that are compiled apart still link.
"""

import re
from collections.abc import Iterator

from ...ir.values import bare_name
from ..select.names import is_looked_up, unspellable
from .subject import Repair, Subject, Workaround


def respelt(name: str) -> str:
    data = bare_name(name).removeprefix("\x01").encode("utf-8", "surrogateescape")
    return "@_$" + re.sub(rb"\W", lambda byte: b"$%02X" % byte[0][0], data).decode() + "$"


def find(subject: Subject) -> Iterator[Repair]:
    module = subject.module
    symbols = [symbol for symbol in unspellable(module) if not is_looked_up(module, symbol)]
    edits = {symbol.name: [symbol.name_span.replaced(respelt(symbol.name))] for symbol in symbols}
    for name, span in module.uses(edits) if edits else ():
        edits[name].append(span.replaced(respelt(name)))
    for symbol in symbols:
        comdat = module.appended(
            f"${respelt(symbol.name)[1:]} = comdat any"
        )  # A bare `comdat` names its owner.
        yield Repair(symbol.name_span, [*edits[symbol.name], comdat])


WORKAROUND = Workaround(find)
