"""Build a warp-specialised pipeline that adds 1 to every element of a matrix, and print its PTX.

    python docs/examples/pipeline.py [sm_90a | sm_107f] > pipeline.ptx

The kernel takes two tensor maps, both for 32-bit elements in boxes of TILE x TILE, and the number
of tiles in a row. Block y works through row y of tiles. One thread of the last warp loads tiles
into a ring of stages. The other warps add to each tile where it lies, and store it.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from llvmlite import ir

from nvptx_isel import compile_ir
from nvptx_isel.builder import (
    TENSOR_MAP,
    TensorCopies,
    call_intrinsic,
    define_kernel,
    shared_array,
    wait_barrier,
)

TILE, STAGES, CONSUMERS = 32, 4, 128
I32, I64 = ir.IntType(32), ir.IntType(64)


@contextmanager
def for_each(builder: ir.IRBuilder, count: ir.Value) -> Iterator[ir.Value]:
    """A loop from 0 up to `count`."""
    before = builder.block
    test, body, after = (builder.append_basic_block(name) for name in ("test", "body", "after"))
    builder.branch(test)
    builder.position_at_end(test)
    index = builder.phi(I32)
    builder.cbranch(builder.icmp_signed("<", index, count), body, after)
    builder.position_at_end(body)
    yield index
    index.add_incoming(I32(0), before)
    index.add_incoming(builder.add(index, I32(1), flags=["nsw"]), builder.block)
    builder.branch(test)
    builder.position_at_end(after)


class Pipeline:
    def __init__(self, cpu: str) -> None:
        self.module = ir.Module("pipeline")
        self.tiles = shared_array(self.module, "tiles", ir.ArrayType(I32, TILE * TILE), STAGES)
        self.full = shared_array(self.module, "full", I64, STAGES, align=8)
        self.empty = shared_array(self.module, "empty", I64, STAGES, align=8)
        kernel = define_kernel(self.module, "add_one", [TENSOR_MAP, TENSOR_MAP, I32], threads=CONSUMERS + 32)
        self.source, self.destination, self.count = kernel.args
        self.builder = builder = ir.IRBuilder(kernel.append_basic_block("entry"))
        self.copies = TensorCopies(builder, cpu)
        self.thread = call_intrinsic(builder, "sreg.tid.x")
        self.row = builder.mul(call_intrinsic(builder, "sreg.ctaid.y"), I32(TILE))

        with builder.if_then(self.is_thread(0)):
            self.set_up()
        call_intrinsic(builder, "barrier.cta.sync.aligned.all", 0)
        with builder.if_else(builder.icmp_unsigned("<", self.thread, I32(CONSUMERS))) as (consumers, others):
            with consumers:
                self.consume()
            with others, builder.if_then(self.is_thread(CONSUMERS)):
                self.produce()
        builder.ret_void()

    def is_thread(self, number: int) -> ir.Value:
        return self.builder.icmp_unsigned("==", self.thread, I32(number))

    def at(self, array: ir.Value, *indices: ir.Value) -> ir.Value:
        return self.builder.gep(array, [I32(0), *indices])

    def stage_and_parity(self, tile: ir.Value) -> tuple[ir.Value, ir.Value]:
        builder = self.builder
        return builder.urem(tile, I32(STAGES)), builder.and_(builder.udiv(tile, I32(STAGES)), I32(1))

    def set_up(self) -> None:
        for stage in range(STAGES):
            for barriers in self.full, self.empty:
                call_intrinsic(self.builder, "mbarrier.init", self.at(barriers, I32(stage)), 1)
        call_intrinsic(self.builder, "fence.proxy.async")  # The copy engine must see the new barriers.

    def produce(self) -> None:
        builder = self.builder
        with for_each(builder, self.count) as tile:
            stage, parity = self.stage_and_parity(tile)
            # A new barrier passes a wait for parity 1, so the first round does not wait.
            wait_barrier(builder, self.at(self.empty, stage), builder.xor(parity, I32(1)))
            full = self.at(self.full, stage)
            call_intrinsic(builder, "mbarrier.arrive.expect.tx.scope.cta.space.cta", full, 4 * TILE * TILE)
            self.copies.load(
                self.at(self.tiles, stage), full, self.source, [builder.mul(tile, I32(TILE)), self.row]
            )

    def consume(self) -> None:
        builder = self.builder
        with for_each(builder, self.count) as tile:
            stage, parity = self.stage_and_parity(tile)
            wait_barrier(builder, self.at(self.full, stage), parity)
            for first in range(0, TILE * TILE, CONSUMERS):
                element = self.at(self.tiles, stage, builder.add(self.thread, I32(first), flags=["nsw"]))
                builder.store(builder.add(builder.load(element), I32(1)), element)
            call_intrinsic(builder, "fence.proxy.async.shared_cta")
            call_intrinsic(builder, "barrier.cta.sync.aligned.count", 1, CONSUMERS)
            with builder.if_then(self.is_thread(0)):
                self.copies.store(
                    self.at(self.tiles, stage), self.destination, [builder.mul(tile, I32(TILE)), self.row]
                )
                call_intrinsic(builder, "cp.async.bulk.commit.group")
                call_intrinsic(builder, "cp.async.bulk.wait.group.read", 0)
                call_intrinsic(builder, "mbarrier.arrive.scope.cta.space.cta", self.at(self.empty, stage), 1)
        with builder.if_then(self.is_thread(0)):
            call_intrinsic(builder, "cp.async.bulk.wait.group", 0)


def build(cpu: str) -> ir.Module:
    return Pipeline(cpu).module


if __name__ == "__main__":
    target = sys.argv[1] if len(sys.argv) > 1 else "sm_90a"
    print(compile_ir(build(target), target, werror=True).ptx, end="")
