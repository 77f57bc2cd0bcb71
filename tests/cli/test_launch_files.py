"""`--run` and its launch files."""

import json
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from launching import manual_examples, ptx
from support import COMMAND, TESTS, run

from nvptx_isel import UsageError
from nvptx_isel.emulator.host.launch_file import LaunchFile

PINNED = (TESTS / "launch_v1" / "launch.toml").read_text()
SUMMARY = "y: 16 of 2 x 8 float32 changed, as expected\npair: 0 of 2 float32 changed, as expected\n"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(TESTS / "launch_v1", tmp_path / "a folder")


def launch(folder, old="", new="", *words):
    assert old in PINNED
    (folder / "launch.toml").write_text(PINNED.replace(old, new, 1))
    return run(folder / "kernel.ptx", "--run", folder / "launch.toml", *words)


def test_the_first_start_of_all_prints_only_json_if_asked_to(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("NVPTX_ISEL_CACHE", str(tmp_path / "cache"))
    result = launch(folder, "", "", "--format=json")
    assert json.loads(result.stderr)["diagnostics"] == []
    assert list((tmp_path / "cache" / "native").iterdir())


def test_the_first_format_still_runs_and_saves(folder):
    result = launch(folder)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", SUMMARY)
    assert np.array_equal(np.load(folder / "y.npy"), np.load(folder / "want.npy"))


def test_files_as_people_save_them(folder):
    for name in "kernel.ptx", "launch.toml":
        text = (folder / name).read_bytes().replace(b"\n", b"\r\n").replace(b"  ", b"\t")
        (folder / name).write_bytes(b"\xef\xbb\xbf" + text.rstrip())
    np.save(folder / "x.npy", np.asfortranarray(np.load(folder / "x.npy").astype(">f4")))
    assert run(folder / "kernel.ptx", "--run", folder / "launch.toml").stderr == SUMMARY


def test_ptx_that_is_cut_short_is_no_fault_of_the_launch_file(folder):
    text = (folder / "kernel.ptx").read_text()
    (folder / "kernel.ptx").write_text(text[: text.rindex("}")])
    result = launch(folder)
    assert (result.returncode, "the PTX ends inside a function" in result.stderr) == (2, True)
    assert "launch.toml" not in result.stderr


def test_a_mismatch_has_its_count_and_its_first_place(folder, snapshot):
    result = launch(folder, "0.5,", "0.25,")
    assert result.returncode == 1
    assert result.stderr.replace(str(folder), "") == snapshot


def test_json_is_one_document(folder):
    document = json.loads(launch(folder, "0.5,", "0.25,", "--format", "json").stderr)
    assert [one["code"] for one in document["diagnostics"]] == ["run-mismatch"]
    assert document["arrays"][0] == {"name": "y", "changed": 16, "as_expected": False}


def test_nothing_is_saved_after_a_fault_but_the_timeline(folder):
    result = launch(folder, "shape = [16]", "shape = [15]", "--timeline", folder / "trace.json")
    assert (result.returncode, "just past the end of z [run-bounds]" in result.stderr) == (1, True)
    assert (folder / "trace.json").exists() and not (folder / "y.npy").exists()


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("grid =", "gird =", "did you mean grid"),
        ("block = 8", "block = 2048", "block's x must be a whole number from 1 to 1,024"),
        ("block = 8", "block = [", "not TOML"),
        ('"combine"', '"combin"', "did you mean combine"),
        ("  0.5,\n", "", "takes 8 arguments, and is given 7"),
        ("[1, 8]", "[1, 7]", "args[0]: a row of the box must be a multiple of 16 bytes"),
        ('array = "z"', 'array = "q"', "args[2]: there is no array 'q'"),
        ('"x.npy"', '"kernel.ptx"', "kernel.ptx is not a .npy file"),
        ('"x.npy"', '"pickled.npy"', "pickled.npy is not a .npy file"),
        ('"x.npy"', '"none.npy"', "arrays.x: there is no file"),
        ('"want.npy"', '"x.npy"', "expect has the shape (3, 8)"),
        ("[16]", "[1_000_000, 1_000_000]", "past the limit of 4 GiB"),
        ('"y.npy"', '"x.npy"', "would overwrite the input"),
        ('"y.npy"', '"kernel.ptx"', "would overwrite the input"),
        ('"y.npy"', '"no/y.npy"', "its folder is missing"),
    ],
)
def test_a_wrong_launch_is_named_and_changes_no_file(folder, old, new, complaint):
    np.save(folder / "pickled.npy", np.array([{}], object))
    before = {path: path.read_bytes() for path in folder.iterdir() if path.suffix != ".toml"}
    result = launch(folder, old, new)
    assert (result.returncode, complaint in result.stderr) == (2, True), result.stderr
    assert before == {path: path.read_bytes() for path in folder.iterdir() if path.suffix != ".toml"}


