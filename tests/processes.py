"""Watch processes through /proc."""

import time
from contextlib import suppress
from pathlib import Path

import pytest


def fields(pid):
    """The state and the parent come first."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def children(parent):
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if fields(entry.name)[1] == str(parent):
                found.append(int(entry.name))
    return found


def is_gone(pid):
    """A process shows as a zombie once its first thread ends, while others may still hold its pipes."""
    try:
        status = fields(pid)
    except OSError:
        return True
    state, threads = status[0], int(status[17])
    return state == "Z" and threads <= 1


def until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.01)
    pytest.fail("it never happened")
