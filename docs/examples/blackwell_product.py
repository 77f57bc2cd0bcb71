"""Build a product with multicast for Blackwell and Rubin, and check it on the emulator.

    python docs/examples/blackwell_product.py

C = A B', with A and B of float16 and C of float32. The two CTAs of a cluster need the same tile of B, so
each loads half of it for both. Warp 4 loads, warp 5 multiplies, and warps 0 to 3 store the sums.
"""

import numpy as np
from llvmlite import ir

from nvptx_isel import builder as nv
from nvptx_isel import compile_ir
from nvptx_isel.emulator import TensorMap, run

M, N, K, STAGES = 128, 64, 64, 3
I32, HALF, FLOAT = ir.IntType(32), ir.HalfType(), ir.FloatType()


def build(cpu: str) -> ir.Module:
    module = ir.Module("blackwell_product")
    a_tiles = nv.shared_array(module, "a_tiles", ir.ArrayType(HALF, M * K), align=1024)
    b_tiles = nv.shared_array(module, "b_tiles", ir.ArrayType(HALF, N * K), STAGES, align=1024)
    done, slot = nv.shared_array(module, "done", ir.IntType(64), 1), nv.shared_array(module, "slot", I32, 1)
    parameters = [nv.TENSOR_MAP, nv.TENSOR_MAP, ir.PointerType(FLOAT, 1), I32, I32, I32]
    kernel = nv.define_kernel(module, "product", parameters, threads=192, cluster=2)
    a_map, b_map, c, rows, columns, steps = kernel.args
    b = nv.KernelBuilder(kernel.append_basic_block())
    copies, cores, ring = nv.TensorCopies(b, cpu), nv.Tcgen05(b, cpu), nv.Ring(b, "ring", STAGES, consumers=2)
    both = ir.IntType(32 if cpu.startswith("sm_107") else 16)(0b11)  # Rubin has wider masks.
    thread = nv.call_intrinsic(b, "sreg.tid.x")
    warp, half = b.lshr(thread, I32(5)), b.mul(nv.call_intrinsic(b, "sreg.cluster.ctarank"), I32(N // 2))
    top = b.mul(nv.call_intrinsic(b, "sreg.ctaid.x"), I32(M))
    left = b.mul(nv.call_intrinsic(b, "sreg.ctaid.y"), I32(N))

    def meet() -> None:
        cores.fence_before_barrier()
        nv.call_intrinsic(b, "barrier.cluster.arrive.aligned")
        nv.call_intrinsic(b, "barrier.cluster.wait.aligned")
        cores.fence_after_barrier()

    with b.if_then(b.icmp_unsigned("==", warp, I32(0))):
        cores.allocate(slot, N)
        with nv.elected(b):
            nv.call_intrinsic(b, "mbarrier.init", done, 1)
            ring.initialise()
    meet()
    sums = b.load(b.gep(slot, [I32(0), I32(0)]))

    with b.if_then(b.icmp_unsigned("==", warp, I32(4))), nv.elected(b), nv.loop(b, steps) as step:
        stage, k = ring.acquire(step.index, 2 * (M * K + N * K)), b.mul(step.index, I32(K))
        copies.load(b.gep(a_tiles, [I32(0), stage.index]), stage.full, a_map, [k, top])
        own_half = b.gep(b_tiles, [I32(0), stage.index, b.mul(half, I32(K))])
        copies.load(own_half, stage.full, b_map, [k, b.add(left, half)], multicast_mask=both)

    with b.if_then(b.icmp_unsigned("==", warp, I32(5))), nv.elected(b):
        with nv.loop(b, steps) as step:
            stage = ring.wait(step.index)
            a_tile = nv.Tile(b.gep(a_tiles, [I32(0), stage.index]), "f16", (M, K))
            b_tile = nv.Tile(b.gep(b_tiles, [I32(0), stage.index]), "f16", (N, K))
            cores.product(sums, a_tile, b_tile, accumulate=b.icmp_signed(">", step.index, I32(0)))
            cores.commit(stage.empty, multicast_mask=both)  # Both CTAs write to this stage.
        cores.commit(done)

    with b.if_then(b.icmp_unsigned("<", warp, I32(4))):
        nv.wait_barrier(b, done, 0)
        cores.fence_after_barrier()
        for across, value in enumerate(cores.load(sums, N)):
            row, column = b.add(top, thread), b.add(left, I32(across))
            with b.if_then(b.and_(b.icmp_signed("<", row, rows), b.icmp_signed("<", column, columns))):
                b.store(value, b.gep(c, [b.add(b.mul(row, columns), column)]))

    meet()  # No CTA may end while its peer can still signal it.
    with b.if_then(b.icmp_unsigned("==", warp, I32(0))):
        cores.release(sums, N)
    b.ret_void()
    return module


def check(cpu: str, rows: int = 300, columns: int = 136, depth: int = 424) -> None:
    """No size is a multiple of its tile's. Small integers make every sum exact."""
    random = np.random.default_rng(0)
    a = random.integers(-3, 4, (rows, depth)).astype(np.float16)
    b = random.integers(-3, 4, (columns, depth)).astype(np.float16)
    c = np.zeros((rows, columns), np.float32)
    maps = TensorMap(a, (M, K), swizzle=128), TensorMap(b, (N // 2, K), swizzle=128)
    args, grid = [*maps, c, rows, columns, -(-depth // K)], (2 * -(-rows // (2 * M)), -(-columns // N))
    ran = run(compile_ir(build(cpu), cpu, werror=True), args, grid, shared=STAGES * M * K * 2)
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32).T)
    print(f"{cpu}: {rows} x {columns} x {depth} is right, in {ran.instructions:,} instructions")


if __name__ == "__main__":
    check("sm_100a")
    check("sm_107f")
