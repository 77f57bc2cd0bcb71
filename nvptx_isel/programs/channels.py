"""The folder of one run. It has the sockets of the supervisor, and what the user has chosen."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

FOLDER = "NVPTX_ISEL_FOLDER"
"""The variable of the environment that names it."""
CALLS = "calls"
NEWS = "news"
_CHOICES = "choices.json"


class Choices(NamedTuple):
    target: str
    settings: dict[str, Any]

    def save(self, folder: Path) -> None:
        (folder / _CHOICES).write_text(json.dumps(self))

    @staticmethod
    def load(folder: Path) -> "Choices":
        return Choices(*json.loads((folder / _CHOICES).read_text()))


@contextmanager
def _address(folder: Path, name: str) -> Iterator[str]:
    """The folder's own path may be longer than the address of a socket can be."""
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/{name}"
    finally:
        os.close(descriptor)


def listen(folder: Path, name: str) -> socket.socket:
    with _address(folder, name) as address:
        return socket.create_server(address, family=socket.AF_UNIX)


def connect(folder: Path) -> Connection:
    """For news."""
    with _address(folder, NEWS) as address, socket.socket(socket.AF_UNIX) as client:
        client.connect(address)
        return Connection(client.detach())
