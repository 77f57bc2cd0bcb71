"""The library. docs/library.md is its manual."""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, Unpack

from .compiler import pipeline
from .compiler.backend import pool
from .compiler.backend.ptxas import Cubin, assemble
from .compiler.inputs import read_input
from .compiler.lower.machine import stand_in
from .compiler.options import Keywords, Options, read_target, read_version
from .compiler.reports import catalog
from .compiler.reports.catalog import Description, Instruction, Intrinsic, Parameter, Support, TargetInfo
from .compiler.reports.explain import Explanation, explain
from .compiler.reports.ir_lines import IrLines
from .compiler.reports.launch import Launch, launches, parameter_types
from .compiler.reports.selections import Argument, Need, Selection, selections
from .compiler.select.target import Selected
from .diagnostics import CompileError, UsageError, did_you_mean, usage_error
from .diagnostics.record import Diagnostic
from .ir.module import Module
from .limits import DEFAULT_TIMEOUT
from .tables.load import Directory, Tables, TablesLike, model_of
from .tables.rules import version_text

__all__ = [
    "Argument",
    "Checked",
    "CompileError",
    "Cubin",
    "Description",
    "Diagnostic",
    "Explanation",
    "Instruction",
    "Intrinsic",
    "Launch",
    "Lowered",
    "Need",
    "Parameter",
    "Result",
    "Selection",
    "Support",
    "Tables",
    "TargetInfo",
    "UsageError",
    "check_ir",
    "compile_ir",
    "describe_intrinsic",
    "explain_ir",
    "list_intrinsics",
    "list_targets",
    "lower_ir",
    "supports",
    "upgrade_ir",
]


class _Module(Protocol):
    """An `llvmlite.ir.Module` or an `llvmlite.binding.ModuleRef`."""

    @property
    def triple(self) -> str: ...


IRSource = str | bytes | os.PathLike[str] | _Module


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
    short_ptr: bool
    """Whether LLVM 22 must have its option `--nvptx-short-ptr` on."""


