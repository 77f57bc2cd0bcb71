"""Where each result goes, and writing it there whole or not at all."""

import io
import os
import stat
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from ..diagnostics import CompileError, about_file, usage_error

STANDARD = "-"
_MOST_LINKS = 40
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
    if destination == STANDARD or _descriptor(destination) is not None:
        return False
    identity = _identity(file, 0)
    return identity is not None and identity == _identity(destination, 1)


def protect(read: Iterable[str], destinations: Iterable[str]) -> None:
    """Refuse to write to a file that is read, or twice to one file, under whatever names."""
    taken = {_identity(file, 0): "on standard input" if file == STANDARD else file for file in read}
    written: dict[tuple[int, int], str] = {}
    for destination in destinations:
        identity = _identity(destination, 1)
        if identity is None:
            continue
        if identity in taken:
            raise usage_error(f"the output would overwrite the input {taken[identity]}", "choose another -o")
        if identity in written:
            raise usage_error(f"{written[identity]} and {destination} are one file", "choose another -o")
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


def write(destination: str, data: bytes, make_folder: bool = False) -> None:
    try:
        if destination == STANDARD:
            with open(1, "wb", closefd=False) as stream:
                stream.write(data)
            return
        if make_folder:
            os.makedirs(os.path.dirname(destination), exist_ok=True)
        _write_file(destination, data)
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "<stdout>" if destination == STANDARD else destination
        raise CompileError(about_file(name, "io", f"cannot write the output: {error.strerror}")) from None


def _descriptor(path: str) -> int | None:
    """The open file that `/dev/stdout`, `/dev/fd/3` or a link to one of them stands for."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) in ("/dev/fd", f"/proc/{os.getpid()}/fd"):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def _can_be_replaced(path: str, status: os.stat_result) -> bool:
    """A new file in its place would cut off a device, another name, another owner or an open stream."""
    if not stat.S_ISREG(status.st_mode) or status.st_nlink != 1 or status.st_uid != os.geteuid():
        return False
    folder = os.path.dirname(os.path.realpath(path))
    return not os.path.abspath(path).startswith("/proc/") and os.access(folder, os.W_OK)


def _write_file(path: str, data: bytes) -> None:
    status = os.stat(path) if os.path.exists(path) else None
    descriptor = _descriptor(path)
    if descriptor is not None:
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(data)
    elif not status or _can_be_replaced(path, status):
        _replace(os.path.realpath(path), data, status)
    elif stat.S_ISREG(status.st_mode):
        _overwrite(path, data)
    else:
        with open(path, "wb") as device:
            device.write(data)


def _replace(path: str, data: bytes, status: os.stat_result | None) -> None:
    temporary = os.path.join(os.path.dirname(path), f".nvptx-isel-{os.urandom(6).hex()}")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        if status:
            os.chmod(temporary, stat.S_IMODE(status.st_mode))
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def _overwrite(path: str, data: bytes) -> None:
    """The part that needs new space goes first, so a full disk stops it before any old byte has changed."""
    with open(path, "r+b", buffering=0) as file:
        old = file.read()
        try:
            _write_at(file, len(old), data[len(old) :])
            _write_at(file, 0, data[: len(old)])
        except BaseException:
            with suppress(OSError):
                file.truncate(len(old))
                _write_at(file, 0, old)
            raise
        file.truncate(len(data))


def _write_at(file: io.FileIO, offset: int, data: bytes) -> None:
    file.seek(offset)
    while data:
        data = data[file.write(data) :]
