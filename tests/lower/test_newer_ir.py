"""IR that only LLVM 23 and 24 print."""

import re
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TESTS, assemble, codes, kernel, needs_ptxas

from nvptx_isel import compile_ir


def stored(type_, literal):
    """The bytes of a literal, as a number."""
    value = f"{type_} {literal}" if type_ == "fp128" else f"[1 x {type_}] [{type_} {literal}]"
    ptx = compile_ir(f"@g = addrspace(1) global {value}", "sm_90").ptx
    return int.from_bytes(bytes(map(int, re.findall(r"(?<=[{ ])\d+(?=[,}])", ptx))), "little")


@pytest.mark.parametrize(
    ("type_", "literal", "bits"),
    [
        ("float", "1.000000e-01", 0x3DCCCCCD),
        ("float", "f0x3FB8AA3B", 0x3FB8AA3B),
        ("float", "1.401298e-45", 1),
        # Halfway between two floats, and a hair more. Rounding through a double would lose the hair.
        ("float", "1.000000059604644775390625", 0x3F800000),
        ("float", "1.000000059604644775390625000001", 0x3F800001),
        ("float", "-inf", 0xFF800000),
        ("float", "+snan(0x2)", 0x7F800002),
        ("float", "0x3FF8000000000000", 0x3FC00000),
        ("half", "9.997550e-02", 0x2E66),
        ("half", "+qnan", 0x7E00),
        ("bfloat", "-1.000980e-01", 0xBDCD),
        ("bfloat", "0x1.8p+1", 0x4040),
        ("double", "f0x0000000000000001", 1),
        ("double", "-qnan", 0xFFF8 << 48),
        ("fp128", "1.5", 0x3FFF8 << 108),
    ],
)
def test_a_literal_keeps_its_bits(type_, literal, bits):
    assert stored(type_, literal) == bits


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_nine_digits_name_any_float(value):
    assert stored("float", f"{value:.8e}") == int.from_bytes(struct.pack(">f", value))


def test_vectors_and_splats():
    source = "@a = global <2 x half> splat (half 1.0e-1)\n@b = global <2 x half> <half 0.1, half f0x2E66>"
    assert compile_ir(source, "sm_90").ptx.count("= {102, 46, 102, 46};") == 2


@needs_ptxas
def test_a_global_that_is_one_half(tmp_path):
    ptx = compile_ir("@a = global half 1.0e-1\n@b = constant bfloat 0xRBF80", "sm_90").ptx
    assert [int(value) % 65536 for value in re.findall(r"= (-?\d+);", ptx)] == [0x2E66, 0xBF80]
    assemble(ptx, tmp_path)


@pytest.mark.parametrize(
    ("attribute", "flushes"),
    [
        ("denormal_fpenv(preservesign)", True),
        ("denormal_fpenv(float: preservesign)", True),
        ("denormal_fpenv(ieee)", False),
    ],
)
def test_denormal_modes(attribute, flushes):
    source = f"define float @f(float %a) {attribute} {{ %r = fmul float %a, %a ret float %r }}"
    assert (".ftz" in compile_ir(source, "sm_90").ptx) == flushes


def test_hints_are_dropped():
    lines = [
        "%f = sitofp fast i32 %x to float",
        "%q = addrspacecast nonnull p1 %g to ptr",
        "store float %f, ptr %q",
    ]
    new = kernel(*lines, attributes="#0 ") + "attributes #0 = { flatten noipa nooutline }"
    old = kernel(*lines).replace(" fast", "").replace(" nonnull", "")
    assert compile_ir(new, "sm_90").ptx == compile_ir(old, "sm_90").ptx


def test_newer_debug_information_keeps_its_lines():
    old = (TESTS / "kernels" / "clang22_pipeline_O0g.ll").read_text()
    new = re.sub(r"(?m)^(!2 = .*retainedNodes: )!32", r"\1!900", old) + "!900 = !{!0, !29}\n"
    new = new.replace("isOptimized: false", "isOptimized: false, dialect: DW_LLVM_LANG_DIALECT_simt")
    assert "retainedNodes: !900" in new
    result = compile_ir(new, "sm_90a")
    assert result.diagnostics == ()
    assert result.ptx == compile_ir(old, "sm_90a").ptx


def test_names_that_look_like_new_syntax_are_left_alone():
    source = kernel(
        "br label %b8\nb8:",
        "%flatten = add i32 %x, 1",
        "%f0x1 = uitofp i32 %flatten to float",
        "%v.1.5 = fneg float %f0x1",
    )
    assert codes(source, function=compile_ir) == []


@pytest.mark.parametrize(
    "source",
    [
        kernel("%v = atomicrmw elementwise fadd ptr %map, <2 x float> zeroinitializer monotonic"),
        kernel("%v = atomicrmw fmaximumnum ptr %map, float 1.0 monotonic"),
    ],
)
def test_what_has_no_equivalent_is_refused(source):
    assert codes(source) == ["newer-ir"]
