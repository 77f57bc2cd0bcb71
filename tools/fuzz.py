"""Fuzz the IR reader or the table loader with atheris (pip install atheris).

    python tools/fuzz.py reader -max_total_time=600
    python tools/fuzz.py tables -max_total_time=600

Any exception but CompileError is a finding, and so is an input that takes ten seconds. Further
flags go to libFuzzer, which saves a finding in the current directory.
"""

from __future__ import annotations

import random
import re
import sys
import tempfile
import tomllib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["nvptx_isel"]):
    from nvptx_isel import CompileError, Tables, check_ir, describe_intrinsic, list_intrinsics, upgrade_ir
    from nvptx_isel.options import make_options
    from nvptx_isel.steps.libraries import with_libraries
    from nvptx_isel.steps.match import match_module
    from nvptx_isel.steps.prepare import prepare
    from nvptx_isel.steps.read import read_source
    from nvptx_isel.steps.select import select
    from nvptx_isel.steps.warn import find_hazards
    from nvptx_isel.tables import load

ROOT = Path(__file__).parent.parent
_TOKEN = re.compile(rb'[-\w.$%@!#]+|"[^"\n]*"|\s+|.', re.S)
_SEPARATOR = b"\n#---\n"
"""Between the intrinsics file and the patterns file of one input."""


def fuzz_reader(data: bytes) -> None:
    """Every step that reads text. LLVM's own parser is not the subject, so no worker runs."""
    source = data.decode(errors="surrogateescape")
    with suppress(CompileError):
        upgrade_ir(source)
    with suppress(CompileError):
        options = make_options(load.built_in(), "sm_107f", short_ptr=bool(len(data) % 2), align_shared=True)
        module = match_module(read_source(source, None, 1), options.model)
        selected = select(with_libraries(module, options), options)
        find_hazards(selected, None, options)
        if selected.target and not selected.has_errors:
            prepare(selected, selected.target, options)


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


def _seeds(subject: str) -> list[bytes]:
    if subject == "reader":
        return [
            path.read_bytes() for path in sorted((ROOT / "tests").rglob("*.ll")) if path.stat().st_size < 7000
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
    pairs.append([b"version = 1", (ROOT / "patterns/targets.toml").read_bytes()])
    return [_SEPARATOR.join(pair) for pair in pairs]


def main() -> None:
    subject, *flags = sys.argv[1:] or [""]
    if subject not in ("reader", "tables"):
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

    tomllib.loads = lru_cache(32)(tomllib.loads)  # The built-in files are read again for every input.
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        target = fuzz_reader if subject == "reader" else fuzz_tables
        atheris.Setup(
            [sys.argv[0], corpus, "-timeout=10", "-max_len=16000", *flags], target, custom_mutator=mutate
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
