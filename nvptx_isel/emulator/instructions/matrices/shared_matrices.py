"""Read a matrix in shared memory through its 64-bit descriptor, as `wgmma` and `tcgen05` do."""

from ...base.addresses import RANK_SHIFT
from ...base.faults import unsupported
from ...base.swizzles import Atom, swizzled
from ...machine.cursors import Cursor, check_race, locate
from ...machine.faults import lane_fault, unsigned
from ...machine.state import Warp
from ...native import U16, Struct, inlined, native
from ...native.primitives import address_of, pointer, unrolled, unsigned_shift
from ...numbers.packing import load_packed
from ...numbers.tensor_cores import ElementType, Factor

_SPANS = 0, 128, 128, -1, 64, -1, 32, -1
"""Of the swizzle, by bits 61 to 63. Hopper's codes are the even ones."""
_ATOMS_OF_32_BYTES = 1
_CHUNK = 16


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
def chunk_address(matrix: SharedMatrix, line: int, chunk: int) -> int:
    """Of 16 bytes. A line is a row, or if the matrix is transposed a value of K."""
    width = max(matrix.span, _CHUNK)
    along = chunk * _CHUNK & width - 1
    across = chunk >> (3 if width == 128 else width >> 5)
    if not matrix.is_transposed:
        offset = (line & 7) * width + (line >> 3) * matrix.stride + along + across * matrix.leading
    elif not matrix.span:
        offset = chunk * matrix.stride + (line & 7) * _CHUNK + (line >> 3) * matrix.leading
    else:
        shift = 2 if matrix.atom == Atom.BYTES_32 else 3
        offset = (
            along
            + across * matrix.leading
            + (line & (1 << shift) - 1) * width
            + (line >> shift) * matrix.stride
        )
    address = matrix.start + offset
    if matrix.is_leading_absolute and matrix.start % 128 + chunk * _CHUNK >= 128:
        address = matrix.leading + offset + matrix.start % 128 - 128
    return (
        swizzled(address - matrix.base, matrix.span, matrix.atom) + matrix.base + (matrix.rank << RANK_SHIFT)
    )


@inlined
def _read_chunk(cursor: Cursor, lane: int, address: int, factor: Factor) -> tuple[int, bool]:
    """Its address on the host, and whether any of it is uninitialised."""
    locate(cursor, lane, address, _CHUNK)
    factor.chunks[factor.chunk_count] = address
    factor.chunk_count += 1
    unwritten = pointer(int, cursor.unwritten + address)
    return cursor.data + address, unwritten[0] | unwritten[1] != 0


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
    """Put the codes of some rows in a factor, from its row `target` on. Each element takes up some `bits`.

    Where it takes more than its type has, 16 elements are packed at the start of each 16 bytes.
    """
    factor.chunk_count = 0
    each = 8 * _CHUNK // bits
    width = type_.bits
    if not matrix.is_transposed:
        for row in range(rows):
            for chunk in range(factor.k // each):
                address = chunk_address(matrix, first + row, chunk)
                data, is_unwritten = _read_chunk(cursor, lane, address, factor)
                if bits == 16:
                    for index in unrolled(8):
                        factor.put_code(target + row, 8 * chunk + index, pointer(U16, data)[index])
                else:
                    for index in range(each):
                        factor.put_code(target + row, chunk * each + index, load_packed(data, index, width))
                for index in range(each if is_unwritten else 0):
                    factor.is_unwritten[target + row] |= (
                        load_packed(cursor.unwritten + address, index, width) != 0
                    )
        check_chunks(cursor, lane, factor)
        return
    for k in range(factor.k):
        for chunk in range(first // each, (first + rows + each - 1) // each):
            address = chunk_address(matrix, k, chunk)
            data, is_unwritten = _read_chunk(cursor, lane, address, factor)
            start = chunk * each - first
            if bits == 16 and not is_unwritten and not (target + start) & 7 and 0 <= start <= rows - each:
                panel = pointer(int, address_of(factor.values) + 8 * factor.place(target + start, k))
                for index in unrolled(8):
                    panel[index] = pointer(U16, data)[index]
                continue
            for index in range(max(0, first - chunk * each), min(each, first + rows - chunk * each)):
                row = target + chunk * each + index - first
                factor.put_code(row, k, load_packed(data, index, width))
                if is_unwritten:
                    factor.is_unwritten[row] |= load_packed(cursor.unwritten + address, index, width) != 0
    check_chunks(cursor, lane, factor)


@native
def check_chunks(cursor: Cursor, lane: int, factor: Factor) -> None:
    """For races. Eight that fill a line, in whatever order, are checked at once."""
    index = 0
    while index < factor.chunk_count:
        address = factor.chunks[index]
        covered = 0
        for other in range(index, min(index + 8, factor.chunk_count)):
            covered |= (factor.chunks[other] >> 7 == address >> 7) << (factor.chunks[other] >> 4 & 7)
        count = 8 if covered == 0xFF else 1
        locate(cursor, lane, address & -count * _CHUNK, count * _CHUNK)
        check_race(cursor, address & -count * _CHUNK, count * _CHUNK, 0)
        index += count
