"""Descriptors against Triton's, products against NumPy, and what the builder refuses."""

import inspect

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from launching import fault_of
from llvmlite import ir

from nvptx_isel import UsageError, compile_ir
from nvptx_isel import builder as nv
from nvptx_isel.emulator import TensorMap, run

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "tf32": np.float32,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "s8": np.int8,
}


def started(*parameters, threads=128):
    module = ir.Module()
    kernel = nv.define_kernel(module, "k", parameters, threads=threads)
    return (
        ir.IRBuilder(kernel.append_basic_block()),
        nv.shared_array(module, "memory", I8, align=1024),
        kernel.args,
    )


def descriptor_bits(cores, type_, shape, swizzle, transposed):
    """All but the address."""
    b, memory, (out,) = started(ir.PointerType(I64), threads=1)
    b.store(cores(b).descriptor(nv.Tile(memory, type_, shape, swizzle, transposed)), out)
    b.ret_void()
    bits = np.zeros(1, np.uint64)
    run(compile_ir(b.module, "sm_90a"), [bits])
    return int(bits[0]) & ~0xFFFF


# As Triton 3.9 writes them for tiles of the same layout.
@pytest.mark.parametrize(
    ("cores", "tile", "bits"),
    [
        (nv.Wgmma, ("f16", (64, 64), 128, False), 0x4000_0040_0000_0000),
        (nv.Wgmma, ("e4m3", (128, 128), 128, False), 0x4000_0040_0000_0000),
        (nv.Wgmma, ("f16", (64, 64), 128, True), 0x4000_0040_0000_0000),
        (nv.Wgmma, ("f16", (64, 32), 64, False), 0x8000_0020_0000_0000),
        (nv.Wgmma, ("bf16", (64, 16), 32, False), 0xC000_0010_0000_0000),
        (nv.Wgmma, ("f16", (64, 128), 128, True), 0x4000_0040_0200_0000),
        (nv.Tcgen05, ("f16", (128, 64), 128, False), 0x4000_4040_0000_0000),
        (nv.Tcgen05, ("f16", (64, 32), 64, False), 0x8000_4020_0000_0000),
        (nv.Tcgen05, ("f16", (64, 128), 128, True), 0x4000_4040_0200_0000),
    ],
)
def test_a_matrix_descriptor_is_tritons(cores, tile, bits):
    assert hex(descriptor_bits(cores, *tile)) == hex(bits)


@pytest.mark.parametrize(
    ("type_", "n", "transposed", "ctas", "bits"),
    [
        ("f16", 32, False, 1, 0x0808_0010),
        ("f16", 128, False, 1, 0x0820_0010),
        ("bf16", 64, False, 1, 0x0810_0490),
        ("bf16", 64, True, 1, 0x0811_0490),
        ("f16", 64, False, 2, 0x1020_0010),
    ],
)
def test_an_instruction_descriptor_is_tritons(type_, n, transposed, ctas, bits):
    b, memory, _ = started()
    tiles = nv.Tile(memory, type_, (128, 64)), nv.Tile(memory, type_, (n, 64), transposed=transposed)
    assert nv.Tcgen05(b, cta_group=ctas).instruction_descriptor(*tiles) == bits


