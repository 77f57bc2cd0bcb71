"""Work on several files at a time, in forked copies of the command. Threads would queue for Python's lock."""

from __future__ import annotations

import os
import pickle
import select
import signal
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar

from ..backend import children

Result = TypeVar("Result")


class _Copy(children.Child):
    """It reads the number of a task, writes the result, and waits for the next."""

    def __init__(self, work: Callable[[int], object]) -> None:
        self.task = 0
        ends: list[int] = []
        try:
            for _ in range(2):
                ends += os.pipe()
            self._pid = os.fork()
        except OSError:
            for end in ends:
                os.close(end)
            raise
        tasks, self._tasks, self.results, results = ends
        if not self._pid:
            self._close()
            _serve(work, tasks, results)
        os.close(tasks)
        os.close(results)
        children.living.add(self)

    def _close(self) -> None:
        os.close(self._tasks)
        os.close(self.results)

    def give(self, task: int) -> None:
        self.task = task
        with suppress(BrokenPipeError):  # Reading its result shows that it is gone.
            os.write(self._tasks, task.to_bytes(8))

    def forget(self) -> None:
        children.living.discard(self)
        self._close()

    def stop(self) -> None:
        """The signal lets it stop its own children."""
        if self in children.living:
            self.forget()
            os.kill(self._pid, signal.SIGTERM)
            os.waitpid(self._pid, 0)


def _serve(work: Callable[[int], object], tasks: int, results: int) -> None:
    try:
        with open(results, "wb") as stream:
            while task := os.read(tasks, 8):
                pickle.dump(work(int.from_bytes(task)), stream)
                stream.flush()
    except BrokenPipeError:
        pass  # The command has ended.
    except Exception:
        traceback.print_exc()
    finally:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
        children.stop_all()
        os._exit(0)


def in_order(
    work: Callable[[int], Result], count: int, jobs: int, lost: Callable[[int], Result]
) -> Iterator[Result]:
    """The result of each task from 0. `lost` gives one for a task whose process was killed."""
    children.stop_all()  # Each copy starts a worker of its own.
    waiting, busy, done = list(reversed(range(count))), dict[int, _Copy](), dict[int, Result]()
    events = select.poll()
    with suppress(OSError):  # Fewer will do.
        for _ in range(jobs):
            copy = _Copy(work)
            copy.give(waiting.pop())
            busy[copy.results] = copy
            events.register(copy.results, select.POLLIN)
    for task in range(count):
        while task not in done and busy:
            for end, _ in events.poll():
                copy = busy[end]
                try:
                    with open(end, "rb", closefd=False) as stream:
                        done[copy.task] = pickle.load(stream)
                    if waiting:
                        copy.give(waiting.pop())
                        continue
                except (EOFError, pickle.UnpicklingError):
                    done[copy.task] = lost(copy.task)
                events.unregister(end)
                busy.pop(end).stop()
        yield done.pop(task) if task in done else work(task)
