"""Ordinary IR that no target can run. LLVM would abort on it, or print what ptxas refuses."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ...ir.body import Body
from ...ir.entities import Function
from ...ir.instructions import Call
from ...ir.layout import Layout
from ...ir.module import Module
from ...ir.source import Span
from ...ir.types import CLUSTER, CONSTANT, GENERIC, GLOBAL, LOCAL, PARAMETER, SHARED, Type
from ...ir.values import Value, string_bytes
from ..analysis.module import Analysis
from ..analysis.slots import users_of_derived
from .demands import pointer_uses

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

_SPACES = GENERIC, GLOBAL, SHARED, CONSTANT, LOCAL, CLUSTER, PARAMETER
_DERIVE = "getelementptr", "bitcast", "addrspacecast"
_WRITES = "store", "atomicrmw", "cmpxchg", "va_arg"
_MOVES = """
    load store select phi bitcast freeze fneg ret
    insertvalue extractvalue insertelement extractelement shufflevector
"""
_MOVING_CALLS = "@llvm.fabs.", "@llvm.copysign.", "@llvm.dbg.", "@llvm.fake.", "@llvm.arithmetic.fence."
_NEVER = """
    clear_cache set.rounding get.fpenv set.fpenv reset.fpenv get.fpmode set.fpmode reset.fpmode vscale
    addressofreturnaddress thread.pointer sponentry read_register write_register ssa.copy sdiv.fix
    experimental.constrained.frem
"""
# Intrinsics, and for which types of result LLVM fails on them.
_LACKING: dict[str, Callable[[Type], bool]] = {
    **{f"@llvm.{name}.": lambda _: True for name in _NEVER.split()},
    "@llvm.smul.fix.sat.": lambda type_: type_.integer_bits == 1,
    "@llvm.umul.fix.sat.": lambda type_: type_.integer_bits == 1,
    "@llvm.udiv.fix.": lambda type_: type_.integer_bits > 64 or type_.lanes.bit_count() > 1,
    "@llvm.experimental.constrained.fdiv.": lambda type_: type_.float_bits == 16,
    "@llvm.clmul.": lambda type_: type_.lanes >= 4 and type_.integer_bits == 8,
}


class Problem(NamedTuple):
    span: Span
    message: str
    advice: str


def impossible(analysis: Analysis, functions: Sequence[Function]) -> list["Diagnostic"]:
    """In the variables of a module, and in some of its functions."""
    module, problems = analysis.module, list(_variables(analysis.module))
    for function in functions:
        problems += _atomics(function.body, analysis.layout)
        problems += _lacking(function.body)
        problems += _odd_arguments(function.body, module)
        problems += _stack_slots(function.body)
        problems += _grid_constants(function)
        if module.may_have_rare_spaces:
            problems += _spaces(function.body)
        if module.may_have_wide_floats:
            problems += _wide_floats(function.body)
            problems += _odd_floats(function)
    return [module.report("unsupported", message, span, help=[advice]) for span, message, advice in problems]


def _variables(module: Module) -> Iterator[Problem]:
    for variable in module.variables.values():
        if variable.space not in (GENERIC, GLOBAL, SHARED, CONSTANT):
            message = f"PTX has no variables in address space {variable.space} outside a function"
            yield Problem(variable.name_span, message, "use 1 (global), 3 (shared) or 4 (constant)")
        initialiser = None if variable.name.startswith("@llvm.") else variable.initialiser
        if not initialiser or _says_nothing(initialiser):
            continue
        if variable.space == SHARED:
            advice = "write undef, and store the value in the kernel"
            yield Problem(variable.name_span, "shared memory cannot have an initialiser", advice)
        named = (module.variables.get(name) for name in initialiser.globals())
        if inner := next((one for one in named if one and one.space in (SHARED, LOCAL)), None):
            message = f"PTX cannot initialise a variable with the address of {inner.name[:200]}"
            yield Problem(variable.name_span, message, "take the address at run time")


def _says_nothing(initialiser: Value) -> bool:
    """In NVVM IR, zero stands for no initialiser too."""
    waiting = [initialiser]
    while waiting:
        value = waiting.pop()
        if value.kind in ("aggregate", "splat"):
            waiting += value.parts
        elif value.kind == "bytes":
            if any(string_bytes(value.text[1:])):
                return False
        elif value.kind not in ("zero", "undefined") and 0 not in (value.integer, value.bits):
            return False
    return True


def _atomics(body: Body, layout: Layout) -> Iterator[Problem]:
    for access in body.having("atomicrmw", "cmpxchg", "load atomic", "store atomic"):
        size = layout.size(access.accessed)
        if size > 16:
            message = f"an atomic access takes at most 16 bytes, not {size}"
            yield Problem(access.opcode_span, message, "split it, or guard it with a lock")
        elif size == 16 and access.pointer.type.space in (CONSTANT, PARAMETER) and access.opcode == "load":
            yield Problem(
                access.opcode_span, "a 128-bit atomic load needs writable memory", "use a plain load"
            )
        elif access.align and access.align < size:
            message = f"an atomic access of {size} bytes must be {size}-byte aligned, not {access.align}"
            yield Problem(access.opcode_span, message, f"align the memory, and write align {size}")
    for access in body.having("atomicrmw", "cmpxchg", "load atomic", "store atomic", "fence"):
        if access.scope not in ("", "device", "cluster", "block", "singlethread"):
            message = f"NVPTX has no syncscope {access.scope[:80]!r}"
            yield Problem(access.opcode_span, message, "use block, cluster or device, or none for the system")


@lru_cache(maxsize=4096)
def _rule_for(name: str) -> Callable[[Type], bool] | None:
    return next((rule for stem, rule in _LACKING.items() if f"{name}.".startswith(stem)), None)


def _lacking(body: Body) -> Iterator[Problem]:
    for branch in body.having("indirectbr"):
        yield Problem(branch.opcode_span, "PTX cannot branch to an address", "use a switch")
    for name in body.callees:
        is_lacking = _rule_for(name) if isinstance(name, str) else None
        for call in body.calls_of(name) if is_lacking else ():
            if is_lacking and is_lacking(call.type):
                message = f"LLVM has no code for {call.callee[1:200]} on a GPU"
                yield Problem(call.callee_span, message, "write it with plain instructions, or do without it")


def _odd_arguments(body: Body, module: Module) -> Iterator[Problem]:
    """LLVM cannot lay these out, or only where it has the callee's parameters at hand."""
    for call in body.ordinary_calls():
        callee = module.symbols.get(call.callee)
        if isinstance(callee, Function):
            for type_ in (parameter.type for parameter in callee.parameters):
                if 64 < type_.bits < 128 and type_.integer_bits:
                    yield Problem(call.callee_span, f"a call cannot pass {type_}", "widen it to i128")
            continue
        for type_ in (operand.type for operand in call.operands):
            if type_.bits not in (0, 1, 8, 16, 32, 64, 128, 256):
                message = f"an indirect call cannot pass {type_}"
                yield Problem(call.callee_span, message, "widen it to a power of two")


