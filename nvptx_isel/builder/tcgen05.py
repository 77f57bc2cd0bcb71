"""The tensor cores of Blackwell and Rubin. An address in tensor memory is an i32: lane << 16 | column."""

from llvmlite import ir

from ..diagnostics import usage_error
from .cores import Cores, predicate, vector
from .inline import inline_ptx
from .intrinsics import call_intrinsic
from .tiles import Tile, check_factors, check_sums
from .values import check_shared, checked_number, described, int32, type_of

_I32 = ir.IntType(32)
# The kind of product that takes each type, and the type's code in the instruction descriptor.
_FACTORS = {
    "f16": ("f16", 0),
    "bf16": ("f16", 1),
    "tf32": ("tf32", 2),
    "e4m3": ("f8f6f4", 0),
    "e5m2": ("f8f6f4", 1),
    "u8": ("i8", 0),
    "s8": ("i8", 1),
}
_SUMS = {"f16": 0, "f32": 1, "s32": 2}


def _columns(count: int, least: int, most: int) -> int:
    if checked_number("columns", count, least, most) & count - 1:
        raise usage_error(f"columns must be a power of two from {least} to {most}, not {count}")
    return count


class Tcgen05(Cores):
    def __init__(self, builder: ir.IRBuilder, cpu: str | None = None, *, cta_group: int = 1) -> None:
        super().__init__(builder, cpu, "tcgen05.wait::ld.sync.aligned")
        self._ctas = checked_number("cta_group", cta_group, 1, 2)
        self._group = f"cta_group::{cta_group}"

    def descriptor(self, tile: Tile, k: int = 0) -> ir.Value:
        return tile.descriptor(self._builder, k, is_hopper=False)

    def allocate(self, slot: ir.Value, columns: int) -> None:
        """For one whole warp. It writes the address to `slot`, and gives up the right to allocate more."""
        check_shared("slot", slot)
        template = (
            f"tcgen05.alloc.{self._group}.sync.aligned.shared::cta.b32 [{{$r0}}], "
            f"{_columns(columns, 32, 512)};"
        )
        self._emit(template, self._builder.ptrtoint(slot, _I32))
        self._emit(f"tcgen05.relinquish_alloc_permit.{self._group}.sync.aligned;")

    def release(self, address: ir.Value, columns: int) -> None:
        """For the warp that allocated."""
        template = f"tcgen05.dealloc.{self._group}.sync.aligned.b32 {{$r0}}, {_columns(columns, 32, 512)};"
        self._emit(template, int32("address", address))

    def instruction_descriptor(self, a: Tile, b: Tile, sums: str = "f32") -> int:
        """In a pair, each CTA has half of the rows of A and half of those of B."""
        check_factors(a, b)
        check_sums(sums, a.type)
        if a.rows not in (64, 128):
            raise usage_error(f"A of a tcgen05 product has 64 or 128 rows in each CTA, not {a.rows}")
        m, n = a.rows * self._ctas, b.rows * self._ctas
        is_coarse = (sums == "s32" and n > 32) or (b.transposed and b.element == 1)
        checked_number("N", n, 8, 256, self._ctas * (16 if is_coarse else 8))
        if a.type == "tf32" and (a.transposed or b.transposed):
            raise usage_error("a transposed tile of tf32 needs a swizzle that Tile does not have")
        types = _SUMS[sums] << 4 | _FACTORS[a.type][1] << 7 | _FACTORS[b.type][1] << 10
        return types | a.transposed << 15 | b.transposed << 16 | n >> 3 << 17 | m >> 4 << 24

    def product(
        self, address: ir.Value, a: Tile, b: Tile, *, accumulate: ir.Value | bool = True, sums: str = "f32"
    ) -> None:
        """For one thread. Start to add A times B, over all of their K, to the sums at an address."""
        shape, is_kept = _I32(self.instruction_descriptor(a, b, sums)), predicate("accumulate", accumulate)
        opcode, start = f"tcgen05.mma.{self._group}.kind::{_FACTORS[a.type][0]}", int32("address", address)
        self._check_target(f"{opcode}.collector::a::discard")
        for k in a.steps:
            operands = (
                self.descriptor(a, k),
                self.descriptor(b, k),
                shape,
                predicate("", True) if k else is_kept,
            )
            self._emit(f"{opcode} [{{$r0}}], {{$r1}}, {{$r2}}, {{$r3}}, {{$r4}};", start, *operands)

    def commit(self, barrier: ir.Value, multicast_mask: ir.Value | int | None = None) -> None:
        """For the same thread.

        The barrier gets one arrival when its products are done, in each CTA of a mask.
        """
        check_shared("barrier", barrier)
        opcode = f"tcgen05.commit.{self._group}.mbarrier::arrive::one.shared::cluster"
        if multicast_mask is None:
            self._emit(f"{opcode}.b64 [{{$r0}}];", self._builder.ptrtoint(barrier, _I32))
            return
        mask = multicast_mask
        if isinstance(mask, int):
            mask = ir.IntType(16 if mask < 1 << 16 else 32)(
                checked_number("multicast_mask", mask, 1, 2**32 - 1)
            )
        if type_of(mask) not in ("i16", "i32"):
            raise usage_error(f"multicast_mask must be i16 or i32, not {described(mask)}")
        opcode += ".multicast::cluster::32b.b64" if type_of(mask) == "i32" else ".multicast::cluster.b64"
        self._check_target(opcode)
        self._emit(f"{opcode} [{{$r0}}], {{$r1}};", self._builder.ptrtoint(barrier, _I32), mask)

    def load(self, address: ir.Value, columns: int, type: ir.Type | None = None) -> list[ir.Value]:
        """For whole warps.

        Thread t gets some columns of lane t % 128, as floats or i32, and waits for them.
        """
        builder, start, count = self._builder, int32("address", address), _columns(columns, 1, 128)
        if str(type or "float") not in ("float", "i32"):
            raise usage_error(f"a load of tensor memory gives float or i32, not {type}")
        quarter = builder.and_(call_intrinsic(builder, "sreg.tid.x"), _I32(96))
        template = f"tcgen05.ld.sync.aligned.32x32b.x{count}.b32 {vector('w', count)}, [{{$r0}}];"
        read = [builder.add(start, builder.shl(quarter, _I32(16)))]
        values = inline_ptx(builder, template, read=read, write=[type or ir.FloatType()] * count)
        return list(inline_ptx(builder, "tcgen05.wait::ld.sync.aligned;", read_write=values))

    def fence_before_barrier(self) -> None:
        self._emit("tcgen05.fence::before_thread_sync;")

    def fence_after_barrier(self) -> None:
        self._emit("tcgen05.fence::after_thread_sync;")
