"""Whatever compiles, assembles; whatever does not is refused on its line."""

import random

import pytest
from support import codes, diagnose, kernel, needs_ptxas
from sweep import outcomes
from sweep_cases import form_cases, ordinary_cases

from nvptx_isel import compile_ir


@needs_ptxas
@pytest.mark.parametrize("cases", [ordinary_cases, form_cases])
def test_a_sample_of_the_sweep(cases):
    found = list(outcomes(random.Random(1).sample(list(cases()), 200), "sm_90"))
    assert [one for one in found if one.verdict.startswith("FAULT")] == []
    assert sum(one.verdict == "assembled" for one in found) > 100


@pytest.mark.parametrize(
    ("line", "cpu", "code"),
    [
        ("%v = load i32, p7 %c", "sm_80", "target-feature"),
        ("%v = atomicrmw xchg p1 %g, i128 0 monotonic", "sm_80", "target-feature"),
        ("%v = atomicrmw add p1 %g, i32 0 monotonic, align 2", "sm_90", "unsupported"),
        ('fence syncscope("agent") acquire', "sm_90", "unsupported"),
        ("store i32 0, p4 null", "sm_90", "unsupported"),
        ("%v = alloca i8, addrspace(3)", "sm_90", "unsupported"),
        ("%v = call x86_fp80 %map()", "sm_90", "unsupported"),
        ("%v = sitofp i32 %x to fp128", "sm_90", "unsupported"),
    ],
)
def test_ordinary_ir_is_refused_on_its_line(line, cpu, code):
    assert [(one.code, one.line) for one in diagnose(kernel(line), cpu)] == [(code, 4)]


def test_a_layout_is_replaced_only_where_nothing_moves():
    layout = 'target datalayout = "e-i64:32-i128:64"\n'
    assert codes(layout + kernel("%p = getelementptr { i32, i32 }, ptr %map, i32 0, i32 1")) == []
    assert codes(layout + kernel("%p = getelementptr { i32, i64 }, ptr %map, i32 0, i32 1")) == [
        "unsupported"
    ]


def test_the_layout_chooses_short_pointers():
    source = 'target datalayout = "e-p3:32:32-p4:32:32-p5:32:32-p7:32:32"\n' + kernel("store i8 0, p3 %s")
    assert "st.shared.b8 \t[%r1]" in compile_ir(source, "sm_90").ptx