@dataclass(frozen=True, kw_only=True)
class Result(Checked):
    ptx: str
    kernels: tuple[str, ...]
    is_version_fixed: bool = field(default=True, repr=False, compare=False)
    """False if the version was left open, so that ptxas may still ask for a later one."""
    parameter_types: Mapping[str, tuple[str, ...]] = field(default_factory=dict, repr=False, compare=False)
    """For each kernel, the type in the IR of each parameter that the PTX has. A `byval` has its pointee's."""
    find_ir_lines: Callable[[], IrLines] | None = field(default=None, repr=False, compare=False)
    """For the emulator's reports. A result that was pickled has lost it."""

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"find_ir_lines": None}

    @cached_property
    def launches(self) -> dict[str, Launch]:
        """What a launcher needs, by the name of each kernel."""
        return launches(self.ptx, self.cpu)

    def assemble(
        self,
        options: str | Iterable[str] = (),
        *,
        ptxas: Directory | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Cubin:
        """Assemble the PTX with the given ptxas, else with the one that is installed."""
        words = shlex.split(options) if isinstance(options, str) else list(options)
        return assemble(self.ptx, self.cpu, words, ptxas, timeout, "<ptx>", not self.is_version_fixed)

    def cubin(self, ptxas: Directory | None = None, *, timeout: float = DEFAULT_TIMEOUT) -> bytes:
        """The `data` of `assemble`."""
        return self.assemble(ptxas=ptxas, timeout=timeout).data


def _known(function: str, keywords: Keywords) -> Keywords:
    for name in sorted(keywords.keys() - Keywords.__optional_keys__):
        advice = did_you_mean(name, [*Keywords.__optional_keys__, "cpu", "ptx", "short_ptr", "filename"])
        raise TypeError("; ".join([f"{function}() got an unexpected keyword argument {name!r}", *advice]))
    return keywords


def _read(source: IRSource, filename: str | None, options: Options) -> Module:
    return read_input(source, filename, options.timeout).module


def _selections(selected: Selected) -> tuple[Selection, ...]:
    return selections(selected.units[0].whole, selected.target)


def _checked(outcome: pipeline.Outcome, found: Iterable[Selection]) -> Checked:
    return Checked(
        cpu=outcome.target.name,
        ptx_version=version_text(outcome.version),
        selections=tuple(found),
        diagnostics=outcome.diagnostics,
    )


def compile_ir(
    source: IRSource,
    cpu: str | None = None,
    ptx: int | str | None = None,
    short_ptr: bool | None = None,
    opt: int = 2,
    *,
    filename: str | None = None,
    **keywords: Unpack[Keywords],
) -> Result:
    """Compile a module to PTX, or raise `CompileError`."""
    pool.warm_up()
    options = Options(cpu, ptx, short_ptr, opt, **_known("compile_ir", keywords))
    return compiled(_read(source, filename, options), options)


def compiled(module: Module, options: Options) -> Result:
    found: list[Selection] = []
    outcome = pipeline.compile_module(module, options, lambda selected: found.extend(_selections(selected)))
    ptx = outcome.text
    return Result(
        **vars(_checked(outcome, found)),
        ptx=ptx,
        kernels=outcome.kernels,
        is_version_fixed=options.ptx is not None,
        parameter_types=parameter_types(outcome.selected.units[0].analysis),
        find_ir_lines=lambda: IrLines(module, options, ptx),
    )


def check_ir(
    source: IRSource,
    cpu: str | None = None,
    ptx: int | str | None = None,
    short_ptr: bool | None = None,
    *,
    filename: str | None = None,
    **keywords: Unpack[Keywords],
) -> Checked:
    """Check a module without generating code, or raise `CompileError`."""
    options = Options(cpu, ptx, short_ptr, **_known("check_ir", keywords))
    outcome = pipeline.check_module(_read(source, filename, options), options)
    return _checked(outcome, _selections(outcome.selected))


def lower_ir(
    source: IRSource,
    cpu: str | None = None,
    ptx: int | str | None = None,
    short_ptr: bool | None = None,
    *,
    filename: str | None = None,
    opt: int = 2,
    **keywords: Unpack[Keywords],
) -> Lowered:
    """Turn what LLVM 22 cannot select into inline asm, for a caller's own LLVM, or raise `CompileError`."""
    options = Options(cpu, ptx, short_ptr, opt, **_known("lower_ir", keywords))
    outcome = pipeline.lower_module(_read(source, filename, options), options)
    llvm_cpu, llvm_features = stand_in(outcome.target, outcome.version)
    return Lowered(
        **vars(_checked(outcome, _selections(outcome.selected))),
        ir=outcome.text,
        llvm_cpu=llvm_cpu,
        llvm_features=llvm_features,
        short_ptr=outcome.selected.short_ptr,
    )


def upgrade_ir(source: IRSource, *, tables: TablesLike = None, filename: str | None = None) -> str:
    """The module with its older calls in today's spelling, or raise `CompileError`."""
    options = Options(tables=tables)
    return pipeline.upgrade_module(read_input(source, filename, options.timeout), options)[0]


def explain_ir(
    source: IRSource,
    cpu: str | None = None,
    ptx: int | str | None = None,
    short_ptr: bool | None = None,
    *,
    filename: str | None = None,
    opt: int = 2,
    **keywords: Unpack[Keywords],
) -> Explanation:
    """Explain every valid call. Errors about calls are in the result; they are not raised."""
    options = Options(cpu, ptx, short_ptr, opt, **_known("explain_ir", keywords))
    return explain(_read(source, filename, options), options)


def list_intrinsics(glob: str = "*", *, tables: TablesLike = None) -> tuple[Intrinsic, ...]:
    return catalog.intrinsics(model_of(tables), glob)


def describe_intrinsic(name: str, *, tables: TablesLike = None) -> tuple[Description, ...]:
    """One description for each signature that a name, an opcode or a whole instruction can mean."""
    return catalog.descriptions(model_of(tables), name)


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
