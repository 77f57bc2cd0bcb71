"""An initialised global that is one `half` or `bfloat` aborts LLVM."""

from collections.abc import Iterator

from ...ir.entities import Variable
from ...ir.types import Type
from .initialisers import has_contents, rewrite_globals
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    def is_at_fault(type_: Type, variable: Variable) -> bool:
        return type_ == variable.type and type_ in ("half", "bfloat") and has_contents(variable)

    return rewrite_globals(subject, is_at_fault)


WORKAROUND = Workaround(find)
