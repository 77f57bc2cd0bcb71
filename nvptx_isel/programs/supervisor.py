"""Run a program beside its servers, and leave nothing behind."""

import ctypes
import gc
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from ..diagnostics import about_file, usage_error
from ..emulator.runtime.settings import Settings
from ..emulator.summary import News
from .channels import CALLS, FOLDER, NEWS, Choices, connect, listen
from .library import DRIVER, RUNTIME, library_folder
from .runtimes import check_runtime
from .server import serve

_SET_PARENT_DEATH_SIGNAL = 1
_SET_CHILD_SUBREAPER = 36
_FORWARDED = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT
_prctl = ctypes.CDLL(None).prctl


def _die_with_the_supervisor() -> None:
    _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def _environment(folder: Path) -> dict[str, str]:
    """The loader splits its list at spaces and colons, so it is given names without their folder."""
    libraries = library_folder()
    first = {"LD_PRELOAD": f"{libraries / DRIVER}:{libraries / RUNTIME}", "PYTHONPATH": str(libraries)}
    if " " in str(libraries):
        first |= {"LD_PRELOAD": f"{DRIVER}:{RUNTIME}", "LD_LIBRARY_PATH": str(libraries)}
    joined = {name: ":".join(filter(None, [value, os.environ.get(name)])) for name, value in first.items()}
    return {**os.environ, **joined, FOLDER: str(folder)}


def _is_in_the_foreground() -> bool:
    """A terminal then sends Ctrl-C to the program itself."""
    try:
        with open("/dev/tty") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _children() -> list[int]:
    """With those that have lost their own parents."""
    children = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(status.parent.name))
    return children


def _kill(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


class _Supervisor:
    def __init__(
        self, folder: Path, target: str, settings: Settings, on_news: Callable[[News], None]
    ) -> None:
        self._folder = folder
        self._target = target
        self._settings = settings
        self._on_news = on_news
        self._calls = listen(folder, CALLS)
        self._news = listen(folder, NEWS)
        self._tellers: list[Connection] = []
        self._servers: set[int] = set()
        self._was_signalled = False
        self._wakeup, self._waker = socket.socketpair()
        self._waker.setblocking(False)

    def run(self, command: Sequence[str]) -> int:
        _prctl(_SET_CHILD_SUBREAPER, 1)
        environment = _environment(self._folder)
        try:
            program = subprocess.Popen(
                command, env=environment, close_fds=False, preexec_fn=_die_with_the_supervisor
            )
        except OSError as error:
            raise usage_error(f"cannot run {command[0]}: {error.strerror}") from None
        with ExitStack() as stack:
            stack.callback(self._clean_up, program)
            stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(self._waker.fileno()))
            self._catch(stack, signal.SIGCHLD, lambda *_: None)
            for number in _FORWARDED:
                if signal.getsignal(number) is not signal.SIG_IGN:
                    self._catch(stack, number, lambda number, _: self._forward(program, number))
            while program.poll() is None:
                self._attend(None)
            while self._attend(0):
                pass
        return 128 - program.returncode if program.returncode < 0 else program.returncode

    @staticmethod
    def _catch(stack: ExitStack, number: int, handler: Callable[[int, object], None]) -> None:
        stack.callback(signal.signal, number, signal.signal(number, handler))

    def _forward(self, program: "subprocess.Popen[bytes]", number: int) -> None:
        self._was_signalled = True
        if number not in (signal.SIGINT, signal.SIGQUIT) or not _is_in_the_foreground():
            program.send_signal(number)
        for server in self._servers:
            os.kill(server, signal.SIGINT)

    def _attend(self, timeout: float | None) -> bool:
        ready = wait([self._calls, self._news, self._wakeup, *self._tellers], timeout)
        for source in ready:
            if source is self._calls:
                self._start_server()
            elif source is self._news:
                self._tellers.append(Connection(self._news.accept()[0].detach()))
            elif isinstance(source, Connection):
                self._hear(source)
            else:
                self._wakeup.recv(4096)
        self._reap_servers()
        return bool(ready)

    def _hear(self, teller: Connection) -> None:
        try:
            news = teller.recv()
        except (EOFError, OSError):
            self._tellers.remove(teller)
            teller.close()
        else:
            self._on_news(news)

    def _start_server(self) -> None:
        with self._calls.accept()[0] as connection:
            pid = os.fork()
            if pid:
                self._servers.add(pid)
                return
            try:
                self._serve(connection)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)

    def _serve(self, connection: socket.socket) -> None:
        _die_with_the_supervisor()
        signal.set_wakeup_fd(-1)
        for number in _FORWARDED:
            signal.signal(number, signal.SIG_IGN)
        gc.set_threshold(50_000)
        serve(connection, self._target, self._settings, connect(self._folder).send)

    def _reap_servers(self) -> None:
        for server in list(self._servers):
            ended, status = os.waitpid(server, os.WNOHANG)
            if ended:
                self._servers.remove(server)
            if ended and status:
                message = f"the emulator has ended with the status {os.waitstatus_to_exitcode(status)}"
                self._on_news(News(diagnostics=(about_file("nvptx-isel", "run-limit", message),)))

    def _clean_up(self, program: "subprocess.Popen[bytes]") -> None:
        """A program that ends well may mean to leave a daemon."""
        for server in self._servers:
            _kill(server)
        program.kill()
        if program.wait() < 0 or self._was_signalled:
            while children := _children():
                for child in children:
                    _kill(child)


def run_program(command: Sequence[str], choices: Choices, on_news: Callable[[News], None]) -> int:
    """Gives its exit status, as a shell would. The folder with the sockets is the user's alone."""
    check_runtime(shutil.which(command[0]) or command[0])
    settings = Settings(**choices.settings)
    with tempfile.TemporaryDirectory(prefix="nvptx-isel-") as name:
        folder = Path(name).absolute()
        choices.save(folder)
        return _Supervisor(folder, choices.target, settings, on_news).run(command)
