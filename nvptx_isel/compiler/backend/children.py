"""Every child process that is alive, so that none outlives the host."""

import atexit
import os
from typing import Protocol


class Child(Protocol):
    def stop(self) -> object: ...


living: set[Child] = set()
"""A child is listed from its start until its `stop`."""

_inherited: list[Child] = []


def stop_all() -> None:
    for child in list(living):
        child.stop()


def _disown() -> None:
    """In a forked host the children are still its parent's. Even freeing one would touch its pipes."""
    _inherited.extend(living)
    living.clear()


atexit.register(stop_all)
os.register_at_fork(after_in_child=_disown)
