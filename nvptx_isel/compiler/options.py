"""The options of one compilation. The library's keywords and the command's flags both fill these."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from ..diagnostics import did_you_mean, listed, usage_error, with_severity
from ..diagnostics.switches import OFF_BY_DEFAULT, RUN_CHECKS, WARNINGS, read_warnings
from ..limits import DEFAULT_TIMEOUT
from ..tables.load import TablesLike, model_of
from ..tables.model import Model
from ..tables.rules import Target, version_text

if TYPE_CHECKING:
    from ..diagnostics.record import Diagnostic

LIBDEVICE = "libdevice"

_DENORMAL_MODES = None, "ieee", "preserve-sign", "positive-zero", "dynamic"
_CHOICES: dict[str, tuple[object, ...]] = {
    "opt": (0, 1, 2, 3),
    "fp_contract": ("fast", "on", "off"),
    "prec_divf32": (None, 0, 1, 2, 3),
    "prec_sqrtf32": (None, False, True),
    "fma_level": (None, 0, 1, 2),
    "denormal_fp_math": _DENORMAL_MODES,
    "denormal_fp_math_f32": _DENORMAL_MODES,
}


class Keywords(TypedDict, total=False):
    """For type checkers: the fields of `Options` that the library takes by keyword only."""

    tables: TablesLike
    align_shared: bool
    werror: bool | Iterable[str]
    ignore: Iterable[str]
    warn: Iterable[str]
    timeout: float
    link: object
    optimize: bool
    fp_contract: str
    prec_divf32: int | None
    prec_sqrtf32: bool | None
    fma_level: int | None
    denormal_fp_math: str | None
    denormal_fp_math_f32: str | None
    allow_ftz_atomics: bool
    asm_verbose: bool


class Choices(NamedTuple):
    """docs/library.md says what each means. None leaves a choice to the module, or to LLVM."""

    cpu: str | None = None
    ptx: int | str | None = None
    short_ptr: bool | None = None
    opt: int = 2
    tables: TablesLike = None
    align_shared: bool = False
    werror: bool | Iterable[str] = False
    ignore: Iterable[str] = ()
    warn: Iterable[str] = ()
    timeout: float = DEFAULT_TIMEOUT
    link: object = ()
    optimize: bool = False
    fp_contract: str = "on"
    prec_divf32: int | None = None
    prec_sqrtf32: bool | None = None
    fma_level: int | None = None
    denormal_fp_math: str | None = None
    denormal_fp_math_f32: str | None = None
    allow_ftz_atomics: bool = True
    asm_verbose: bool = True
    triple: str | None = None
    """Overrides the module's."""
    verify_machineinstrs: bool = False


class Options(Choices):
    """The choices, once they have been checked, with what follows from them."""

    def __init__(self, *_: object, **__: object) -> None:
        if not isinstance(self.timeout, int | float) or not self.timeout > 0:
            raise usage_error(f"the timeout must be a positive number of seconds, not {self.timeout!r}")
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                shown = listed((str(choice) for choice in choices if choice is not None), "or")
                label = "the optimisation level" if name == "opt" else name.replace("_", "-")
                raise usage_error(f"{label} must be {shown}, not {getattr(self, name)!r}")
        _checked = self.target, self.version, self.as_errors, self.ignored  # Each raises if it is wrong.

    @cached_property
    def model(self) -> Model:
        return model_of(self.tables)

    @cached_property
    def target(self) -> Target | None:
        return None if self.cpu is None else read_target(self.model, self.cpu)

    @cached_property
    def version(self) -> int | None:
        return None if self.ptx is None else read_version(self.model, self.ptx)

    @cached_property
    def as_errors(self) -> frozenset[str]:
        return WARNINGS if self.werror is True else read_warnings(self.werror or ())

    @cached_property
    def ignored(self) -> frozenset[str]:
        return read_warnings(self.ignore) | OFF_BY_DEFAULT - read_warnings(self.warn)

    @cached_property
    def libraries(self) -> tuple[object, ...]:
        """`libdevice`, paths and modules."""
        is_one = isinstance(self.link, str | bytes | os.PathLike)
        return tuple(self.link) if isinstance(self.link, Iterable) and not is_one else (self.link,)

    def as_wanted(self, diagnostics: Iterable["Diagnostic"]) -> list["Diagnostic"]:
        """Less the warnings that are off, and with those that are errors made so."""
        kept = (one for one in diagnostics if one.code not in self.ignored)
        as_errors = self.as_errors
        if "run-strict" in as_errors:  # The graver practices are warnings with the codes of their rules.
            as_errors |= RUN_CHECKS
        return [with_severity(one, "error") if one.code in as_errors else one for one in kept]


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
