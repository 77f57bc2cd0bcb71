"""A lowered call behaves as its intrinsic does. Each property is tested by what the optimiser may do."""

import re

import pytest
from support import body_of, kernel, store

from nvptx_isel import compile_ir

CONVERT = "call i16 @llvm.nvvm.ff.to.e4m3x2.rz(float %f, float %f, i1 false)"
TRANSPOSE = "call i32 @llvm.nvvm.movmatrix.sync.aligned.m8n8.trans.b16(i32 %x)"
PARAMETERS = "ptr %map, p1 %g, p3 %s, i32 %x, i1 %b, float %f"


def optimised(*lines):
    return body_of(
        compile_ir(kernel(*lines, parameters=PARAMETERS), "sm_107a", optimize=True, ignore="sync").ptx
    )


def test_memory_is_not_moved_across_a_copy():
    opcodes = optimised(
        "%before = load i32, p1 %g",
        "store i32 %before, p3 @tile",
        store(),
        "%after = load i32, p1 %g",
        "store i32 %after, p3 @tile",
    )
    wanted = ["ld.global", "st.shared", "cp.async", "ld.global", "st.shared"]
    assert re.findall(r"(?:ld\.global|st\.shared|cp\.async)", opcodes) == wanted


@pytest.mark.parametrize("call", [store(), f"%r = {TRANSPOSE}"])
def test_a_convergent_call_is_not_copied_into_branches(call):
    """Jump threading would give each arm of the first branch a copy of the middle block."""
    code = optimised(
        "br i1 %b, label %left, label %right",
        "left: store volatile i32 1, p1 %g br label %middle",
        "right: store volatile i16 2, p3 %s br label %middle",
        f"middle: %again = phi i1 [true, %left], [false, %right] {call}",
        "br i1 %again, label %last, label %end",
        "last: store volatile i8 3, ptr %map br label %end",
        "end:",
    )
    assert len(re.findall("cp.async|movmatrix", code)) == 1


def test_a_convergent_call_is_not_sunk_into_the_branch_that_uses_it():
    code = optimised(
        f"%r = {TRANSPOSE}",
        "br i1 %b, label %use, label %end",
        "use: store i32 %r, p1 %g br label %end",
        "end:",
    )
    assert code.index("movmatrix") < code.index("bra")


def test_a_pure_call_is_merged_and_dropped():
    assert "cvt.rz" not in optimised(f"%r = {CONVERT}")
    twice = optimised(f"%r = {CONVERT}", "store i16 %r, p1 %g", f"%q = {CONVERT}", "store i16 %q, p3 %s")
    assert twice.count("cvt.rz") == 1


def test_a_pure_call_is_hoisted_out_of_a_loop():
    code = optimised(
        "br label %loop",
        f"loop: %r = {CONVERT} store volatile i16 %r, p1 %g %more = load volatile i1, p3 %s",
        "br i1 %more, label %loop, label %end",
        "end:",
    )
    assert code.index("cvt.rz") < code.index("$L__BB")


def test_a_call_that_reads_memory_is_not_crossed_by_a_store():
    check = "call i1 @llvm.nvvm.mbarrier.check_layout.p3(p3 %s, i32 0)"
    code = optimised("store i64 1, p3 %s", f"%r = {check}", "store i64 2, p3 %s", "store i1 %r, p1 %g")
    assert re.findall(r"st\.shared|mbarrier", code) == ["st.shared", "mbarrier", "st.shared"]


def test_a_call_that_is_taken_apart_keeps_its_attributes_and_its_number():
    load = "tail call <2 x i32> @llvm.nvvm.tcgen05.ld.32x32b.x2(p6 null, i1 false)"
    one = "call <1 x i32> @llvm.nvvm.tcgen05.ld.32x32b.x1(p6 null, i1 false) nounwind, !a !{}"
    code = optimised(f"%1 = {load}", one, "store <2 x i32> %1, p1 %g", "store <1 x i32> %2, p3 %s")
    assert re.findall(r"32x32b\.x\d", code) == ["32x32b.x2", "32x32b.x1"]
