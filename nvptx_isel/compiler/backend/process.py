"""One worker process, and the requests and replies on its pipes."""

import marshal
import os
import selectors
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from ...limits import MAX_WORKER_MEMORY
from .children import living

_KEPT_STDERR = 1 << 16
_LONGEST_WAIT = 3600
_MALLOC_TUNING = "glibc.malloc.tcache_count=1000"
"""LLVM frees and allocates many small blocks for each function."""


class Reply(NamedTuple):
    status: str
    """ok, parse, verify, link, died or timeout."""
    text: str
    stderr: str
    """What LLVM printed meanwhile."""


class Worker:
    def __init__(self) -> None:
        self.served = 0
        self.sticky: frozenset[str] = frozenset()
        """The options that it has been given and cannot forget."""
        script = os.path.join(os.path.dirname(__file__), "worker.py")
        paths = [path for path in sys.path if os.path.isdir(os.path.join(path, "llvmlite"))]
        environment = {"GLIBC_TUNABLES": _MALLOC_TUNING, **os.environ, "PYTHONPATH": os.pathsep.join(paths)}
        self._process = subprocess.Popen(
            [sys.executable, "-SP" if paths else "-P", script, str(os.getpid()), str(MAX_WORKER_MEMORY)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            process_group=0,  # Ctrl-C goes to the host alone.
        )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._requests, self._replies, self._stderr = (
            self._process.stdin,
            self._process.stdout,
            self._process.stderr,
        )
        os.set_blocking(self._stderr.fileno(), False)
        living.add(self)

    def has_died(self) -> bool:
        return self not in living or self._process.poll() is not None

    def send(self, request: tuple[object, ...], is_last: bool) -> None:
        data = marshal.dumps(request)  # type: ignore[arg-type]
        self.served += len(data)
        with suppress(BrokenPipeError):  # The reply says how it died.
            self._requests.write(data)
            self._requests.flush()
            if is_last:
                self._requests.close()

    def receive(self, deadline: float) -> Reply:
        printed = bytearray()

        def reply(status: str, text: str) -> Reply:
            return Reply(status, text, printed[:_KEPT_STDERR].decode(errors="replace"))

        with selectors.PollSelector() as events:
            events.register(self._replies, selectors.EVENT_READ)
            events.register(self._stderr, selectors.EVENT_READ)
            while True:
                ready = [
                    key.fileobj for key, _ in events.select(min(deadline - time.monotonic(), _LONGEST_WAIT))
                ]
                printed += (self._stderr.read() or b"")[: max(0, _KEPT_STDERR - len(printed))]
                if self._replies in ready:
                    break
                if time.monotonic() >= deadline:
                    return reply("timeout", "")
        try:
            return reply(*marshal.load(self._replies))
        except EOFError:
            code = self._process.wait()
            return reply("died", f"signal {-code}" if code < 0 else f"exit status {code}")

    def stop(self) -> None:
        if self in living:
            living.discard(self)
            self._process.kill()
            with suppress(BrokenPipeError), self._process:  # This closes the pipes, and reaps it.
                pass
