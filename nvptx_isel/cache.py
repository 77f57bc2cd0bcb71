"""Where things are kept that only save time."""

import os
import sys

_is_silent = False


def cache_folder() -> str:
    """It may be missing, or read-only."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.environ.get("NVPTX_ISEL_CACHE") or os.path.join(home, "nvptx-isel")


def announce(work: str) -> None:
    """Tell the user why a first start is slow."""
    if not _is_silent:
        sys.stderr.write(f"nvptx-isel: {work}, once for this machine\n")


def silence_announcements() -> None:
    """For a command whose standard error is one JSON document."""
    global _is_silent
    _is_silent = True
