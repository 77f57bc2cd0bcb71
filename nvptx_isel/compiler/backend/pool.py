"""Lend a worker to each request. No option of one module reaches the next."""

import os
import threading
import time

from .process import Reply, Worker

_STICKY = frozenset(["nvptx-fma-level", "nvptx-prec-divf32", "nvptx-prec-sqrtf32"])
"""LLVM cannot unset these, so a worker that has had one serves only requests that set it too."""
_MOST_IDLE = 3
_RETIRE_AFTER_BYTES = 32 << 20
"""LLVM's heap stays as large as its largest module made it, so a well-used worker makes way."""

_idle: list[Worker] = []
_lock = threading.Lock()
_is_last_compile_next = False


class Job:
    """A call of a method of `worker.Compiler`, which runs while the host does something else.

    `settings` are LLVM's options. Any worker will do for a call that generates no code.
    """

    def __init__(self, call: tuple[object, ...], timeout: float, settings: dict[str, str]) -> None:
        self._request = settings, *call
        self._sticky = _STICKY.intersection(settings) if call[0] == "compile" else None
        self._is_last = call[0] == "compile" and _take_last_compile()
        self._deadline = time.monotonic() + timeout
        self._worker: Worker | None = None
        self._reply: Reply | None = None

    def __enter__(self) -> "Job":
        try:
            self._worker = _take(self._sticky)
            self._worker.send(self._request, self._is_last)
        except OSError as error:
            self._reply = Reply("died", f"it could not start: {error.strerror}", "")
        except BaseException:
            self.__exit__()
            raise
        return self

    def reply(self) -> Reply:
        if not self._reply:
            assert self._worker, "a job is used in a with statement"
            self._reply = self._worker.receive(self._deadline)
        return self._reply

    def __exit__(self, *_: object) -> None:
        worker, reply = self._worker, self._reply
        if not worker:
            return
        is_sound = reply and reply.status not in ("died", "timeout")
        if is_sound and self._is_last:
            return  # It is ending by itself, and is reaped when the host ends.
        if is_sound and worker.served < _RETIRE_AFTER_BYTES:
            with _lock:
                _idle.append(worker)
        else:
            worker.stop()


def ask(call: tuple[object, ...], timeout: float, settings: dict[str, str] | None = None) -> Reply:
    with Job(call, timeout, settings or {}) as job:
        return job.reply()


def expect_one_compile() -> None:
    """Its worker then ends by itself while the host finishes, which takes a twentieth off a cold start."""
    global _is_last_compile_next
    _is_last_compile_next = True


def _take_last_compile() -> bool:
    global _is_last_compile_next
    is_last = _is_last_compile_next
    _is_last_compile_next = False
    return is_last


def warm_up() -> None:
    """Let a worker load LLVM ahead of need."""
    if _idle:
        return
    try:
        _idle.append(Worker())
    except OSError:
        return  # The first request reports it.


def _take(sticky: frozenset[str] | None) -> Worker:
    with _lock:
        for worker in [worker for worker in _idle if worker.has_died()]:
            _idle.remove(worker)
            worker.stop()
        fitting = [worker for worker in reversed(_idle) if sticky is None or worker.sticky <= sticky]
        if fitting:
            worker = max(fitting, key=lambda worker: len(worker.sticky))
            _idle.remove(worker)
        else:
            if len(_idle) >= _MOST_IDLE:
                _idle.pop(0).stop()
            worker = Worker()
    if sticky:
        worker.sticky = sticky
    return worker


def _unlock() -> None:
    """A fork copies the lock as some other thread held it."""
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_unlock)
