"""A failure that LLVM reports without a line is traced to one."""

import pytest
from support import diagnose
from triggers import TRIGGERS

from nvptx_isel import compile_ir
from nvptx_isel.compiler.errata import kinds

BEFORE = "define i32 @before(i32 %x) {\n  %y = mul i32 %x, %x\n  ret i32 %y\n}\n"
AFTER = BEFORE.replace("before", "after")


@pytest.mark.parametrize(
    ("kind", "words"),
    [("i128", "to float"), ("byval-use", "freeze"), ("half-global", "@g ="), ("empty-parameter", "define")],
)
def test_without_its_workaround_a_fault_of_llvm_has_a_line(kind, words, monkeypatch):
    monkeypatch.setitem(kinds.KINDS, kind, ())
    source = BEFORE + TRIGGERS[kind].source + AFTER
    (error,) = diagnose(source, TRIGGERS[kind].cpu, compile_ir)
    assert error.code in ("llvm", "cannot-select")
    line = source.splitlines()[error.line - 1]
    assert words in line and line in TRIGGERS[kind].source


def test_the_verifier_names_no_instruction_and_the_line_is_found():
    source = f"{BEFORE}@g = common global i32 1\n{AFTER}"
    assert [(one.code, one.line) for one in diagnose(source, function=compile_ir)] == [("invalid-ir", 5)]
