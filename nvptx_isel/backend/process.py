"""One worker process and its pipes.

The command imports this module first, to start LLVM while the rest loads, so it imports little.
"""

from __future__ import annotations

import marshal
import os
import select
import sys
import time

from ..limits import MAX_WORKER_MEMORY
from .children import Child, living

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SIGKILL = 9
_NO_MORE_REQUESTS = bytes(8)
"""A length of zero."""
_KEPT_STDERR = 1 << 16
_MALLOC_TUNING = "glibc.malloc.tcache_count=1000"
"""LLVM frees and allocates many small blocks for each function."""


class Reply:
    """`status` is ok, parse, verify, link, died or timeout. `stderr` is what LLVM printed meanwhile."""

    def __init__(self, status: str, text: str, stderr: str) -> None:
        self.status = status
        self.text = text
        self.stderr = stderr


class Worker(Child):
    def __init__(self) -> None:
        self.served = self.pid = 0
        self.sticky: frozenset[str] = frozenset()
        """The options that it has been given and cannot forget."""
        self._printed = bytearray()
        self._ends: list[int] = []
        living.add(self)
        try:
            for _ in range(3):
                self._ends += os.pipe()
            # The read end of the requests stays open here too, so a dead worker cannot raise SIGPIPE.
            requests, self._requests, self._replies, replies, self._stderr, stderr = self._ends
            self.pid = _spawn([requests, replies, stderr])
        except BaseException:
            self.stop()
            raise
        for end in replies, stderr:
            self._ends.remove(end)
            os.close(end)
        os.set_blocking(self._requests, False)

    def has_died(self) -> bool:
        if self not in living:
            return True
        events = select.poll()
        events.register(self._replies, select.POLLIN)
        return bool(events.poll(0))

    def send(self, request: tuple[Any, ...], deadline: float, is_last: bool) -> None:
        """Returns once the worker has the request, has ended, or is out of time."""
        data = marshal.dumps(request)
        self.served += len(data)
        ending = _NO_MORE_REQUESTS if is_last else b""
        unsent = memoryview(len(data).to_bytes(8) + data + ending)
        events = select.poll()
        events.register(self._requests, select.POLLOUT)
        events.register(self._replies, select.POLLIN)
        while unsent and time.monotonic() < deadline:
            ready = dict(events.poll(_milliseconds(deadline)))
            if self._replies in ready:
                return
            if ready:
                unsent = unsent[os.write(self._requests, unsent) :]

    def receive(self, deadline: float) -> Reply:
        received = bytearray()
        events = select.poll()
        events.register(self._replies, select.POLLIN)
        events.register(self._stderr, select.POLLIN)
        while True:
            complete = len(received) > 8 and len(received) - 8 == int.from_bytes(received[:8])
            ready = dict(events.poll(0 if complete else _milliseconds(deadline)))
            if complete and not ready.get(self._stderr, 0) & select.POLLIN:
                status, text = marshal.loads(received[8:])
                return self._reply(status, text)
            if not received and self._replies not in ready and time.monotonic() >= deadline:
                return self._reply("timeout", "")
            if self._stderr in ready:
                printed = os.read(self._stderr, 1 << 16)
                self._printed += printed[: _KEPT_STDERR - len(self._printed)]
                if printed:
                    continue
                events.unregister(self._stderr)
            if self._replies in ready:
                chunk = os.read(self._replies, 1 << 20)
                if not chunk:
                    return self._reply("died", self.stop())
                received += chunk

    def _reply(self, status: str, text: str) -> Reply:
        printed, self._printed = self._printed, bytearray()
        return Reply(status, text, printed.decode(errors="replace"))

    def forget(self) -> bool:
        """Close the pipes. False if that was done before."""
        try:
            living.remove(self)
        except KeyError:
            return False
        for end in self._ends:
            os.close(end)
        return True

    def stop(self) -> str:
        """End the process and say how it ended."""
        if not self.forget() or not self.pid:
            return ""
        try:
            ended, status = os.waitpid(self.pid, os.WNOHANG)
            if not ended:
                os.kill(self.pid, _SIGKILL)
                status = os.waitpid(self.pid, 0)[1]
        except (ChildProcessError, ProcessLookupError):  # The host reaps its own children.
            return ""
        code = os.waitstatus_to_exitcode(status)
        return f"signal {-code}" if code < 0 else f"exit status {code}"


def _spawn(standard_streams: list[int]) -> int:
    script = os.path.join(os.path.dirname(__file__), "worker.py")
    paths = [path for path in sys.path if os.path.isdir(os.path.join(path, "llvmlite"))]
    flags = "-SP" if paths else "-P"
    return os.posix_spawn(
        sys.executable,
        [sys.executable, flags, script, str(os.getpid()), str(MAX_WORKER_MEMORY), *paths],
        {"GLIBC_TUNABLES": _MALLOC_TUNING, **os.environ},
        file_actions=[(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate(standard_streams)],
        setpgroup=0,  # Ctrl-C goes to the host alone.
    )


def _milliseconds(deadline: float) -> float:
    return max(0, min(deadline - time.monotonic(), 3600)) * 1000
