"""The `nvptx-isel` command."""

from __future__ import annotations

import gc
import os
import sys

from .llvm import pool

_NEEDS_NO_LLVM = {
    "check",
    "explain",
    "list",
    "describe",
    "targets",
    "help",
    "h",
    "version",
    "llvm",
    "emit=llvm",
}


def main() -> int:
    gc.set_threshold(200_000)  # A module becomes many small objects and no cycles worth a search.
    try:
        try:
            if not _NEEDS_NO_LLVM.intersection(argument.lstrip("-") for argument in sys.argv[1:]):
                pool.warm_up()
            from .cli.run import run

            return run(sys.argv[1:])
        finally:
            pool.stop_all()
    except KeyboardInterrupt:
        os._exit(130)  # Threads of a batch must not start further workers.
    except BrokenPipeError:
        os._exit(141)  # The status that a shell reports for SIGPIPE.


if __name__ == "__main__":
    sys.exit(main())
