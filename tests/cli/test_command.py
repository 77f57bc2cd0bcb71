"""The command: flags, exit status, files and batches."""

import json
import os
import pty
import shutil
import subprocess
from contextlib import suppress

import pytest
from support import COMMAND, RUBIN, TESTS, copies, kernel, load, needs_ptxas, run, store

from nvptx_isel import compile_ir

DRAIN = (
    "call void @llvm.nvvm.cp.async.bulk.commit.group() call void @llvm.nvvm.cp.async.bulk.wait.group(i32 0)"
)
GOOD, BAD, RISKY = kernel(store(), DRAIN), kernel(load(validate=6)), kernel(store("@bar"), DRAIN)


def on_a_terminal(*words, env=None):
    """Everything that the command draws."""
    master, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **(env or {})}
    with subprocess.Popen([*COMMAND, *map(str, words)], stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        drawn = b""
        with suppress(OSError):  # That is how Linux ends a terminal's output.
            while chunk := os.read(master, 4096):
                drawn += chunk
    os.close(master)
    return drawn.decode()


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("-mcpu sm_90a", {}),
        ("- --mcpu=sm_90a -mtriple nvptx64-nvidia-cuda -march=nvptx64 -verify-machineinstrs", {}),
        ("-mcpu=sm_90a -mattr=+ptx88 -O0", {"ptx": "8.8", "opt": 0}),
        ("-mcpu=sm_90a -nvptx-short-ptr --O3 -o -", {"short_ptr": True, "opt": 3}),
        ("-mcpu=sm_90a -target-abi=shortptr", {"short_ptr": True}),
        ("-mcpu=sm_90a --nvptx-short-ptr=false", {}),
        (
            "-mcpu=sm_90a -optimize -fp-contract fast -nvptx-prec-sqrtf32=0 -nvptx-prec-divf32=1",
            {"optimize": True},
        ),
    ],
)
def test_llc_flags(flags, options):
    result = run(*flags.split(), stdin=GOOD)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == compile_ir(GOOD, "sm_90a", **options).ptx


def test_the_target_can_come_from_the_module():
    source = kernel(store(), attributes='"target-cpu"="sm_100a" ')
    assert ".target sm_100a\n" in run(stdin=source).stdout
    assert ".target sm_90\n" in run("-mcpu=sm_90", stdin=source).stdout


@pytest.mark.parametrize(
    "flags",
    [
        "--nonsense",
        "-mcpu=sm_9",
        "-O4",
        "-march=nvptx",
        "-mattr=+avx",
        "-Wno-such",
        "-j0",
        "-fp-contract=never",
        "-nvptx-prec-divf32=7",
        "-filetype=obj",
        "--check --explain",
        "a b",
    ],
)
def test_wrong_usage(flags):
    result = run("-mcpu=sm_90", *flags.split(), stdin=GOOD)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("nvptx-isel: error: ")


@pytest.mark.parametrize("emit", ["ptx", "llvm", "inline-asm", "cubin"])
def test_an_error_leaves_the_output_alone(emit, tmp_path):
    (tmp_path / "out").write_text("precious")
    result = run("-mcpu=sm_107f", "--emit", emit, "-o", tmp_path / "out", stdin=BAD)
    assert (result.returncode, result.stdout) == (1, "")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_the_input_is_never_overwritten_by_ptx(tmp_path):
    (tmp_path / "k.ll").write_text(GOOD)
    assert run("k.ll", "-mcpu=sm_90", "-o", "./k.ll", cwd=tmp_path).returncode == 2
    assert (tmp_path / "k.ll").read_text() == GOOD


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        ("", 0, "warning"),
        ("-Werror", 1, "error"),
        ("-Werror=misaligned", 1, "error"),
        ("-Werror -Wno-error=misaligned", 0, "warning"),
        ("-Werror -Wno-misaligned", 0, None),
        ("-w", 0, None),
        ("-Werror --align-shared", 0, "note"),
    ],
)
def test_warning_flags(flags, status, said):
    result = run("-mcpu=sm_90", *flags.split(), stdin=RISKY)
    assert (result.returncode, bool(result.stdout)) == (status, not status)
    assert (result.stderr.split(": ")[1] if result.stderr else None) == said


