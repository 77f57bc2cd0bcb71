"""Strength reduction takes one address for another plus a step, though the index wraps.

Upstream: llvm-project 204278.
"""

from collections.abc import Iterator

from .subject import Repair, Subject, Workaround
from .wrapping import hide


def find(subject: Subject) -> Iterator[Repair]:
    """In our own worker the pass is off for every module, so there is no trigger to miss."""
    for function, address in subject.module.instructions("getelementptr") if subject.is_portable else ():
        for position, index in enumerate(address.operands):
            if position and index.type.bits < subject.layout.bits(address.pointer.type.scalar):
                yield from hide(subject, function.body, address, position, "nsw")


WORKAROUND = Workaround(find, is_last=True)
