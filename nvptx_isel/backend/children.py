"""Every child process that is alive, so that none outlives the host."""

from __future__ import annotations

import atexit
import os


class Child:
    """A process that is listed from its start until `stop`."""

    def stop(self) -> object:
        raise NotImplementedError

    def forget(self) -> object:
        """Let go of the process without ending it."""
        raise NotImplementedError


living: set[Child] = set()


def stop_all() -> None:
    for child in list(living):
        child.stop()


def _forget_all() -> None:
    """In a forked host the children are still its parent's."""
    for child in list(living):
        child.forget()


atexit.register(stop_all)
os.register_at_fork(after_in_child=_forget_all)
