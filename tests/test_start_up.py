"""A start reads and imports only what the module needs, and the tests do the proving that it skips."""

import subprocess
import sys
from functools import cache

import pytest
from support import ROOT, TESTS, kernel, store

from nvptx_isel import CompileError
from nvptx_isel.tables import load, words
from nvptx_isel.tables.files import read_file
from nvptx_isel.tables.prove import prove

ALWAYS = {"features", "index", "targets"}
COPIES = {*ALWAYS, "common", "respell", "hazards"}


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
    ours = ["api", "reports", "steps.asm", "steps.flatten", "steps.refusals", "tables.prove"]
    unwanted = {"dataclasses", "difflib", "llvmlite", "rich", *(f"nvptx_isel.{name}" for name in ours)}
    assert "nvptx_isel.hazards.protocol.judge" in imported
    assert imported & unwanted == set()


def test_the_index_leads_to_every_name():
    model = load.built_in()
    for file, prefixes in model.index.files.items():
        assert [name for name in model.group(file).names() if not name.startswith(prefixes)] == []
    assert [name for name in model.main.names() if not model.spellings(name)] == []
    assert [name for name in model.main.respellings if not model.respelling(name)] == []


@pytest.fixture
def as_a_users(monkeypatch):
    """The built-in files lose their trust. The first `old` in each becomes `new`."""

    def distrust(folder, old="", new=""):
        @cache
        def read(name):
            opened.add(name)
            (folder / "a.toml").write_text((ROOT / name).read_text().replace(old, new, 1))
            return read_file(folder / "a.toml", name, is_proved=False)

        opened = set()
        for module in load, words:
            monkeypatch.setattr(module, "built_in_file", read)
        for module, name in (load, "built_in"), (load, "_nvvm_group"), (load, "_index"), (words, "rows_of"):
            monkeypatch.setattr(module, name, cache(getattr(module, name).__wrapped__))
        return opened

    return distrust


def test_every_built_in_file_passes_the_checks_on_a_users(as_a_users, tmp_path):
    opened = as_a_users(tmp_path)
    prove(load.built_in())
    assert all(words.rows_of(mnemonic) for mnemonic in ["%", *words.mnemonics()])
    files = [*ROOT.glob("intrinsics/**/*.toml"), *ROOT.glob("patterns/**/*.toml")]
    assert {str(path.relative_to(ROOT)) for path in files} == opened


def test_a_misspelt_key_in_a_built_in_file_would_show(as_a_users, tmp_path):
    as_a_users(tmp_path, "\neffects =", "\neffect =")
    with pytest.raises(CompileError, match="effect: unknown key"):
        prove(load.built_in())
