"""`--emulate` on programs that nvcc builds."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support import ROOT

from nvptx_isel.programs import library
from nvptx_isel.shared_objects import WARNINGS

CUDA = Path(sysconfig.get_path("purelib"), "nvidia/cu13")
RACE = ROOT / "docs/examples/race.cu"
COMMAND = [sys.executable, "-m", "nvptx_isel", "--emulate", "sm_90a"]


def build(folder, source, *flags):
    (folder / "libcudart.so").symlink_to(CUDA / "lib/libcudart.so.13")
    flags = flags or ("-arch=sm_90a", "-lineinfo", "-cudart=shared")
    subprocess.run([CUDA / "bin/nvcc", *flags, f"-L{folder}", source, "-o", folder / "program"], check=True)
    return folder / "program"


def emulate(*words, **keywords):
    return subprocess.run([*COMMAND, *words], capture_output=True, text=True, **keywords)


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    return build(tmp_path_factory.mktemp("calls"), Path(__file__).with_name("calls.cu"))


def test_the_manuals_race_is_found_on_its_lines(tmp_path):
    program = build(tmp_path, RACE)
    result = emulate("--format=json", "--", program)
    (found,) = json.loads(result.stderr)["diagnostics"]
    assert (result.returncode, found["code"], found["line"]) == (1, "run-race", 6)
    assert "race.cu:10" in found["message"]
    assert emulate("-Wno-run-race:race.cu:10", "-Wno-run-uninitialised", "--", program).returncode == 0


@pytest.mark.parametrize(
    "flags",
    [
        ["-arch=sm_80", "-compress-mode=speed"],
        ["-arch=sm_90a", "-no-compress"],
        ["-gencode=arch=compute_90a,code=sm_90a", "-lineinfo"],
    ],
)
def test_the_ptx_is_found_however_it_is_stored(tmp_path, flags):
    result = emulate("--", build(tmp_path, RACE, "-DMENDED", "-cudart=shared", *flags))
    assert (result.returncode, result.stdout) == (0, "the first is 63\n")
    assert "1 launch of 1 kernel" in result.stderr


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["-arch=sm_90a"], "-cudart shared"),
        (["-arch=sm_100a", "-cudart=shared"], "-arch=sm_90a"),
        (["-gencode=arch=compute_90a,code=sm_90a", "-cudart=shared"], "code=compute_90a"),
    ],
)
def test_a_program_that_cannot_run_is_told_how_to_be_built(tmp_path, flags, advice):
    result = emulate("--", "sh", "-c", build(tmp_path, RACE, *flags))
    assert (result.returncode, result.stdout) == (1, "")
    assert advice in result.stderr


@pytest.mark.parametrize(
    ("scene", "value"), [("threads", 40), ("registered", 7), ("branches", 35), ("callback", 9)]
)
def test_a_right_program_is_quiet(calls, scene, value):
    result = emulate("--", calls, scene)
    assert (result.returncode, result.stdout) == (0, f"{value} cudaSuccess\n")
    assert "[run-" not in result.stderr


@pytest.mark.parametrize(
    ("scene", "words", "status"),
    [
        ("copy-race", "cudaMemcpyAsync reads it, in stream 2", 1),
        ("early-free", "cudaFreeAsync writes it, in stream 2", 1),
        ("long-copy", "cudaMemcpy writes 128 bytes from byte 4 of allocation 1", 1),
        ("second-free", "until cudaFreeHost freed it", 1),
        ("unwritten", "there are 64, and the first is byte 64", 0),
        ("lacking", "does not have cudaIpcGetMemHandle", 1),
        ("crash", "no kernel was launched", 128 + signal.SIGABRT),
    ],
)
def test_what_only_a_whole_program_shows(calls, scene, words, status):
    result = emulate("--", calls, scene)
    assert words in result.stderr
    assert result.returncode == status


def test_a_warning_can_be_made_an_error(calls):
    result = emulate("-Werror", "--", calls, "unwritten")
    assert (result.returncode, "with 1 error and 0 warnings" in result.stderr) == (1, True)


def test_a_kernels_fault_stays_with_its_process_alone(calls):
    result = emulate("--", "sh", "-c", '"$0" overrun; "$0" threads; cat', calls, input="given\n")
    assert result.stdout == "0 cudaErrorIllegalAddress\n40 cudaSuccess\ngiven\n"
    assert (result.returncode, "21 launches of 2 kernels, with 1 error" in result.stderr) == (1, True)


def test_the_programs_own_words_are_left_alone(tmp_path):
    (tmp_path / "words").write_text("--help")
    result = emulate("--", "echo", f"@{tmp_path}/words", "--format=json")
    assert result.stdout == f"@{tmp_path}/words --format=json\n"
    assert result.stderr.startswith("nvptx-isel: ")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_is_left_when_the_program_is_killed(calls, tmp_path, number):
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [*COMMAND, "--", calls, "endless"], stdout=subprocess.PIPE, env=environment, process_group=0
    ) as command:
        program = int(command.stdout.readline())
        (folder,) = tmp_path.iterdir()
        assert folder.stat().st_mode & 0o77 == 0
        os.kill(program if number == signal.SIGKILL else command.pid, number)
        assert command.wait(60) == 128 + number
    assert not list(tmp_path.iterdir())
    with pytest.raises(ProcessLookupError):
        os.killpg(command.pid, 0)


def test_the_libraries_build_without_a_warning(tmp_path):
    for name, text in library.sources().items():
        (tmp_path / name).write_text(text)
    for command in library.compile_commands():
        assert subprocess.run([*command, *WARNINGS], cwd=tmp_path).returncode == 0
