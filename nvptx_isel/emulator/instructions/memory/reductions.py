"""Update memory in place, as atomic operations and reducing copies do."""

from enum import IntEnum
from functools import cache

from ...machine.cursors import Cursor, check_race, locate, write_unwritten
from ...native import Struct, inline, native
from ...native.primitives import address_of, double_of, fill_bytes, is_below, temporary_array
from ...numbers.arithmetic import double_result, extreme, odd_sum
from ...numbers.formats import FORMATS, Format, Rounding, decode_narrow, flushed, nearest
from ...numbers.packing import load_word, low_bits, store_word
from ..decoding.reader import TYPE_BITS, sign_of


class Update(IntEnum):
    ADD = 0
    MIN = 1
    MAX = 2
    INC = 3
    DEC = 4
    AND = 5
    OR = 6
    XOR = 7
    EXCH = 8


REDUCTIONS = tuple(update.name.lower() for update in Update if update != Update.EXCH)


class Reduction(Struct):
    update: Update
    size: int
    """The bytes of an element."""
    sign: int
    form: Format = inline()
    """It is all zeros for an integer."""
    flushes: bool
    keeps_nan: bool


@cache
def reduction_of(operation: str, type_: str, flushes: bool = False, keeps_nan: bool = False) -> Reduction:
    type_ = type_.removesuffix("x2")
    form = {"form": FORMATS[type_]} if type_ in FORMATS else {}
    update = Update[operation.upper()]
    return Reduction(
        update=update,
        size=TYPE_BITS[type_] // 8,
        sign=sign_of(type_),
        flushes=flushes,
        keeps_nan=keeps_nan,
        **form,
    )


@native
def reduced(reduction: Reduction, old: int, operand: int) -> int:
    update = reduction.update
    if update == Update.EXCH:
        return operand
    if reduction.form.bits:
        return _reduced_floats(reduction, old, operand)
    if update == Update.ADD:
        return old + operand & low_bits(8 * reduction.size)
    if update <= Update.MAX:
        return (
            old
            if is_below(old ^ reduction.sign, operand ^ reduction.sign) == (update == Update.MIN)
            else operand
        )
    if update == Update.INC:
        return old + 1 if is_below(old, operand) else 0
    if update == Update.DEC:
        return operand if not old or is_below(operand, old) else old - 1
    if update == Update.AND:
        return old & operand
    return old | operand if update == Update.OR else old ^ operand


@native
def _reduced_floats(reduction: Reduction, old: int, operand: int) -> int:
    form = reduction.form
    if reduction.flushes:
        old = flushed(form, old)
        operand = flushed(form, operand)
    if reduction.update != Update.ADD:
        return extreme(form, old, operand, reduction.update == Update.MAX, reduction.keeps_nan)
    if form.bits == 64:
        return double_result(double_of(old) + double_of(operand), old, operand, 0)
    code = nearest(form, odd_sum(decode_narrow(form, old), decode_narrow(form, operand), Rounding.NEAREST))
    return flushed(form, code) if reduction.flushes else code


@native
def reduce_bytes(reduction: Reduction, target: int, source: int, size: int) -> bool:
    """On the host. Gives whether anything changed."""
    has_changed = False
    each = reduction.size
    for offset in range(0, size - each + 1, each):
        old = load_word(target + offset, each)
        new = reduced(reduction, old, load_word(source + offset, each))
        store_word(target + offset, each, new)
        has_changed |= new != old
    return has_changed


@native
def update_bytes(
    cursor: Cursor, lane: int, address: int, size: int, reduction: Reduction, source: int, unwritten: int
) -> None:
    """An element becomes uninitialised if any bit of its old value or of its operand is."""
    if size <= 0:
        return
    locate(cursor, lane, address, size)
    check_race(cursor, address, size, 0)
    own = address + lane * cursor.stride
    cursor.warp.launch.changes += reduce_bytes(reduction, cursor.data + own, source, size)
    each = reduction.size
    all_bits = temporary_array(int, 1)
    all_bits[0] = -1
    for offset in range(0, size - each + 1, each):
        old = load_word(cursor.unwritten + own + offset, each) if cursor.unwritten else 0
        cursor.warp.launch.has_read_unwritten |= old != 0
        if load_word(unwritten + offset, each) or (old and reduction.update != Update.EXCH):
            write_unwritten(cursor, lane, address + offset, each, address_of(all_bits))
        elif old:
            fill_bytes(cursor.unwritten + own + offset, 0, each)
