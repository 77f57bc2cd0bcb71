"""Hopper's tensor cores. All 128 threads of a warpgroup run each step."""

from collections.abc import Sequence

from llvmlite import ir

from ..diagnostics import usage_error
from .cores import Cores, predicate, vector
from .inline import inline_ptx
from .intrinsics import call_intrinsic
from .tiles import STEP_BYTES, Tile, check_factors, check_sums
from .values import checked_number, type_of

_I32 = ir.IntType(32)
_REGISTERS = {"f32": ir.FloatType(), "s32": _I32, "f16": ir.VectorType(ir.HalfType(), 2)}
_SUMS = {str(type_): name for name, type_ in _REGISTERS.items()}


def _sums(accumulators: Sequence[ir.Value]) -> str:
    types = set(map(type_of, accumulators)) if isinstance(accumulators, Sequence) else set()
    if len(types) != 1 or not types <= _SUMS.keys():
        raise usage_error("the accumulators must be a list of float, of i32 or of <2 x half>")
    return _SUMS[str(types.pop())]


def _count(n: int, sums: str) -> int:
    return checked_number("N", n, 8, 256, 8) // (4 if sums == "f16" else 2)


class Wgmma(Cores):
    def __init__(self, builder: ir.IRBuilder, cpu: str | None = None) -> None:
        super().__init__(builder, cpu, "wgmma.fence.sync.aligned")

    def descriptor(self, tile: Tile, k: int = 0) -> ir.Value:
        return tile.descriptor(self._builder, k, is_hopper=True)

    def zeros(self, n: int, sums: str = "f32") -> list[ir.Value]:
        """A thread's accumulators, of 64 x N sums."""
        if sums not in _REGISTERS:
            raise usage_error(f"sums are f32, f16 or s32, not {sums!r}")
        return [ir.Constant(_REGISTERS[sums], None)] * _count(n, sums)

    def positions(self, n: int) -> list[tuple[ir.Value, ir.Value]]:
        """The row and the column of each of a thread's sums, in a block of one dimension."""
        builder, count = self._builder, _count(n, "f32")
        thread = call_intrinsic(builder, "sreg.tid.x")
        warp = builder.and_(builder.lshr(thread, _I32(1)), _I32(48))
        row = builder.or_(warp, builder.and_(builder.lshr(thread, _I32(2)), _I32(7)))
        column = builder.shl(builder.and_(thread, _I32(3)), _I32(1))
        return [
            (builder.or_(row, _I32(i // 2 % 2 * 8)), builder.or_(column, _I32(i // 4 * 8 + i % 2)))
            for i in range(count)
        ]

    def fence(self, accumulators: Sequence[ir.Value]) -> list[ir.Value]:
        return self._through("wgmma.fence.sync.aligned;", accumulators)

    def product(
        self, accumulators: Sequence[ir.Value], a: Tile, b: Tile, *, accumulate: ir.Value | bool = True
    ) -> list[ir.Value]:
        """Start to add A times B, over all of their K."""
        check_factors(a, b)
        sums, is_kept = _sums(accumulators), predicate("accumulate", accumulate)
        check_sums(sums, a.type)
        if a.rows != 64:
            raise usage_error(
                f"A of a wgmma has 64 rows, not {a.rows}", "give each warpgroup a tile of its own"
            )
        if len(accumulators) != _count(b.rows, sums):
            raise usage_error(
                f"N = {b.rows} takes {_count(b.rows, sums)} accumulators, not {len(accumulators)}"
            )
        if sums == "s32" and b.rows > 32 and b.rows % 16:
            raise usage_error(f"N of integers is at most 32 or a multiple of 16, not {b.rows}")
        if a.element != 2 and (a.transposed or b.transposed):
            raise usage_error(f"wgmma takes transposed tiles of f16 and bf16, not of {a.type}")
        opcode = (
            f"wgmma.mma_async.sync.aligned.m64n{b.rows}k{STEP_BYTES // a.element}.{sums}.{a.type}.{b.type}"
        )
        signs = "" if sums == "s32" else ", 1, 1"
        turns = f", {a.transposed:d}, {b.transposed:d}" if a.element == 2 else ""
        template = f"{opcode} {vector('rw', len(accumulators))}, {{$r0}}, {{$r1}}, {{$r2}}{signs}{turns};"
        for k in a.steps:
            read = self.descriptor(a, k), self.descriptor(b, k), predicate("", True) if k else is_kept
            accumulators = inline_ptx(self._builder, template, read=read, read_write=accumulators)
        return list(accumulators)

    def commit(self) -> None:
        call_intrinsic(self._builder, "wgmma.commit_group.sync.aligned")

    def wait(self, accumulators: Sequence[ir.Value], pending: int = 0) -> list[ir.Value]:
        """For all but the last `pending` groups. Only what this returns may be read."""
        checked_number("pending", pending, 0, 255)
        return self._through(f"wgmma.wait_group.sync.aligned {pending};", accumulators)

    def _through(self, template: str, accumulators: Sequence[ir.Value]) -> list[ir.Value]:
        """LLVM cannot move a use of the accumulators past the instruction."""
        _sums(accumulators)
        return list(inline_ptx(self._builder, template, read_write=accumulators))
