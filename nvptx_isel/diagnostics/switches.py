"""The diagnostics that a user can turn on and off."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..regex import regex
from .codes import CODES
from .errors import usage_error
from .wording import did_you_mean, listed

WARNINGS = frozenset(code for code, (severity, _) in CODES.items() if severity == "warning")
SYNC_WARNINGS = frozenset(code for code in WARNINGS if code.startswith("sync-"))
OFF_BY_DEFAULT = frozenset(["unjudged", "run-strict"])
RUN_CHECKS = frozenset(["run-race", "run-proxy-fence", "run-uninitialised"])
"""The errors that a run can do without."""


_FOR_A_LINE = regex(r"([\w-]+):(?:(.+):)?(\d{1,9})", re.A)


class IgnoredLine(NamedTuple):
    """`run-race:kernel.py:12` turns a code off for one line. The file may be left out."""

    code: str
    file: str
    line: int


def ignored_lines(codes: Iterable[str]) -> frozenset[IgnoredLine]:
    matches = filter(None, map(_FOR_A_LINE.fullmatch, codes))
    return frozenset(IgnoredLine(found[1], found[2] or "", int(found[3])) for found in matches)


def read_warnings(codes: Iterable[str]) -> frozenset[str]:
    """`sync` and `run` each stand for a group."""
    chosen = frozenset([codes] if isinstance(codes, str) else codes)
    for name, group in ("sync", SYNC_WARNINGS), ("run", RUN_CHECKS):
        if name in chosen:
            chosen = chosen - {name} | group
    for code in sorted(chosen - WARNINGS - RUN_CHECKS):
        if (found := _FOR_A_LINE.fullmatch(code)) and found[1] in RUN_CHECKS | {"run-strict"}:
            continue
        if code.startswith("run-") and code in CODES:
            advice = [f"it can do without {listed(sorted(RUN_CHECKS))}"]
            raise usage_error(f"a run cannot go on after {code}", *advice)
        advice = did_you_mean(code, WARNINGS | RUN_CHECKS) or [
            f"the warnings are {', '.join(sorted(WARNINGS))}"
        ]
        raise usage_error(f"there is no warning {code!r}", *advice)
    return chosen
