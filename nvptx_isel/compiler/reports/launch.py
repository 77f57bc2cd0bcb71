"""What a launcher needs to know about each kernel, read from the finished PTX."""

from dataclasses import dataclass

from ...ptx.declarations import Declaration
from ...ptx.module import Function, Module
from ..analysis.module import Analysis
from ..select.names import printed_name

# ptxas aligns a parameter's address in the constant bank, where the first starts at this byte.
_FIRST_BYTE = {7: 352, 8: 352, 9: 528}
_MOST_IN_THE_BANK = 4352
"""Below sm_90, more bytes than this are passed in a buffer of their own."""

Triple = tuple[int, int, int]


@dataclass(frozen=True, kw_only=True)
class LaunchParameter:
    size: int
    align: int
    offset: int
    """In the buffer of parameters."""


@dataclass(frozen=True, kw_only=True)
class Launch:
    parameters: tuple[LaunchParameter, ...]
    static_shared: int
    """Bytes, with the padding between variables."""
    has_dynamic_shared: bool
    required_threads: Triple | None
    max_threads: Triple | None
    cluster: Triple | None


def launches(ptx: str, cpu: str) -> dict[str, Launch]:
    module, generation = Module(ptx), int(cpu[3:].rstrip("af")) // 10
    found = {}
    for kernel in module.kernels:
        variables = module.shared_variables(kernel)
        found[kernel.name] = Launch(
            parameters=_parameters(kernel, generation),
            static_shared=_end(_laid_out([one for one in variables if not one.is_external], 0)),
            has_dynamic_shared=any(one.is_external for one in variables),
            required_threads=_triple(kernel, "reqntid"),
            max_threads=_triple(kernel, "maxntid"),
            cluster=_triple(kernel, "reqnctapercluster"),
        )
    return found


def _parameters(kernel: Function, generation: int) -> tuple[LaunchParameter, ...]:
    plain = _laid_out(kernel.parameters, 0)
    if generation < 9 and _end(plain) > _MOST_IN_THE_BANK:
        return plain
    return _laid_out(kernel.parameters, _FIRST_BYTE.get(generation, 0))


def _laid_out(items: list[Declaration], base: int) -> tuple[LaunchParameter, ...]:
    placed, offset = [], 0
    for item in items:
        size, align = item.size, item.align
        offset += -(base + offset) % align
        placed.append(LaunchParameter(size=size, align=align, offset=offset))
        offset += size
    return tuple(placed)


def _end(placed: tuple[LaunchParameter, ...]) -> int:
    return placed[-1].offset + placed[-1].size if placed else 0


def _triple(kernel: Function, directive: str) -> Triple | None:
    sizes = kernel.directives.get(directive)
    if not sizes:
        return None
    x, y, z = (*sizes, 1, 1)[:3]
    return x, y, z


def parameter_types(analysis: Analysis) -> dict[str, tuple[str, ...]]:
    """For each kernel. A parameter of no size is not in the PTX."""
    found = {}
    for kernel in analysis.module.kernels:
        types = (argument.by_value or argument.value.type for argument in kernel.arguments)
        found[printed_name(kernel)] = tuple(str(type_) for type_ in types if analysis.layout.size(type_))
    return found
