"""The tests in filecheck/, and the runner that runs them."""

import subprocess
import sys

import pytest
from run_llvm_tests import run_test
from support import ROOT, TESTS

from nvptx_isel.backend.toolkit import find_ptxas

EMPTY = "define void @f() { ret void }\n"


@pytest.mark.parametrize("path", sorted((TESTS / "filecheck").glob("*.ll")), ids=lambda path: path.stem)
def test_run_lines(path):
    outcomes = [outcome for outcome in run_test(path) if find_ptxas() or "%ptxas" not in outcome.line]
    assert {(outcome.status, outcome.detail) for outcome in outcomes} == {("PASS", "")}


@pytest.mark.parametrize(
    ("lines", "statuses"),
    [
        ("RUN: llc < %s | FileCheck %s\n; CHECK: .target sm_75", ["PASS"]),
        ("RUN: llc %s -mcpu=sm_90 -o - | FileCheck %s\n; CHECK: .target sm_75", ["FAIL"]),
        ("RUN: not llc < %s", ["FAIL"]),
        ("RUN: llc %s -o %t.ptx\n; RUN: FileCheck %s < %t.ptx\n; CHECK: ret;", ["PASS", "PASS"]),
        ("RUN: %if asserts %{ not llc < %s %} %else %{ llc < %s %}", ["PASS"]),
        ("RUN: opt < %s -S | FileCheck %s", ["UNSUPPORTED"]),
        ("RUN: llc < %s -mtriple=nvptx", ["UNSUPPORTED"]),
        ("RUN: llc < %s; touch %S/ran", ["UNSUPPORTED"]),
        ("RUN: llc < %s > %S/ran", ["UNSUPPORTED"]),
        ("RUN: llc 'never closed", ["UNSUPPORTED"]),
        ("no lines", ["UNSUPPORTED"]),
    ],
)
def test_the_runner(lines, statuses, tmp_path):
    test = tmp_path / "a test.ll"
    test.write_text(f"; {lines}\n{EMPTY}")
    assert [outcome.status for outcome in run_test(test)] == statuses
    assert list(tmp_path.iterdir()) == [test]


def test_the_runner_sums_up_a_directory(tmp_path):
    (tmp_path / "good.ll").write_text(f"; RUN: llc < %s\n{EMPTY}")
    (tmp_path / "bad.ll").write_text("; RUN: llc < %s\nnonsense\n")
    command = [sys.executable, ROOT / "tools" / "run_llvm_tests.py", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stdout.endswith("RUN lines: 1 passed, 1 failed, 0 unsupported\n")
    assert subprocess.run([*command, "--filter", "good*"], capture_output=True).returncode == 0
