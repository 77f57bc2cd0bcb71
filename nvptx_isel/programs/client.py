"""The process that a server serves. `loaded/client.c` has the other side of the protocol."""

import select
import socket
import struct
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ..emulator.base.arrays import Array
from .errors import Code, CudaError

_GREETING = struct.Struct("4Q")
_REQUEST = struct.Struct("23Q")
_ORDER = struct.Struct("5Q")
_RETURNED = (1 << 64) - 1
_SCRATCH_BYTES = 256


class _Order(IntEnum):
    RETURN = 0
    READ = 1
    WRITE = 2
    RUN = 3


class Request(NamedTuple):
    entry: int
    thread: int
    caller: int
    """The address that the call returns to."""
    words: list[int]


class Client:
    """Any method raises `ConnectionError` once the process has gone."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._symbols: dict[str, int] = {}
        greeting, files, _, _ = socket.recv_fds(connection, _GREETING.size, 1)
        if not files:
            raise ConnectionError
        self.shared_file = files[0]
        self.shared_address, self.scratch, self._find_symbol, self.pid = _GREETING.unpack(greeting)

    def _receive(self, buffer: bytearray | Array) -> None:
        view = memoryview(buffer)  # type: ignore[arg-type]
        while view:
            count = self._socket.recv_into(view)
            if not count:
                raise ConnectionError
            view = view[count:]

    def _order(self, kind: _Order, *words: int) -> None:
        self._socket.sendall(_ORDER.pack(kind, *words, *[0] * (4 - len(words))))

    def has_gone(self) -> bool:
        """It sends nothing while it waits for an answer."""
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(0))

    def next_request(self) -> Request:
        raw = bytearray(_REQUEST.size)
        self._receive(raw)
        entry, thread, caller, *words = _REQUEST.unpack(raw)
        return Request(entry, thread, caller, words)

    def answer(self, result: int) -> None:
        self._order(_Order.RETURN, result)

    # Its memory.

    def read(self, address: int, size: int) -> Array:
        if size and not address:
            raise CudaError(Code.InvalidValue)
        data = np.empty(size, np.uint8)
        self._order(_Order.READ, address, size)
        self._receive(data)
        return data

    def write(self, address: int, data: bytes | Array) -> None:
        if not address:
            raise CudaError(Code.InvalidValue)
        self._order(_Order.WRITE, address, len(data))
        self._socket.sendall(data)  # type: ignore[arg-type]

    def get(self, address: int, layout: str) -> tuple[Any, ...]:
        """`layout` is a format of the module `struct`."""
        return struct.unpack(layout, self.read(address, struct.calcsize(layout)).tobytes())

    def put(self, address: int, layout: str, *values: object) -> None:
        self.write(address, struct.pack(layout, *values))

    def put_if_wanted(self, address: int, layout: str, *values: object) -> None:
        if address:
            self.put(address, layout, *values)

    def string(self, address: int) -> str:
        size = self.run("strlen", address) if address else 1
        return self.read(address, size).tobytes().decode("utf-8", "replace")

    def keep(self, data: bytes) -> int:
        """In memory from its `malloc`."""
        address = self.run("malloc", len(data))
        self.write(address, data)
        return address

    # Its functions.

    def symbol(self, name: str) -> int:
        """Or 0."""
        if not self._symbols.get(name):
            self._symbols[name] = self.run(self._find_symbol, self._in_scratch(name))
        return self._symbols[name]

    def _in_scratch(self, text: str) -> int:
        self.write(self.scratch, text.encode()[: _SCRATCH_BYTES - 1] + b"\0")
        return int(self.scratch)

    def environment(self, name: str) -> str:
        getenv = self.symbol("getenv")
        value = self.run(getenv, self._in_scratch(name))
        return self.string(value) if value else ""

    def run(self, function: str | int, *arguments: int) -> int:
        """As in CUDA, a function that the host runs for a stream may not call the API."""
        self._order(_Order.RUN, self.symbol(function) if isinstance(function, str) else function, *arguments)
        while (request := self.next_request()).entry != _RETURNED:
            self.answer(Code.NotPermitted)
        return request.words[0]

    def print(self, text: str) -> None:
        """To its own `stdout`, so that the text keeps its place among the program's."""
        data = text.encode()
        address = self.keep(data)
        self.run("nvptx_isel_print", address, len(data))
        self.run("free", address)
