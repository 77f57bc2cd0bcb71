"""A constant is moved out of an index that wraps (llvm-project 183402, 225195)."""

from collections.abc import Iterator

from .common import Repair, Subject, Workaround
from .wrapping import wrapping_indices


def find(subject: Subject) -> Iterator[Repair]:
    return (Repair(address.at) for address in wrapping_indices(subject, needs_constant=True))


WORKAROUND = Workaround(find, settings={"disable-separate-const-offset-from-gep": "1"})