def test_check_prints_nothing_but_diagnostics():
    results = [run("--check", "-mcpu=sm_90", stdin=source) for source in (GOOD, BAD)]
    assert [(r.returncode, r.stdout, bool(r.stderr)) for r in results] == [(0, "", False), (1, "", True)]


def test_diagnostics_as_json(snapshot):
    result = run("--format=json", "-mcpu=sm_107f", stdin=BAD)
    assert (result.returncode, result.stdout) == (1, "")
    assert json.loads(result.stderr) == snapshot
    assert json.loads(run("--format", "json", "--bad").stderr)["diagnostics"][0]["code"] == "usage"


def test_colour_only_on_a_terminal_and_never_as_markup(tmp_path):
    path = tmp_path / "[bold]:smile:.ll"
    path.write_text(BAD)
    assert "\x1b[" not in run(path, "-mcpu=sm_107f", env={"FORCE_COLOR": "1"}).stderr
    assert "\x1b[1;31merror" in on_a_terminal(path, "-mcpu=sm_107f")
    plain = on_a_terminal(path, "-mcpu=sm_107f", env={"NO_COLOR": "1"})
    assert "\x1b[" not in plain
    assert plain.startswith(f"{path}:4:")


def test_bitcode_from_a_file_a_pipe_and_bytes():
    path = TESTS / "reference" / "rubin_multicast32.bc"
    wanted = copies(compile_ir(TESTS / "kernels" / "rubin_multicast32.ll", "sm_107f").ptx)
    assert len(wanted) == 1
    assert copies(run(path, "-mcpu=sm_107f").stdout) == wanted
    assert copies(run("-mcpu=sm_107f", stdin=path.read_bytes()).stdout.decode()) == wanted
    assert copies(compile_ir(path.read_bytes(), "sm_107f").ptx) == wanted


def test_a_batch_goes_on_after_a_bad_file_and_keeps_outputs_apart(tmp_path):
    names = ["a/k.ll", "b/k.ll", "b/k.txt", "bad.ll", "last.ll"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(
            BAD if name == "bad.ll" else GOOD.replace("@k", f"@k{names.index(name)}")
        )
    result = run(*names, "missing.ll", "-mcpu=sm_107f", "-j3", "-o", "out", cwd=tmp_path)
    assert result.returncode == 1
    assert [line.partition(":")[0] for line in result.stderr.splitlines() if ": error" in line] == [
        "bad.ll",
        "missing.ll",
    ]
    written = {str(p.relative_to(tmp_path / "out")): p.read_text() for p in (tmp_path / "out").rglob("*.ptx")}
    kernels = {name: text.split(".entry ")[1][:2] for name, text in written.items()}
    assert kernels == {"a/k.ptx": "k0", "b/k.ll.ptx": "k1", "b/k.txt.ptx": "k2", "last.ptx": "k4"}


def test_a_batch_shows_progress_on_a_terminal_only(tmp_path):
    files = [shutil.copy(RUBIN, tmp_path / f"{n}.ll") for n in range(3)]
    assert "3/3" in on_a_terminal(*files, "-mcpu=sm_107f", "-o", tmp_path / "out", env={"NO_COLOR": "1"})
    assert run(*files, "-mcpu=sm_107f", "-o", tmp_path / "out").stderr == ""


@pytest.mark.parametrize("flags", [[RUBIN, "-mcpu=sm_107f"], ["--list"], ["--help"]])
def test_a_closed_pipe_is_silent(flags):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, *flags], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_endless_input_is_refused():
    result = run("/dev/zero", "-mcpu=sm_90")
    assert result.returncode == 1
    assert "limit of 64 MiB [limit]" in result.stderr


@needs_ptxas
def test_a_cubin():
    assert run(RUBIN, "-mcpu=sm_107f", "--emit=cubin", stdin=b"").stdout.startswith(b"\x7fELF")


def test_an_old_ptxas_gets_advice(tmp_path):
    old = tmp_path / "old ptxas"
    complaint = "Value 'sm_107f' is not defined for option 'gpu-name'"
    old.write_text(f'#!/bin/sh\necho "ptxas fatal : {complaint}" >&2\nexit 255\n')
    old.chmod(0o755)
    result = run(RUBIN, "-mcpu=sm_107f", "--emit=cubin", "--ptxas", old)
    assert (result.returncode, result.stdout) == (1, "")
    assert "too old" in result.stderr
    assert "help: pip install 'nvidia-cuda-nvcc>=13.5'" in result.stderr
