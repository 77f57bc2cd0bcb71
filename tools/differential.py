"""Compare small random functions as we compile them and as LLVM 24 does.

    python tools/differential.py --oracle 'PYTHON llvm24.py' --machine ptx_machine.py [--count N] [--seed N]

The oracle is a command that takes a file and a target, and prints PTX. The machine is a module
with a PTX interpreter: `Machine(ptx).call(name, arguments)`, which raises `Fault` at an instruction
that it lacks. The functions have no undefined behaviour, so both sides must return the same bits.
Each function that differs is printed. `--stock` compiles with llvmlite alone, which shows that the
comparison can fail.
"""

from __future__ import annotations

import argparse
import random
import runpy
import shlex
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from typing import Any

from random_functions import PARAMETERS, random_function

from nvptx_isel import CompileError, compile_ir

BATCH, TRIALS = 25, 24
_EDGES = [
    0,
    1,
    2,
    15,
    16,
    31,
    32,
    63,
    64,
    65,
    127,
    128,
    255,
    0x7FFF,
    0x8000,
    2**31 - 1,
    2**31,
    2**32,
    2**32 + 3,
    2**63,
]
_FLOATS = [
    0.0,
    -0.0,
    0.5,
    -0.5,
    1.0,
    -1.0,
    1.5,
    -2.5,
    255.0,
    3e9,
    -3e9,
    float("inf"),
    float("-inf"),
    float("nan"),
]


def arguments(dice: random.Random) -> list[int]:
    def value(type_: str) -> int:
        if type_ in ("float", "double"):
            return int.from_bytes(struct.pack(">f" if type_ == "float" else ">d", dice.choice(_FLOATS)))
        number = dice.choice([dice.choice(_EDGES), -dice.choice(_EDGES), dice.getrandbits(64)])
        return number % (1 << int(type_[1:]))

    return list(map(value, PARAMETERS))


def by_stock_llvm(text: str, cpu: str, opt: int) -> str:
    program = (
        "import sys; from llvmlite import binding as b; b.initialize_all_targets(); "
        "b.initialize_all_asmprinters();"
        f"machine = b.Target.from_triple('nvptx64-nvidia-cuda').create_target_machine('{cpu}', "
        f"'+ptx88', {opt});"
        "print(machine.emit_assembly(b.parse_assembly(sys.stdin.read())))"
    )
    return subprocess.run([sys.executable, "-c", program], input=text, text=True, capture_output=True).stdout


def by_oracle(command: list[str], text: str, cpu: str) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".ll") as file:
        file.write(text)
        file.flush()
        return subprocess.run([*command, file.name, cpu, "+ptx88"], text=True, capture_output=True).stdout


def verdict(machine: dict[str, Any], sides: list[Any], name: str, dice: random.Random) -> str:
    for _ in range(TRIALS):
        values = arguments(dice)
        try:
            ours, theirs = (side.call(name, values) for side in sides)
        except machine["Fault"]:
            return "not run"
        if ours != theirs:
            return f"different on {[hex(value) for value in values]}: {ours:#x}, not {theirs:#x}"
    return "equal"


def compare(
    functions: dict[str, str],
    compilers: list[Callable[[str], str]],
    machine: dict[str, Any],
    dice: random.Random,
) -> dict[str, str]:
    """A module that one side cannot compile is halved until the function at fault stands alone."""
    text = 'target triple = "nvptx64-nvidia-cuda"\n' + "".join(functions.values())
    outputs = [compile_(text) for compile_ in compilers]
    if all(outputs):
        sides = [machine["Machine"](ptx) for ptx in outputs]
        return {name: verdict(machine, sides, name, dice) for name in functions}
    if len(functions) == 1:
        return dict.fromkeys(functions, "refused by us" if outputs[1] else "refused by LLVM 24")
    items = list(functions.items())
    halves = dict(items[: len(items) // 2]), dict(items[len(items) // 2 :])
    return compare(halves[0], compilers, machine, dice) | compare(halves[1], compilers, machine, dice)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--oracle", required=True, type=shlex.split)
    parser.add_argument("--machine", required=True, type=runpy.run_path)
    parser.add_argument("--count", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--stock", action="store_true")
    options = parser.parse_args()
    dice, counts = random.Random(options.seed), Counter[str]()
    for first in range(0, options.count, BATCH):
        functions = {f"f{n}": random_function(f"f{n}", dice) for n in range(first, first + BATCH)}
        cpu, opt, optimize = (
            dice.choice(["sm_80", "sm_90a", "sm_100a"]),
            dice.choice([0, 2, 2, 3]),
            dice.random() < 0.4,
        )

        def ours(text: str, cpu: str = cpu, opt: int = opt, optimize: bool = optimize) -> str:
            try:
                return (
                    by_stock_llvm(text, cpu, opt)
                    if options.stock
                    else compile_ir(text, cpu, 88, opt=opt, optimize=optimize).ptx
                )
            except CompileError:
                return ""

        def theirs(text: str, cpu: str = cpu) -> str:
            return by_oracle(options.oracle, text, cpu)

        for name, outcome in compare(functions, [ours, theirs], options.machine, dice).items():
            counts[outcome.partition(" on ")[0]] += 1
            if outcome.startswith(("different", "refused by us")):
                print(f"; {cpu} -O{opt} optimize={optimize}: {outcome}\n{functions[name]}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return int(bool(counts["different"] or counts["refused by us"]))


if __name__ == "__main__":
    sys.exit(main())
