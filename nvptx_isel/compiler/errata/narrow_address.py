"""In an aggregate's initialiser an address takes eight bytes, whatever its width (llvm-project 201217)."""

from collections.abc import Iterator

from ...ir.values import Value
from .initialisers import as_bytes, pieces
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    layout = subject.layout
    for variable in subject.module.variables.values():
        whole = variable.initialiser
        if whole and not variable.name.startswith("@llvm.") and any(whole.globals()):
            addresses = (piece for _, piece in pieces(layout, whole) if isinstance(piece, Value))
            if any(layout.bits(one.type) != 64 and one is not whole for one in addresses):
                yield from as_bytes(subject, variable)


WORKAROUND = Workaround(find)
