"""The library. docs/library.md is its manual."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, TypedDict, Unpack

from . import pipeline
from .backend import pool
from .diagnostics import Diagnostic, usage_error
from .limits import DEFAULT_TIMEOUT
from .options import Options, make_options, read_target, read_version, with_code
from .reports.selections import Selection, selections
from .steps.machine import stand_in
from .steps.read import read_source
from .tables.load import built_in, load
from .tables.model import Model
from .tables.rules import version_text

if TYPE_CHECKING:
    from .backend.ptxas import Cubin
    from .reports.catalog import Description, Intrinsic, Support, TargetInfo
    from .reports.explain import Explanation
    from .reports.launch import Launch


class _Module(Protocol):
    """An `llvmlite.ir.Module` or an `llvmlite.binding.ModuleRef`."""

    @property
    def triple(self) -> str: ...


IRSource = str | bytes | os.PathLike[str] | _Module
Directory = str | os.PathLike[str]


class Tables:
    """The built-in tables with each directory laid over them in turn. Load them once and reuse them."""

    def __init__(self, *directories: Directory) -> None:
        self._model = load([os.fspath(directory) for directory in directories])


TablesLike = Tables | Directory | Iterable[Directory] | None


def model_of(tables: TablesLike) -> Model:
    if tables is None:
        return built_in()
    if not isinstance(tables, Tables):
        tables = Tables(tables) if isinstance(tables, str | os.PathLike) else Tables(*tables)
    return tables._model


@dataclass(frozen=True, kw_only=True)
class Checked:
    """A module whose calls can all be selected."""

    cpu: str
    ptx_version: str
    selections: tuple[Selection, ...]
    diagnostics: tuple[Diagnostic, ...]
    """Warnings and notes."""


@dataclass(frozen=True, kw_only=True)
class Lowered(Checked):
    ir: str
    """The module with its owned calls as inline asm."""
    llvm_cpu: str
    llvm_features: str
    """What to give LLVM 22's `create_target_machine`."""


