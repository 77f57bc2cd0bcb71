"""Each fault is still in llvmlite's LLVM. When a test here fails, that kind's file can be deleted."""

import re
import subprocess
import sys

import pytest
from triggers import TRIGGERS

from nvptx_isel.compiler.errata.kinds import KINDS, KINDS_OF_THE_OPTIMISER

PROGRAM = """
import sys
from llvmlite import binding as llvm
cpu, short_ptr, is_of_the_optimiser = sys.argv[1:]
llvm.initialize_all_targets(), llvm.initialize_all_asmprinters()
llvm.set_option("", f"--nvptx-short-ptr={short_ptr}")
machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine(cpu, "+ptx87")
module = llvm.parse_assembly(sys.stdin.read())
module.triple, module.data_layout = machine.triple, str(machine.target_data)
module.verify()
print("valid", flush=True)
if is_of_the_optimiser == "True":
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options())
    builder.getModulePassManager().run(module, builder)
    print(module)
else:
    print(machine.emit_assembly(module))
"""


def test_every_kind_has_a_trigger():
    assert set(TRIGGERS) == {*KINDS, *KINDS_OF_THE_OPTIMISER}


@pytest.mark.parametrize("kind", TRIGGERS)
def test_llvmlite_still_has_the_fault(kind, tmp_path):
    trigger = TRIGGERS[kind]
    arguments = [trigger.cpu, str(int(trigger.short_ptr)), str(kind in KINDS_OF_THE_OPTIMISER)]
    command = [sys.executable, "-c", PROGRAM, *arguments]
    result = subprocess.run(command, input=trigger.source, capture_output=True, text=True, cwd=tmp_path)
    assert result.stdout.startswith("valid"), result.stderr
    if trigger.wrong is None:
        assert result.returncode != 0
    else:
        assert re.search(trigger.wrong, result.stdout), result.stdout
