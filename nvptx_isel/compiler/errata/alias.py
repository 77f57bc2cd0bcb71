"""An alias of a kernel or of a variable aborts LLVM (llvm-project 213504), and so does a weak one.

A local alias gives way to what it stands for. Any other takes the place of a local aliasee.
"""

from collections.abc import Iterator

from ...ir.entities import Alias, Function, Symbol
from ...ir.module import Module
from ...ir.source import Edit
from .subject import Repair, Subject, Workaround

_WEAK = "weak", "weak_odr", "linkonce", "linkonce_odr"
_MOST_STEPS = 256


def find(subject: Subject) -> Iterator[Repair]:
    module = subject.module
    renamed: dict[str, str] = {}
    repairs: list[Repair] = []
    for alias in module.aliases:
        aliasee = _final(module, alias)
        is_of_an_alias = any(isinstance(module.symbols.get(one), Alias) for one in alias.aliasee.globals())
        if alias.is_local and (aliasee or not is_of_an_alias):
            renamed[alias.name] = aliasee.name if aliasee else alias.aliasee.text
            repairs.append(Repair(alias.name_span, [alias.span.replaced("")]))
        elif isinstance(aliasee, Function) and not module.is_kernel(aliasee) and not alias.has(*_WEAK):
            continue
        elif aliasee and aliasee.is_local and aliasee.name not in renamed:
            renamed[aliasee.name] = alias.name
            repairs.append(Repair(alias.name_span, list(_in_its_place(alias, aliasee))))
        else:
            message = (
                f"PTX has no such alias as {alias.name[:200]}: only a device function can have two names"
            )
            raise subject.refusal(message, alias.name_span, "export one name, and make the other internal")
    if repairs:
        uses = [
            span.replaced(renamed.get(renamed[name], renamed[name])) for name, span in module.uses(renamed)
        ]
        yield repairs[0]._replace(edits=[*repairs[0].edits, *uses])
        yield from repairs[1:]


def _final(module: Module, alias: Alias) -> Symbol | None:
    """What a chain of aliases ends in, unless an expression is on the way."""
    symbol: Symbol | None = alias
    for _ in range(_MOST_STEPS):
        if not isinstance(symbol, Alias):
            return symbol
        symbol = module.symbols.get(symbol.aliasee.text)
    return None


def _in_its_place(alias: Alias, aliasee: Symbol) -> Iterator[Edit]:
    linkage = " ".join(word.name for word in alias.words if word.name in _WEAK)
    yield alias.span.replaced("")
    yield aliasee.name_span.replaced(alias.name)
    yield from (word.span.replaced(linkage) for word in aliasee.words if word.name in ("internal", "private"))


WORKAROUND = Workaround(find)
