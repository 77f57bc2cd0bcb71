"""What a launcher needs to know about each kernel, read from the finished PTX."""

from __future__ import annotations

from dataclasses import dataclass

from ..ptx.definitions import Definition, Storage, definitions, shared_variables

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
    functions = {function.name: function for function in definitions(ptx)}
    shared, generation = shared_variables(ptx), int(cpu[3:].rstrip("af")) // 10
    found = {}
    for kernel in functions.values():
        if kernel.is_kernel:
            used = _names_reached(kernel, functions)
            variables = [storage for name, storage in shared.items() if name in used]
            static = _laid_out([storage for storage in variables if storage], 0)
            found[kernel.name] = Launch(
                parameters=_parameters(kernel, generation),
                static_shared=_end(static),
                has_dynamic_shared=None in variables,
                required_threads=_triple(kernel, "reqntid"),
                max_threads=_triple(kernel, "maxntid"),
                cluster=_triple(kernel, "reqnctapercluster"),
            )
    return found


def _names_reached(kernel: Definition, functions: dict[str, Definition]) -> set[str]:
    used, waiting = set[str](), [kernel]
    while waiting:
        new = waiting.pop().names - used
        used |= new
        waiting += (functions[name] for name in new if name in functions)
    return used


def _parameters(kernel: Definition, generation: int) -> tuple[LaunchParameter, ...]:
    plain = _laid_out(list(kernel.parameters), 0)
    if generation < 9 and _end(plain) > _MOST_IN_THE_BANK:
        return plain
    return _laid_out(list(kernel.parameters), _FIRST_BYTE.get(generation, 0))


def _laid_out(items: list[Storage], base: int) -> tuple[LaunchParameter, ...]:
    placed, offset = [], 0
    for size, align in items:
        offset += -(base + offset) % align
        placed.append(LaunchParameter(size=size, align=align, offset=offset))
        offset += size
    return tuple(placed)


def _end(placed: tuple[LaunchParameter, ...]) -> int:
    return placed[-1].offset + placed[-1].size if placed else 0


def _triple(kernel: Definition, directive: str) -> Triple | None:
    sizes = kernel.directives.get(directive)
    if not sizes:
        return None
    x, y, z = (*sizes, 1, 1)[:3]
    return x, y, z
