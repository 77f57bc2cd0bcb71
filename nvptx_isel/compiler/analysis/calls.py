"""Calls whose result is known: a special register, a broadcast, or an address that they were given."""

from typing import NamedTuple

from ...ir.body import Body
from ...ir.instructions import Call, Instruction
from ...ir.types import I64
from ...ir.values import UNKNOWN, Operation, Value, bare_name, integer
from ...ptx.asm import Asm, read_asm

WARP = 32
ELECTED = "elect.sync"
DISGUISE = "nvptx-isel.disguised."
"""Before the name of an intrinsic, this keeps LLVM 22 from judging it."""

_REGISTER = "llvm.nvvm.read.ptx.sreg."
_CHANGING = "clock", "globaltimer", "pm", "smid", "warpid"
_READ_IN_ASM = {f"%{name}.{axis}" for name in ("tid", "ctaid") for axis in "xyz"} | {"%laneid"}
_CONVERSIONS = "llvm.nvvm.ptr.", "__nv_cvta_", "llvm.nvvm.internal.addrspace.wrap"
_MAPPINGS = "llvm.nvvm.mapa", "__nv_cluster_map_shared_rank"
_WHOLE_WARP = -1, 0xFFFFFFFF


class Given(NamedTuple):
    """A value of the IR, and what inline asm does to it before it uses it."""

    value: Value
    offset: int = 0
    is_mapped: bool = False
    """Whether it is an address that is mapped to another CTA."""


NOT_GIVEN = Given(UNKNOWN)


def called_name(callee: str) -> str:
    """The name of a function as the tables have it."""
    return bare_name(callee).removeprefix(DISGUISE) if callee.startswith("@") else ""


def given(call: Call, asm: Asm, text: str, index: int) -> Given:
    """What some text in a statement of inline asm stands for in the IR."""

    def argument(number: int) -> Value:
        position = number - asm.outputs
        return call.operands[position] if 0 <= position < len(call.operands) else UNKNOWN

    origin = asm.origin(text, index)
    added = 0 if not origin or origin.offset_operand is None else argument(origin.offset_operand).integer
    if not origin or added is None:
        return NOT_GIVEN
    offset = origin.offset + added
    if origin.operand is None:
        return Given(integer(I64, offset))
    value = argument(origin.operand)
    if value.integer is not None and offset:
        return Given(integer(I64, value.integer + offset))
    return Given(value, offset, origin.is_mapped) if value.text else NOT_GIVEN


def converted(call: Call) -> Given | None:
    """The address that a call returns in another space, or in another CTA."""
    if call.asm:
        asm = read_asm(*call.asm)
        if asm.outputs != 1 or not any(
            statement.words[0] in ("cvta", "mapa") for statement in asm.statements
        ):
            return None
        found = given(call, asm, "$0", len(asm.statements))
        return found if found.value.text else None
    name = called_name(call.callee)
    if call.operands and name.startswith((*_CONVERSIONS, *_MAPPINGS)):
        return Given(call.operands[0], 0, name.startswith(_MAPPINGS))
    return None


def special_register(body: Body, operation: Instruction | Operation) -> str | None:
    """The name of the register that an instruction reads, if that never changes, or `ELECTED`."""
    if isinstance(operation, Instruction) and operation.opcode == "extractvalue":
        pair = body.definition(operation.operands[0]) if operation.indices == (1,) else None
        is_election = isinstance(pair, Call) and called_name(pair.callee) == "llvm.nvvm.elect.sync"
        return ELECTED if pair and is_election and _is_whole_warp(*pair.operands) else None
    if not isinstance(operation, Call):
        return None
    if operation.asm:
        return _register_in_asm(operation, read_asm(*operation.asm))
    name = called_name(operation.callee)
    register = name.removeprefix(_REGISTER)
    return register if name.startswith(_REGISTER) and not register.startswith(_CHANGING) else None


def _is_whole_warp(*masks: Value) -> bool:
    """With any other mask a warp may elect several threads."""
    return all(mask.integer in _WHOLE_WARP for mask in masks)


def _register_in_asm(call: Call, asm: Asm) -> str | None:
    index = asm.writer("$0", len(asm.statements)) if asm.outputs == 1 else None
    if index is None or asm.statements[index].guard:
        return None
    words, values = asm.statements[index].words, asm.statements[index].operands.values
    if words[0] == "mov" and values[-1] in _READ_IN_ASM:
        return values[-1][1:]
    if words[0] == "selp" and values[1:3] == ("1", "0"):
        index = asm.writer(values[-1], index)
    if (
        index is None
        or asm.statements[index].opcode != ELECTED
        or asm.statements[index].operands.shape != "_|_,_"
    ):
        return None
    lane, _, mask = asm.statements[index].operands.values
    return ELECTED if lane != "$0" and _is_whole_warp(given(call, asm, mask, index).value) else None


def of_thread(register: str, thread: int, block: tuple[int, ...]) -> int | None:
    """The first lane stands for the one that is elected. A block of unknown size is taken to have one row."""
    values = {"tid.x": thread, "laneid": thread % WARP, "warpsize": WARP, ELECTED: int(thread % WARP == 0)}
    if block:
        x, y = (max(size, 1) for size in (*block, 1)[:2])
        values |= {"tid.x": thread % x, "tid.y": thread // x % y, "tid.z": thread // x // y}
    return values.get(register)


def broadcast_lane(operation: Instruction | Operation) -> int | None:
    """The lane whose operand a shuffle gives to its whole warp."""
    if not isinstance(operation, Call) or len(operation.operands) != 4:
        return None
    lane, clamp = (operand.integer for operand in operation.operands[2:])
    is_shuffle = called_name(operation.callee) == "llvm.nvvm.shfl.sync.idx.i32"
    return lane if is_shuffle and clamp == WARP - 1 and lane in range(WARP) else None
