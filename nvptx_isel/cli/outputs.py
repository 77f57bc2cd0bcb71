"""Where each result goes, and that it takes the place of no input."""

import os
import stat
from collections import Counter
from collections.abc import Iterable

from ..diagnostics import usage_error
from ..files import STANDARD, open_descriptor

_EXTENSIONS = {"ptx": ".ptx", "llvm": ".ll", "inline-asm": ".ll", "cubin": ".cubin"}


def plan(files: list[str], output: str | None, emit: str) -> list[str]:
    """The destination of each input."""
    if output is None or output == STANDARD:
        if len(files) > 1:
            raise usage_error("several inputs need a directory for their outputs", "pass -o DIR")
        if emit == "cubin" and os.isatty(1):
            raise usage_error("a cubin is not for a terminal", "pass -o FILE")
        return [STANDARD]
    if len(files) == 1 and not (os.path.isdir(output) or output.endswith(os.sep)):
        return [output]
    if os.path.exists(output) and not os.path.isdir(output):
        raise usage_error(f"{output} is not a directory", "with several inputs, -o names a directory")
    return [os.path.join(output, name) for name in _distinct_names(files, _EXTENSIONS[emit])]


def _identity(path: str, standard: int) -> tuple[int, int] | None:
    """What every name of one regular file has in common. `-` is the descriptor `standard`."""
    try:
        status = os.stat(standard if path == STANDARD else path)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def is_in_place(file: str, destination: str) -> bool:
    """Whether an output takes the place of its own input. An open stream would only be added to."""
    if destination == STANDARD or open_descriptor(destination) is not None:
        return False
    identity = _identity(file, 0)
    return identity is not None and identity == _identity(destination, 1)


def protect(read: Iterable[str], destinations: Iterable[str], advice: str = "choose another -o") -> None:
    """Refuse to write to a file that is read, or twice to one file, under whatever names."""
    taken = {_identity(file, 0): "on standard input" if file == STANDARD else file for file in read}
    written: dict[tuple[int, int], str] = {}
    for destination in destinations:
        identity = _identity(destination, 1)
        if identity is None:
            continue
        if identity in taken:
            raise usage_error(f"the output would overwrite the input {taken[identity]}", advice)
        if identity in written:
            raise usage_error(f"{written[identity]} and {destination} are one file", advice)
        written[identity] = destination


def _distinct_names(files: list[str], extension: str) -> list[str]:
    """An input's stem. Where stems clash: with its folders, then with its extension, then with a number."""
    paths = [os.path.abspath("stdin" if file == STANDARD else file) for file in files]
    common = os.path.commonpath([os.path.dirname(path) for path in paths])
    relative = [os.path.relpath(path, common) for path in paths]
    names = [os.path.splitext(os.path.basename(path))[0] for path in paths]
    for longer in [os.path.splitext(path)[0] for path in relative], relative:
        counts = Counter(name.casefold() for name in names)  # Some file systems ignore case.
        names = [
            name if counts[name.casefold()] == 1 else other for name, other in zip(names, longer, strict=True)
        ]
    taken: dict[str, str] = {}
    for stem in names:
        name, number = stem, 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem}-{number}"
        taken[name.casefold()] = name + extension
    return list(taken.values())
