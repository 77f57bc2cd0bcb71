"""What every kernel with tensor copies needs round them."""

from collections.abc import Iterable, Sequence
from math import prod

from llvmlite import ir

from ..compiler.select.header import TRIPLE
from ..diagnostics import usage_error
from .intrinsics import call_intrinsic
from .values import check_position, check_shared, described, type_of

_SHARED = 3
_I32 = ir.IntType(32)
_MAP_ALIGNMENT = 64
_MOST_THREADS = 1024
_DEEPEST = 64

TENSOR_MAP = ir.PointerType(ir.ArrayType(ir.IntType(8), 128))
"""Among a kernel's parameters, a tensor map that is passed by value and stays in parameter space."""

Dimensions = int | Sequence[int]


def define_kernel(
    module: ir.Module,
    name: str,
    parameters: Iterable[ir.Type],
    *,
    threads: Dimensions | None = None,
    max_threads: Dimensions | None = None,
    cluster: Dimensions | None = None,
    min_blocks: int | None = None,
    max_registers: int | None = None,
) -> ir.Function:
    """A kernel without blocks. It is launched with exactly `threads`, or with at most `max_threads`."""
    _check_name(module, name)
    types = list(parameters)
    if not all(isinstance(type_, ir.Type) for type_ in types):
        raise usage_error("the parameters must be llvmlite types, or TENSOR_MAP")
    if threads is not None and max_threads is not None:
        raise usage_error("a kernel takes threads or max_threads, not both")
    bounds = [
        *_bounds("threads", "reqntid", threads, _MOST_THREADS),
        *_bounds("max_threads", "maxntid", max_threads, _MOST_THREADS),
        *_bounds("cluster", "cluster_dim_", cluster, 1 << 16),
    ]
    for label, key, number in (
        ("min_blocks", "minctasm", min_blocks),
        ("max_registers", "maxnreg", max_registers),
    ):
        if number is not None:
            bounds.append((key, _positive(label, number)))
    if module.triple.startswith("unknown"):
        module.triple = TRIPLE
    kernel = ir.Function(module, ir.FunctionType(ir.VoidType(), types), name)
    kernel.calling_convention = "ptx_kernel"
    # llvmlite cannot print string attributes. LLVM turns these annotations into them.
    for key, number in bounds:
        module.add_named_metadata("nvvm.annotations", [kernel, key, _I32(number)])
    maps = [position for position, type_ in enumerate(types) if type_ is TENSOR_MAP]
    for position in maps:
        kernel.args[position].add_attribute("byval")
        kernel.args[position].attributes.align = _MAP_ALIGNMENT
    if maps:
        positions = module.add_metadata([_I32(position + 1) for position in maps])
        module.add_named_metadata("nvvm.annotations", [kernel, "grid_constant", positions])
    return kernel


def _check_name(module: ir.Module, name: str) -> None:
    if not isinstance(module, ir.Module):
        raise usage_error(f"the module must be an llvmlite.ir.Module, not {described(module)}")
    if not isinstance(name, str) or not name or name in module.globals:
        raise usage_error(f"{described(name)} is no name, or the module has it already")


def _positive(label: str, number: object) -> int:
    if not isinstance(number, int) or not 0 < number < 1 << 31:
        raise usage_error(f"{label} must be a positive number, not {described(number)}")
    return number


def _bounds(label: str, key: str, sizes: Dimensions | None, most: int) -> list[tuple[str, int]]:
    if sizes is None:
        return []
    numbers = [_positive(label, size) for size in (sizes if isinstance(sizes, Sequence) else [sizes])]
    if not 1 <= len(numbers) <= 3 or prod(numbers) > most:
        raise usage_error(f"{label} takes one to three sizes whose product is at most {most}, not {sizes}")
    if key != "cluster_dim_" and numbers[2:] > [_DEEPEST]:
        raise usage_error(f"a block is at most {_DEEPEST} threads deep, not {numbers[2]}")
    return [(key + axis, size) for axis, size in zip("xyz", numbers, strict=False)]


def shared_array(
    module: ir.Module, name: str, element: ir.Type, count: int | None = None, *, align: int = 128
) -> ir.GlobalVariable:
    """Without a `count` it is the dynamic array, whose size the launch gives."""
    _check_name(module, name)
    if not isinstance(element, ir.Type):
        raise usage_error(f"the element must be an llvmlite type, not {described(element)}")
    if _positive("align", align) & align - 1:
        raise usage_error(f"align must be a power of two, not {align}")
    type_ = ir.ArrayType(element, 0 if count is None else _positive("count", count))
    array = ir.GlobalVariable(module, type_, name, addrspace=_SHARED)
    array.align = align
    if count is not None:
        array.linkage, array.initializer = "internal", ir.Constant(type_, ir.Undefined)
    return array


def wait_barrier(
    builder: ir.IRBuilder, barrier: ir.Value, parity: ir.Value | int, *, scope: str = "cta"
) -> None:
    """Loop until the phase of an mbarrier that has this parity has ended.

    The builder ends up after the loop.
    """
    check_position(builder)
    check_shared("barrier", barrier)
    if type_of(parity) != "i32" and not (isinstance(parity, int) and parity in (0, 1)):
        raise usage_error(f"parity must be 0, 1 or an i32, not {described(parity)}")
    if scope not in ("cta", "cluster") or builder.block.is_terminated:
        raise usage_error("scope must be cta or cluster, and the builder must be at the end of an open block")
    waiting, done = builder.append_basic_block("wait"), builder.append_basic_block("waited")
    builder.branch(waiting)
    builder.position_at_end(waiting)
    has_ended = call_intrinsic(
        builder, f"llvm.nvvm.mbarrier.try.wait.parity.scope.{scope}.space.cta", barrier, parity
    )
    builder.cbranch(has_ended, done, waiting)
    builder.position_at_end(done)
