"""Read a matrix in shared memory through its 64-bit descriptor, as `wgmma` and `tcgen05` do."""

from typing import TypeVar

from ...base.addresses import RANK_SHIFT, SHARED_OFFSET
from ...base.faults import unsupported
from ...base.swizzles import Atom, swizzled
from ...checks.ranges import LINE_BYTES, check_line
from ...machine.cursors import Cursor, locate
from ...machine.faults import lane_fault, unsigned
from ...machine.state import Warp
from ...native import U8, U16, U32, Pointer, Struct, inlined, native
from ...native.primitives import (
    address_of,
    copy_bytes,
    local_copy,
    lowest_bit,
    pointer,
    size_of,
    temporary_array,
    unrolled,
    unsigned_shift,
)
from ...numbers.factors import MOST_ROWS, ElementType, Factor
from ...numbers.packing import load_bits

Element = TypeVar("Element", bound=int)
_SPANS = 0, 128, 128, -1, 64, -1, 32, -1
"""Of the swizzle, by bits 61 to 63. Hopper's codes are the even ones."""
_ATOMS_OF_32_BYTES = 1
_CHUNK = 16
_CHUNK_BITS = 8 * _CHUNK
_MOST_CHUNKS = MOST_ROWS // 4 + 1
"""In one line."""


class SharedMatrix(Struct):
    """Its rows are along M or N."""

    start: int
    leading: int
    stride: int
    span: int
    atom: Atom
    base: int
    is_leading_absolute: bool
    """The leading field is an address, at which rows go on that pass the swizzle's end."""
    is_transposed: bool
    """Whether neighbours in memory are along the rows, and not along K."""
    rank: int
    """Of the CTA that has it."""


@native
def read_matrix_descriptor(
    warp: Warp, lane: int, descriptor: int, is_transposed: bool, matrix: SharedMatrix
) -> SharedMatrix:
    swizzle = unsigned_shift(descriptor, 61)
    if _SPANS[swizzle] < 0:
        raise lane_fault(
            warp, lane, "run-bounds", f"a matrix descriptor has the swizzle {swizzle}, which does not exist"
        )
    matrix.start = (descriptor & 0x7FFF) << 4
    matrix.leading = (descriptor >> 16 & 0x7FFF) << 4
    matrix.stride = (descriptor >> 32 & 0x3FFF) << 4
    matrix.span = _SPANS[swizzle]
    matrix.atom = Atom.BYTES_32 if swizzle == _ATOMS_OF_32_BYTES else Atom.BYTES_16
    matrix.base = (descriptor >> 49 & 7) << 7
    matrix.is_leading_absolute = descriptor >> 52 & 1 != 0
    matrix.is_transposed = is_transposed
    matrix.rank = warp.cta.rank
    if matrix.is_leading_absolute and (is_transposed or matrix.span != 128):
        raise unsupported("an absolute leading address without the swizzle of 128 bytes along K")
    return matrix


@native
def read_tcgen05_descriptor(
    warp: Warp, lane: int, descriptor: int, is_transposed: bool, bits: int, matrix: SharedMatrix
) -> SharedMatrix:
    """`bits` are those of an element."""
    if descriptor >> 46 & 7 != 1:
        raise lane_fault(
            warp,
            lane,
            "run-bounds",
            f"bits 46 to 48 of a matrix descriptor must hold 1, and this is {unsigned(descriptor):#x}",
            help="a descriptor that is made for wgmma does not serve tcgen05",
        )
    read_matrix_descriptor(warp, lane, descriptor, is_transposed, matrix)
    if is_transposed and (matrix.atom == Atom.BYTES_32) != (bits == 32):
        raise lane_fault(
            warp,
            lane,
            "run-bounds",
            "a transposed matrix needs the swizzle with atoms of 32 bytes if it is of tf32, and else another",
        )
    return matrix


@inlined
def _line_offset(matrix: SharedMatrix, line: int) -> int:
    """A line is a row, or if the matrix is transposed a value of K."""
    width = max(matrix.span, _CHUNK)
    if matrix.is_transposed and not matrix.span:
        return (line & 7) * width + (line >> 3) * matrix.leading
    shift = 2 if matrix.is_transposed and matrix.atom == Atom.BYTES_32 else 3
    return (line & (1 << shift) - 1) * width + (line >> shift) * matrix.stride


@inlined
def _chunk_start(matrix: SharedMatrix, chunk: int) -> int:
    """The address of some 16 bytes of the first line, before the swizzle."""
    if matrix.is_transposed and not matrix.span:
        return matrix.start + chunk * matrix.stride
    width = max(matrix.span, _CHUNK)
    offset = (chunk * _CHUNK & width - 1) + (chunk * _CHUNK >> lowest_bit(width)) * matrix.leading
    if matrix.is_leading_absolute and matrix.start % 128 + chunk * _CHUNK >= 128:
        return matrix.leading + offset + matrix.start % 128 - 128
    return matrix.start + offset


