"""Build a Hopper kernel that copies a matrix tile by tile, and print its PTX.

    python docs/examples/hopper_tile_copy.py > tile_copy.ptx

The kernel takes the addresses of two tensor maps, both for 32-bit elements in boxes of
TILE x TILE. Launch one thread for each tile: block (x, y) copies the tile at column x, row y.
"""

from llvmlite import ir

from nvptx_isel import compile_ir
from nvptx_isel.builder import TensorCopies, inline_ptx

TILE = 32
I1, I32, I64 = ir.IntType(1), ir.IntType(32), ir.IntType(64)


def shared(module: ir.Module, name: str, type_: ir.Type, align: int) -> ir.GlobalVariable:
    variable = ir.GlobalVariable(module, type_, name, addrspace=3)
    variable.linkage, variable.align = "internal", align
    variable.initializer = ir.Constant(type_, ir.Undefined)
    return variable


def build() -> ir.Module:
    module = ir.Module("tile_copy")
    module.triple = "nvptx64-nvidia-cuda"
    tile = shared(module, "tile", ir.ArrayType(I32, TILE * TILE), align=128)
    barrier = shared(module, "barrier", I64, align=8)

    kernel = ir.Function(module, ir.FunctionType(ir.VoidType(), [ir.PointerType()] * 2), "tile_copy")
    kernel.calling_convention = "ptx_kernel"
    source_map, destination_map = kernel.args
    entry, wait, store = map(kernel.append_basic_block, ["entry", "wait", "store"])
    builder = ir.IRBuilder(entry)
    copies = TensorCopies(builder, cpu="sm_90a")

    block = inline_ptx(
        builder, "mov.u32 {$w0}, %ctaid.x; mov.u32 {$w1}, %ctaid.y;", write=[I32, I32], pure=True
    )
    corner = [builder.mul(index, I32(TILE)) for index in block]
    inline_ptx(builder, "mbarrier.init.shared.b64 [{$r0}], 1;", read=[barrier])
    inline_ptx(builder, "fence.proxy.async;")  # The copy engine must see the new barrier.
    inline_ptx(
        builder, "mbarrier.arrive.expect_tx.shared.b64 _, [{$r0}], {$r1};", read=[barrier, 4 * TILE * TILE]
    )
    for tensor_map in kernel.args:  # The host wrote them to global memory, and copies may cache them.
        inline_ptx(builder, "fence.proxy.tensormap::generic.acquire.sys [{$r0}], 128;", read=[tensor_map])
    copies.load(tile, barrier, source_map, corner)
    builder.branch(wait)

    builder.position_at_end(wait)
    try_wait = "mbarrier.try_wait.parity.shared.b64 {$w0}, [{$r0}], 0;"
    (arrived,) = inline_ptx(builder, try_wait, write=[I1], read=[barrier])
    builder.cbranch(arrived, store, wait)

    builder.position_at_end(store)
    copies.store(tile, destination_map, corner)
    inline_ptx(builder, "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;")
    builder.ret_void()
    return module


if __name__ == "__main__":
    print(compile_ir(build(), cpu="sm_90a", werror=True).ptx, end="")
