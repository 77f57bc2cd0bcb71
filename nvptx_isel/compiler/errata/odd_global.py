"""A global of an odd integer type is printed as `.u24`, or loses its last byte.

Upstream: llvm-project 197135, 201184.
"""

from collections.abc import Iterator

from ...ir.entities import Variable
from ...ir.types import Type
from .initialisers import rewrite_globals
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    def is_at_fault(type_: Type, variable: Variable) -> bool:
        is_integer = not type_.lanes and type_.integer_bits > 1
        return is_integer and type_.bits != 8 * subject.layout.size(type_)

    return rewrite_globals(subject, is_at_fault)


WORKAROUND = Workaround(find)
