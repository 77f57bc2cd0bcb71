"""The intrinsics that only the NVVM IR specification has."""

import numpy as np
import pytest
from support import assemble, codes, needs_ptxas

from nvptx_isel import compile_ir, upgrade_ir
from nvptx_isel.emulator import run

LANES = np.arange(32)


def across_a_warp(call, values, mode):
    """The word and the flag of each lane. `%mode` is not a constant."""
    source = f"""define ptx_kernel void @k(ptr %p, i32 %mode) {{
      %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %at = getelementptr {{ i32, i32 }}, ptr %p, i32 %lane
      %x = load i32, ptr %at
      %wide = zext i32 %x to i64
      %odd = trunc i32 %x to i1
      %pair = call {{ i32, i1 }} @llvm.nvvm.{call}
      store {{ i32, i1 }} %pair, ptr %at
      ret void
    }}"""
    assert upgrade_ir(source) == source
    data = np.stack([values, 0 * LANES], axis=1).astype(np.uint32)
    run(compile_ir(source, "sm_90"), [data, mode], block=32)
    return data[:, 0], data[:, 1] & 1


@pytest.mark.parametrize("is_constant", [True, False])
@pytest.mark.parametrize(
    ("mode", "source"), list(enumerate([0 * LANES + 3, LANES - 3, LANES + 3, LANES ^ 3]))
)
def test_a_shuffle(mode, source, is_constant):
    operands = f"i32 -1, i32 {mode if is_constant else '%mode'}, i32 %x, i32 3, i32 {0 if mode == 1 else 31}"
    words, flags = across_a_warp(f"shfl.sync.i32({operands})", 10 * LANES, mode)
    is_inside = (source >= 0) & (source < 32)
    assert (words == 10 * np.where(is_inside, source, LANES)).all() and (flags == is_inside).all()


@pytest.mark.parametrize("is_constant", [True, False])
@pytest.mark.parametrize(("mode", "answer"), list(enumerate([0, 1, 0, 0xAAAAAAAA])))
def test_a_vote(mode, answer, is_constant):
    words, flags = across_a_warp(
        f"vote.sync(i32 -1, i32 {mode if is_constant else '%mode'}, i1 %odd)", LANES, mode
    )
    assert ((words if mode == 3 else flags) == answer).all()


@pytest.mark.parametrize("operand", ["i32(i32 -1, i32 %x)", "i64(i32 -1, i64 %wide)"])
def test_a_match(operand):
    assert [int(one[0]) for one in across_a_warp(f"match.all.sync.{operand}", 0 * LANES, 0)] == [2**32 - 1, 1]
    assert [int(one[0]) for one in across_a_warp(f"match.all.sync.{operand}", LANES, 0)] == [0, 0]


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        ("membar(i32 0)", "membar.gl"),
        ("membar(i32 1)", "membar.cta"),
        ("membar(i32 2)", "membar.sys"),
        ("membar(i32 4)", "fence.sc.cluster"),
        ("cluster.barrier(i32 0)", "barrier.cluster.arrive"),
        ("cluster.barrier(i32 1)", "barrier.cluster.wait"),
        ("cluster.barrier(i32 16)", "barrier.cluster.arrive.relaxed"),
    ],
)
def test_fences_and_barriers(call, wanted):
    assert (
        f"\t{wanted};"
        in compile_ir(f"define void @f() {{ call void @llvm.nvvm.{call} ret void }}", "sm_90").ptx
    )


@pytest.mark.parametrize(
    ("call", "code"),
    [
        ("membar(i32 3)", "immediate-range"),
        ("membar(i32 %x)", "not-constant"),
        ("membar(i64 0)", "signature"),
        ("cluster.barrier(i32 0)", "target-feature"),
    ],
)
def test_what_the_specification_or_the_target_lacks(call, code):
    assert codes(f"define void @f(i32 %x) {{ call void @llvm.nvvm.{call} ret void }}", "sm_80") == [code]


@needs_ptxas
@pytest.mark.parametrize(("shape", "m", "n"), [("m16n16k16", 16, 16), ("m32n8k16", 32, 8)])
def test_a_product_of_fragments(shape, m, n, tmp_path):
    def fragment(name, call, type_, count):
        struct = f"{{ {', '.join([type_] * count)} }}"
        lines.append(f"%{name} = call {struct} @llvm.nvvm.hmma.{shape}.{call}")
        lines.extend(f"%{name}{i} = extractvalue {struct} %{name}, {i}" for i in range(count))
        return ", ".join(f"{type_} %{name}{i}" for i in range(count))

    lines = []
    left = fragment("a", "ld.a.p0i32(i32* %pa, i32 16, i32 0)", "i32", 8)
    right = fragment("b", "ld.b.p0i32(i32* %pb, i32 16, i32 1)", "i32", 8)
    added = fragment("c", f"ld.c.f16.p0i32(i32* %pc, i32 {n}, i32 0)", "i32", 4)
    sums = fragment("d", f"mma.f32.f16(i32 1, i32 0, {left}, {right}, {added})", "float", 8)
    lines.append(f"call void @llvm.nvvm.hmma.{shape}.st.c.f32.p0float(float* %pd, i32 {n}, i32 0, {sums})")
    head = "define ptx_kernel void @k(i32* %pa, i32* %pb, i32* %pc, float* %pd) {"
    result = compile_ir("\n".join([head, *lines, "ret void }"]), "sm_80")
    assemble(result.ptx, tmp_path)
    dice = np.random.default_rng(0)
    a, b, c = (dice.integers(-4, 5, size).astype(np.float16) for size in ((m, 16), (n, 16), (m, n)))
    d = np.zeros((m, n), np.float32)
    run(result, [a, b, c, d], block=32)
    assert (d == a @ b.T + c).all()