@inlined
def _swizzle(matrix: SharedMatrix, address: int) -> int:
    """An address that is far too large stays out of bounds, and does not reach the next CTA."""
    moved = swizzled(address - matrix.base, matrix.span, matrix.atom) + matrix.base
    return min(moved, SHARED_OFFSET & -_CHUNK) + (matrix.rank << RANK_SHIFT)


@inlined
def chunk_address(matrix: SharedMatrix, line: int, chunk: int) -> int:
    return _swizzle(matrix, _chunk_start(matrix, chunk) + _line_offset(matrix, line))


@native
def read_rows(
    cursor: Cursor,
    lane: int,
    matrix: SharedMatrix,
    type_: ElementType,
    bits: int,
    first: int,
    rows: int,
    factor: Factor,
    target: int,
) -> None:
    """Put the codes of some rows in a factor, from its row `target` on. `check_lines` looks for races.

    Each element takes up some `bits`. Where that is more than its type has, 16 elements are packed at the
    start of each 16 bytes.
    """
    is_transposed = matrix.is_transposed
    lines = factor.k if is_transposed else rows
    start = first if is_transposed else 0
    count = rows if is_transposed else factor.k
    first_chunk = start * bits // _CHUNK_BITS
    chunks = ((start + count) * bits + _CHUNK_BITS - 1) // _CHUNK_BITS - first_chunk
    factor.chunk_count = lines * chunks
    is_written = _find_chunks(cursor, lane, matrix, first - start, lines, first_chunk, chunks, factor.chunks)
    is_plain = is_written and type_.bits == bits and not (start | count) * bits % _CHUNK_BITS
    if is_plain and bits == 16:
        _put_chunks(U16, cursor.data, factor, is_transposed, lines, chunks, target)
        return
    if is_plain and bits == 8:
        _put_chunks(U8, cursor.data, factor, is_transposed, lines, chunks, target)
        return
    data = address_of(temporary_array(U8, _CHUNK * (_MOST_CHUNKS + 1)))
    unwritten = address_of(temporary_array(U8, _CHUNK * (_MOST_CHUNKS + 1)))
    for line in range(lines):
        for chunk in range(chunks):
            address = factor.chunks[line * chunks + chunk]
            copy_bytes(data + _CHUNK * chunk, cursor.data + address, _CHUNK)
            copy_bytes(unwritten + _CHUNK * chunk, cursor.unwritten + address, _CHUNK)
        for index in range(count):
            element = start + index
            bit = (element & -16) * bits + element % 16 * type_.bits - first_chunk * _CHUNK_BITS
            row = target + (index if is_transposed else line)
            factor.put_code(row, line if is_transposed else index, load_bits(data, bit, type_.bits))
            if not is_written:
                factor.is_unwritten[row] |= load_bits(unwritten, bit, type_.bits) != 0


@inlined
def _find_chunks(
    cursor: Cursor,
    lane: int,
    shared_matrix: SharedMatrix,
    first_line: int,
    lines: int,
    first_chunk: int,
    chunks: int,
    addresses: Pointer[int],
) -> bool:
    """Fill in their addresses, line by line, and check the bounds. Gives whether all are initialised."""
    matrix = local_copy(SharedMatrix, shared_matrix)
    starts = temporary_array(int, _MOST_CHUNKS)
    for chunk in range(chunks):
        starts[chunk] = _chunk_start(matrix, first_chunk + chunk)
    unwritten = 0
    for line in range(lines):
        offset = _line_offset(matrix, first_line + line)
        for chunk in range(chunks):
            address = _swizzle(matrix, starts[chunk] + offset)
            addresses[line * chunks + chunk] = address
            locate(cursor, lane, address, _CHUNK)
            bits = pointer(int, cursor.unwritten + address)
            unwritten |= bits[0] | bits[1]
    return not unwritten


@inlined
def _put_chunks(
    element: type[Element],
    data: int,
    factor: Factor,
    is_transposed: bool,
    lines: int,
    chunks: int,
    target: int,
) -> None:
    """Whole chunks, of elements that fill their bytes."""
    each = _CHUNK // size_of(element)
    codes = temporary_array(U32, _CHUNK)
    for line in range(lines):
        for chunk in range(chunks):
            elements = pointer(element, data + factor.chunks[line * chunks + chunk])
            if is_transposed:
                for index in range(each):
                    codes[index] = elements[index]
                factor.put_codes(target + each * chunk, line, codes, each)
            else:
                for index in unrolled(_CHUNK // size_of(element)):
                    factor.put_code(target + line, each * chunk + index, elements[index])


@native
def check_lines(cursor: Cursor, lane: int, factor: Factor) -> None:
    """Check the last read of a factor for races. Chunks that follow each other in one line go together."""
    index = 0
    while index < factor.chunk_count:
        address = factor.chunks[index]
        words = 0
        while index < factor.chunk_count and factor.chunks[index] // LINE_BYTES == address // LINE_BYTES:
            words |= 15 << factor.chunks[index] % LINE_BYTES // 4
            index += 1
        locate(cursor, lane, address, _CHUNK)
        if cursor.is_checked:
            check_line(cursor.accessor, (address - cursor.base) // LINE_BYTES, words)
