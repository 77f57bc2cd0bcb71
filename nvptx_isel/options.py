"""The options of one compilation, checked once."""

import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from .diagnostics import CODES, did_you_mean, listed, usage_error, with_severity
from .limits import DEFAULT_TIMEOUT
from .tables.model import Model
from .tables.rules import Target, version_text

if TYPE_CHECKING:
    from .diagnostics import Diagnostic

WARNINGS = frozenset(code for code, (severity, _) in CODES.items() if severity == "warning")
SYNC_WARNINGS = frozenset(code for code in WARNINGS if code.startswith("sync-"))
CONTRACTIONS = "fast", "on", "off"
DENORMAL_MODES = "ieee", "preserve-sign", "positive-zero", "dynamic"

_Choice = TypeVar("_Choice")


class Floats(NamedTuple):
    """llc's options for floating point. None leaves one to LLVM."""

    contract: str = "on"
    prec_divf32: int | None = None
    prec_sqrtf32: bool | None = None
    fma_level: int | None = None
    denormal_f32: str | None = None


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
    link: tuple[object, ...] = ()
    """`libdevice`, paths and modules."""
    optimize: bool = False
    floats: Floats = Floats()
    asm_verbose: bool = True
    triple: str | None = None
    """Overrides the module's."""
    verify_machine: bool = False
    is_last: bool = False
    """Whether the process ends after this module, so that its worker need not be kept."""

    def as_wanted(self, diagnostics: Iterable["Diagnostic"]) -> list["Diagnostic"]:
        """Less the warnings that are off, and with those that are errors made so."""
        kept = (d for d in diagnostics if d.code not in self.ignored)
        return [with_severity(d, "error") if d.code in self.as_errors else d for d in kept]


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
    """`sync` stands for every code that starts so."""
    chosen = frozenset([codes] if isinstance(codes, str) else codes)
    if "sync" in chosen:
        chosen = chosen - {"sync"} | SYNC_WARNINGS
    for code in sorted(chosen - WARNINGS):
        advice = did_you_mean(code, WARNINGS) or [f"the warnings are {', '.join(sorted(WARNINGS))}"]
        raise usage_error(f"there is no warning {code!r}", *advice)
    return chosen


def _one_of(name: str, value: object, choices: tuple[_Choice, ...]) -> _Choice:
    if value not in choices:
        raise usage_error(f"{name} must be {listed(map(str, choices), 'or')}, not {value!r}")
    return choices[choices.index(value)]


def with_code(
    options: Options,
    *,
    link: object = (),
    optimize: bool = False,
    asm_verbose: bool = True,
    fp_contract: str = "on",
    prec_divf32: int | None = None,
    prec_sqrtf32: bool | None = None,
    fma_level: int | None = None,
    denormal_fp_math_f32: str | None = None,
) -> Options:
    """The options about code generation."""
    floats = Floats(_one_of("fp-contract", fp_contract, CONTRACTIONS))
    if prec_divf32 is not None:
        floats = floats._replace(prec_divf32=_one_of("prec-divf32", prec_divf32, (0, 1, 2, 3)))
    if prec_sqrtf32 is not None:
        floats = floats._replace(prec_sqrtf32=_one_of("prec-sqrtf32", prec_sqrtf32, (False, True)))
    if fma_level is not None:
        floats = floats._replace(fma_level=_one_of("fma-level", fma_level, (0, 1, 2)))
    if denormal_fp_math_f32 is not None:
        mode = _one_of("denormal-fp-math-f32", denormal_fp_math_f32, DENORMAL_MODES)
        floats = floats._replace(denormal_f32=mode)
    is_one = isinstance(link, str | bytes | os.PathLike)
    libraries = tuple(link) if isinstance(link, Iterable) and not is_one else (link,)
    return options._replace(
        link=libraries, optimize=bool(optimize), floats=floats, asm_verbose=bool(asm_verbose)
    )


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
    if not isinstance(timeout, int | float) or not timeout > 0:
        raise usage_error(f"the timeout must be a positive number of seconds, not {timeout!r}")
    return Options(
        model=model,
        target=None if cpu is None else read_target(model, cpu),
        ptx=None if ptx is None else read_version(model, ptx),
        short_ptr=bool(short_ptr),
        opt=_one_of("the optimisation level", opt, (0, 1, 2, 3)),
        align_shared=align_shared,
        as_errors=WARNINGS if werror is True else read_warnings(werror or ()),
        ignored=read_warnings(ignore),
        timeout=timeout,
    )
