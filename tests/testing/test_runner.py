"""The tests in filecheck/, and the runner that runs them."""

import os
import random
import subprocess
import sys
import sysconfig
from contextlib import suppress

import pytest
from support import EXAMPLES, TESTS, run

from nvptx_isel import UsageError
from nvptx_isel.compiler.backend.toolkit import find_ptxas
from nvptx_isel.testing import programs, run_filecheck
from nvptx_isel.testing.run_lines import Skipped, run_lines, stages

EMPTY = "define void @f() { ret void }\n"


@pytest.mark.parametrize("path", sorted((TESTS / "filecheck").glob("*.ll")), ids=lambda path: path.stem)
def test_run_lines(path):
    lines = [line for line in run_filecheck(path).lines if find_ptxas() or "%ptxas" not in line.text]
    assert {(line.status, line.detail) for line in lines} == {("passed", "")}


@pytest.mark.parametrize(
    ("lines", "statuses"),
    [
        ("RUN: llc < %s | FileCheck %s\n; CHECK: .target sm_75", ["passed"]),
        ("RUN: not llc < %s", ["failed"]),
        ("RUN: llc %s -o %t.ptx\n; RUN: FileCheck %s < %t.ptx\n; CHECK: ret;", ["passed", "passed"]),
        ("RUN: %if asserts %{ not llc < %s %} %else %{ llc < %s %}", ["passed"]),
        ("RUN: opt < %s -S | FileCheck %s", ["skipped"]),
        ("RUN: llc < %s -mtriple=nvptx", ["skipped"]),
        ("RUN: llc < %s; touch %S/ran", ["skipped"]),
        ("RUN: llc < %s > %S/ran", ["skipped"]),
        ("RUN: llc < %s -o%S/ran", ["skipped"]),
        ("RUN: llc < %s -o %t -MF %S/ran", ["skipped"]),
        ("RUN: llc < %s -o ../ran", ["skipped"]),
        ("RUN: llc < %s --emit cubin --ptxas %S/other", ["skipped"]),
        ("RUN: nvptx-isel --update-checks %s", ["skipped"]),
        ("RUN: llc < %s | %ptxas-verify -o %S/ran", ["skipped"]),
        ("RUN: llc 'never closed", ["skipped"]),
        ("RUN: llc < %s -mcpu=sm90", ["failed"]),
        ("RUN: llc < %s -mcpuu=sm_90", ["failed"]),
        ("RUN: llc < %s -print-after-all", ["skipped"]),
        ("RUN: llc < %s | FileCheck %s --check-prefixes=CHECK,HOPER\n; CHECK: ret", ["failed"]),
        ("RUN: llc < %s | FileCheck %s --implicit-check-not=ret\n; CHECK: .target", ["failed"]),
        ("RUN: llc < %s | FileCheck %s\n; CHECK: sm_[[#N:]]\n; CHECK: size [[#N-11]]", ["passed"]),
        ("no lines", []),
    ],
)
def test_the_runner(lines, statuses, tmp_path):
    test = tmp_path / "a test.ll"
    test.write_text(f"; {lines}\n{EMPTY}")
    result = run_filecheck(test)
    assert [line.status for line in result.lines] == statuses
    assert result.passed == (set(statuses) == {"passed"})
    assert all(line.detail for line in result.lines if line.status != "passed")
    assert list(tmp_path.iterdir()) == [test]


def test_a_failure_shows_the_check_and_the_ptx_near_it(tmp_path):
    (tmp_path / "good.ll").write_text(f"; RUN: llc < %s\n{EMPTY}")
    checks = "; CHECK: .version\n; CHECK-NEXT: .target sm_80"
    (tmp_path / "bad.ll").write_text(f"; RUN: llc < %s | FileCheck %s\n{checks}\n{EMPTY}")
    result = run("--test", tmp_path)
    assert result.returncode == 1
    assert ".target sm_80" in result.stdout and ".target sm_75" in result.stdout
    assert result.stdout.endswith("RUN lines: 1 passed, 1 failed, 0 skipped\n")


def test_without_filecheck_the_error_names_the_extra(monkeypatch):
    monkeypatch.setattr(programs, "find_spec", lambda name: None)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match=r"nvptx-isel\[filecheck\]"):
        run_filecheck(TESTS / "filecheck" / "loads.ll")


def test_no_line_leads_to_another_program(tmp_path):
    words = [
        "llc",
        "FileCheck",
        "not",
        "sh",
        "|",
        "|",
        "<",
        ">",
        "2>&1",
        ";",
        "&&",
        "'",
        "%s",
        "%t",
        "%S/x",
        "-o",
        "%if",
        "a",
        "%{",
        "%}",
        "%else",
        "\\",
        "$(id)",
        "-O2",
    ]
    dice, started = random.Random(0), set()
    for _ in range(1000):
        for _, line in run_lines("RUN: " + " ".join(dice.choices(words, k=dice.randint(1, 7)))):
            with suppress(Skipped, programs.Mistyped):
                for stage in stages(line, tmp_path / "k.ll", tmp_path, tmp_path / "scratch"):
                    words_ = programs.command(stage, tmp_path / "scratch")
                    started.add(words_[3] if words_[0] == sys.executable else os.path.basename(words_[0]))
    assert started == {"nvptx_isel", "FileCheck"}


def test_lit_runs_the_example():
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    command = ["lit", EXAMPLES / "checks"]
    result = subprocess.run(command, env={**os.environ, "PATH": path}, capture_output=True, text=True)
    assert "Passed: 1" in result.stdout, result.stdout + result.stderr
