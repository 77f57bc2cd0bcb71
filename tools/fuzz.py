"""Fuzz a parser or an evaluator with atheris (pip install atheris).

    python tools/fuzz.py SUBJECT -max_total_time=600

The subjects are `ir` (the parser and every phase before LLVM), `values`, `ptx`, `tables`, `emulator`,
`checker` (against the reference), `images` (fatbins and cubins), `launch` (launch files), `printf`,
`constants` and `runs` (RUN lines). Any exception but CompileError is a finding, and so is an input that takes
ten seconds. Further flags go to libFuzzer, which saves a finding in the current directory.
"""

from __future__ import annotations

import random
import re
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["nvptx_isel"]):
    from any_launch import launch_anyhow

    from nvptx_isel import (
        CompileError,
        Tables,
        check_ir,
        compile_ir,
        describe_intrinsic,
        list_intrinsics,
        upgrade_ir,
    )
    from nvptx_isel.compiler.analysis.calls import Given
    from nvptx_isel.compiler.analysis.module import Analysis
    from nvptx_isel.compiler.generate.prepare import prepare
    from nvptx_isel.compiler.hazards.module import Hazards
    from nvptx_isel.compiler.options import Options
    from nvptx_isel.compiler.reports.launch import launches
    from nvptx_isel.compiler.select.target import select
    from nvptx_isel.emulator.host.launch_file import LaunchFile
    from nvptx_isel.emulator.runtime.formatting import formatted
    from nvptx_isel.ir.module import parse
    from nvptx_isel.ir.source import Source
    from nvptx_isel.programs.elf import MAGIC
    from nvptx_isel.programs.images import FATBIN_MAGIC, NoPtx, ptx_for
    from nvptx_isel.ptx.asm import Asm
    from nvptx_isel.ptx.constants import based, constant, float_literal, reference
    from nvptx_isel.ptx.module import Module
    from nvptx_isel.testing.run_lines import Skipped, run_lines, stages
    from nvptx_isel.validate.module import mistakes

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT / "tests/emulator"))
_TOKEN = re.compile(rb'[-\w.$%@!#]+|"[^"\n]*"|\s+|.', re.S)
_SEPARATOR = b"\n#---\n"
"""Between the intrinsics file and the patterns file of one input."""
_SMALL_SEEDS = {
    "checker": [b"1 2 3"],
    "images": [FATBIN_MAGIC + b"\1\0\x10" + bytes(9) + b"\1\0\0\0\x40" + bytes(90), MAGIC + bytes(120)],
    "printf": [b"%-5d %#x %lld %hhu %c", b"%*.*f %+e %G %a %s %p %%"],
    "constants": [b"(4*32)+~0x10<<2", b"%r1+-4", b"0f3F800000", b"-1.5e3", b"0xFF00(generic(a)+8)"],
}
_MAPS = b"""
args = [{ map = "x", pixels = 8, channels = 8, lower = [0], upper = [0], mode = "w", swizzle = 64 }]
arrays.x = { shape = [2, 4, 8], dtype = "bfloat16", fill = "random", expect = [1.0], rtol = 0.5 }"""


def fuzz_ir(data: bytes) -> None:
    text = data.decode(errors="surrogateescape")
    with suppress(CompileError):
        upgrade_ir(text)
    with suppress(CompileError):
        module, options = parse(Source(text, "fuzz.ll")), Options("sm_107f", short_ptr=bool(len(data) % 2))
        assert module.printed().text == text
        selected = select(module, options)
        hazards = Hazards(selected, options)
        hazards.warnings()
        if selected.target and not selected.has_errors:
            prepare(selected, selected.target, options, hazards.alignments.edits)


def fuzz_values(data: bytes) -> None:
    """Ask the analysis about every operand."""
    with suppress(CompileError):
        analysis = Analysis(parse(Source(data.decode(errors="surrogateescape"), "fuzz.ll")), False)
        for function in analysis.module.functions:
            values, places, addresses = analysis.of(function)
            for operand in (
                one for instruction in function.body.instructions() for one in instruction.operands
            ):
                places.of(values.of(operand))
                addresses.of(Given(operand))
                values.lanes(operand)


def fuzz_ptx(data: bytes) -> None:
    """As a module, and as inline asm. The parser refuses no text."""
    text = data.decode(errors="replace")
    launches(text, "sm_90a")
    for function in Module(text).functions.values():
        for statement in function.body.statements:
            function.body.targets(statement)
    module = Module(text)
    mistakes(module, module.functions.values())
    asm = Asm(text, "=r,r,*m")
    for index, statement in enumerate(asm.statements):
        for value in statement.operands.values:
            asm.origin(value, index)


