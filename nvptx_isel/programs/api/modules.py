"""Modules and libraries, their variables, and the attributes of their kernels."""

from pathlib import Path

from ...emulator.machine.chips import generation
from ...emulator.runtime.allocations import Allocation
from ..context import Context
from ..errors import Code, CudaError
from ..images import WRAPPER_MAGIC, binary_size
from ..kernels import Function, Library
from ..memory import Kind
from ..runtimes import file_at
from .table import Int32, serves

_REGISTERS = 32
"""Only ptxas knows how many a kernel takes. This many limit no launch."""
_DYNAMIC_SHARED = 8
_CARVEOUT = 9
_CLUSTER = range(11, 14)
_LARGE_CLUSTERS = 14
_LAST_ATTRIBUTE = 17


def _image(context: Context, address: int) -> bytes:
    client = context.client
    if client.read(address, len(WRAPPER_MAGIC)).tobytes() == WRAPPER_MAGIC:
        address = client.get(address + 8, "Q")[0]
    size = binary_size(lambda offset, size: client.read(address + offset, size).tobytes())
    return client.read(address, size or client.run("strlen", address)).tobytes()


def _registered_library(context: Context, wrapper: int) -> Library:
    if wrapper not in context.registered:
        name = file_at(context.client.pid, wrapper) or context.program
        context.registered[wrapper] = Library(
            _image(context, wrapper), name, context.target, context.gpu.memory
        )
    return context.registered[wrapper]


def _registered(context: Context, host: int, missing: Code) -> tuple[Library, str]:
    """What an address of the host stands for."""
    entry = context.client.run("nvptx_isel_registered", host)
    if not entry:
        raise CudaError(missing)
    _, wrapper, name = context.client.get(entry, "3Q")
    return _registered_library(context, wrapper), context.client.string(name)


def function_at(context: Context, handle: int) -> Function:
    """From a handle, or from the host's address of a kernel."""
    found = context.find(handle, Function)
    if found:
        return found
    library, name = _registered(context, handle, Code.InvalidDeviceFunction)
    return library.function(name)


def _variable(library: Library, name: str, missing: Code) -> Allocation:
    module = library.loaded(name)
    declaration = module.declaration(name)
    if not declaration:
        raise CudaError(missing)
    return module.allocation(declaration)


def variable_at(context: Context, symbol: int) -> Allocation:
    """A managed variable is its own symbol."""
    managed = context.gpu.memory.holding(symbol) if context.memory.kind_at(symbol) == Kind.MANAGED else None
    return managed or _variable(*_registered(context, symbol, Code.InvalidSymbol), Code.InvalidSymbol)


@serves("__cudaRegisterManagedVar")
def _register_managed(context: Context, wrapper: int, pointer: int, unused: int, name: int) -> None:
    text = context.client.string(name)
    module = _registered_library(context, wrapper).loaded(text)
    declaration = module.declaration(text)
    if declaration:
        allocation = context.memory.allocate(declaration.size, Kind.MANAGED, f"the variable {text}")
        module.put(declaration, allocation)
        context.client.put(pointer, "Q", allocation.address)


@serves("__nvptxIselUnregister", needs_the_device=False)
def _unregister(context: Context, wrapper: int) -> None:
    """Another library may be loaded at the same address."""
    context.registered.pop(wrapper, None)
    context.flush_output()


@serves("cudaGetSymbolAddress")
def _symbol_address(context: Context, result: int, symbol: int) -> None:
    context.client.put(result, "Q", variable_at(context, symbol).address)


@serves("cudaGetSymbolSize")
def _symbol_size(context: Context, result: int, symbol: int) -> None:
    context.client.put(result, "Q", variable_at(context, symbol).size)


@serves("cudaGetKernel", "cudaGetFuncBySymbol", "cuKernelGetFunction")
def _function_handle(context: Context, result: int, function: int) -> None:
    context.give(result, function_at(context, function))


def _load(context: Context, result: int, image: bytes, name: str) -> None:
    kept_ptx = context.client.environment("CUTE_DSL_DUMP_DIR")
    library = Library(image, name, context.target, context.gpu.memory, kept_ptx)
    if not library.is_assembled:
        library.loaded("the module")
    context.give(result, library)


@serves(
    "cuModuleLoadData",
    "cuModuleLoadDataEx",
    "cuModuleLoadFatBinary",
    "cuLibraryLoadData",
    "cudaLibraryLoadData",
)
def _load_data(context: Context, result: int, image: int) -> None:
    _load(context, result, _image(context, image), context.program)


@serves("cuModuleLoad", "cuLibraryLoadFromFile", "cudaLibraryLoadFromFile")
def _load_file(context: Context, result: int, path: int) -> None:
    name = context.client.string(path)
    try:
        image = Path(f"/proc/{context.client.pid}/cwd", name).read_bytes()
    except OSError:
        raise CudaError(Code.FileNotFound) from None
    _load(context, result, image, name)


