"""Upgrading a tree, rules for make, and llc's habits."""

import pickle
import shutil

import pytest
from support import EXAMPLES, run

from nvptx_isel import Tables, check_ir, compile_ir

OLD = """define void @f(ptr addrspace(3) %s, ptr %map) {\r
  call void @llvm.nvvm.cp.async.bulk.tensor.reduce.add.tile.1d(ptr addrspace(3) %s, ptr %map, i32 0, i64 0, i1 0)\r
  ret void\r
}"""  # noqa: E501
PLAIN = "define float @f(float %x) {\n  %r = fadd float %x, %x\n  ret float %r\n}\n"


def test_one_bad_file_stops_no_other(tmp_path):
    (tmp_path / ".hidden").mkdir()
    for name, text in {"a.ll": "hello", "b.ll": OLD, "c.ll": PLAIN, ".hidden/d.ll": OLD}.items():
        (tmp_path / name).write_bytes(text.encode())
    shown = run("--upgrade", ".", "--check", cwd=tmp_path)
    assert shown.stdout.startswith("--- b.ll\n") and (tmp_path / "b.ll").read_bytes() == OLD.encode()
    result = run("--upgrade", ".", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (
        1,
        "upgraded b.ll\n1 file upgraded, 1 current, 1 with errors\n",
    )
    assert result.stderr.startswith("a.ll:1:1: error")
    assert (
        b"reduce.tile.1d" in (tmp_path / "b.ll").read_bytes()
        and (tmp_path / "b.ll").read_bytes().count(b"\r") == 3
    )
    assert (tmp_path / ".hidden/d.ll").read_bytes() == OLD.encode()


def test_each_output_of_a_batch_gets_its_rule(tmp_path):
    for name in "a.ll", "b $#.ll":
        (tmp_path / name).write_text(PLAIN)
    (tmp_path / "flags").write_text("-MD -o out")
    assert run("a.ll", "b $#.ll", "@flags", cwd=tmp_path).returncode == 0
    assert (tmp_path / "out/b $#.d").read_text() == r"out/b\ $$\#.ptx: b\ $$\#.ll flags" + "\n"


@pytest.mark.parametrize(
    "flags",
    ["-MD", "-o k.ptx -MF k.ll", "-o k.d -MD", "--upgrade -o k.ptx", "--test --upgrade", "--test absent"],
)
def test_what_makes_no_sense_writes_nothing(flags, tmp_path):
    (tmp_path / "k.ll").write_text(PLAIN)
    assert run("k.ll", *flags.split(), cwd=tmp_path).returncode == 2
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("k.ll", PLAIN)]


def test_the_general_denormal_mode_yields_to_that_of_floats():
    assert "add.rn.ftz.f32" in compile_ir(PLAIN, denormal_fp_math="preserve-sign").ptx
    assert (
        "add.rn.f32" in compile_ir(PLAIN, denormal_fp_math="preserve-sign", denormal_fp_math_f32="ieee").ptx
    )


def test_a_fingerprint_follows_what_the_tables_say(tmp_path):
    copy = shutil.copytree(EXAMPLES / "tables", tmp_path / "copy")
    tables, file = Tables(copy), copy / "patterns/movmatrix.toml"
    file.write_text(file.read_text().replace("75", "80"))
    assert pickle.loads(pickle.dumps(tables)).fingerprint == Tables(EXAMPLES / "tables").fingerprint
    assert len({tables.fingerprint, Tables(copy).fingerprint, Tables().fingerprint}) == 3


def test_a_wrong_keyword_names_the_function():
    with pytest.raises(TypeError, match=r"check_ir\(\) .* 'optimise'; did you mean optimize\?"):
        check_ir(PLAIN, optimise=True)
