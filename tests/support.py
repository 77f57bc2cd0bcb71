"""What several test files share."""

import csv
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from nvptx_isel import CompileError, check_ir
from nvptx_isel.compiler.backend.toolkit import find_ptxas

TESTS = Path(__file__).parent
ROOT = TESTS.parent
EXAMPLES = ROOT / "docs" / "examples"
RUBIN = EXAMPLES / "rubin.ll"
KERNELS = sorted((TESTS / "kernels").glob("*.ll"))
COMMAND = [sys.executable, "-P", "-m", "nvptx_isel"]
TENSOR = "llvm.nvvm.cp.async.bulk.tensor"

needs_ptxas = pytest.mark.skipif(
    sys.platform != "linux" and not find_ptxas(), reason="nvidia-cuda-nvcc has no ptxas for this platform"
)
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")

PARAMETERS = "ptr %map, ptr addrspace(1) %g, ptr addrspace(3) %s, ptr addrspace(7) %c, i32 %x, i16 %h, i1 %b"
GLOBALS = """\
@tile = internal addrspace(3) global [8 x [256 x i32]] undef, align 128
@bar = internal addrspace(3) global [4 x i64] undef, align 8
"""


def kernel(*lines, head="", parameters=PARAMETERS, attributes=""):
    """A module around some instructions. `@T.` is short for the tensor prefix, and `p3` for a pointer."""
    body = "".join(f"  {line}\n" for line in lines)
    text = f"{GLOBALS}{head}define ptx_kernel void @k({parameters}) {attributes}{{\n{body}  ret void\n}}\n"
    return re.sub(r"(?<![.\w%])p(\d)\b(?!:)", r"ptr addrspace(\1)", text.replace("@T.", f"@{TENSOR}."))


def store(src="@tile", tmap="%map", coordinate="%x"):
    return f"call void @T.s2g.tile.1d(p3 {src}, ptr {tmap}, i32 {coordinate}, i64 0, i1 0)"


def load(mask="i16 0", multicast=0, cta_group=0, validate=0, barrier="@bar"):
    operands = f"{mask}, i64 0, i1 {multicast}, i1 0, i32 {cta_group}, i32 {validate}"
    return f"call void @T.g2s.tile.1d.{mask[:3]}(p7 %c, p3 {barrier}, ptr %map, i32 %x, {operands})"


def run(*words, stdin="", cwd=None, env=None):
    """The command, with text in and out unless `stdin` is bytes."""
    encoding = None if isinstance(stdin, bytes) else "utf-8"
    environment = {**os.environ, **(env or {})}
    return subprocess.run(
        [*COMMAND, *map(str, words)],
        input=stdin,
        capture_output=True,
        encoding=encoding,
        cwd=cwd,
        env=environment,
    )


def diagnose(source, cpu="sm_107f", function=check_ir, ignore="sync", **options):
    """Most sources here are fragments, which keep no protocol."""
    try:
        return function(source, cpu, ignore=ignore, **options).diagnostics
    except CompileError as error:
        return error.diagnostics


def codes(source, cpu="sm_107f", function=check_ir, **options):
    return [diagnostic.code for diagnostic in diagnose(source, cpu, function, **options)]


def options_of(path):
    """The library's options for a kernel's FLAGS line."""
    flags = dict(re.findall(r"-(mcpu|mattr)=(\S+)", path.read_text().partition("\n")[0]))
    return {"cpu": flags["mcpu"], "ptx": flags.get("mattr")}


def copies(ptx):
    return re.findall(r"^\t((?:cp\.async|cp\.reduce|applypriority)\S* \[.*)", ptx, re.M)


def bodies(ptx):
    return re.findall(r"^\{\n(.*?)// -- End function", ptx, re.M | re.S)


def body_of(ptx):
    """The code of the last function, without comments."""
    return re.sub("//.*", "", bodies(ptx)[-1])


def assemble(ptx, tmp_path):
    """Fails the test unless ptxas takes the module."""
    target = re.search(r"^\.target (\w+)", ptx, re.M)[1].replace("101", "110")
    (tmp_path / "module.ptx").write_text(ptx)
    command = [find_ptxas(), "-c", "-O0", f"-arch={target}", tmp_path / "module.ptx", "-o", os.devnull]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[:2000]


@cache
def recorded(name):
    with open(TESTS / "reference" / name) as file:
        return list(csv.DictReader(file, delimiter="\t"))
