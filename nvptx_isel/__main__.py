"""The `nvptx-isel` command."""

from __future__ import annotations

import gc
import os
import sys

from .backend import children, pool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_NEEDS_NO_LLVM = {"check", "list", "describe", "targets", "help", "h", "version", "llvm"}


def _end_on_signals() -> None:
    import signal

    def end(number: int, _frame: object) -> None:
        raise SystemExit(128 + number)

    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, end)


def main() -> NoReturn:
    gc.set_threshold(1_000_000)  # A module becomes many small objects and no cycles worth a search.
    words = {word for argument in sys.argv[1:] for word in argument.lstrip("-").split("=")}
    try:
        try:
            if not words & _NEEDS_NO_LLVM:
                pool.warm_up()
            _end_on_signals()
            from .cli.run import run

            status = run(sys.argv[1:])
        finally:
            children.stop_all()
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else 0
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        status = 141  # What a shell reports for SIGPIPE.
    # Everything is flushed. This skips freeing the module.
    os._exit(status)


if __name__ == "__main__":
    main()
