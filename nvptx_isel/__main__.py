"""The `nvptx-isel` command."""

import gc
import os
import signal
import sys
from typing import NoReturn

from .compiler.backend import children

_NEEDS_NO_LLVM = {
    "emulate",
    "check",
    "list",
    "describe",
    "targets",
    "help",
    "h",
    "version",
    "llvm",
    "upgrade",
    "test",
}


def _end(number: int, _frame: object) -> None:
    raise SystemExit(128 + number)


def _run() -> int:
    words = {word for argument in sys.argv[1:] for word in argument.lstrip("-").split("=")}
    if not words & _NEEDS_NO_LLVM:
        from .compiler.backend import pool

        pool.warm_up()
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _end)
    from .cli.run import run  # While the worker loads LLVM.

    return run(sys.argv[1:])


def main() -> NoReturn:
    gc.set_threshold(1_000_000)  # A module becomes many small objects and no cycles worth a search.
    try:
        try:
            status = _run()
        finally:
            children.stop_all()
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else 0
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        status = 141  # What a shell reports for SIGPIPE.
    # Everything is flushed. This skips freeing what is left.
    os._exit(status)


if __name__ == "__main__":
    main()