@dataclass(frozen=True, kw_only=True)
class Result(Checked):
    ptx: str
    kernels: tuple[str, ...]
    is_version_fixed: bool = field(default=True, repr=False, compare=False)
    """False if the version was left open, so that ptxas may still ask for a later one."""

    @cached_property
    def launches(self) -> dict[str, Launch]:
        """What a launcher needs, by the name of each kernel."""
        from .reports.launch import launches

        return launches(self.ptx, self.cpu)

    def assemble(
        self,
        options: str | Iterable[str] = (),
        *,
        ptxas: Directory | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Cubin:
        """Assemble the PTX with the given ptxas, else that of `nvidia-cuda-nvcc`, else that on PATH."""
        import shlex

        from .backend.ptxas import assemble

        words = shlex.split(options) if isinstance(options, str) else list(options)
        return assemble(self.ptx, self.cpu, words, ptxas, timeout, "<ptx>", not self.is_version_fixed)

    def cubin(self, ptxas: Directory | None = None, *, timeout: float = DEFAULT_TIMEOUT) -> bytes:
        """The `data` of `assemble`."""
        return self.assemble(ptxas=ptxas, timeout=timeout).data


Libraries = Iterable[IRSource] | IRSource
"""A string is `libdevice` or a path."""


class CodeOptions(TypedDict, total=False):
    """Keywords of `compile_ir`, `check_ir`, `lower_ir` and `explain_ir`."""

    link: Libraries
    optimize: bool
    fp_contract: str
    prec_divf32: int | None
    prec_sqrtf32: bool | None
    fma_level: int | None
    denormal_fp_math_f32: str | None
    asm_verbose: bool


def _checked(outcome: pipeline.Outcome) -> Checked:
    return Checked(
        cpu=outcome.target.name,
        ptx_version=version_text(outcome.version),
        selections=selections(outcome.selected.module, outcome.target),
        diagnostics=outcome.diagnostics,
    )


def compile_ir(
    source: IRSource,
    cpu: str | None = None,
    ptx: int | str | None = None,
    short_ptr: bool = False,
    opt: int = 2,
    *,
    tables: TablesLike = None,
    align_shared: bool = False,
    werror: bool | Iterable[str] = False,
    ignore: Iterable[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    filename: str | None = None,
    **code: Unpack[CodeOptions],
) -> Result:
    """Compile a module to PTX, or raise `CompileError`."""
    pool.warm_up()
    options = make_options(model_of(tables), cpu, ptx, short_ptr, opt, align_shared, werror, ignore, timeout)
    outcome = pipeline.compile_module(read_source(source, filename, timeout), with_code(options, **code))
    return Result(
        **vars(_checked(outcome)), ptx=outcome.text, kernels=outcome.kernels, is_version_fixed=ptx is not None
    )


def check_ir(
    source: IRSource,
    cpu: str | None = None,
    ptx: int | str | None = None,
    short_ptr: bool = False,
    *,
    tables: TablesLike = None,
    align_shared: bool = False,
    werror: bool | Iterable[str] = False,
    ignore: Iterable[str] = (),
    filename: str | None = None,
    **code: Unpack[CodeOptions],
) -> Checked:
    """Check a module without generating code, or raise `CompileError`."""
    options = make_options(model_of(tables), cpu, ptx, short_ptr, 2, align_shared, werror, ignore)
    return _checked(
        pipeline.check_module(read_source(source, filename, options.timeout), with_code(options, **code))
    )


def lower_ir(
    source: IRSource,
    cpu: str | None = None,
    ptx: int | str | None = None,
    short_ptr: bool = False,
    *,
    tables: TablesLike = None,
    align_shared: bool = False,
    werror: bool | Iterable[str] = False,
    ignore: Iterable[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    filename: str | None = None,
    opt: int = 2,
    **code: Unpack[CodeOptions],
) -> Lowered:
    """Turn what LLVM 22 cannot select into inline asm, for a caller's own LLVM, or raise `CompileError`."""
    options = make_options(model_of(tables), cpu, ptx, short_ptr, opt, align_shared, werror, ignore, timeout)
    outcome = pipeline.lower_module(read_source(source, filename, timeout), with_code(options, **code))
    llvm_cpu, llvm_features = stand_in(outcome.target, outcome.version)
    return Lowered(**vars(_checked(outcome)), ir=outcome.text, llvm_cpu=llvm_cpu, llvm_features=llvm_features)


def upgrade_ir(source: IRSource, *, tables: TablesLike = None, filename: str | None = None) -> str:
    """The module with its older calls in today's spelling, or raise `CompileError`."""
    options = Options(model_of(tables))
    return pipeline.upgrade_module(read_source(source, filename, options.timeout), options)[0]


def explain_ir(
    source: IRSource,
    cpu: str | None = None,
    ptx: int | str | None = None,
    short_ptr: bool = False,
    *,
    tables: TablesLike = None,
    filename: str | None = None,
    opt: int = 2,
    **code: Unpack[CodeOptions],
) -> Explanation:
    """Explain every valid call. Errors about calls are in the result; they are not raised."""
    options = with_code(make_options(model_of(tables), cpu, ptx, short_ptr, opt), **code)
    return pipeline.explain_module(read_source(source, filename, options.timeout), options)


def list_intrinsics(glob: str = "*", *, tables: TablesLike = None) -> tuple[Intrinsic, ...]:
    from .reports import catalog

    return catalog.intrinsics(model_of(tables), glob)


def describe_intrinsic(name: str, *, tables: TablesLike = None) -> tuple[Description, ...]:
    """One description for each signature that the name can mean."""
    from .reports import catalog

    model = model_of(tables)
    return tuple(catalog.describe(model, signature) for signature in catalog.find_signatures(model, name))


def list_targets(*, tables: TablesLike = None) -> tuple[TargetInfo, ...]:
    from .reports import catalog

    return catalog.targets(model_of(tables))


def supports(
    name: str,
    cpu: str,
    immediates: Mapping[str, int] | None = None,
    *,
    ptx: int | str | None = None,
    tables: TablesLike = None,
) -> Support:
    """Whether a target has an intrinsic with these immediates. Those not given are 0."""
    from .reports import catalog

    model = model_of(tables)
    signature, *others = catalog.find_signatures(model, name)
    if others:
        raise usage_error(f"{name} is ambiguous", f"it can mean {signature.name} or {others[0].name}")
    form = catalog.choose_form(model, signature, immediates or {})
    return catalog.support(
        model, form, read_target(model, cpu), None if ptx is None else read_version(model, ptx)
    )
