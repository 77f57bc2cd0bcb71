"""Inline asm is read as the intrinsic that it equals, and never changed."""

import pytest
from support import TENSOR, codes, diagnose, kernel, store

from nvptx_isel import compile_ir, explain_ir, lower_ir

LOAD = "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"


def asm(text, constraints="r,l,r,r,b", operands="p3 @tile, ptr %map, i32 %x, p3 @bar, i1 %b"):
    return f'call void asm sideeffect "{text}", "{constraints}"({operands})'


@pytest.mark.parametrize(
    ("text", "intrinsic"),
    [
        (f"{LOAD} [$0], [$1, {{$2, 0}}], [$3];", f"{TENSOR}.g2s.tile.2d.i16"),
        (f"@$4 {LOAD}.tile [ ${{0}} + 0 ],[$1,{{$2,$2}} ], [$3+0x8] ;", f"{TENSOR}.g2s.tile.2d.i16"),
        (
            f"{{ .reg .pred cp; /* fence; */ // bar;\\0A@!cp {LOAD} [$0], [$1, {{1, 2}}], [$3]; }}",
            f"{TENSOR}.g2s.tile.2d.i16",
        ),
        ("cp.async.bulk.tensor.global.bulk_group.shared::cta.1d [$1, {$2}], [$0];", f"{TENSOR}.s2g.tile.1d"),
        ("cp.async.cg.shared.global [$0], [$1], 0x10;", "llvm.nvvm.cp.async.cg.shared.global.16"),
        ("mbarrier.init.shared::cta.b64 [$3], 1;", "llvm.nvvm.mbarrier.init.p3"),
        (
            "mbarrier.arrive.expect_tx.shared.b64 _, [$3], 16;",
            "llvm.nvvm.mbarrier.arrive.expect.tx.scope.cta.space.cta",
        ),
        ("mbarrier.arrive.shared::cluster.b64 _, [$3];", "llvm.nvvm.mbarrier.arrive.scope.cta.space.cluster"),
        ("cp.async.bulk.wait_group.read 0;", "llvm.nvvm.cp.async.bulk.wait.group.read"),
        ("fence.proxy.async.shared::cta;", "llvm.nvvm.fence.proxy.async.shared_cta"),
        ("bar.sync 0;", "llvm.nvvm.barrier.cta.sync.aligned.all"),
        ("cp.async.bulk.invented [$0];", None),
    ],
)
def test_a_statement_and_its_intrinsic(text, intrinsic):
    (statement,) = explain_ir(kernel(asm(text)), "sm_100a").inline_asm
    assert (statement.line, statement.intrinsic) == (4, intrinsic)


@pytest.mark.parametrize(
    ("text", "cpu", "code"),
    [
        (f"{LOAD} [$0], [$1, {{$2}}], [$3];", "sm_90", "signature"),
        (f"{LOAD} [$0+64], [$1, {{0, 0}}], [$3];", "sm_90", "misaligned"),
        (f"{LOAD} [$0], [$1, {{0, 0}}], [$3];", "sm_80", "target-feature"),
        (f"{LOAD}.cta_group::2 [$0], [$1, {{0, 0}}], [$3];", "sm_100", "target-feature"),
        (f"{LOAD}.multicast::cluster [$0], [$1, {{0, 0}}], [$3], 0;", "sm_90a", "multicast-mask"),
        ("cp.async.cg.shared.global [$0], [$1], 8;", "sm_90", "no-such-form"),
        ("wgmma.fence.sync.aligned;", "sm_100a", "target-feature"),
    ],
)
def test_it_gets_the_diagnostics_of_its_intrinsic(text, cpu, code):
    assert [(d.code, d.line) for d in diagnose(kernel(asm(text)), cpu)] == [(code, 4)]


def test_an_address_is_followed_through_asm_that_converts_it():
    convert = 'call i32 asm "{ .reg .u64 t; cvta.to.shared.u64 t, $1; cvt.u32.u64 $0, t; }", "=r,l"'
    for name, wanted in ("@tile", []), ("@bar", ["misaligned"]):
        copy = asm(f"{LOAD} [$0], [$1, {{0, 0}}], [$2];", "r,l,r", "i32 %a, ptr %map, p3 @bar")
        assert codes(kernel(f"%a = {convert}(ptr addrspacecast (p3 {name} to ptr))", copy)) == wanted


@pytest.mark.parametrize(
    ("text", "cpu", "version"),
    [
        ("add.f32x2 $1, $1, $1;", "sm_100", "8.6"),
        (
            "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned "
            "[$1], [$0], 128;",
            "sm_90",
            "8.3",
        ),
        ("cp.async.cg.shared.global [$0], [$1], 16, $4;", "sm_80", "7.5"),
        ("cp.async.cg.shared.global [$0], [$1], 16, $2;", "sm_80", "7.0"),
        ("// tensormap.cp_fenceproxy", "sm_80", "7.0"),
    ],
)
def test_asm_sets_the_default_version(text, cpu, version):
    result = compile_ir(kernel(asm(text)), cpu, ignore="sync")
    assert result.ptx_version == version
    assert text.split()[0] in result.ptx


def test_a_version_that_is_too_low_is_an_error_on_the_line():
    (error,) = diagnose(kernel(asm("fence.proxy.tensormap::generic.release.gpu;")), "sm_90", ptx=80)
    assert (error.code, error.line, "8.3" in error.message) == ("ptx-version", 4, True)


def test_code_for_another_architecture_is_refused_only_if_reflection_keeps_it():
    def guarded(least):
        return kernel(
            "%arch = call i32 @__nvvm_reflect(ptr @key)",
            f"%new = icmp sge i32 %arch, {least}",
            "br i1 %new, label %then, label %end\nthen:",
            asm("fence.proxy.async;"),
            "br label %end\nend:",
            head='@key = private constant [12 x i8] c"__CUDA_ARCH\\00"\ndeclare i32 @__nvvm_reflect(ptr)\n',
        )

    assert "fence" not in compile_ir(guarded(900), "sm_80").ptx
    assert codes(guarded(800), "sm_80", compile_ir) == ["target-feature"]


def test_what_is_lowered_to_asm_is_read_back_as_the_same_intrinsic():
    lowered = lower_ir(kernel(store("getelementptr (i8, p3 @tile, i32 8)")), "sm_90").ir
    assert [one.intrinsic for one in explain_ir(lowered).inline_asm] == [f"{TENSOR}.s2g.tile.1d"]
    assert codes(lowered) == ["misaligned"]
