"""Run one launch, and turn what ends it into diagnostics."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from ..compiled import Compiled
from ..diagnostics import CompileError, Diagnostic, did_you_mean, listed, usage_error
from ..diagnostics.switches import read_warnings
from ..files import read_file, write
from ..limits import MAX_INPUT_BYTES, RUN_INSTRUCTIONS, RUN_INSTRUCTIONS_PER_WARP, RUN_MEMORY
from ..ptx.module import Module
from ..validate.module import mistakes
from .base.arrays import Array
from .base.faults import Fault, Site
from .checks.history import Wanted
from .host.arguments import pass_arguments
from .host.scalars import types_in_ptx
from .host.shapes import Extents, shape_of, whole_number
from .machine.chips import chip_of
from .machine.grid import run_grid
from .machine.launch import Launch
from .machine.timeline import Timeline
from .places import SourcePlaces
from .program.kernel import Kernel

Program = Compiled | str | os.PathLike[str]
_MOST_DEFAULT_INSTRUCTIONS = 2_000_000_000


class KernelFault(Exception):
    """The kernel went wrong. `diagnostics` has the fault, after any warnings."""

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
        wanted = Wanted(
            races="run-race" not in off,
            proxy_fences="run-proxy-fence" not in off,
            uninitialised="run-uninitialised" not in off,
            strict=self.strict and "run-strict" not in off,
        )
        object.__setattr__(self, "wanted", wanted)


@dataclass(frozen=True)
class Request:
    args: Sequence[object]
    grid: Extents = 1
    kernel: str | None = None
    block: Extents | None = None
    cluster: Extents | None = None
    shared: int = 0
    names: Mapping[int, str] = field(default_factory=dict)
    """What reports call some of the arguments."""
    parameter_types: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each kernel, those of the IR. PTX tells only some of them."""
    on_progress: Callable[[int, int], None] | None = None
    find_on_host: Callable[[int], Array | None] | None = None


def run(
    program: Program,
    args: Sequence[object],
    grid: Extents = 1,
    *,
    kernel: str | None = None,
    block: Extents | None = None,
    cluster: Extents | None = None,
    shared: int = 0,
    seed: int = 0,
    ignore: Iterable[str] = (),
    strict: bool = False,
    timeline: str | os.PathLike[str] | None = None,
    max_instructions: int | None = None,
    max_memory: int = RUN_MEMORY,
) -> Run:
    """Run a kernel on the CPU. Raises `KernelFault`, or `UsageError` for a launch that a GPU would refuse."""
    settings = Settings(
        seed=seed,
        ignore=ignore,
        strict=strict,
        timeline=timeline,
        max_instructions=max_instructions,
        max_memory=max_memory,
    )
    request = Request(args, grid, kernel, block, cluster, shared, parameter_types=parameter_types(program))
    return carry_out(*load(program), request, settings)


def parameter_types(program: Program) -> Mapping[str, Sequence[str]]:
    return program.parameter_types if isinstance(program, Compiled) else {}


_parsed = lru_cache(maxsize=32)(Module)
_decoded = lru_cache(maxsize=64)(lambda module, name: Kernel(module, module.functions[name]))


@lru_cache(maxsize=64)
def _invalid(module: Module, kernel: str) -> list[Fault]:
    """What ptxas would refuse in a kernel, or in a function that it may call."""
    used = module.reachable(kernel)
    faults = []
    for one in mistakes(module, [function for name, function in module.functions.items() if name in used]):
        site = None
        if one.function:
            site = Site(one.function.name, one.number, one.function.body.statements[one.number])
        faults.append(Fault(one.code, one.message, help=one.help, site=site))
    return faults


def load(program: Program, name: str = "<ptx>") -> tuple[Module, SourcePlaces]:
    if isinstance(program, os.PathLike):
        name = os.fsdecode(program)
        program = read_file(name, name).decode("utf-8-sig", "replace")
    if not isinstance(program, Compiled | str):
        raise TypeError(f"the program must be a Result, PTX text or a path, not {type(program).__name__}")
    text = program if isinstance(program, str) else program.ptx
    if len(text) > MAX_INPUT_BYTES:
        raise usage_error(f"{name} is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB")
    module = _parsed(text.removeprefix("\ufeff"))
    _check_program(module)
    return module, SourcePlaces(module, name, None if isinstance(program, str) else program.find_ir_lines)


def _check_program(module: Module) -> None:
    if module.is_cut_short:
        raise usage_error("the PTX ends inside a function")
    if not module.kernels or not module.target:
        advice = "a program is PTX: compile LLVM IR first, and give a file as a Path"
        raise usage_error(f"the program has no {'.target' if module.kernels else 'kernel'}", advice)
    if module.settings.get("address_size") != "64":
        raise usage_error("the PTX must have .address_size 64")


def _kernel_name(module: Module, wanted: str | None) -> str:
    names = [kernel.name for kernel in module.kernels]
    if wanted is None and len(names) > 1:
        raise usage_error(
            "the program has several kernels", f"name one as kernel: {listed(names[:20], 'or')}"
        )
    if wanted is not None and wanted not in names:
        hints = did_you_mean(str(wanted), names) or [f"it has {listed(names[:20])}"]
        raise usage_error(f"the program has no kernel {wanted!r}", *hints)
    return wanted or names[0]


def _prepare(kernel: Kernel, places: SourcePlaces, request: Request, settings: Settings) -> Launch:
    shape = shape_of(kernel, request.grid, request.block, request.cluster, request.shared)
    chip, warps = chip_of(kernel.target), shape.clusters * shape.cluster_warps
    launch = Launch(
        shape, kernel.layout, kernel, chip, settings.wanted, places, settings.seed, settings.max_memory
    )
    default = min(RUN_INSTRUCTIONS + RUN_INSTRUCTIONS_PER_WARP * warps, _MOST_DEFAULT_INSTRUCTIONS)
    launch.max_instructions = settings.max_instructions or default
    launch.on_progress, launch.regions.find_on_host = request.on_progress, request.find_on_host
    launch.timeline = Timeline() if settings.timeline else None
    types = request.parameter_types.get(kernel.source.name) or types_in_ptx(kernel.source)
    pass_arguments(launch, kernel, request.args, request.names, types)
    return launch


def carry_out(module: Module, places: SourcePlaces, request: Request, settings: Settings) -> Run:
    launch, faults = None, list[Fault]()
    name = _kernel_name(module, request.kernel)
    if invalid := _invalid(module, name):
        raise KernelFault(*map(places.diagnostic, invalid))
    with np.errstate(all="ignore"):
        try:
            kernel = _decoded(module, name)
            launch = _prepare(kernel, places, request, settings)
            run_grid(launch, kernel.entry, kernel.mnemonics)
        except Fault as fault:
            faults.append(fault.with_traceback(None))
        except MemoryError:
            faults.append(Fault("run-limit", "this machine has too little memory for the run"))
    if not launch:
        raise KernelFault(*map(places.diagnostic, faults))
    diagnostics = tuple(map(places.diagnostic, [*launch.history.warnings.values(), *faults]))
    output = launch.output.decode("utf-8", "replace")
    if settings.timeline and launch.timeline:
        try:
            write(os.fspath(settings.timeline), launch.timeline.as_json(places, launch.steps).encode())
        except CompileError as error:
            raise CompileError(*diagnostics, *error.diagnostics) from None
    if faults:
        raise KernelFault(*diagnostics, output=output)
    return Run(
        output=output,
        diagnostics=diagnostics,
        instructions=launch.instructions,
        copied_bytes=launch.copied_bytes,
    )
