"""Calls whose result depends on which thread runs them."""

from __future__ import annotations

import re

from ..ir.expressions import Expression
from ..ir.symbols import Function
from ..ir.syntax import read_integer
from ..regexes import regex

WARP = 32
ELECTED = "elect.sync"
_REGISTER = "@llvm.nvvm.read.ptx.sreg."
_CHANGING = "clock", "globaltimer", "pm", "smid", "warpid"
_MOVE = regex(r"\s*mov\.[ubs]32\s+\$\{?0\}?\s*,\s*%(tid\.[xyz]|laneid|ctaid\.[xyz])\s*;\s*")
_ELECTION = regex(
    r"elect\.sync\s+[%\w]+\s*\|\s*(?:\$0\b|(%?\w+)\b.*selp\.\w+\s+\$0\s*,\s*1\s*,\s*0\s*,\s*\1\b)", re.S
)


def special_register(function: Function, call: Expression) -> str | None:
    """The name of the register that a call reads, if that never changes, or `ELECTED`."""
    if call.opcode == "extractvalue":
        pair = function.expression(call.operands[0][1])
        is_election = pair and pair.tail == "@llvm.nvvm.elect.sync" and call.operands[-1][1] == "1"
        return ELECTED if is_election else None
    if call.opcode == "asm":
        if _ELECTION.search(call.tail) and call.flags.count("=") == 1:
            return ELECTED
        found = _MOVE.fullmatch(call.tail)
        return found[1] if found else None
    name = call.tail.removeprefix(_REGISTER)
    return name if call.tail.startswith(_REGISTER) and not name.startswith(_CHANGING) else None


def of_thread(register: str, thread: int) -> int | None:
    """The first lane stands for the one that is elected."""
    values = {"tid.x": thread, "laneid": thread % WARP, "warpsize": WARP, ELECTED: int(thread % WARP == 0)}
    return values.get(register)


def broadcast_lane(call: Expression) -> int | None:
    """The lane whose operand a shuffle gives to its whole warp."""
    if call.tail != "@llvm.nvvm.shfl.sync.idx.i32" or len(call.operands) != 4:
        return None
    lane, clamp = (read_integer(*operand) for operand in call.operands[2:])
    return lane if clamp == WARP - 1 and lane in range(WARP) else None