VALUES = st.recursive(
    st.one_of(
        st.integers(-2, 70), st.floats(), st.sampled_from([True, "x", "range", "float16", "w", "", 2**62])
    ),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=5,
)


@given(
    st.sampled_from(
        [
            "shape",
            "dtype",
            "fill",
            "expect",
            "rtol",
            "save",
            "file",
            "box",
            "swizzle",
            "lower",
            "pixels",
            "mode",
            "element_strides",
        ]
    ),
    VALUES,
)
def test_any_value_of_any_key_is_read_or_refused(tmp_path_factory, key, value):
    array, tiled = {"shape": [2, 4, 8], "dtype": "float32"}, {"map": "x", "box": [1, 4, 8]}
    walked = {"map": "x", "pixels": 4, "channels": 8, "lower": [0], "upper": [0]}
    (array if key in "shape dtype fill expect rtol save file" else tiled if key == "box" else walked)[key] = (
        value
    )

    def table(entries):
        pairs = (f"{name} = {json.dumps(one)}" for name, one in entries.items())
        return "{" + ", ".join(pairs).replace("NaN", "nan").replace("Infinity", "inf") + "}"

    path = tmp_path_factory.getbasetemp() / "any.toml"
    path.write_text(f"args = [{table(tiled)}, {table(walked)}]\narrays.x = {table(array)}\n")
    try:
        assert len(LaunchFile(str(path)).args) == 2
    except UsageError as error:
        assert error.diagnostics[0].message.startswith(("arrays.x: ", "args["))


def small(folder, lines, *words):
    (folder / "k.ptx").write_text(ptx("mad.wide.u32 out, thread, 4, out;", *lines))
    (folder / "k.toml").write_text(
        'block = 64\nmax_instructions = 1_000_000_000\nargs = [{ array = "y" }]\n'
        'arrays.y = { shape = 64, dtype = "int32", save = "y.npy" }'
    )
    return [folder / "k.ptx", "--run", folder / "k.toml", *words]


@pytest.mark.parametrize(
    ("flag", "status"), [("-w", 1), ("-Wno-run-race", 0), ("-Wno-run", 0), ("-Wno-run-bounds", 2)]
)
def test_flags_turn_a_check_off(folder, flag, status):
    assert run(*small(folder, manual_examples()["run-race"][0], flag)).returncode == status


def test_ctrl_c_ends_a_run_quietly(folder):
    words = small(folder, ["mov.u32 r, 1; again: add.u32 r, r, 2; setp.ne.u32 p, r, 0; @p bra again;"])
    heed_ctrl_c = partial(
        signal.signal, signal.SIGINT, signal.SIG_DFL
    )  # A shell's background job ignores it.
    with subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c) as process:
        time.sleep(2)
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        process.kill()
        assert (process.wait(), process.stderr.read()) == (130, b"")
    assert not (folder / "y.npy").exists()


@pytest.mark.parametrize(
    ("array", "status"),
    [
        (
            'shape = [2], dtype = "uint64", fill = [0x8000000000000001, 1], expect = [0x8000000000000001, 1]',
            0,
        ),
        (
            'shape = [2], dtype = "uint64", fill = [0x8000000000000000, 1], expect = [0x8000000000000001, 1]',
            1,
        ),
        (f'shape = [1], dtype = "int64", fill = {2**60}, expect = {2**60 + 100}, atol = 99', 1),
        (f'shape = [1], dtype = "int64", fill = {2**60}, expect = {2**60 + 100}, atol = 100', 0),
        ('shape = [1], dtype = "float16", fill = inf, expect = 70000.0, rtol = 0.01', 1),
        ('shape = [1], dtype = "float8_e4m3fn", fill = nan, expect = 500.0, atol = 1', 1),
        ('shape = [1], dtype = "float16", fill = 0.1, expect = 0.1', 0),
        ('shape = [1], dtype = "float16", fill = 1e6', 2),
        ('shape = [70000], dtype = "float16", fill = "range"', 2),
    ],
)
def test_numbers_keep_all_their_bits(array, status, tmp_path):
    (tmp_path / "k.ptx").write_text(ptx())
    (tmp_path / "l.toml").write_text(f'args = [{{ array = "x" }}]\narrays.x = {{ {array} }}\n')
    assert run("k.ptx", "--run", "l.toml", cwd=tmp_path).returncode == status
