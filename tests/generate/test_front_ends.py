"""What the modules of Triton, clang and DSLs hold beside their copies."""

import re

import pytest
from support import assemble, body_of, codes, diagnose, kernel, needs_ptxas, store

from nvptx_isel import check_ir, compile_ir

ARITHMETIC = """define float @f(float %a, float %b) {
  %p = fmul float %a, %b
  %s = fadd float %p, %b
  %m = call float @llvm.fmuladd.f32(float %s, float %a, float %a)
  %q = fdiv float %m, %a
  %r = call float @llvm.sqrt.f32(float %q)
  ret float %r
}"""
PLAIN = "mul.rn.f32 add.rn.f32 fma.rn.f32 div.rn.f32 sqrt.rn.f32"
FLOAT_OPTIONS = [
    ({"fp_contract": "fast"}, "fma.rn.f32 fma.rn.f32 div.rn.f32 sqrt.rn.f32"),
    ({"fp_contract": "off"}, PLAIN.replace("fma.rn.f32", "mul.rn.f32 add.rn.f32")),
    ({"fp_contract": "fast", "fma_level": 0}, "fma.rn.f32 fma.rn.f32 div.rn.f32 sqrt.rn.f32"),
    ({"prec_divf32": 0}, PLAIN.replace("div.rn", "div.approx")),
    (
        {"prec_divf32": 1, "prec_sqrtf32": False},
        PLAIN.replace("div.rn", "div.full").replace("sqrt.rn", "sqrt.approx"),
    ),
    ({"denormal_fp_math_f32": "preserve-sign"}, PLAIN.replace(".f32", ".ftz.f32")),
]


def with_lines(source, kind="LineTablesOnly"):
    return re.sub(r"(\) )(\{\n.*)\n", r"\1!dbg !3 \2, !dbg !4\n", source, count=1) + (
        "!llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!2}\n"
        f"!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: {kind})\n"
        '!1 = !DIFile(filename: "kernel.py", directory: ".")\n!2 = !{i32 2, !"Debug Info Version", i32 3}\n'
        '!3 = distinct !DISubprogram(name: "k", file: !1, type: !5, spFlags: DISPFlagDefinition, unit: !0)\n'
        "!4 = !DILocation(line: 41, scope: !3)\n!5 = !DISubroutineType(types: !{})\n"
    )


def test_no_option_leaks_into_the_next_module():
    def opcodes(**options):
        return " ".join(re.findall(r"^\t(\S+\.f32)", compile_ir(ARITHMETIC, "sm_90", **options).ptx, re.M))

    for options, wanted in FLOAT_OPTIONS * 2:
        assert (opcodes(**options), opcodes()) == (wanted, PLAIN)


@needs_ptxas
@pytest.mark.parametrize(
    ("kind", "header"),
    [("LineTablesOnly", "6.3\n.target sm_75\n"), ("FullDebug", "7.5\n.target sm_75, debug\n")],
)
def test_only_full_debug_information_makes_a_debug_target(kind, header, tmp_path):
    ptx = compile_ir(with_lines(kernel("store i32 1, p1 %g"), kind), "sm_75").ptx
    assert f".version {header}" in ptx
    assert "\t.loc\t1 41 " in ptx
    assemble(ptx, tmp_path)


def test_a_diagnostic_names_the_line_of_the_users_own_source():
    (warning,) = diagnose(with_lines(kernel(store("@bar"))))
    assert (warning.source_file, warning.source_line) == ("kernel.py", 41)
    assert "kernel.py:41" in str(warning)


@needs_ptxas
@pytest.mark.parametrize(
    ("source", "version"),
    [
        (kernel(attributes='"target-features"="+ptx87,+sm_90" '), "8.7"),
        (kernel(parameters="i32 %x, ptr byval([4348 x i8]) %p"), "7.8"),
        (kernel(parameters="i32 %x, ptr byval([4348 x i8]) align 8 %p"), "8.1"),
        (kernel('%r = atomicrmw xchg p1 %g, i128 0 syncscope("device") monotonic'), "8.3"),
        (kernel("%r = cmpxchg p1 %g, i128 0, i128 1 monotonic monotonic"), "8.4"),
    ],
)
def test_the_default_version_is_the_lowest_that_the_module_needs(source, version, tmp_path):
    result = compile_ir(source, "sm_90")
    assert result.ptx_version == check_ir(source, "sm_90").ptx_version == version
    assemble(result.ptx, tmp_path)


