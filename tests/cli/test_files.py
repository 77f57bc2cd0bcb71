"""No file of the user's is overwritten, cut short or changed beyond what was asked."""

import os
import resource
import shlex
import shutil
import subprocess

import pytest
from support import COMMAND, EXAMPLES, TENSOR, TESTS, needs_ptxas, run

from nvptx_isel import CompileError, compile_ir, upgrade_ir
from nvptx_isel.compiler.backend.toolkit import find_ptxas

PLAIN = "define void @f() {\n  ret void\n}\n"
OLD = f"""define void @load(ptr addrspace(3) %tile, ptr addrspace(3) %bar, ptr %map) {{
  tail call void @{TENSOR}.g2s.tile.1d( ; first
      ptr addrspace(3) noundef /* second */ %tile, ; third
      ptr addrspace(3) %bar, ptr %map, i32 u0x10, i16 0, i64 0, i1 0, i1 false ; fourth
  ) nounwind
  ret void
}}
"""
NEW = f"""define void @load(ptr addrspace(3) %tile, ptr addrspace(3) %bar, ptr %map) {{
  %cast.0 = addrspacecast ptr addrspace(3) %tile to ptr addrspace(7)
  tail call void @{TENSOR}.g2s.tile.1d.i16( ; first
      ptr addrspace(7) noundef /* second */ %cast.0, ; third
      ptr addrspace(3) %bar, ptr %map, i32 u0x10, i16 0, i64 0, i1 0, i1 false, i32 0, \
/* validate_pattern=disabled */ i32 0 ; fourth
  ) nounwind
  ret void
}}
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "words",
    [
        "k.ll -o twin",
        "k.ll -o link",
        "-o k.ll <k.ll",
        "-o twin <k.ll",
        "k.ll >>k.ll",
        "k.ll --emit llvm >>twin",
        "k.ll --emit llvm -o /dev/stdout >>k.ll",
        "--explain -o k.ll <k.ll",
        "k.ll @flags -o flags",
        "--targets @flags -o flags",
        "k.ll --emit llvm @flags -o flags",
        "other.ll --link k.ll -o twin",
        "k.ll other.ll -o out",
        "other.ll --link k.ll -o out/",
        "k.ll --tables tables -o tables/patterns/movmatrix.toml",
    ],
)
def test_what_is_read_is_never_written(words, tmp_path):
    for name, text in {"k.ll": PLAIN, "other.ll": "", "flags": "-O1"}.items():
        (tmp_path / name).write_text(text)
    shutil.copytree(EXAMPLES / "tables", tmp_path / "tables")
    (tmp_path / "out").mkdir()
    (tmp_path / "link").symlink_to("k.ll")
    os.link(tmp_path / "k.ll", tmp_path / "twin")
    os.link(tmp_path / "k.ll", tmp_path / "out" / "other.ptx")
    before = contents(tmp_path)
    script = f"{shlex.join(COMMAND)} -mcpu sm_90 {words}"
    result = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, "would overwrite the input" in result.stderr) == (2, True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("room", [len(OLD) // 2, len(OLD), len(OLD) + 20])
@pytest.mark.parametrize("has_two_names", [False, True])
def test_a_full_disk_leaves_the_source_whole(room, has_two_names, tmp_path):
    (tmp_path / "k.ll").write_text(OLD)
    if has_two_names:
        os.link(tmp_path / "k.ll", tmp_path / "twin")
    before = contents(tmp_path)
    result = subprocess.run(
        [*COMMAND, "--emit=llvm", "k.ll", "-o", "k.ll"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, "[io]" in result.stderr) == (1, True)
    assert contents(tmp_path) == before


@needs_ptxas
@pytest.mark.parametrize(("size", "said"), [("-1", "only part"), ("40", "only part"), ("0", "no cubin")])
def test_part_of_a_cubin_is_an_error(size, said, tmp_path):
    """On a full disk ptxas writes what fits, and exits with 0."""
    ptxas = tmp_path / "ptxas"
    ptxas.write_text(f'#!/bin/sh\n"{find_ptxas()}" "$@"\nfor last; do :; done\ntruncate -s {size} "$last"\n')
    ptxas.chmod(0o755)
    with pytest.raises(CompileError, match=said):
        compile_ir(PLAIN, "sm_90").cubin(ptxas)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip(),
    ],
)
def test_an_upgrade_changes_only_what_it_must(saved):
    assert upgrade_ir(saved(OLD).encode()) == saved(NEW)


def test_a_raw_carriage_return_in_a_string_stays():
    source = '@s = addrspace(1) global [3 x i8] c"a\rb"\r\n'
    assert upgrade_ir(source) == source
    assert "{97, 13, 98}" in compile_ir(source, "sm_90").ptx


def test_bitcode_is_not_replaced_by_text(tmp_path):
    shutil.copy(TESTS / "reference" / "rubin_multicast32.bc", tmp_path / "k.bc")
    before = contents(tmp_path)
    assert run("--emit=llvm", "k.bc", "-o", "k.bc", cwd=tmp_path).returncode == 1
    assert contents(tmp_path) == before


def test_a_comment_in_a_file_of_options_starts_at_a_word(tmp_path):
    (tmp_path / "k#1.ll").write_text(PLAIN)
    (tmp_path / "flags").write_text("-mcpu sm_90 # it's ours\nk#1.ll -o 'a #b'")
    assert run("@flags", cwd=tmp_path).returncode == 0
    assert ".target sm_90" in (tmp_path / "a #b").read_text()
