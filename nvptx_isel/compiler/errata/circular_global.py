"""Initialisers that refer to each other, or one that refers to itself, abort LLVM (llvm-project 197838).

Each reference that closes a circle goes to a stand-in, which is printed under the same name and is not
declared. PTX needs a declaration only of a variable that is defined further down.
"""

from collections.abc import Iterator

from ...ir.entities import Variable
from ...ir.module import Module
from ...ir.types import CONSTANT
from ...ir.values import quote
from ..select.names import printed_name
from .initialisers import pieces
from .subject import Repair, Subject, Workaround

_ADDRESS_BYTES = 8


def find(subject: Subject) -> Iterator[Repair]:
    module = subject.module
    for target, users in _back_references(module).items():
        stand_in = "@" + quote(f"\x01{printed_name(target)}")
        declaration = f'external addrspace({target.space}) global {target.type}, section "llvm.metadata"'
        edits = [module.appended(f"{stand_in} = {declaration}")]
        for user in users:
            edits += (span.replaced(stand_in) for _, span in module.uses([target.name], user))
        if users != [target]:
            edits.append(module.appended(f"module asm {quote(_forward_declaration(subject, target))}"))
        yield Repair(target.name_span, edits)


def _referred_to(module: Module, variable: Variable) -> Iterator[Variable]:
    return (module.variables[name] for name in variable.references if name in module.variables)


def _back_references(module: Module) -> dict[Variable, list[Variable]]:
    """For each variable at which a depth-first search closes a circle, those that lead back to it."""
    found: dict[Variable, list[Variable]] = {}
    visited: set[Variable] = set()
    for root in sorted(module.variables.values(), key=lambda variable: variable.is_local):
        if root in visited:
            continue
        visited.add(root)
        path = {root: _referred_to(module, root)}
        while path:
            user = next(reversed(path))
            target = next(path[user], None)
            if target is None:
                del path[user]
            elif target in path:
                found.setdefault(target, []).append(user)
            elif target not in visited:
                visited.add(target)
                path[target] = _referred_to(module, target)
    return found


def _forward_declaration(subject: Subject, variable: Variable) -> str:
    """ptxas wants the very type that LLVM will print for the definition."""
    if variable.is_local:
        message = f"{variable.name[:200]} and another variable hold each other's address"
        advice = (
            "PTX can declare only an exported variable ahead: export it, or store the address at run time"
        )
        raise subject.refusal(message, variable.name_span, advice)
    shape = subject.layout.shape(variable.type)
    assert shape and variable.initialiser
    name = printed_name(variable)
    placed = pieces(subject.layout, variable.initialiser)
    addresses = [offset for offset, piece in placed if not isinstance(piece, bytes)]
    if variable.type.bits or variable.type.space is not None:
        declarator = f".u64 {name}"
    elif any(offset % _ADDRESS_BYTES for offset in [*addresses, shape.size]):
        declarator = f".u8 {name}[{shape.size}]"
    else:
        declarator = f".u64 {name}[{shape.size // _ADDRESS_BYTES}]"
    space = "const" if variable.space == CONSTANT else "global"
    return f".extern .{space} .align {variable.align or shape.align} {declarator};"


WORKAROUND = Workaround(find)
