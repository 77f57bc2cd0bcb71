"""The options of one compilation, checked once."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from .diagnostics import CODES, did_you_mean, usage_error
from .limits import DEFAULT_TIMEOUT
from .tables.model import Model
from .tables.rules import Target, version_text

WARNINGS = frozenset(code for code, (severity, _) in CODES.items() if severity == "warning")


class Options(NamedTuple):
    model: Model
    target: Target | None = None
    ptx: int | None = None
    short_ptr: bool = False
    opt: int = 2
    align_shared: bool = False
    as_errors: frozenset[str] = frozenset()
    ignored: frozenset[str] = frozenset()
    timeout: float = DEFAULT_TIMEOUT
    triple: str | None = None
    """Overrides the module's."""
    verify_machine: bool = False


def read_target(model: Model, cpu: str) -> Target:
    if not isinstance(cpu, str) or cpu not in model.targets:
        advice = did_you_mean(str(cpu).lower(), model.targets)
        raise usage_error(f"unknown target {cpu!r}", *advice, "nvptx-isel --targets lists the targets")
    return model.targets[cpu]


def read_version(model: Model, ptx: int | str) -> int:
    """A PTX version from `94`, `"9.4"` or `"+ptx94"`."""
    digits = re.fullmatch(r"(?:\+?ptx)?([0-9]{1,2})\.?([0-9])", str(ptx))
    version = int(digits[1] + digits[2]) if digits else 0
    if version not in model.ptx_versions:
        newest = model.ptx_versions[-1]
        advice = f"the newest is PTX {version_text(newest)}, which is written +ptx{newest}"
        raise usage_error(f"unknown PTX version {ptx!r}", advice)
    return version


def read_warnings(codes: Iterable[str]) -> frozenset[str]:
    chosen = frozenset([codes] if isinstance(codes, str) else codes)
    for code in sorted(chosen - WARNINGS):
        advice = did_you_mean(code, WARNINGS) or [f"the warnings are {', '.join(sorted(WARNINGS))}"]
        raise usage_error(f"there is no warning {code!r}", *advice)
    return chosen


def make_options(
    model: Model,
    cpu: str | None = None,
    ptx: int | str | None = None,
    short_ptr: bool = False,
    opt: int = 2,
    align_shared: bool = False,
    werror: bool | Iterable[str] = False,
    ignore: Iterable[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
) -> Options:
    if opt not in (0, 1, 2, 3):
        raise usage_error(f"the optimisation level must be 0, 1, 2 or 3, not {opt!r}")
    if not isinstance(timeout, int | float) or not timeout > 0:
        raise usage_error(f"the timeout must be a positive number of seconds, not {timeout!r}")
    return Options(
        model=model,
        target=None if cpu is None else read_target(model, cpu),
        ptx=None if ptx is None else read_version(model, ptx),
        short_ptr=bool(short_ptr),
        opt=int(opt),
        align_shared=align_shared,
        as_errors=WARNINGS if werror is True else read_warnings(werror or ()),
        ignored=read_warnings(ignore),
        timeout=timeout,
    )
