from pathlib import Path

import pytest

from nvptx_isel import compile_ir
from nvptx_isel.testing import run_filecheck

each_module = pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("*.ll")), ids=lambda p: p.stem
)


@each_module
@pytest.mark.parametrize("cpu", ["sm_90a", "sm_107f"])
def test_ptx(path, cpu, snapshot):
    assert compile_ir(path, cpu, asm_verbose=False).ptx == snapshot


@each_module
def test_run_lines(path):
    result = run_filecheck(path)
    assert result.passed, result
