"""Build a pipelined, warp-specialised product for Hopper, and check it on the emulator.

    python docs/examples/hopper_product.py

C = A B, with A and B of float16 and C of float32. One warp loads tiles into a ring of stages.
Two warpgroups each multiply 64 rows, and keep one product in flight while they wait for the next tile.
"""

import numpy as np
from llvmlite import ir

from nvptx_isel import builder as nv
from nvptx_isel import compile_ir
from nvptx_isel.emulator import TensorMap, run

M, N, K, STAGES = 128, 64, 64, 3
I32, HALF, FLOAT = ir.IntType(32), ir.HalfType(), ir.FloatType()


def build() -> ir.Module:
    module = ir.Module("hopper_product")
    a_tiles = nv.shared_array(module, "a_tiles", ir.ArrayType(HALF, M * K), align=1024)
    b_tiles = nv.shared_array(module, "b_tiles", ir.ArrayType(HALF, K * N), STAGES, align=1024)
    parameters = [nv.TENSOR_MAP, nv.TENSOR_MAP, ir.PointerType(FLOAT, 1), I32, I32, I32]
    kernel = nv.define_kernel(module, "product", parameters, threads=288)
    a_map, b_map, c, rows, columns, steps = kernel.args
    b = nv.KernelBuilder(kernel.append_basic_block())
    copies, cores = nv.TensorCopies(b, "sm_90a"), nv.Wgmma(b, "sm_90a")
    ring = nv.Ring(b, "ring", STAGES, consumers=8)
    thread = nv.call_intrinsic(b, "sreg.tid.x")
    top = b.mul(nv.call_intrinsic(b, "sreg.ctaid.x"), I32(M))
    left = b.mul(nv.call_intrinsic(b, "sreg.ctaid.y"), I32(N))

    def produce() -> None:
        with nv.elected(b), nv.loop(b, steps) as step:
            stage, k = ring.acquire(step.index, 2 * (M * K + K * N)), b.mul(step.index, I32(K))
            copies.load(b.gep(a_tiles, [I32(0), stage.index]), stage.full, a_map, [k, top])
            copies.load(b.gep(b_tiles, [I32(0), stage.index]), stage.full, b_map, [left, k])

    def consume(first_row: ir.Value) -> None:
        with nv.loop(b, steps, cores.zeros(N)) as step:
            stage = ring.wait(step.index)
            a_tile = nv.Tile(b.gep(a_tiles, [I32(0), stage.index, b.mul(first_row, I32(K))]), "f16", (64, K))
            b_tile = nv.Tile(b.gep(b_tiles, [I32(0), stage.index]), "f16", (K, N), transposed=True)
            sums = cores.product(cores.fence(step.values), a_tile, b_tile)
            cores.commit()
            step.values = cores.wait(sums, pending=1)
            with b.if_then(b.icmp_signed(">", step.index, I32(0))), nv.elected(b):
                ring.release(b.sub(step.index, I32(1)))  # The product before this one is done.
        sums = cores.wait(step.values)
        for value, (down, across) in zip(sums, cores.positions(N), strict=True):
            row, column = b.add(b.add(top, first_row), down), b.add(left, across)
            with b.if_then(b.and_(b.icmp_signed("<", row, rows), b.icmp_signed("<", column, columns))):
                b.store(value, b.gep(c, [b.add(b.mul(row, columns), column)]))

    with b.if_then(b.icmp_unsigned("==", thread, I32(0))):
        ring.initialise()
    nv.call_intrinsic(b, "barrier.cta.sync.aligned.all", 0)
    with b.if_else(b.icmp_unsigned("<", thread, I32(256))) as (consumers, producer):
        with consumers:
            consume(b.mul(b.lshr(thread, I32(7)), I32(64)))
        with producer:
            produce()
    b.ret_void()
    return module


def check(rows: int = 200, columns: int = 136, depth: int = 424) -> None:
    """No size is a multiple of its tile's. Small integers make every sum exact."""
    random = np.random.default_rng(0)
    a = random.integers(-3, 4, (rows, depth)).astype(np.float16)
    b = random.integers(-3, 4, (depth, columns)).astype(np.float16)
    c = np.zeros((rows, columns), np.float32)
    maps = TensorMap(a, (M, K), swizzle=128), TensorMap(b, (K, N), swizzle=128)
    args, grid = [*maps, c, rows, columns, -(-depth // K)], (-(-rows // M), -(-columns // N))
    ran = run(compile_ir(build(), "sm_90a", werror=True), args, grid, shared=STAGES * M * K * 2)
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32))
    print(f"sm_90a: {rows} x {columns} x {depth} is right, in {ran.instructions:,} instructions")


if __name__ == "__main__":
    check()
