"""The tables against what LLVM 24 and ptxas were recorded to do."""

import re

import pytest
from support import TESTS, assemble, bodies, copies, diagnose, needs_ptxas, recorded

from nvptx_isel import compile_ir, describe_intrinsic, list_intrinsics, supports, upgrade_ir
from nvptx_isel.tables.load import built_in

each_group = pytest.mark.parametrize("group", ["tensor", "bulk"])
TARGETS = {row["target"]: row["ptxas_lowest_ptx"] for row in recorded("targets.tsv")}


def signatures(group):
    parameter = r"(ptr(?: addrspace\(\d\))?|i\d+) %(\w+)(?: \[(\d),(\d)\))?"
    return {
        row["name"]: re.findall(parameter, row["signature"]) for row in recorded(f"{group}/intrinsics.tsv")
    }


def calls(group, rows):
    """The name and the arguments of each row."""
    known = signatures(group)
    for row in rows:
        values = iter(row["immediates"].split(","))
        yield (
            row["name"],
            [f"{t} {next(values)}" if low else f"{t} %{n}" for t, n, low, _ in known[row["name"]]],
        )


def module(found):
    """One function on one line for each call."""
    return "".join(
        f"define void @f{n}({', '.join(a for a in args if '%' in a)})"
        f" {{ call void @{name}({', '.join(args)}) ret void }}\n"
        for n, (name, args) in enumerate(found)
    )


def test_the_signatures_are_llvms():
    theirs = {
        name: [(type_, (int(low), int(high)) if low else None) for type_, _, low, high in parameters]
        for name, parameters in (signatures("tensor") | signatures("bulk")).items()
    }
    copies_names = {signature.name for signature in built_in().main.signatures()}
    ours = {
        i.name: [(p.type, p.range) for p in i.parameters]
        for i in list_intrinsics()
        if i.family != "mbarrier_init" and i.name in copies_names
    }
    assert ours == theirs


@each_group
def test_every_form_prints_llvms_instruction(group):
    rows = recorded(f"{group}/forms.tsv")
    found = list(calls(group, rows))
    printed = bodies(compile_ir(module(found), "sm_107f").ptx)
    for row, (_, arguments), body in zip(rows, found, printed, strict=True):
        names = [argument.split()[-1] for argument in arguments if "%" in argument]
        loaded = {register: names[int(n)] for register, n in re.findall(r"(%\w+), \[\w+_param_(\d+)\]", body)}
        assert ["".join(loaded.get(part, part) for part in re.split(r"(%\w+)", c)) for c in copies(body)] == [
            row["ptx"]
        ]


@each_group
def test_there_are_no_other_forms(group):
    described = (describe_intrinsic(name)[0] for name in list(signatures(group))[::7])
    for description in described:
        ours = {",".join(map(str, form.immediates.values())) or "-" for form in description.forms}
        rows = recorded(f"{group}/forms.tsv")
        assert ours == {row["immediates"] for row in rows if row["name"] == description.intrinsic.name}


@each_group
def test_each_target_has_what_both_llvm_and_ptxas_take(group):
    known = {intrinsic.name: intrinsic for intrinsic in list_intrinsics()}
    for llvm, ptxas in zip(
        recorded(f"{group}/accepts-llvm.tsv"), recorded(f"{group}/accepts-ptxas.tsv"), strict=True
    ):
        intrinsic = known[llvm["name"]]
        names = [parameter.name for parameter in intrinsic.parameters if parameter.range]
        immediates = dict(zip(names, map(int, re.findall(r"\d", llvm["immediates"])), strict=True))
        ours = supports(llvm["name"], "sm_90", immediates).targets
        wanted = {cpu: max(llvm[cpu], ptxas[cpu]) for cpu in TARGETS if "-" not in (llvm[cpu], ptxas[cpu])}
        assert {cpu: ours[cpu] for cpu in TARGETS if cpu in ours} == wanted, llvm


@each_group
@pytest.mark.parametrize("cpu", ["sm_80", "sm_90a", "sm_100", "sm_103f", "sm_107a", "sm_120a"])
def test_one_run_refuses_exactly_the_missing_forms(group, cpu):
    rows = recorded(f"{group}/accepts-llvm.tsv")
    found = diagnose(module(calls(group, rows)), cpu)
    assert [d.line for d in found if d.severity == "error"] == [
        n for n, r in enumerate(rows, 1) if r[cpu] == "-"
    ]


@needs_ptxas
@pytest.mark.parametrize("cpu", ["sm_90", "sm_100f", "sm_107f", "sm_110a", "sm_121"])
@pytest.mark.parametrize("short_ptr", [False, True])
def test_ptxas_takes_every_accepted_form(cpu, short_ptr, tmp_path):
    found = [
        call
        for group in ("tensor", "bulk")
        for call in calls(group, [row for row in recorded(f"{group}/accepts-llvm.tsv") if row[cpu] != "-"])
    ]
    ptx = compile_ir(module(found), cpu, short_ptr=short_ptr).ptx
    assert len(copies(ptx)) == len(found)
    assemble(ptx, tmp_path)


def test_straight_line_functions_are_llvms_text():
    ptx = compile_ir(TESTS / "reference" / "streams.ll", "sm_107f").ptx
    assert ptx == (TESTS / "reference" / "streams.ptx").read_text()


def test_both_spellings_of_a_respelled_intrinsic_compile_alike():
    def compiled(column):
        text = ""
        for n, row in enumerate(recorded("respelled.tsv")):
            result, arguments = re.fullmatch(r"call (.*?) @[\w.]+\((.*)\)", row[column]).groups()
            parameters = ", ".join(argument for argument in arguments.split(", ") if "%" in argument)
            body = f"{row[column]} ret void" if result == "void" else f"%r = {row[column]} ret {result} %r"
            text += f"define {result} @f{n}({parameters}) {{ {body} }}\n"
        return bodies(compile_ir(text, "sm_100a", 88).ptx)

    assert len(compiled("llvm24")) == 150
    assert compiled("llvm24") == compiled("llvm22")


@each_group
def test_upgrading_leaves_todays_calls_alone(group):
    text = module(calls(group, recorded(f"{group}/accepts-llvm.tsv")))
    assert upgrade_ir(text) == text
