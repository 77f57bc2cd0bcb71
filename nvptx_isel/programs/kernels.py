"""The modules that a process has loaded, and their kernels."""

from functools import cached_property
from math import prod
from pathlib import Path

from ..diagnostics import CompileError, about_file
from ..emulator.loading import find_kernel
from ..emulator.machine.chips import DEFAULT_SHARED, MOST_CTA_THREADS, chip_of, generation
from ..emulator.places import SourcePlaces
from ..emulator.program.kernel import Kernel
from ..emulator.runtime.allocations import AddressSpace
from ..emulator.runtime.variables import LoadedModule
from ..ptx.module import Module
from .errors import Code, CudaError
from .images import NoPtx, ptx_for, runs_on

_MOST_VARIABLE_BYTES = 1 << 36


def _statements(module: Module) -> list[tuple[str, ...]]:
    functions = (one for one in module.functions.values() if one.is_defined)
    return [
        tuple(one.name + " ".join(each.text.split()) for each in one.body.statements) for one in functions
    ]


def _with_source_lines(module: Module, folder: Path) -> Module:
    """The PTX in a cubin has lost them.

    CuTe DSL keeps a file that has them, under a name that it may use again.
    """
    for file in sorted(folder.glob("*.ptx"), key=lambda file: file.stat().st_mtime, reverse=True):
        kept = Module(file.read_text(errors="replace").rstrip("\0"))
        is_alike = kept.functions.keys() == module.functions.keys() and kept.variables == module.variables
        if is_alike and _statements(kept) == _statements(module):
            kept_directives = [one.directives for one in kept.kernels]
            return kept if kept_directives == [one.directives for one in module.kernels] else module
    return module


class Library:
    """A module or a library of CUDA's. Its PTX is looked for only when something in it is asked for."""

    def __init__(
        self, image: bytes, name: str, device: str, memory: AddressSpace, kept_ptx: str = ""
    ) -> None:
        self.functions: dict[str, Function] = {}
        self.is_assembled = not image[:4].isascii() or image.startswith(b"\x7f")
        self.ptx_generation = 0
        self._image = image
        self._name = name
        self._device = device
        self._memory = memory
        self._kept_ptx = kept_ptx
        self._loaded: LoadedModule | None = None

    def loaded(self, wanted: str) -> LoadedModule:
        """`wanted` is the kernel or the variable that an error names."""
        if not self._loaded:
            try:
                module = self._read()
            except NoPtx as error:
                virtual = self._device.replace("sm_", "compute_")
                advice = f"rebuild it with -arch={self._device} or code={virtual}, and without -rdc or -dlto"
                message = f"{wanted} has no PTX for {self._device}: {error}"
                raise CompileError(
                    about_file(self._name, "run-unsupported", message, help=[advice])
                ) from None
            places = SourcePlaces(module, f"<the PTX of {self._name}>")
            self._loaded = LoadedModule(module, places, self._memory, _MOST_VARIABLE_BYTES)
        return self._loaded

    def _read(self) -> Module:
        """A driver compiles older PTX for its own GPU, so the module takes that target."""
        module = Module(ptx_for(self._image, self._device))
        if not module.target or module.is_cut_short:
            raise CudaError(Code.InvalidPtx, "it is not a whole module of PTX")
        if not runs_on(module.target, self._device):
            raise NoPtx(f"it is built for {module.target}")
        if self._kept_ptx and not module.files:
            module = _with_source_lines(module, Path(self._kept_ptx))
        self.ptx_generation = generation(module.target)
        if self.ptx_generation != generation(self._device):
            module.settings["target"] = self._device
        return module

    def function(self, name: str) -> "Function":
        if name not in self.functions:
            found = self.loaded(name).source.functions.get(name)
            if not found or not found.is_kernel:
                raise CudaError(Code.SymbolNotFound)
            self.functions[name] = Function(self, name)
        return self.functions[name]

    def unload(self) -> None:
        if self._loaded:
            self._loaded.unload()


class Function:
    """A kernel, with the attributes that the program has given it."""

    def __init__(self, library: Library, name: str) -> None:
        self.library = library
        self.name = name
        self.module = library.loaded(name)
        self.source = self.module.source.functions[name]
        self.allowed_shared: int | None = None
        self.allows_large_clusters = False
        self.carveout = -1
        self.cluster = [*self.source.directives.get("reqnctapercluster", (0, 0, 0)), 1, 1][:3]

    @cached_property
    def kernel(self) -> Kernel:
        return find_kernel(
            self.module.source, self.module.places, self.name, is_assembled=self.library.is_assembled
        )

    @property
    def static_shared(self) -> int:
        return self.kernel.layout.shared_bytes(0)

    @property
    def most_dynamic_shared(self) -> int:
        return DEFAULT_SHARED - self.static_shared if self.allowed_shared is None else self.allowed_shared

    def allow_shared(self, size: int) -> None:
        if size < 0 or self.static_shared + size > chip_of(self.kernel.target).shared:
            raise CudaError(Code.InvalidValue, f"a CTA cannot have {size:,} bytes of dynamic shared memory")
        self.allowed_shared = size

    @property
    def most_threads(self) -> int:
        directives = self.source.directives
        return min(
            MOST_CTA_THREADS,
            prod(directives.get("reqntid") or directives.get("maxntid") or [MOST_CTA_THREADS]),
        )
