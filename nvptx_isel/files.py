"""Find the modules in folders, and write a file whole or not at all."""

import io
import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from .diagnostics import CompileError, about_file, usage_error
from .limits import MAX_INPUT_BYTES

STANDARD = "-"
_MOST_LINKS = 40


def modules_in(paths: Iterable[str]) -> list[str]:
    """Each file that is named, and each `.ll` below a folder that is named, but in no hidden one."""
    found = []
    for path in paths:
        if not os.path.exists(path):
            raise usage_error(f"there is no {path}")
        if os.path.isdir(path):
            found += _modules_below(path)
        else:
            found.append(path)
    return list(dict.fromkeys(found))


def _modules_below(folder: str) -> list[str]:
    from pathlib import Path  # A compilation does without it.

    found = []
    for file in sorted(Path(folder).rglob("*.ll")):
        is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if file.is_file() and not is_hidden:
            found.append(str(file))
    return found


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


def open_descriptor(path: str) -> int | None:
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
    descriptor = open_descriptor(path)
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


def is_ptx(file: str) -> bool:
    return file.lower().endswith(".ptx")


def read_file(path: str | int, name: str) -> bytes:
    """Enough of a file, or of a descriptor, to compile it or to see that it is too long."""
    try:
        with open(path, "rb", closefd=isinstance(path, str)) as file:
            return file.read(MAX_INPUT_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise CompileError(about_file(name, "io", f"cannot read the file: {reason}")) from None
