"""The worker's life: it is reused, replaced, and never left behind."""

import os
import signal
import subprocess
import sys

import pytest
from benchmark import synthetic
from processes import children, fields, is_gone, until
from support import COMMAND, codes, copies, kernel, needs_proc, store

from nvptx_isel import compile_ir
from nvptx_isel.compiler.backend.children import stop_all

pytestmark = needs_proc
SOURCE = kernel(store())
SLOW = synthetic(1, 30_000)
"""LLVM needs far longer for this than any test waits."""


def busy_worker(parent):
    """A child that has computed for a second."""
    return until(
        lambda: [pid for pid in children(parent) if int(fields(pid)[11]) > os.sysconf("SC_CLK_TCK")]
    )[0]


@pytest.fixture
def slow_command(tmp_path):
    (tmp_path / "slow.ll").write_text(SLOW)
    command = [*COMMAND, tmp_path / "slow.ll", "-mcpu=sm_90a", "-o", tmp_path / "slow.ptx"]
    # A test run in the background inherits an ignored SIGINT.
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        yield process
        process.kill()


def test_one_worker_serves_many_calls_and_a_killed_one_is_replaced():
    stop_all()
    compile_ir(SOURCE, "sm_90")
    (worker,) = children(os.getpid())
    compile_ir(SOURCE, "sm_100a", short_ptr=True)
    assert children(os.getpid()) == [worker]
    os.kill(worker, signal.SIGKILL)
    until(lambda: is_gone(worker))
    assert copies(compile_ir(SOURCE, "sm_90").ptx)
    assert len(children(os.getpid())) == 1


def test_the_time_limit_ends_the_worker():
    stop_all()
    assert codes(SLOW, "sm_90a", compile_ir, timeout=0.2) == ["limit"]
    assert children(os.getpid()) == []


def test_a_worker_killed_at_work_is_a_diagnostic(slow_command):
    os.kill(busy_worker(slow_command.pid), signal.SIGKILL)
    assert "(signal 9) [llvm]" in slow_command.stderr.read()
    assert slow_command.wait() == 1


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_worker_outlives_the_command(sent, status, slow_command, tmp_path):
    worker = busy_worker(slow_command.pid)
    slow_command.send_signal(sent)
    assert (slow_command.wait(), slow_command.stderr.read()) == (status, "")
    until(lambda: is_gone(worker))
    assert os.listdir(tmp_path) == ["slow.ll"]


def test_a_forked_host_has_workers_of_its_own():
    program = """
import os, sys
from nvptx_isel import compile_ir
source = sys.stdin.read()
compile_ir(source, "sm_90")
child = os.fork()
cpu = "sm_90a" if child else "sm_100f"
is_right = all(f".target {cpu}" in compile_ir(source + f"@{cpu} = global i8 0", cpu).ptx for _ in range(20))
sys.exit(not is_right or (child and (os.wait()[1] or not compile_ir(source, cpu).ptx)))
"""
    result = subprocess.run([sys.executable, "-c", program], input=SOURCE, text=True, capture_output=True)
    assert (result.returncode, result.stderr) == (0, "")
