"""Build a warp-specialised pipeline that adds 1 to every element of a matrix, and print its PTX.

    python docs/examples/pipeline.py [sm_90a | sm_107f] > pipeline.ptx

The kernel takes two tensor maps, both for 32-bit elements in boxes of TILE x TILE, and the number
of tiles in a row. Block y works through row y of tiles. One thread of the last warp loads tiles
into a ring of stages. The other warps add to each tile where it lies, and store it.
"""

import sys

from llvmlite import ir

from nvptx_isel import builder as nv
from nvptx_isel import compile_ir

TILE, STAGES, CONSUMERS = 32, 4, 128
I32 = ir.IntType(32)


def build(cpu: str) -> ir.Module:
    module = ir.Module("pipeline")
    tiles = nv.shared_array(module, "tiles", ir.ArrayType(I32, TILE * TILE), STAGES)
    kernel = nv.define_kernel(module, "add_one", [nv.TENSOR_MAP, nv.TENSOR_MAP, I32], threads=CONSUMERS + 32)
    source, destination, count = kernel.args
    b = nv.KernelBuilder(kernel.append_basic_block("entry"))
    copies, ring = nv.TensorCopies(b, cpu), nv.Ring(b, "ring", STAGES)
    thread = nv.call_intrinsic(b, "sreg.tid.x")
    row = b.mul(nv.call_intrinsic(b, "sreg.ctaid.y"), I32(TILE))
    is_first = b.icmp_unsigned("==", thread, I32(0))

    def produce() -> None:
        with b.if_then(b.icmp_unsigned("==", thread, I32(CONSUMERS))), nv.loop(b, count) as step:
            stage = ring.acquire(step.index, 4 * TILE * TILE)
            corner = [b.mul(step.index, I32(TILE)), row]
            copies.load(b.gep(tiles, [I32(0), stage.index]), stage.full, source, corner)

    def consume() -> None:
        with nv.loop(b, count) as step:
            stage = ring.wait(step.index)
            for first in range(0, TILE * TILE, CONSUMERS):
                element = b.gep(tiles, [I32(0), stage.index, b.add(thread, I32(first), flags=["nsw"])])
                b.store(b.add(b.load(element), I32(1)), element)
            nv.call_intrinsic(b, "fence.proxy.async.shared_cta")
            nv.call_intrinsic(b, "barrier.cta.sync.aligned.count", 1, CONSUMERS)
            with b.if_then(is_first):
                corner = [b.mul(step.index, I32(TILE)), row]
                copies.store(b.gep(tiles, [I32(0), stage.index]), destination, corner)
                nv.call_intrinsic(b, "cp.async.bulk.commit.group")
                nv.call_intrinsic(b, "cp.async.bulk.wait.group.read", 0)
                ring.release(step.index)
        with b.if_then(is_first):
            nv.call_intrinsic(b, "cp.async.bulk.wait.group", 0)

    with b.if_then(is_first):
        ring.initialise()
    nv.call_intrinsic(b, "barrier.cta.sync.aligned.all", 0)
    with b.if_else(b.icmp_unsigned("<", thread, I32(CONSUMERS))) as (consumers, producer):
        with consumers:
            consume()
        with producer:
            produce()
    b.ret_void()
    return module


if __name__ == "__main__":
    target = sys.argv[1] if len(sys.argv) > 1 else "sm_90a"
    print(compile_ir(build(target), target, werror=True).ptx, end="")
