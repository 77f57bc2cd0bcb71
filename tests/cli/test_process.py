"""The command among other programs: where its output goes, its limits, and its children."""

import os
import resource
import shlex
import signal
import subprocess

import pytest
from processes import is_gone, until
from support import COMMAND, kernel, needs_proc, run

SOURCE = kernel()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "k.ll").write_text(SOURCE)
    return tmp_path


@pytest.mark.parametrize("output", ["/dev/stdout", "/dev/fd/1", "/dev/fd/3 3>&1", "link"])
@pytest.mark.parametrize("redirection", [">", ">>"])
def test_output_to_an_open_file_is_written_through(output, redirection, folder):
    (folder / "link").symlink_to("/dev/stdout")
    script = f"{{ echo a; {shlex.join(COMMAND)} k.ll -mcpu sm_90 -o {output}; echo b; }} {redirection} f"
    subprocess.run(["sh", "-c", script], cwd=folder, check=True)
    assert (folder / "f").read_text() == f"a\n{run('-mcpu=sm_90', stdin=SOURCE).stdout}b\n"


def test_a_file_with_two_names_keeps_both(folder):
    (folder / "a").write_text("old" * 1000)
    os.link(folder / "a", folder / "b")
    run("k.ll", "-mcpu=sm_90", "-o", "a", cwd=folder)
    assert (folder / "b").read_text() == run("-mcpu=sm_90", stdin=SOURCE).stdout


@pytest.mark.parametrize("most", [5, 6, 8])
def test_a_worker_that_cannot_start_is_a_diagnostic(most, folder):
    result = subprocess.run(
        [*COMMAND, folder / "k.ll", "-mcpu=sm_90"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (most, most)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout) == (1, "")
    assert "could not start" in result.stderr
    assert "Traceback" not in result.stderr


@needs_proc
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("files", [["k.ll"], ["k.ll", "./k.ll", "-j2"]])
def test_ptxas_does_not_outlive_the_command(sent, files, folder):
    (folder / "scratch").mkdir()
    (folder / "ptxas").write_text("#!/bin/sh\nsleep 600 &\necho $! >> pids\nwait\n")
    (folder / "ptxas").chmod(0o755)
    with subprocess.Popen(
        [*COMMAND, *files, "-mcpu=sm_90", "--emit=cubin", "--ptxas=./ptxas", "-o", "out/"],
        cwd=folder,
        env={**os.environ, "TMPDIR": str(folder / "scratch")},
        preexec_fn=lambda: signal.signal(sent, signal.SIG_DFL),
    ) as process:
        pids = folder / "pids"
        until(lambda: pids.exists() and len(pids.read_text().split()) == len(files[:2]))
        process.send_signal(sent)
        assert process.wait() == 128 + sent
    until(lambda: all(is_gone(int(pid)) for pid in pids.read_text().split()))
    assert os.listdir(folder / "scratch") == []


def test_a_file_of_options(folder):
    (folder / "more").write_bytes(b"\xef\xbb\xbf# The target.\r\n-mcpu 'sm_90a'\t@last")
    (folder / "last").write_text("-filetype=asm -relocation-model pic -asm-verbose=false")
    result = run("k.ll", "@more", cwd=folder)
    assert (".target sm_90a" in result.stdout, "//" in result.stdout) == (True, False)
    (folder / "last").write_text("@more")
    assert run("k.ll", "@more", cwd=folder).returncode == 2


def test_mcpu_help_lists_the_targets():
    assert "sm_107f" in run("-mcpu=help").stdout
