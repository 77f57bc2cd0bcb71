"""Break the code in small ways, and count how often the tests notice.

    python tools/mutate.py [--count N] [--seed N] [AREA...]

Each mutant changes one comparison, connective, number or condition, or drops one row of
patterns/hazards.toml. The tests of its area run in a copy of the checkout. Survivors are printed.
"""

from __future__ import annotations

import argparse
import ast
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
_SECONDS = 120
_WARNINGS = ["tests/hazards", "tests/test_diagnostics.py"]
_PHASES = ["tests/select", "tests/lower", "tests/generate"]

# An area, its files, and its tests.
AREAS = {
    "hazards": (
        "nvptx_isel/compiler/hazards/**/*.py",
        [*_WARNINGS, "tests/select/test_asm.py", "tests/reports/test_reports.py"],
    ),
    "analysis": ("nvptx_isel/compiler/analysis/*.py", [*_WARNINGS, "tests/analysis"]),
    "errata": (
        "nvptx_isel/compiler/errata/*.py",
        ["tests/errata", "--ignore=tests/errata/test_stock_llvm.py"],
    ),
    **{
        phase: (
            f"nvptx_isel/compiler/{phase}/*.py",
            ["tests/test_diagnostics.py", *_PHASES, "tests/test_kernels.py"],
        )
        for phase in ("select", "lower", "generate")
    },
    "emulator": ("nvptx_isel/emulator/checks/*.py", ["tests/emulator"]),
    "rules": ("patterns/hazards.toml", _WARNINGS),
}
_OPPOSITES: dict[type[ast.AST], type[ast.AST]] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.And: ast.Or,
    ast.Or: ast.And,
}


class Mutant(NamedTuple):
    path: Path
    line: int
    change: str
    text: str


def _changed(node: ast.AST) -> ast.AST | None:
    match node:
        case ast.Compare(left=left, ops=[operator], comparators=others):
            return ast.Compare(left, [_OPPOSITES[type(operator)]()], others)  # type: ignore[list-item]
        case ast.BoolOp(op=operator, values=values):
            return ast.BoolOp(_OPPOSITES[type(operator)](), values)  # type: ignore[arg-type]
        case ast.UnaryOp(op=ast.Not() | ast.Invert(), operand=operand):
            return operand
        case ast.Constant(value=int(number)) if number > 1:
            return ast.Constant(number + 1)
    return None


def mutants(path: Path) -> Iterator[Mutant]:
    text = path.read_text("utf-8")
    if path.suffix == ".toml":
        head, *rows = text.split("[[hazard]]")
        for index, row in enumerate(rows):
            rest = "[[hazard]]".join([head, *rows[:index], *rows[index + 1 :]])
            yield Mutant(path, text.count("\n", 0, text.index(row)) + 1, "the row is dropped", rest)
        return
    lines = text.encode().splitlines(keepends=True)
    functions = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef))
    for node in dict.fromkeys(
        node for function in functions for part in function.body for node in ast.walk(part)
    ):
        if isinstance(node, ast.expr) and node.lineno == node.end_lineno and (new := _changed(node)):
            line = lines[node.lineno - 1]
            old = line[node.col_offset : node.end_col_offset].decode()
            if old == ast.unparse(node) or old == ast.unparse(node).replace(
                "'", '"'
            ):  # Not inside an f-string.
                changed = (
                    line[: node.col_offset] + f"({ast.unparse(new)})".encode() + line[node.end_col_offset :]
                )
                whole = b"".join([*lines[: node.lineno - 1], changed, *lines[node.lineno :]]).decode()
                yield Mutant(path, node.lineno, f"{old} -> {ast.unparse(new)}", whole)


def passes(copy: Path, tests: list[str]) -> bool:
    command = [sys.executable, "-B", "-m", "pytest", "-qx", "-p", "no:cacheprovider", *tests]
    try:
        environment = {**os.environ, "PYTHONPATH": str(copy)}
        return not subprocess.run(
            command, cwd=copy, env=environment, capture_output=True, timeout=_SECONDS
        ).returncode
    except subprocess.TimeoutExpired:
        return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=", ".join(AREAS))
    parser.add_argument("--count", type=int, default=60, help="mutants of each area")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.areas) - AREAS.keys():
        parser.error(f"there is no area {min(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(ROOT, Path(folder, "copy"), ignore=shutil.ignore_patterns(".*", "__pycache__"))
        for area in options.areas or AREAS:
            glob, tests = AREAS[area]
            if not passes(copy, tests):
                sys.exit(f"the tests of {area} fail before any change")
            every = [mutant for path in sorted(copy.glob(glob)) for mutant in mutants(path)]
            counts: Counter[bool] = Counter()
            for mutant in random.Random(options.seed).sample(every, min(options.count, len(every))):
                original = mutant.path.read_text("utf-8")
                mutant.path.write_text(mutant.text, "utf-8")
                survives = passes(copy, tests)
                mutant.path.write_text(original, "utf-8")
                counts[survives] += 1
                if survives:
                    print(f"{mutant.path.relative_to(copy)}:{mutant.line}: {mutant.change}", flush=True)
            print(
                f"{area}: {counts[False]} of {counts.total()} mutants killed, from {len(every)}", flush=True
            )
    return 0


if __name__ == "__main__":
    sys.exit(main())
