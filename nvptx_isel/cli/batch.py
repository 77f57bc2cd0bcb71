"""Work on several files at a time, in forked copies of the command. Threads would queue for Python's lock."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any, TypeVar

from ..compiler.backend import children

Result = TypeVar("Result")

_work: Callable[[int], Any]
"""In a copy, which inherits it. It could not be pickled."""


def in_order(
    work: Callable[[int], Result], count: int, jobs: int, lost: Callable[[int], Result]
) -> Iterator[Result]:
    """The result of each task from 0. `lost` gives one for a task whose process was killed."""
    children.stop_all()  # Each copy starts a worker of its own.
    done = 0
    with suppress(OSError):  # No more processes can be made.
        while done < count:
            for result in _until_a_death(work, range(done, count), jobs):
                done += 1
                yield result
            if done < count:  # A death breaks the whole pool. Run alone, a task shows if it was the cause.
                results = list(_until_a_death(work, [done], 1)) or [lost(done)]
                done += 1
                yield from results
    yield from map(work, range(done, count))


def _until_a_death(work: Callable[[int], Result], tasks: Sequence[int], jobs: int) -> Iterator[Result]:
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start_copy, (work,))
    try:
        with suppress(BrokenProcessPool):
            yield from pool.map(_run, tasks)
    finally:
        for copy in multiprocessing.active_children():
            copy.terminate()
        pool.shutdown(cancel_futures=True)


def _start_copy(work: Callable[[int], object]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _end)
    threading.Thread(target=_end_with_the_command, daemon=True).start()


def _run(task: int) -> Any:
    return _work(task)


def _end(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The pool sends another.
    children.stop_all()
    os._exit(1)


def _end_with_the_command() -> None:
    if command := multiprocessing.parent_process():
        command.join()
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
