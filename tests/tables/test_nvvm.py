"""The tables of the other NVVM intrinsics against what LLVM 24 and ptxas were recorded to do."""

import re
from itertools import groupby

import pytest
from support import assemble, bodies, codes, diagnose, kernel, needs_ptxas, recorded

from nvptx_isel import compile_ir, describe_intrinsic, explain_ir, supports, upgrade_ir

ROWS = recorded("nvvm/forms.tsv")
PROFILES = {row["accepts"]: row for row in recorded("nvvm/accepts.tsv")}
OPERAND = re.compile(r"(<\d+ x \w+>|ptr addrspace\(\d+\)|\w+)( imm[^,]*(?:,\d+\))?)?")
MOVES = re.compile(r"(ld|st)\.param|ret|mov\.|and\.b|setp\.(ne|eq)\.b|selp|cvt\.[us]\d+\.[us]\d+$")


def module(rows, constant=None):
    """One function on one line for each row. With `constant`, no operand is a register."""
    text = ""
    for n, row in enumerate(rows):
        values, returns = iter(row["immediates"].split(",")), row["returns"]
        operands = [
            f"{type_} {next(values) if is_immediate else constant(type_) if constant else f'%a{i}'}"
            for i, (type_, is_immediate) in enumerate(OPERAND.findall(row["parameters"]))
        ]
        call = f"call {returns} @{row['name']}({', '.join(operands)})"
        body = f"{call} ret void" if returns == "void" else f"%r = {call} ret {returns} %r"
        text += f"define {returns} @f{n}({', '.join(o for o in operands if '%' in o)}) {{ {body} }}\n"
    return text


def opcodes(text):
    found = re.findall(r"(?:^|[;{]\s*|\t)([a-z][\w.:]*)(?=[\s;])", re.sub("//.*", "", text), re.M)
    return [sorted(opcode.split(".")) for opcode in found if not MOVES.match(opcode)]


def by_target():
    rows = sorted(ROWS, key=lambda row: row["on"])
    return [pytest.param(cpu, list(group), id=cpu) for cpu, group in groupby(rows, key=lambda row: row["on"])]


@needs_ptxas
@pytest.mark.parametrize(("cpu", "rows"), by_target())
def test_every_form_gives_llvms_opcodes_and_assembles(cpu, rows, tmp_path):
    ptx = compile_ir(module(rows), cpu).ptx
    for row, body in zip(rows, bodies(ptx), strict=True):
        assert opcodes(body) == opcodes(row["ptx"]), row["name"]
    assemble(ptx, tmp_path)


@needs_ptxas
@pytest.mark.parametrize(("cpu", "rows"), by_target())
def test_constants_work_wherever_registers_do(cpu, rows, tmp_path):
    def constant(type_):
        element = type_.strip("<>").split(" x ")[-1]
        literal = (
            "null"
            if element.startswith("ptr")
            else "32"
            if element[1:] in ("16", "32", "64")
            else "1"
            if element[0] == "i"
            else "1.0"
        )
        return f"splat ({element} {literal})" if type_.startswith("<") else literal

    selected = {call.line for call in explain_ir(module(rows), cpu, ptx=60).selections}
    ours = [row for line, row in enumerate(rows, 1) if line in selected]
    assemble(compile_ir(module(ours, constant), cpu).ptx, tmp_path)


@pytest.mark.parametrize("cpu", list(PROFILES["0"])[1:])
def test_a_target_refuses_exactly_what_it_lacks_and_names_one_that_has_it(cpu):
    errors = diagnose(module(ROWS), cpu, ignore=["sync", "slow-multicast"])
    lacking = [line for line, row in enumerate(ROWS, 1) if not PROFILES[row["accepts"]][cpu][0].isdigit()]
    assert [error.line for error in errors if error.severity == "error"] == lacking
    for error in errors[::20]:
        if advised := re.search(r"-mcpu=(\w+)", " ".join(error.help)):
            assert PROFILES[ROWS[error.line - 1]["accepts"]].get(advised[1], "9")[0].isdigit()


@needs_ptxas
@pytest.mark.parametrize("cpu", list(PROFILES["0"])[1:])
def test_what_llvm_22_selects_under_an_older_name_compiles_on_every_target(cpu, tmp_path):
    names = (
        "ff2",
        "f2",
        "fadd",
        "ff.",
        "f16x2.",
        "tcgen05.alloc",
        "tcgen05.commit",
        "tcgen05.mma",
        "st.bulk",
    )
    rows = [
        row
        for row in ROWS
        if row["name"].removeprefix("llvm.nvvm.").startswith(names)
        and PROFILES[row["accepts"]][cpu][0].isdigit()
    ]
    assemble(compile_ir(module(rows), cpu).ptx, tmp_path)


def test_a_refusal_names_the_oldest_target_that_works():
    (error,) = diagnose(kernel("call void @llvm.nvvm.cp.async.commit.group()"), "sm_75")
    assert error.help[0].startswith("use -mcpu=sm_80;")


def test_any_misspelt_name_gets_the_nearest():
    source = kernel("call void @llvm.nvvm.tcgen05.wait.lb()")
    for function in {}, {"function": compile_ir}:
        (error,) = diagnose(source, **function)
        assert (error.code, error.line, error.help[0]) == (
            "unknown-intrinsic",
            4,
            "did you mean llvm.nvvm.tcgen05.wait.ld?",
        )


def test_a_name_that_only_llvm_22_judges_passes():
    assert codes(kernel("call void @llvm.nvvm.barrier0()"), function=compile_ir) == []


def test_an_operand_that_the_instruction_holds_must_be_constant():
    assert codes(kernel("call void @llvm.nvvm.cp.async.bulk.wait.group(i32 %x)")) == ["not-constant"]


def test_upgrading_leaves_what_llvm_22_selects_as_it_is():
    old = kernel(
        "%r = call float @llvm.nvvm.add.rz.f(float 1.0, float 2.0)", "call void @llvm.nvvm.membar.gl()"
    )
    old += "declare float @llvm.nvvm.add.rz.f(float, float)\ndeclare void @llvm.nvvm.membar.gl() nounwind\n"
    assert upgrade_ir(old) == old


def test_the_reports_cover_them():
    assert supports("tcgen05.ld.red.32x32b.x2.i32", "sm_103a")
    assert not supports("tcgen05.shift.down.cg1", "sm_107a")
    assert describe_intrinsic("sreg.tid.x")[0].intrinsic.returns == "i32"
    explained = explain_ir(kernel("call void @llvm.nvvm.wgmma.fence.sync.aligned()"))
    assert ([call.opcode for call in explained.native], list(explained.targets)) == (
        ["wgmma.fence.sync.aligned"],
        ["sm_90a"],
    )
