"""The library. docs/library.md is its manual."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from . import catalog, explain
from .catalog import Description, Intrinsic, Support, TargetInfo
from .diagnostics import Diagnostic, usage_error
from .explain import Explanation, Selection
from .inputs import read_source
from .limits import DEFAULT_TIMEOUT
from .llvm.generate import stand_in
from .options import Options, make_options, read_target, read_version
from .pipeline import Compilation
from .tables.load import built_in, load
from .tables.model import Model
from .tables.rules import Target, version_text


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
    """A module whose owned calls can all be selected."""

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

    def cubin(self, ptxas: Directory | None = None, *, timeout: float = DEFAULT_TIMEOUT) -> bytes:
        """Assemble the PTX with the given ptxas, else that of `nvidia-cuda-nvcc`, else that on PATH."""
        from .ptxas import assemble

        return assemble(self.ptx, self.cpu, ptxas, timeout, "<ptx>")


def _start(source: IRSource, filename: str | None, options: Options) -> Compilation:
    return Compilation(read_source(source, filename, options.timeout), options)


def _checked(compilation: Compilation, target: Target, version: int) -> Checked:
    return Checked(
        cpu=target.name,
        ptx_version=version_text(version),
        selections=explain.selections(compilation),
        diagnostics=compilation.diagnostics,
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
) -> Result:
    """Compile a module to PTX, or raise `CompileError`."""
    options = make_options(model_of(tables), cpu, ptx, short_ptr, opt, align_shared, werror, ignore, timeout)
    compilation = _start(source, filename, options)
    compiled = compilation.compile()
    checked = _checked(compilation, compiled.target, compiled.version)
    return Result(**vars(checked), ptx=compiled.ptx, kernels=compiled.kernels)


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
) -> Checked:
    """Check the owned calls without running LLVM, or raise `CompileError`."""
    options = make_options(model_of(tables), cpu, ptx, short_ptr, 2, align_shared, werror, ignore)
    compilation = _start(source, filename, options)
    target = compilation.check()
    return _checked(compilation, target, compilation.version)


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
) -> Lowered:
    """Turn the owned calls into inline asm, for a front end's own LLVM, or raise `CompileError`."""
    options = make_options(model_of(tables), cpu, ptx, short_ptr, 2, align_shared, werror, ignore, timeout)
    compilation = _start(source, filename, options)
    target = compilation.check()
    ir = compilation.lowered_ir()
    llvm_cpu, llvm_features = stand_in(target, compilation.version)
    checked = _checked(compilation, target, compilation.version)
    return Lowered(**vars(checked), ir=ir, llvm_cpu=llvm_cpu, llvm_features=llvm_features)


def upgrade_ir(source: IRSource, *, tables: TablesLike = None, filename: str | None = None) -> str:
    """The module with its older calls in today's spelling, or raise `CompileError`."""
    return _start(source, filename, Options(model_of(tables))).upgraded_ir()


def explain_ir(
    source: IRSource,
    cpu: str | None = None,
    ptx: int | str | None = None,
    short_ptr: bool = False,
    *,
    tables: TablesLike = None,
    filename: str | None = None,
) -> Explanation:
    """Explain every valid call. Errors about calls are in the result; they are not raised."""
    compilation = _start(source, filename, make_options(model_of(tables), cpu, ptx, short_ptr))
    compilation.survey()
    return explain.explain(compilation)


def list_intrinsics(glob: str = "*", *, tables: TablesLike = None) -> tuple[Intrinsic, ...]:
    return catalog.intrinsics(model_of(tables), glob)


def describe_intrinsic(name: str, *, tables: TablesLike = None) -> tuple[Description, ...]:
    """One description for each signature that the name can mean."""
    model = model_of(tables)
    return tuple(catalog.describe(model, signature) for signature in catalog.find_signatures(model, name))


def list_targets(*, tables: TablesLike = None) -> tuple[TargetInfo, ...]:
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
    model = model_of(tables)
    signature, *others = catalog.find_signatures(model, name)
    if others:
        raise usage_error(f"{name} is ambiguous", f"it can mean {signature.name} or {others[0].name}")
    form = catalog.choose_form(model, signature, immediates or {})
    return catalog.support(
        model, form, read_target(model, cpu), None if ptx is None else read_version(model, ptx)
    )
