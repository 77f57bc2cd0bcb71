"""`--update-checks`."""

import pytest
from support import EXAMPLES, TESTS

from nvptx_isel import CompileError, compile_ir
from nvptx_isel.testing import run_filecheck, update_checks

BOTH = """\
; RUN: llc < %s -mcpu=sm_90 | FileCheck %s --check-prefixes=CHECK,A
; RUN: llc < %s -mcpu=sm_90 --nvptx-short-ptr | FileCheck %s --check-prefixes=CHECK,B
"""
AWKWARD = """\
; CHECK: .target sm_90

; CHECK-LABEL: stale(
; CHECK: nothing
define void @my_f() { ret void }

define internal i32 @f(
    i1 %c) { ; a comment
entry:
  ; CHECK: stale
  call void asm sideeffect "// {{ [[x]] }}", ""()
  br i1 %c, label %yes, label %no ; OTHER: kept
yes:
  call void @"a.b"()
  ret i32 1
no:
  ret i32 2
}
define void @"a.b"() {
  ret void
}"""


def without_checks(text):
    return [
        line
        for line in text.splitlines()
        if not line.strip().startswith(("; CHECK", "; NOTE", ";;", "; A", "; B"))
    ]


@pytest.mark.parametrize(("start", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_checks_are_written_once_pass_and_leave_the_rest(start, ending, tmp_path):
    test = tmp_path / "k.ll"
    test.write_bytes((start + BOTH + AWKWARD).replace("\n", ending).encode())
    assert update_checks(test)
    written = test.read_bytes().decode()
    assert written.startswith(f"{start}; NOTE") and written.count("\n") == written.count(ending)
    assert "stale" not in written and "; CHECK: .target sm_90" in written and "; A-LABEL" not in written
    assert without_checks(written.removeprefix(start)) == without_checks(BOTH + AWKWARD)
    assert run_filecheck(test).passed, run_filecheck(test)
    assert not update_checks(test)


@pytest.mark.parametrize(
    "text",
    [
        BOTH.replace(",A", "").replace(",B", "") + "define void @f(ptr addrspace(3) %p) {\n ret void\n}\n",
        BOTH + "define void @f() {\n nonsense\n}\n",
    ],
)
def test_a_file_that_cannot_be_updated_stays_as_it_is(text, tmp_path):
    (tmp_path / "k.ll").write_text(text.replace(" ret void", " store i8 0, ptr addrspace(3) %p\n ret void"))
    before = (tmp_path / "k.ll").read_bytes()
    with pytest.raises(CompileError, match=r"\[test\]"):
        update_checks(tmp_path / "k.ll")
    assert (tmp_path / "k.ll").read_bytes() == before


@pytest.mark.parametrize(
    "path", [TESTS / "filecheck/groups.ll", TESTS / "filecheck/ranges.ll", EXAMPLES / "checks/reduce.ll"]
)
def test_our_own_are_current(path, tmp_path):
    (tmp_path / "k.ll").write_bytes(path.read_bytes())
    assert not update_checks(tmp_path / "k.ll")


RUN = "; RUN: llc < %s -mcpu=sm_90 | FileCheck %s"
STEP = "define i32 @step(i32 %x) {\n  %y = add i32 %x, 1\n  ret i32 %y\n}\n"


@pytest.mark.parametrize(
    "text",
    [
        f"{RUN}\n" + STEP.replace(", 1", ", 1 ; CHECK: add.s32"),
        f"{RUN}\n" + STEP.replace("{\n ", "{"),
        f"{RUN}\n" + STEP.replace("\n}", " } ; CHECK: add.s32"),
    ],
)
def test_checks_beside_code_are_replaced_and_the_code_stays(text, tmp_path):
    test = tmp_path / "t.ll"
    test.write_text(text)
    assert update_checks(test) and run_filecheck(test).passed
    assert compile_ir(test, "sm_90").ptx == compile_ir(text, "sm_90").ptx
    assert not update_checks(test)


@pytest.mark.parametrize(
    "text",
    [
        f"{RUN}\n\n; CHECK: add.s32\n{STEP}",
        f"{RUN} --check-prefixes=BOTH,OWN\n{RUN.replace('|', '2>/dev/null |')} --check-prefix=BOTH\n"
        + STEP.replace("{\n", "{\n; OWN: ld.param\n; BOTH: add.s32\n"),
        f"{RUN}\ndefine void @f() {{\n"
        f'  call void asm sideeffect "{{ bra CHECK\n; CHECK: membar.gl\n; }}", ""()\n'
        "  ret void\n}\n",
    ],
)
def test_an_update_that_would_break_a_passing_test_is_refused(text, tmp_path):
    test = tmp_path / "t.ll"
    test.write_text(text)
    assert run_filecheck(test).passed
    with pytest.raises(CompileError, match="nothing is changed"):
        update_checks(test)
    assert test.read_text() == text
