"""--link, --optimize, and generic math."""

import re

import pytest
from llvmlite import binding
from support import assemble, codes, copies, diagnose, kernel, needs_ptxas, store

from nvptx_isel import compile_ir, lower_ir

pytestmark = needs_ptxas
CALLER = kernel("call void @outer(ptr %map)", head="declare void @outer(ptr)\n")
OUTER = (
    "declare void @inner(ptr)\ndefine void @outer(ptr %map) {\n call void @inner(ptr %map)\n ret void\n}\n"
)
INNER = """define void @inner(ptr %map) {
  call void @llvm.nvvm.cp.async.bulk.tensor.prefetch.tile.1d(ptr %map, i32 0, i64 0, i1 0)
  ret void
}
define void @unused() {
  call void @llvm.nvvm.tcgen05.wait.ld()
  ret void
}
"""


def math(name, type_, suffix, operands=None, returns=None):
    call = f"call {returns or type_} @llvm.{name}.{suffix}({operands or f'{type_} %v'})"
    return kernel(f"%v = load {type_}, p1 %g", f"%r = {call}", f"store {returns or type_} %r, p1 %g")


@pytest.mark.parametrize("order", [1, -1])
def test_only_what_is_used_is_checked_linked_and_inlined(order, tmp_path):
    (tmp_path / "inner.ll").write_text(INNER)
    result = compile_ir(
        CALLER,
        "sm_90",
        link=[str(tmp_path / "inner.ll"), binding.parse_assembly(OUTER).as_bitcode()][::order],
    )
    assert (len(copies(result.ptx)), result.ptx_version) == (1, "8.0")
    assert not re.search(r"\.func|call|unused", result.ptx)
    assemble(result.ptx, tmp_path)


def test_an_error_in_a_library_names_its_file_and_line(tmp_path):
    (tmp_path / "inner.ll").write_text(INNER + OUTER.partition("\n")[2])
    (error,) = diagnose(CALLER, "sm_80", compile_ir, link=tmp_path / "inner.ll")
    assert (error.code, error.file, error.line) == ("target-feature", str(tmp_path / "inner.ll"), 2)
    (error,) = diagnose(CALLER, "sm_80", compile_ir, link=[b"\ndefine void @outer() { nonsense }"])
    assert (error.code, error.file, error.line) == ("syntax", "<library 1>", 2)


@pytest.mark.parametrize(
    "source",
    [
        *(
            math(name, "float", "f32")
            for name in ["exp", "exp10", "log", "log2", "sin", "tan", "acos", "tanh"]
        ),
        math("exp2", "double", "f64"),
        math("cos", "half", "f16"),
        math("log10", "<2 x bfloat>", "v2bf16"),
        math("pow", "<3 x double>", "v3f64", "<3 x double> %v, <3 x double> splat (double 1.5)"),
        math("powi", "<2 x float>", "v2f32.i32", "<2 x float> %v, i32 %x"),
        math("sincos", "float", "f32", returns="{ float, float }"),
        kernel(
            "%r = call float @__nv_erff(float 1.0)",
            "store float %r, p1 %g",
            head="declare float @__nv_erff(float)\n",
        ),
    ],
)
def test_math_without_an_instruction_needs_libdevice(source, tmp_path):
    (error,) = diagnose(source, "sm_90", compile_ir)
    assert (error.code, error.severity, error.line, error.help) == (
        "needs-libdevice",
        "error",
        5,
        ("pass --link libdevice",),
    )
    assert [(d.code, d.severity) for d in diagnose(source)] == [("needs-libdevice", "warning")]
    ptx = compile_ir(source, "sm_90", link="libdevice").ptx
    assert ".extern" not in ptx
    assemble(ptx, tmp_path)


def test_math_with_an_instruction_does_not():
    assert (
        "sin.approx" in compile_ir(math("sin", "float", "f32").replace("= call", "= call afn"), "sm_90").ptx
    )
    assert "ex2.approx" in compile_ir(math("exp2", "float", "f32"), "sm_90").ptx


def test_libdevice_sees_the_denormal_mode():
    source = kernel(
        "%v = load float, p1 %g", "%r = call float @__nv_floorf(float %v)", "store float %r, p1 %g"
    )
    source += "declare float @__nv_floorf(float)\n"
    flag = '!llvm.module.flags = !{!0}\n!0 = !{i32 4, !"nvvm-reflect-ftz", i32 1}\n'
    modes = [
        (source, {}),
        (source + flag, {}),
        (source, {"denormal_fp_math_f32": "preserve-sign"}),
        (source, {}),
    ]
    flushes = [".ftz" in compile_ir(text, "sm_90", link="libdevice", **mode).ptx for text, mode in modes]
    assert flushes == [False, True, True, False]


@pytest.mark.parametrize("optimize", [False, True])
def test_reflection_sees_the_real_architecture(optimize):
    head = '@key = private constant [12 x i8] c"__CUDA_ARCH\\00"\ndeclare i32 @__nvvm_reflect(ptr)\n'
    source = kernel("%arch = call i32 @__nvvm_reflect(ptr @key)", "store i32 %arch, p1 %g", head=head)
    for cpu, number in ("sm_107f", 1070), ("sm_80", 800), ("sm_107a", 1070):
        assert f"], {number};" in compile_ir(source, cpu, optimize=optimize).ptx


def test_the_optimiser_runs_only_when_asked_and_keeps_internal_kernels():
    helper = f"define internal void @helper(ptr %map, i32 %x) {{\n {store()}\n ret void\n}}\n"
    source = kernel("call void @helper(ptr %map, i32 %x)", head=helper).replace(
        "ptx_kernel", "internal ptx_kernel"
    )
    plain, optimised = (compile_ir(source, "sm_90", optimize=flag, ignore="sync") for flag in (False, True))
    assert ("call.uni" in plain.ptx, "call.uni" in optimised.ptx) == (True, False)
    assert plain.kernels == optimised.kernels == ("k",)
    assert "@helper" not in lower_ir(source, "sm_90", optimize=True).ir


def test_a_missing_libdevice_says_what_to_install(monkeypatch):
    monkeypatch.setattr("nvptx_isel.compiler.generate.link.find_libdevice", lambda: None)
    assert codes(kernel(), function=compile_ir, link="libdevice") == ["link"]
