"""Where things are kept that only save time."""

import os


def cache_folder() -> str:
    """It may be missing, or read-only."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.environ.get("NVPTX_ISEL_CACHE") or os.path.join(home, "nvptx-isel")