def fuzz_tables(data: bytes) -> None:
    """Load a directory, then use whatever it adds."""
    with tempfile.TemporaryDirectory() as folder, suppress(CompileError):
        for kind, text in zip(["intrinsics", "patterns"], data.split(_SEPARATOR), strict=False):
            Path(folder, kind).mkdir()
            Path(folder, kind, "fuzz.toml").write_bytes(text)
        tables = Tables(folder)
        added = [one for one in list_intrinsics(tables=tables) if one.family.encode() in data]
        for intrinsic in added[:1] + added[-1:]:
            immediates = describe_intrinsic(intrinsic.name, tables=tables)[0].forms[-1].immediates
            arguments = ", ".join(f"{p.type} {immediates.get(p.name, '%x')}" for p in intrinsic.parameters)
            call = f"define void @f() {{\n call {intrinsic.returns} @{intrinsic.name}({arguments})\n}}\n"
            check_ir(call, "sm_107f", tables=tables)


def fuzz_emulator(data: bytes) -> None:
    launch_anyhow(data.decode(errors="replace"), len(data) % 4)


def fuzz_checker(data: bytes) -> None:
    """The input only seeds a kernel, which the reference checker judges too."""
    generated = import_module("generated_kernels")
    seed = int.from_bytes(data[:16])
    generated.check_agreement(*generated.judged_kernel(seed))
    generated.check_agreement(*generated.judged_streams(seed))


def fuzz_images(data: bytes) -> None:
    with suppress(NoPtx):
        ptx_for(data, "sm_90a")


def fuzz_launch(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder, suppress(CompileError):
        Path(folder, "launch.toml").write_bytes(data)
        LaunchFile(str(Path(folder, "launch.toml")))


def fuzz_printf(data: bytes) -> None:
    dice = random.Random(data)
    formatted(data, dice.randbytes, lambda address: b"text")


def fuzz_constants(data: bytes) -> None:
    for read in constant, based, float_literal, reference:
        read(data.decode(errors="replace"))


def fuzz_runs(data: bytes) -> None:
    for _, line in run_lines(data.decode(errors="replace")):
        with suppress(Skipped, CompileError):
            stages(line, Path("test.ll"), Path(), Path("scratch"))


TARGETS = {
    "ir": fuzz_ir,
    "values": fuzz_values,
    "ptx": fuzz_ptx,
    "tables": fuzz_tables,
    "emulator": fuzz_emulator,
    "checker": fuzz_checker,
    "images": fuzz_images,
    "launch": fuzz_launch,
    "printf": fuzz_printf,
    "constants": fuzz_constants,
    "runs": fuzz_runs,
}


def _seeds(subject: str) -> list[bytes]:
    if subject in _SMALL_SEEDS:
        return _SMALL_SEEDS[subject]
    if subject == "launch":
        return [path.read_bytes() for path in sorted((ROOT / "docs/examples").glob("*.toml"))] + [_MAPS]
    if subject == "runs":
        return [path.read_bytes()[:600] for path in sorted((ROOT / "tests/filecheck").glob("*.ll"))]
    if subject in ("ir", "values"):
        paths = sorted((ROOT / "tests").rglob("*.ll"))
        return [path.read_bytes() for path in paths if path.stat().st_size < 7000]
    if subject in ("ptx", "emulator"):
        return [
            compile_ir(path, "sm_107a").ptx.encode()
            for path in sorted((ROOT / "tests/kernels").glob("clang*.ll"))
        ]
    folders = [
        (ROOT, "bulk.toml"),
        (ROOT / "tests/tables_v1", "demo.toml"),
        (ROOT / "docs/examples/tables", "movmatrix.toml"),
    ]
    pairs = [
        [(root / kind / name).read_bytes() for kind in ("intrinsics", "patterns")] for root, name in folders
    ]
    pairs.append(
        [(ROOT / "intrinsics/respell.toml").read_bytes(), (ROOT / "patterns/hazards.toml").read_bytes()]
    )
    pairs.append([b"version = 2", (ROOT / "patterns/targets.toml").read_bytes()])
    return [_SEPARATOR.join(pair) for pair in pairs]


def main() -> None:
    subject, *flags = sys.argv[1:] or [""]
    if subject not in TARGETS:
        sys.exit(__doc__)
    seeds = _seeds(subject)
    vocabulary = sorted({token for seed in seeds for token in _TOKEN.findall(seed)})

    def mutate(data: bytes, size: int, seed: int) -> bytes:
        """Mostly by whole tokens, as changed bytes rarely get past the first check."""
        dice, tokens = random.Random(seed), _TOKEN.findall(data)
        if not tokens or dice.random() < 0.25:
            return bytes(atheris.Mutate(data, size))
        at, other = dice.randrange(len(tokens)), dice.randrange(len(tokens))
        alike = [
            token
            for token in vocabulary
            if token[:1] == tokens[at][:1] or token.isdigit() & tokens[at].isdigit()
        ]
        choices = [
            [],
            [dice.choice(vocabulary)],
            [dice.choice(alike or vocabulary)],
            tokens[other : other + 9],
        ]
        tokens[at : at + dice.choice([0, 1, 1, 1, 5])] = dice.choice(choices)
        return b"".join(tokens)[:size]

    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup(
            [sys.argv[0], corpus, "-timeout=10", "-max_len=16000", *flags],
            TARGETS[subject],
            custom_mutator=mutate,
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
