"""Whole kernels, as clang, MLIR and llvmlite print them."""

import subprocess
import sys

import pytest
from support import KERNELS, RUBIN, assemble, copies, needs_ptxas, options_of
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from nvptx_isel import compile_ir, lower_ir, upgrade_ir

each_kernel = pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)

STOCK_LLVMLITE = """
import sys
from llvmlite import binding as llvm
llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine(*sys.argv[1:])
module = llvm.parse_assembly(sys.stdin.read())
module.verify()
passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
passes.getModulePassManager().run(module, passes)
print(machine.emit_assembly(module))
"""


class PTXFile(SingleFileSnapshotExtension):
    _write_mode = WriteMode.TEXT
    file_extension = "ptx"


@pytest.mark.parametrize(
    "path", [path for path in KERNELS if "O0" not in path.stem], ids=lambda path: path.stem
)
def test_ptx(path, snapshot):
    result = compile_ir(path, **options_of(path))
    assert result.diagnostics == ()
    assert result.ptx == snapshot(extension_class=PTXFile)


@needs_ptxas
@each_kernel
@pytest.mark.parametrize(("opt", "short_ptr"), [(0, False), (2, False), (3, True), (0, True)])
def test_ptxas_takes_it(path, opt, short_ptr, tmp_path):
    result = compile_ir(path, **options_of(path), opt=opt, short_ptr=short_ptr)
    assemble(result.ptx, tmp_path)


@each_kernel
def test_the_upgraded_module_compiles_alike(path):
    upgraded = upgrade_ir(path)
    assert upgrade_ir(upgraded) == upgraded
    assert compile_ir(upgraded, **options_of(path)).ptx == compile_ir(path, **options_of(path)).ptx


@needs_ptxas
@each_kernel
def test_stock_llvmlite_takes_the_inline_asm(path, tmp_path):
    lowered = lower_ir(path, **options_of(path))
    command = [sys.executable, "-c", STOCK_LLVMLITE, lowered.llvm_cpu, lowered.llvm_features]
    ptx = subprocess.check_output(command, input=lowered.ir, text=True)
    header = f".version {lowered.llvm_features[4]}.{lowered.llvm_features[5]}\n.target {lowered.llvm_cpu}"
    assert header in ptx
    assert all(selection.opcode in ptx for selection in lowered.selections)
    assemble(ptx.replace(header, f".version {lowered.ptx_version}\n.target {lowered.cpu}"), tmp_path)


def test_line_information_survives():
    (path,) = (path for path in KERNELS if path.stem.endswith("O0g"))
    ptx = compile_ir(path, **options_of(path)).ptx
    assert copies(ptx)
    assert "\t.loc\t" in ptx
    assert ".target sm_90a, debug" in ptx


@needs_ptxas
def test_the_rubin_example_becomes_a_cubin():
    result = compile_ir(RUBIN, "sm_107f", werror=True)
    assert result.kernels == ("broadcast",)
    assert result.cubin().startswith(b"\x7fELF")
