"""A start reads only the tables that the module names, and loads no large library that it does not use."""

import subprocess
import sys

import pytest
from support import TESTS, kernel, store

from nvptx_isel.tables import load

ALWAYS = {"common", "features", "index", "targets"}
COPIES = {*ALWAYS, "respell", "hazards"}


def after_a_command(question, *flags, stdin=""):
    """`opened` has the files that it opened."""
    program = (
        "import sys; opened = []\n"
        "sys.addaudithook(lambda event, what: opened.append(str(what[0])) if event == 'open' else None)\n"
        "from nvptx_isel.cli.run import run\n"
        "assert run(sys.argv[1:]) == 0\n"
        f"print(*{question}, file=sys.stderr)"
    )
    command = [sys.executable, "-c", program, "-mcpu=sm_90a", *flags]
    return set(
        subprocess.run(command, input=stdin, text=True, capture_output=True, check=True).stderr.split()
    )


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("%r = add i32 %x, 1", ALWAYS),
        ("%r = call i32 @llvm.nvvm.activemask()", {*ALWAYS, "warp"}),
        (store(), {*COPIES, "tensor"}),
        ("call void @llvm.nvvm.cp.async.bulk.prefetch.L2(p1 %g, i32 16, i64 0, i1 0)", {*COPIES, "bulk"}),
    ],
)
def test_only_the_files_that_a_module_names_are_read(line, files):
    question = "[path.rpartition('/')[2][:-5] for path in opened if path.endswith('.toml')]"
    assert after_a_command(question, "--check", "-w", stdin=kernel(line)) == files


@pytest.mark.parametrize("flags", [[], ["--check"]])
def test_a_quiet_command_leaves_the_slow_imports_out(flags):
    imported = after_a_command("sys.modules", TESTS / "kernels" / "clang22_copy2d_O2.ll", *flags)
    assert "nvptx_isel.compiler.pipeline" in imported
    assert imported & {"llvmlite", "rich", "numpy", "dataclasses"} == set()


def test_the_index_leads_to_every_name():
    model = load.built_in()
    for file, prefixes in model.index.files.items():
        assert [name for name in model.group(file).names() if not name.startswith(prefixes)] == []
    assert [name for name in model.main.names() if not model.spellings(name)] == []
    assert [name for name in model.main.respellings if not model.respelling(name)] == []