@needs_ptxas
@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("define ptx_kernel void @0(ptr %p) { store i8 0, ptr %p ret void }", r"ld\.param::entry"),
        ("define private ptx_kernel void @k(ptr %p) { store i8 0, ptr %p ret void }", r"\n\.entry"),
        (
            "define i32 @f(ptr addrspace(101) %p) { %v = load i32, ptr addrspace(101) %p ret i32 %v }",
            r"::entry\.b32\s+%r1, \[%rd",
        ),
        ("@h = addrspace(1) global half 0xBFF8000000000000", "= 48640;|= -16896;"),
        ("define void @f() memory(read, target_mem: none) { ret void }", r"\.func f"),
        ('module asm ".global .b32 a;"\n  ".global .b32 b;"', r"a;\n\.global \.b32 b;"),
        (
            "define <2 x half> @f(<2 x float> %x) { %r = call <2 x half> @llvm.fptrunc.round.v2f16.v2f32"
            '(<2 x float> %x, metadata !"round.downward") ret <2 x half> %r }',
            r"(?s)cvt\.rm\.f16\.f32.*cvt\.rm\.f16\.f32",
        ),
    ],
)
def test_the_rest_of_such_modules(source, wanted, tmp_path):
    ptx = compile_ir(source, "sm_100a").ptx
    assert re.search(wanted, ptx)
    assemble(ptx, tmp_path)


def hinted(access, hints):
    return (
        kernel(f"{access}, !mem.cache_hint !0", "store volatile i32 %v, p3 %s")
        + f"!0 = !{{i32 0, !1}}\n!1 = !{{{hints}}}\n"
    )


@needs_ptxas
@pytest.mark.parametrize(
    ("access", "hints", "opcode"),
    [
        ("%v = load i32, p1 %g", '!"nvvm.l1_eviction", !"first"', "ld.global.L1::evict_first.b32"),
        (
            "%v = load i32, p1 %g",
            '!"nvvm.l2_prefetch_size", !"128B", !"nvvm.l2_cache_hint", i64 7',
            "ld.global.L2::cache_hint.L2::128B.b32",
        ),
        (
            "%v = add i32 %x, 1 store i32 %x, p1 %g",
            '!"nvvm.l1_eviction", !"no_allocate"',
            "st.global.L1::no_allocate.b32",
        ),
        (
            "%v = atomicrmw add p1 %g, i32 1 acquire",
            '!"nvvm.l2_cache_hint", i64 7',
            "atom.acquire.sys.global.add.L2::cache_hint.u32",
        ),
    ],
)
def test_a_cache_hint_becomes_its_qualifier(access, hints, opcode, tmp_path):
    result = compile_ir(hinted(access, hints), "sm_80")
    assert (opcode in body_of(result.ptx), result.diagnostics, "nvptx-isel" in result.ptx) == (
        True,
        (),
        False,
    )
    assemble(result.ptx, tmp_path)


def test_a_cache_hint_is_never_dropped_in_silence():
    source = hinted("%v = load i32, p1 %g", '!"nvvm.l2_cache_hint", i64 7')
    assert codes(source, "sm_75", compile_ir) == codes(source, "sm_80", compile_ir, ptx=70) == ["cache-hint"]


@needs_ptxas
def test_without_comments_the_code_is_the_same(tmp_path):
    source = kernel(store(), 'call void asm sideeffect "membar.gl; // mine", ""()')
    verbose, terse = (compile_ir(source, "sm_90", asm_verbose=flag).ptx for flag in (True, False))
    assert "//" not in terse
    assert re.sub("//.*", "", verbose).split() == terse.split()


def test_a_functions_own_denormal_mode_wins():
    for own in '"denormal-fp-math-f32"="ieee,ieee"', "denormal_fpenv(ieee)":
        source = ARITHMETIC.replace(") {", f") {own} {{", 1)
        assert ".ftz" not in compile_ir(source, "sm_90", denormal_fp_math_f32="preserve-sign").ptx


@pytest.mark.parametrize(
    ("type_", "hints", "qualifier"),
    [
        ("<4 x i64>", '!"nvvm.l2_eviction", !"last"', "L2::evict_last"),
        ("<2 x i64>", '!"nvvm.l2_eviction", !"last"', None),
        ("<2 x i64>", '!"nvvm.l2_prefetch_size", !"3B"', None),
    ],
)
def test_a_hint_needs_its_width_and_a_known_value(type_, hints, qualifier, tmp_path):
    source = hinted(f"%w = load {type_}, p1 %g", hints).replace("volatile i32 %v", f"{type_} %w")
    result = compile_ir(source, "sm_100", 88)
    assert re.findall(r"L2::\w+", result.ptx) == ([qualifier] if qualifier else [])
    assert [d.code for d in result.diagnostics] == ([] if qualifier else ["cache-hint"])


def test_the_version_rises_for_what_only_llvm_judges():
    source = kernel("%p = alloca i8, i32 %x", "store volatile i8 0, ptr %p")
    assert compile_ir(source, "sm_75").ptx_version == "7.3"
