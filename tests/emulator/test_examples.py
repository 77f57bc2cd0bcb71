"""The examples of the manual give the right bytes."""

import blackwell_product
import hopper_product
import hopper_tile_copy
import numpy as np
import pipeline
import pytest
from launching import fault_of
from support import EXAMPLES, needs_ptxas

from nvptx_isel import compile_ir
from nvptx_isel.emulator import TensorMap, run

PRODUCTS = {
    "sm_90a": hopper_product.build,
    "sm_100a": lambda: blackwell_product.build("sm_100a"),
    "sm_107f": lambda: blackwell_product.build("sm_107f"),
}


def matrices():
    """The last tiles hang over the edge, and a store clips each row at a multiple of 16 bytes."""
    source, destination = np.random.default_rng(0).integers(0, 2**32, (2, 70, 256), np.uint32)
    maps = [TensorMap(one[:, :230], (32, 32)) for one in (source, destination)]
    return source, destination, maps, destination.copy()


def test_the_tile_copy():
    source, destination, maps, wanted = matrices()
    wanted[:, :230] = source[:, :230]
    wanted[:, 230:232] = 0
    run(compile_ir(hopper_tile_copy.build(), "sm_90a"), maps, (8, 3))
    assert np.array_equal(destination, wanted)


@pytest.mark.parametrize("cpu", ["sm_90a", "sm_107f"])
def test_the_pipeline(cpu):
    source, destination, maps, wanted = matrices()
    wanted[:, :230] = source[:, :230] + 1
    wanted[:, 230:232] = 1
    ran = run(compile_ir(pipeline.build(cpu), cpu), [*maps, 8], (1, 3))
    assert np.array_equal(destination, wanted)
    assert ran.copied_bytes == 2 * 8 * 3 * 4096


@pytest.mark.parametrize("sizes", [(1, 8, 8), (257, 72, 1000)])
def test_the_products(sizes, capsys):
    hopper_product.check(*sizes)
    blackwell_product.check("sm_100a", *sizes)
    blackwell_product.check("sm_107f", *sizes)
    assert capsys.readouterr().out.count("is right") == 3


@needs_ptxas
@pytest.mark.parametrize("cpu", PRODUCTS)
def test_a_product_assembles_with_no_spill_and_no_warning(cpu):
    cubin = compile_ir(PRODUCTS[cpu](), cpu).assemble()
    assert (cubin.diagnostics, "0 bytes spill stores, 0 bytes spill loads" in cubin.log) == ((), True)
    assert "serialized" not in cubin.log


def test_the_stale_store_is_a_fault():
    result = compile_ir(EXAMPLES / "stale.ll", "sm_90a")
    found = fault_of(result, [TensorMap(np.zeros(128, np.float32), [128])])
    assert (found.code, found.line) == ("run-proxy-fence", 11)


@needs_ptxas
def test_libdevice():
    data = np.array([1.5], np.float32)
    run(compile_ir(EXAMPLES / "math.ll", "sm_90a", link="libdevice"), [data])
    assert data[0] == pytest.approx(np.exp(1.5), rel=1e-6)


def test_the_transposition():
    kernel = """define ptx_kernel void @k(ptr %matrix) {
      %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %at = getelementptr i32, ptr %matrix, i32 %lane
      %old = load i32, ptr %at
      %new = call i32 @transpose(i32 %old)
      store i32 %new, ptr %at
      ret void
    }"""
    matrix = np.arange(64, dtype=np.uint16).reshape(8, 8)
    source = (EXAMPLES / "transpose.ll").read_text() + kernel
    run(compile_ir(source, "sm_90a", tables=EXAMPLES / "tables"), [matrix], block=32)
    assert np.array_equal(matrix.T, np.arange(64).reshape(8, 8))
