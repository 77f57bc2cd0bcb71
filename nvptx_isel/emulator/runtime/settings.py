"""What a user may choose about a run, and what a run gives back."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Integral

from ...diagnostics import usage_error
from ...diagnostics.record import Diagnostic
from ...diagnostics.switches import ignored_lines, read_warnings
from ...limits import RUN_MEMORY
from ..checks.findings import Wanted


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    if isinstance(value, Integral) and least <= int(value) and (most is None or int(value) <= most):
        return int(value)
    span = f"of at least {least}" if most is None else f"from {least:,} to {most:,}"
    raise usage_error(f"{name} must be a whole number {span}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords of `run` that are not about the launch."""

    seed: int = 0
    ignore: Iterable[str] = ()
    strict: bool = False
    timeline: str | os.PathLike[str] | None = None
    max_instructions: int | None = None
    max_memory: int = RUN_MEMORY
    wanted: Wanted = field(init=False)

    def __post_init__(self) -> None:
        whole_number("seed", self.seed, 0)
        whole_number("max_memory", self.max_memory, 1)
        if self.max_instructions is not None:
            whole_number("max_instructions", self.max_instructions, 1)
        off = read_warnings(self.ignore)
        object.__setattr__(
            self, "wanted", Wanted(off, ignored_lines(off), self.strict and "run-strict" not in off)
        )


class KernelFault(Exception):
    """The kernel went wrong. `diagnostics` has the errors, after any warnings."""

    def __init__(self, *diagnostics: Diagnostic, output: str = "") -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics
        self.output = output
        """What the kernel had printed."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


@dataclass(frozen=True, kw_only=True)
class Run:
    """A launch that ended well."""

    output: str
    diagnostics: tuple[Diagnostic, ...]
    instructions: int
    """Summed over warps."""
    copied_bytes: int
