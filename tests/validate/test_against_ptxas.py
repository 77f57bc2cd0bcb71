"""The check of PTX refuses what ptxas refuses, and nothing that it takes."""

import os
import random
import re
import subprocess

import numpy as np
import pytest
from launching import fault_of, ptx
from support import KERNELS, needs_ptxas, options_of, run

from nvptx_isel import compile_ir
from nvptx_isel.compiler.backend.toolkit import find_ptxas
from nvptx_isel.ptx.module import Module
from nvptx_isel.validate.module import mistakes

TYPES = ["pred", "b16", "u16", "f16", "b32", "u32", "s32", "f32", "b64", "s64", "f64"]
HEAD = ".version 9.0\n.target sm_90\n.address_size 64\n.entry k() {\n"
HEAD += " ".join(f".reg .{type_} {type_}_;" for type_ in TYPES) + "\n"
FORMS = """
    add.s32 s32_, s32_, 1 | add.f32 f32_, f32_, 1.0 | mul.wide.s32 s64_, s32_, s32_
    | fma.rn.f64 f64_, f64_, f64_, f64_
    | and.b32 b32_, b32_, b32_ | shl.b64 b64_, b64_, u32_ | setp.lt.u32 pred_, u32_, u32_
    | popc.b64 u32_, b64_
    | selp.f32 f32_, f32_, f32_, pred_ | mov.b32 b32_, b32_ | mov.u16 u16_, u16_ | ld.u16 u16_, [b64_]
    | st.f32 [b64_], f32_ | st.b16 [b64_], b16_ | cvt.rn.f32.s32 f32_, s32_ | cvt.u16.u32 u16_, u32_
    | cvt.f32.f16 f32_, f16_ | atom.add.u32 u32_, [b64_], u32_ | add.f16 f16_, f16_, f16_
    | not.pred pred_, pred_
    | shfl.sync.up.b32 b32_, b32_, 1, 0, -1 | vote.sync.any.pred pred_, pred_, b32_
    | bfe.u32 u32_, u32_, u32_, 3
"""


def ours(text):
    module = Module(text)
    return mistakes(module, module.functions.values())


def refused_lines(text, tmp_path):
    (tmp_path / "k.ptx").write_text(text)
    command = [find_ptxas(), "-O0", f"-arch={Module(text).target}", tmp_path / "k.ptx", "-o", os.devnull]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    return {int(number) for number in re.findall(r"line (\d+); (?:error|fatal)", said)}


@needs_ptxas
def test_each_operand_with_each_type(tmp_path):
    lines = []
    for form in FORMS.split("|"):
        opcode, *operands = form.replace(",", " ").split()
        for position, operand in enumerate(operands):
            others = [f"{type_}_" for type_ in TYPES] + ["1", "1.5"] * bool(position)
            for other in () if "[" in operand else others:
                lines.append(
                    f"{opcode} {', '.join([*operands[:position], other, *operands[position + 1 :]])};"
                )
    theirs = refused_lines(HEAD + "\n".join(lines) + "\n}\n", tmp_path)
    assert 300 < len(theirs) < len(lines) - 150
    differing = [
        line for number, line in enumerate(lines, 6) if bool(ours(f"{HEAD}{line}\n}}")) != (number in theirs)
    ]
    assert not differing


@needs_ptxas
@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("@p bra end; st.u32 [out], missing; end:", "invalid-ptx"),
        ("{ .reg .b32 inner; } mov.b32 inner, 0;", "invalid-ptx"),
        ("mov.b32 r16, 0;", "invalid-ptx"),
        ("@r mov.b32 r, 0;", "invalid-ptx"),
        ("bra nowhere;", "invalid-ptx"),
        ("call nothing;", "invalid-ptx"),
        ("addd.s32 r, r, r;", "invalid-ptx"),
        ("add.s32 r, r;", "invalid-ptx"),
        (".reg .b32 r;", "invalid-ptx"),
        ("elect.sync r|p, 1;", "target-feature"),
    ],
)
def test_a_kernel_that_ptxas_refuses_does_not_run(line, code, tmp_path):
    text = ptx("ret;", line, target="sm_80")
    assert refused_lines(text, tmp_path)
    assert fault_of(text, [np.zeros(1)]).code == code


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)
def test_real_kernels_pass_and_no_change_to_one_raises(path):
    text = compile_ir(path, **options_of(path)).ptx
    assert not ours(text)
    dice = random.Random(0)
    words = re.split(r"(\W)", text[:6000] + "}")
    for _ in range(20):
        words[dice.randrange(len(words))] = dice.choice(words)
        assert all(mistake.message for mistake in ours("".join(words)))


def test_the_command_checks_a_file(tmp_path):
    (tmp_path / "good.ptx").write_text("\ufeff" + ptx("ret;").replace("\n", "\r\n"), "utf-8")
    (tmp_path / "bad.ptx").write_text(ptx("add.s32 r, missing, 1;"))
    assert run(tmp_path / "good.ptx", "--check").returncode == 0
    result = run("bad.ptx", "--check", cwd=tmp_path)
    assert result.returncode == 1
    assert result.stderr.startswith("bad.ptx:11:1: error: missing is not declared [invalid-ptx]")
