"""The operands of a PTX statement, as the values of the IR that they stand for."""

from collections.abc import Sequence
from functools import lru_cache

from ..ir.syntax import Operand
from ..ptx.registers import origin
from ..ptx.tokens import Operands, Statement, read_operands
from .forms import Form, Hole

UNKNOWN = Operand("", "")


@lru_cache(maxsize=4096)
def printed_operands(form: Form) -> Operands:
    def text(piece: str | Hole) -> str:
        if isinstance(piece, str):
            return piece
        name = "$r" if piece.is_result else f"${piece.position}"
        return f"[{name}]" if piece.is_address else name

    return read_operands("".join(map(text, form.pieces[1:-1])))


def asm_operand(value: str, before: Sequence[Statement], numbered: Sequence[Operand | None]) -> Operand:
    """What some text in an asm statement stands for in the IR."""

    def given(number: int) -> Operand:
        return (numbered[number] if number < len(numbered) else None) or UNKNOWN

    found = origin(value, before)
    if not found:
        return UNKNOWN
    added = 0 if found.offset_operand is None else given(found.offset_operand).integer
    if added is None:
        return UNKNOWN
    offset = found.offset + added
    if found.operand is None:
        return Operand("i64", str(offset), offset, kind="#")
    operand = given(found.operand)
    if operand.integer is not None and offset:
        return Operand(operand.type, str(operand.integer + offset), operand.integer + offset, kind="#")
    return (
        operand._replace(offset=offset, is_mapped=found.is_mapped) if offset or found.is_mapped else operand
    )
