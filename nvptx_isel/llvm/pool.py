"""Start workers, talk to them, and make sure that none outlives its use.

The command imports this module first, to start LLVM while the rest loads, so it imports little.
"""

from __future__ import annotations

import atexit
import marshal
import os
import select
import sys
import time

from ..limits import MAX_WORKER_MEMORY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_SIGKILL = 9
_KEPT_STDERR = 1 << 16
_MALLOC_TUNING = "glibc.malloc.tcache_count=1000"
"""LLVM frees and allocates many small blocks for each function."""
_RETIRE_AFTER_BYTES = 32 << 20
"""LLVM's heap stays as large as its largest module made it, so a well-used worker makes way."""


class Reply:
    """`status` is ok, parse, verify, died or timeout. `stderr` is what LLVM printed meanwhile."""

    def __init__(self, status: str, text: str, stderr: str) -> None:
        self.status = status
        self.text = text
        self.stderr = stderr


class _Worker:
    def __init__(self) -> None:
        # The read end of the requests stays open here too, so a dead worker cannot raise SIGPIPE.
        self._spare, self._requests = os.pipe()
        self._replies, replies = os.pipe()
        self._stderr, stderr = os.pipe()
        self._printed = bytearray()
        self.served = self.pid = 0
        _all.add(self)
        script = os.path.join(os.path.dirname(__file__), "worker.py")
        paths = [path for path in sys.path if os.path.isdir(os.path.join(path, "llvmlite"))]
        ends = enumerate([self._spare, replies, stderr])
        try:
            self.pid = os.posix_spawn(
                sys.executable,
                [
                    sys.executable,
                    "-SP" if paths else "-P",
                    script,
                    str(os.getpid()),
                    str(MAX_WORKER_MEMORY),
                    *paths,
                ],
                {"GLIBC_TUNABLES": _MALLOC_TUNING, **os.environ},
                file_actions=[(os.POSIX_SPAWN_DUP2, end, number) for number, end in ends],
                setpgroup=0,  # Ctrl-C goes to the host alone.
            )
        except BaseException:
            self.stop()
            raise
        finally:
            os.close(replies)
            os.close(stderr)
        os.set_blocking(self._requests, False)

    def has_died(self) -> bool:
        events = select.poll()
        events.register(self._replies, select.POLLIN)
        return bool(events.poll(0))

    def ask(self, request: bytes, timeout: float, meanwhile: Callable[[], object] | None) -> Reply:
        unsent, received = memoryview(len(request).to_bytes(8) + request), bytearray()
        self.served += len(request)
        events = select.poll()
        events.register(self._requests, select.POLLOUT)
        events.register(self._replies, select.POLLIN)
        events.register(self._stderr, select.POLLIN)
        deadline = time.monotonic() + timeout
        while True:
            complete = len(received) > 8 and len(received) - 8 == int.from_bytes(received[:8])
            left = deadline - time.monotonic()
            ready = dict(events.poll(0 if complete else max(0, min(left, 3600)) * 1000))
            if complete and not ready.get(self._stderr, 0) & select.POLLIN:
                status, text = marshal.loads(received[8:])
                return self._reply(status, text)
            if not complete and left <= 0 and self._replies not in ready:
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
            elif self._requests in ready:
                unsent = unsent[os.write(self._requests, unsent) :]
                if not unsent:
                    events.unregister(self._requests)
                    if meanwhile:
                        meanwhile()

    def _reply(self, status: str, text: str) -> Reply:
        printed, self._printed = self._printed, bytearray()
        return Reply(status, text, printed.decode(errors="replace"))

    def forget(self) -> bool:
        """Close the pipes. False if that was done before."""
        try:
            _all.remove(self)
        except KeyError:
            return False
        for end in self._spare, self._requests, self._replies, self._stderr:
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


_all: set[_Worker] = set()
_idle: list[_Worker] = []


def warm_up(count: int = 1) -> None:
    """Start workers ahead of need. Those that are older get the first requests."""
    for _ in range(count - len(_idle)):
        _idle.insert(0, _Worker())


def _take() -> _Worker:
    while True:
        try:
            worker = _idle.pop()
        except IndexError:
            return _Worker()
        if not worker.has_died():
            return worker
        worker.stop()


def ask(request: tuple[Any, ...], timeout: float, meanwhile: Callable[[], object] | None = None) -> Reply:
    """Have a worker run a method of `worker.Compiler`. `meanwhile` runs once the request is sent."""
    try:
        worker = _take()
    except OSError as error:
        return Reply("died", f"it could not start: {error.strerror}", "")
    reusable = False
    try:
        reply = worker.ask(marshal.dumps(request), timeout, meanwhile)
        reusable = reply.status in ("ok", "parse", "verify") and worker.served < _RETIRE_AFTER_BYTES
        return reply
    finally:
        if reusable:
            _idle.append(worker)
        else:
            worker.stop()


def stop_all() -> None:
    _idle.clear()
    for worker in list(_all):
        worker.stop()


def _forget_all() -> None:
    """In a forked host the workers are still its parent's."""
    _idle.clear()
    for worker in list(_all):
        worker.forget()


atexit.register(stop_all)
os.register_at_fork(after_in_child=_forget_all)
