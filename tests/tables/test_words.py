"""ptxas confirms what the table says that each instruction of inline asm needs."""

import os
import re
import subprocess
from functools import cache

import pytest
from support import TESTS, needs_ptxas

from nvptx_isel.compiler.backend.toolkit import find_ptxas
from nvptx_isel.ir.asm import constraint
from nvptx_isel.ptx.asm import read_asm
from nvptx_isel.tables import words
from nvptx_isel.tables.load import built_in
from nvptx_isel.tables.rules import holds, lowest_ptx, version_text

REGISTERS = (
    ".reg .pred p; .reg .b8 b; .reg .b16 h; .reg .b32 r; .reg .b64 l; .reg .f32 f; .reg .f64 d; .reg .b128 q;"
)
# Their tables show fewer operands than PTX has, or the operands decide what ptxas says.
IRREGULAR = {"prmt", "double_half", "double_from_halves", "suld", "sust", "replace_mode", "st_bulk"}
TARGETS = [
    name for name in built_in().targets if not name.startswith("sm_101") and built_in().targets[name].sm >= 50
]


def spelled(form):
    """A form with a register for each operand."""

    def text(piece):
        if isinstance(piece, str):
            return piece
        slot = (form.signature.results if piece.is_result else form.signature.slots)[piece.position]
        lanes, element = slot.type.lanes, slot.type.scalar
        via = [
            row.register
            for row in form.pattern.via
            if row.operand == slot.param.name and holds(row.when, form.facts)
        ]
        if slot.param.is_constant:
            return "2"
        if slot.param.is_spread:
            return ", ".join([constraint(element, False)] * lanes)
        name = (
            "b"
            if via == ["b8"]
            else {"b": "p", None: "l"}.get(letter := constraint(slot.type, False), letter)
        )
        return f"[{name}]" if piece.is_address else name

    return "".join(map(text, form.pieces))


@cache
def corpus():
    """The written examples, and each form that brings a word or a row together with others
    for the first time."""
    lines = (TESTS / "reference" / "instructions.ptx").read_text().splitlines()[2:]
    model, seen = built_in(), set()
    for signature in model.signatures():
        if signature.family.key in IRREGULAR:
            continue
        for choice in signature.domain():
            form = model.form(signature, choice)
            if form.facts.get("scale_d", "0") != "0" or form.facts.get("scaled") == ".scale_d":
                continue
            needed = tuple(row.origin for row in form.requires)
            keys = {(signature.family.key, word, needed) for word in form.opcode.split(".")}
            if keys - seen:
                seen |= keys
                lines.append(spelled(form))
    return lines


def requirements(line):
    asm = read_asm(REGISTERS + line, "")
    return [need.requirement for one in asm.statements for need in words.needs(one, asm.predicates)]


def complaints(lines, cpu, version, tmp_path):
    """What ptxas says of each line."""
    head = f".version {version_text(version)}\n.target {cpu}\n.address_size 64\n.entry k() {{ {REGISTERS}\n"
    (tmp_path / "k.ptx").write_text(head + "\n".join(lines) + "\nret;\n}\n")
    arch = cpu if built_in().targets[cpu].sm >= 75 else "sm_75"
    command = [find_ptxas(), f"-arch={arch}", tmp_path / "k.ptx", "-o", os.devnull]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert "Parsing error" not in said, said[-300:]
    found = [[] for _ in lines]
    for number, message in re.findall(r"line (\d+); error +: (.*)", said):
        if int(number) > 4:
            found[int(number) - 5].append(message)
    if fatal := re.search(r"line (\d+); fatal", said):  # ptxas reads no further, and names no version.
        at = int(fatal[1]) - 5
        found[at:] = [["fatal"], *complaints(lines[at + 1 :], cpu, version, tmp_path)]
    return found


def disagreements(lines, cpu, tmp_path):
    target = built_in().targets[cpu]
    at_newest = complaints(lines, cpu, built_in().ptx_versions[-1], tmp_path)
    at_oldest = complaints(lines, cpu, target.ptx, tmp_path)
    for line, refusals, requests in zip(lines, at_newest, at_oldest, strict=True):
        asked = [int(a + b) for a, b in re.findall(r"\.version (\d)\.(\d)", " ".join(requests))]
        if "fatal" in requests and not refusals:
            later = (version for version in built_in().ptx_versions if version > target.ptx)
            asked = [next(version for version in later if complaints([line], cpu, version, tmp_path) == [[]])]
        truth = None if refusals else max([target.ptx, *asked])
        rows = requirements(line)
        if lowest_ptx(rows, target) != truth:
            yield line, lowest_ptx(rows, target), truth, refusals[:1]


@needs_ptxas
@pytest.mark.parametrize("cpu", TARGETS)
def test_the_table_says_what_ptxas_says(cpu, tmp_path):
    assert list(disagreements(corpus(), cpu, tmp_path)) == []


def test_every_row_has_an_example():
    rows = {row.requirement.origin for name in [*words.mnemonics(), "%"] for row in words.rows_of(name)}
    met = {row.origin for line in corpus() for row in requirements(line)}
    assert rows == met