def fetch(b, tile, tensor_map, barrier):
    """Panel by panel."""
    width = tile.swizzle or 16
    for first in range(0, tile.shape[1] * tile.element, width):
        panel = b.gep(tile.address, [I32(first * tile.shape[0])])
        nv.TensorCopies(b).load(panel, barrier, tensor_map, [first // tile.element, 0])


def product_kernel(cpu, type_, shapes, swizzle, turns):
    sum_type = I32 if type_ == "s8" else ir.FloatType()
    b, memory, (*maps, c) = started(nv.TENSOR_MAP, nv.TENSOR_MAP, ir.PointerType(sum_type))
    starts = [b.gep(memory, [I32(0), I32(offset)]) for offset in (0, 65536)]
    a_tile, b_tile = (
        nv.Tile(start, type_, shape, swizzle, turn)
        for start, shape, turn in zip(starts, shapes, turns, strict=True)
    )
    ring, thread, n = nv.Ring(b, "ring", 2), nv.call_intrinsic(b, "sreg.tid.x"), b_tile.rows
    slot, sums = nv.shared_array(b.module, "slot", I32, 1), "s32" if type_ == "s8" else "f32"
    with b.if_then(b.icmp_unsigned("<", thread, I32(32))):
        if cpu != "sm_90a":
            nv.Tcgen05(b, cpu).allocate(slot, 128)
        with nv.elected(b):
            ring.initialise()
            stage = ring.acquire(0, (a_tile.rows + n) * a_tile.k * a_tile.element)
            for tile, tensor_map in zip((a_tile, b_tile), maps, strict=True):
                fetch(b, tile, tensor_map, stage.full)
    nv.call_intrinsic(b, "barrier.cta.sync.aligned.all", 0)
    ring.wait(0)
    if cpu == "sm_90a":
        cores = nv.Wgmma(b, cpu)
        values = cores.product(cores.fence(cores.zeros(n, sums)), a_tile, b_tile)
        cores.commit()
        values, places = cores.wait(values), cores.positions(n)
    else:
        cores, address = nv.Tcgen05(b, cpu), b.load(b.gep(slot, [I32(0), I32(0)]))
        with b.if_then(b.icmp_unsigned("==", thread, I32(0))):
            cores.product(address, a_tile, b_tile, accumulate=False, sums=sums)
            cores.commit(ring.stage(1).full)
        ring.wait(1)
        values, places = cores.load(address, n, sum_type), [(thread, I32(column)) for column in range(n)]
        nv.call_intrinsic(b, "barrier.cta.sync.aligned.all", 0)
        with b.if_then(b.icmp_unsigned("<", thread, I32(32))):
            cores.release(address, 128)
    for value, (row, column) in zip(values, places, strict=True):
        b.store(value, b.gep(c, [b.add(b.mul(row, I32(n)), column)]))
    b.ret_void()
    return b.module


@pytest.mark.parametrize("cpu", ["sm_90a", "sm_100a"])
@settings(max_examples=20)
@given(
    st.sampled_from(list(DTYPES)),
    st.sampled_from([0, 32, 64, 128]),
    st.booleans(),
    st.booleans(),
    st.integers(1, 2),
)
def test_a_product_in_any_layout(cpu, type_, swizzle, turn_a, turn_b, panels):
    size = np.dtype(DTYPES[type_]).itemsize
    may_turn = size == 2 or (size == 1 and cpu != "sm_90a")
    turns, k = (turn_a and may_turn, turn_b and may_turn), panels * 128 // size
    a, b = (np.random.default_rng(n).integers(-3, 4, (n, k)) for n in (64 if cpu == "sm_90a" else 128, 128))
    b = b[::-1]
    arrays = [
        np.array(one.T if turn else one, DTYPES[type_], order="C")
        for one, turn in zip((a, b), turns, strict=True)
    ]
    maps = [TensorMap(one, (len(one), (swizzle or 16) // size), swizzle=swizzle) for one in arrays]
    c = np.zeros((len(a), len(b)), np.int32 if type_ == "s8" else np.float32)
    module = product_kernel(cpu, type_, [one.shape for one in arrays], swizzle, turns)
    run(compile_ir(module, cpu), [*maps, c], shared=131072)
    assert np.array_equal(c, a @ b.T)


def tile(memory, type_="f16", shape=(64, 64), **keywords):
    return nv.Tile(memory, type_, shape, **keywords)


def wgmma(b, a, second, n=64, sums="f32"):
    return nv.Wgmma(b).product(nv.Wgmma(b).zeros(n, sums), a, second)


@pytest.mark.parametrize(
    ("misuse", "complaint"),
    [
        (lambda b, m: tile(I32(0)), "must be ptr addrspace"),
        (lambda b, m: tile(m, "f64"), "a tile's type"),
        (lambda b, m: tile(m, shape=(64, 48)), "a multiple of 128 bytes"),
        (lambda b, m: tile(m, shape=(8, 64), transposed=True), "K of f16 is a multiple of 16"),
        (lambda b, m: tile(nv.shared_array(b.module, "loose", I8, 8192)), "align=1024"),
        (lambda b, m: nv.Wgmma(b, "sm_100a"), "sm_90a"),
        (lambda b, m: nv.Tcgen05(b, "sm_90a"), "not available on sm_90a"),
        (lambda b, m: nv.Wgmma(b).descriptor(tile(m), 8), "k must be a multiple of 16"),
        (lambda b, m: wgmma(b, tile(m, shape=(128, 64)), tile(m)), "has 64 rows"),
        (lambda b, m: wgmma(b, tile(m), tile(m, shape=(64, 128))), "B has K = 128"),
        (lambda b, m: wgmma(b, tile(m), tile(m, "bf16")), "no product takes"),
        (lambda b, m: wgmma(b, tile(m), tile(m), n=32), "takes 32 accumulators"),
        (lambda b, m: wgmma(b, tile(m, "bf16"), tile(m, "bf16"), sums="f16"), "summed in f32"),
        (lambda b, m: wgmma(b, tile(m, "tf32"), tile(m, "tf32", transposed=True)), "transposed tiles of f16"),
        (lambda b, m: nv.Tcgen05(b).allocate(m, 96), "a power of two"),
        (lambda b, m: nv.Tcgen05(b).product(I32(0), tile(m, shape=(32, 64)), tile(m)), "64 or 128 rows"),
        (
            lambda b, m: nv.Tcgen05(b, "sm_103a").product(
                I32(0), *[tile(m, "s8", (128, 128))] * 2, sums="s32"
            ),
            "sm_103a",
        ),
        (lambda b, m: nv.Tcgen05(b, "sm_100a").commit(m, 1 << 16), "sm_107"),
        (lambda b, m: nv.Ring(b, "ring", 0), "stages must be"),
        (lambda b, m: nv.Ring(b, "ring", 2).acquire(I64(0), 16), "step must be i32"),
    ],
)
def test_misuse_is_refused_and_emits_nothing(misuse, complaint):
    b, memory, _ = started()
    with pytest.raises(UsageError, match=complaint):
        misuse(b, memory)
    assert b.block.instructions == []


def test_a_report_names_the_line_that_emitted_the_call_and_the_code_is_the_same():
    b, _, _ = started()
    nv.wait_barrier(b, nv.shared_array(b.module, "barrier", I64, 1), 0)
    line = inspect.currentframe().f_lineno - 1
    b.ret_void()
    result = compile_ir(b.module, "sm_90a")
    for found in result.diagnostics[0], fault_of(result, []):
        assert (found.source_file, found.source_line) == (__file__, line)
    for block in b.function.blocks:
        for instruction in block.instructions:
            instruction.metadata.clear()
    assert compile_ir(b.module, "sm_90a").ptx == result.ptx
