"""Build the thin C and C++ libraries that other programs must load, once, with the user's own compiler."""

import atexit
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .cache import announce, cache_folder
from .diagnostics import usage_error

WARNINGS = "-Wall", "-Werror"
"""The tests build with these too."""


def find_compiler(variable: str, names: Sequence[str], purpose: str) -> str:
    """`variable` is the one of the environment that may name it."""
    found = next(
        filter(None, map(shutil.which, [os.environ[variable]] if os.environ.get(variable) else names)), None
    )
    if not found:
        raise usage_error(
            f"{purpose} needs a compiler, and there is no {os.environ.get(variable) or names[0]}",
            f"install one, or set {variable}",
        )
    return found


def built_folder(name: str, sources: Mapping[str, str], key: object, build: Callable[[Path], None]) -> Path:
    """The folder in the cache where some sources have been written and built.

    It appears whole or not at all.
    """
    digest = hashlib.sha256(repr([sorted(sources.items()), key]).encode()).hexdigest()[:24]
    final = Path(cache_folder(), f"{name}-{digest}")
    if final.is_dir():
        return final
    announce(f"building {name}")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=final.parent))
    except OSError:  # Without a cache it serves this process alone.
        final = folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for file, text in sources.items():
        (folder / file).write_text(text)
    build(folder)
    try:
        folder.rename(final)
    except OSError:  # Another process has built it meanwhile.
        return final if final.is_dir() else folder
    return final


def run_step(command: Sequence[str | Path], folder: Path, failure: str) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise usage_error(
            failure, *(result.stderr.strip().splitlines()[-8:] or [f"its exit status is {result.returncode}"])
        )
