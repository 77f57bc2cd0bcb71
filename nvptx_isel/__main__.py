"""The `nvptx-isel` command."""

from __future__ import annotations

import gc
import os
import sys

from .llvm import pool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_NEEDS_NO_LLVM = {"check", "explain", "list", "describe", "targets", "help", "h", "version", "llvm"}


def main() -> NoReturn:
    gc.set_threshold(1_000_000)  # A module becomes many small objects and no cycles worth a search.
    words = {word for argument in sys.argv[1:] for word in argument.lstrip("-").split("=")}
    try:
        try:
            if not words & _NEEDS_NO_LLVM:
                pool.warm_up()
            from .cli.run import run

            status = run(sys.argv[1:])
        finally:
            pool.stop_all()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        status = 141  # What a shell reports for SIGPIPE.
    # Everything is flushed. This skips freeing the module, and ends the threads of a batch.
    os._exit(status)


if __name__ == "__main__":
    main()
