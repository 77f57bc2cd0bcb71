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
    try:
        return fields(pid)[0] == "Z"
    except OSError:
        return True


def until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.01)
    pytest.fail("it never happened")
