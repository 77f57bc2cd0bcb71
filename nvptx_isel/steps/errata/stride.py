"""Strength reduction takes one address for another plus a step, though the index wraps.

Upstream: llvm-project 204278.
"""

from collections.abc import Iterator

from .common import Repair, Subject, Workaround
from .wrapping import wrapping_indices


def find(subject: Subject) -> Iterator[Repair]:
    for address in wrapping_indices(subject, needs_constant=False):
        if subject.source.masked.count("getelementptr", address.function.start, address.function.end) > 1:
            yield Repair(address.at)


WORKAROUND = Workaround(find, settings={"opt-disable": "slsr"})