@serves("cuModuleUnload", "cuLibraryUnload", "cudaLibraryUnload")
def _unload(context: Context, library: int) -> None:
    context.take(library, Library).unload()


@serves("cuLibraryGetModule")
def _module_of(context: Context, result: int, library: int) -> None:
    context.give(result, context.get(library, Library))


@serves("cuModuleGetFunction", "cuLibraryGetKernel", "cudaLibraryGetKernel")
def _function(context: Context, result: int, library: int, name: int) -> None:
    context.give(result, context.get(library, Library).function(context.client.string(name)))


@serves("cuModuleGetFunctionCount", "cuLibraryGetKernelCount", "cudaLibraryGetKernelCount")
def _count_kernels(context: Context, result: int, library: int) -> None:
    context.client.put(result, "I", len(context.get(library, Library).loaded("the module").source.kernels))


@serves("cuModuleEnumerateFunctions", "cuLibraryEnumerateKernels", "cudaLibraryEnumerateKernels")
def _list_kernels(context: Context, results: int, room: Int32, library: int) -> None:
    found = context.get(library, Library)
    for position, kernel in enumerate(found.loaded("the module").source.kernels[:room]):
        context.give(results + 8 * position, found.function(kernel.name))


@serves("cuModuleGetGlobal_v2", "cuLibraryGetGlobal", "cudaLibraryGetGlobal")
def _global(context: Context, address: int, size: int, library: int, name: int) -> None:
    variable = _variable(context.get(library, Library), context.client.string(name), Code.SymbolNotFound)
    context.client.put_if_wanted(address, "Q", variable.address)
    context.client.put_if_wanted(size, "Q", variable.size)


@serves("cudaFuncGetName", "cuFuncGetName", "cuKernelGetName")
def _function_name(context: Context, result: int, function: int) -> None:
    context.client.put(result, "Q", context.constant_string(function_at(context, function).name))


@serves("cudaFuncGetParamInfo", "cuFuncGetParamInfo", "cuKernelGetParamInfo")
def _parameter(context: Context, function: int, position: int, offset: int, size: int) -> None:
    layout = function_at(context, function).kernel.layout
    if position >= len(layout.parameters):
        raise CudaError(Code.InvalidValue)
    context.client.put_if_wanted(offset, "Q", layout.parameter_starts[layout.parameters[position]])
    context.client.put_if_wanted(size, "Q", layout.parameters[position].size)


def _attributes(context: Context, function: Function) -> list[int]:
    """In the order of `CUfunction_attribute`."""
    sizes = [function.most_threads, function.static_shared, 0, 0, _REGISTERS]
    versions = [function.library.ptx_generation, generation(context.target), 0]
    needs_a_cluster = "explicitcluster" in function.source.directives
    clusters = [needs_a_cluster, *function.cluster, function.allows_large_clusters]
    return [*sizes, *versions, function.most_dynamic_shared, function.carveout, *clusters, 0, 0, 0]


@serves("cuFuncGetAttribute", "cuKernelGetAttribute")
def _attribute(context: Context, result: int, number: Int32, function: int) -> None:
    if not 0 <= number <= _LAST_ATTRIBUTE:
        raise CudaError(Code.InvalidValue)
    context.client.put(result, "i", _attributes(context, function_at(context, function))[number])


@serves("cudaFuncGetAttributes")
def _all_attributes(context: Context, result: int, function: int) -> None:
    threads, shared, constant, local, *rest = _attributes(context, function_at(context, function))
    *first, large_clusters, policy, _, _ = rest
    context.client.put(result, "3Q13i68x", shared, constant, local, threads, *first, policy, large_clusters)


@serves("cudaFuncSetAttribute", "cuFuncSetAttribute", "cudaKernelSetAttributeForDevice")
def _set_attribute(context: Context, function: int, number: Int32, value: Int32) -> None:
    found = function_at(context, function)
    if number == _DYNAMIC_SHARED:
        found.allow_shared(value)
    elif number == _CARVEOUT:
        found.carveout = value
    elif number in _CLUSTER:
        found.cluster[_CLUSTER.index(number)] = value
    elif number == _LARGE_CLUSTERS:
        found.allows_large_clusters = bool(value)
    elif not _DYNAMIC_SHARED <= number <= _LAST_ATTRIBUTE:
        raise CudaError(Code.InvalidValue)


@serves("cuKernelSetAttribute")
def _set_kernel_attribute(context: Context, number: Int32, value: Int32, function: int) -> None:
    _set_attribute(context, function, number, value)


@serves("cudaFuncSetCacheConfig", "cuFuncSetCacheConfig", "cuKernelSetCacheConfig", "cuFuncLoad")
def _hint(context: Context, function: int) -> None:
    function_at(context, function)