def _stack_slots(body: Body) -> Iterator[Problem]:
    for slot in body.having("alloca"):
        if slot.type.space not in (GENERIC, LOCAL):
            yield Problem(slot.opcode_span, "the stack is in address space 0 or 5", "use a global variable")


def _grid_constants(function: Function) -> Iterator[Problem]:
    names = [
        parameter.text
        for parameter, argument in zip(function.parameters, function.arguments, strict=False)
        if '"nvvm.grid_constant"' in argument.attributes
    ]
    users = users_of_derived(function.body, names, _DERIVE) if names else []
    pointers = {*names, *(user.name for user in users if user.opcode in _DERIVE)}
    for user in users:
        is_a_fill = isinstance(user, Call) and user.callee.startswith("@llvm.mem")
        if (is_a_fill or user.opcode in _WRITES) and user.pointer.text in pointers:
            message = "a grid_constant parameter cannot be written"
            yield Problem(user.opcode_span, message, "copy it to the stack, or drop the attribute")


def _spaces(body: Body) -> Iterator[Problem]:
    for one, pointer, is_written in pointer_uses(body):
        space = pointer.scalar.space
        if space not in _SPACES:
            advice = "use 0 (generic), 1 (global), 3 (shared), 4 (constant), 5 (local) or 7 (cluster)"
            yield Problem(one.opcode_span, f"{one.opcode} cannot reach address space {space}", advice)
        elif is_written and space in (CONSTANT, PARAMETER):
            yield Problem(one.opcode_span, f"address space {space} cannot be written", "use global memory")


def _wide_floats(body: Body) -> Iterator[Problem]:
    for one in body.instructions():
        is_moved = one.opcode in _MOVES.split()
        if isinstance(one, Call):
            is_moved = not one.callee.startswith("@llvm.") or one.callee.startswith(_MOVING_CALLS)
        for type_ in [] if is_moved else [one.type, *(operand.type for operand in one.operands)]:
            if type_.float_bits > 64:
                yield Problem(one.opcode_span, f"PTX cannot compute with {type_.scalar}", "use double")
                break


def _odd_floats(function: Function) -> Iterator[Problem]:
    """LLVM can load and store a float of 80 bits, but not pass it."""
    signatures = [(function.name_span, function.returns, function.parameters)]
    signatures += ((call.callee_span, call.type, call.operands) for call in function.body.ordinary_calls())
    for span, returns, values in signatures:
        if any(type_.float_bits == 80 for type_ in [returns, *(value.type for value in values)]):
            yield Problem(span, "a function cannot take or return x86_fp80", "use double, or pass a pointer")
