"""Compile small random functions, run them on the emulator, and compare them with the same IR on the host.

    python tools/differential.py [--count N] [--seed N] [--stock]

The functions have no undefined behaviour, so both sides must return the same bits. Each function
that differs is printed. `--stock` compiles with llvmlite alone, which shows that the comparison can fail.
"""

import argparse
import random
import struct
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from random_functions import PARAMETERS, for_the_host, random_function
from side_by_side import Rows, on_emulator, on_host

from nvptx_isel import CompileError, compile_ir
from nvptx_isel.emulator import KernelFault

BATCH, TRIALS = 25, 32
_SCRATCH = 8
"""Words of global memory for each call."""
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
    text = f'target triple = "nvptx64-nvidia-cuda"\n{text}'
    return subprocess.run([sys.executable, "-c", program], input=text, text=True, capture_output=True).stdout


def by_us(text: str, cpu: str, opt: int, optimize: bool, short_ptr: bool) -> str:
    return compile_ir(text, cpu, 88, short_ptr, opt, optimize=optimize).ptx


def module_of(functions: dict[str, str]) -> str:
    """A row has the arguments, then scratch memory, and then a result for each function."""
    lines = [
        f"%at{n} = getelementptr i64, ptr %row, i32 {n}"
        for n in range(len(PARAMETERS) + _SCRATCH + len(functions))
    ]
    lines += [f"%p{n} = load {type_}, ptr %at{n}" for n, type_ in enumerate(PARAMETERS)]
    given = ", ".join(f"{type_} %p{n}" for n, type_ in enumerate(PARAMETERS))
    for n, name in enumerate(functions, len(PARAMETERS) + _SCRATCH):
        lines.append(
            f"%{name} = call i64 @{name}({given}, ptr %at{len(PARAMETERS)}, ptr addrspace(3) %shared)"
        )
        lines.append(f"store i64 %{name}, ptr %at{n}")
    body = "".join(f"  {line}\n" for line in lines)
    each = f"define void @each(ptr %row, ptr addrspace(3) %shared) {{\n{body}  ret void\n}}\n"
    return "".join(functions.values()) + each


def compare(functions: dict[str, str], compile_: Callable[[str], str], inputs: Rows) -> dict[str, str]:
    """A module that one side cannot run is halved until the function at fault stands alone."""
    spare = len(functions) % 2  # Each row starts at a multiple of 16 bytes.
    text, rows = module_of(functions), np.pad(inputs, ((0, 0), (0, _SCRATCH + len(functions) + spare)))
    try:
        ours, theirs, problem = (
            on_emulator(text, rows, compile_),
            on_host(for_the_host(text), rows),
            "not run on the host",
        )
    except CompileError as error:
        ours, theirs, problem = rows, None, f"refused: {error}"
    except KernelFault as error:
        ours, theirs, problem = rows, None, f"faulted: {error}"
    if theirs is not None:
        return {
            name: _verdict(inputs, ours[:, n], theirs[:, n])
            for n, name in enumerate(functions, len(PARAMETERS) + _SCRATCH)
        }
    if len(functions) == 1:
        return dict.fromkeys(functions, problem)
    items = list(functions.items())
    halves = dict(items[: len(items) // 2]), dict(items[len(items) // 2 :])
    return compare(halves[0], compile_, inputs) | compare(halves[1], compile_, inputs)


def _verdict(inputs: Rows, ours: Rows, theirs: Rows) -> str:
    for row in (ours != theirs).nonzero()[0]:
        return f"different: on {[hex(value) for value in inputs[row]]}, {ours[row]:#x} for {theirs[row]:#x}"
    return "equal"


def outcomes(count: int, seed: int, is_stock: bool = False) -> Iterator[tuple[str, str]]:
    """For each function: how it went, and its options and its text."""
    dice = random.Random(seed)
    for first in range(0, count, BATCH):
        functions = {f"f{n}": random_function(f"f{n}", dice) for n in range(first, first + BATCH)}
        cpu, opt = dice.choice(["sm_80", "sm_90a", "sm_100a"]), dice.choice([0, 2, 2, 3])
        compile_ = partial(
            by_us, cpu=cpu, opt=opt, optimize=dice.random() < 0.4, short_ptr=dice.random() < 0.4
        )
        if is_stock:
            compile_ = partial(by_stock_llvm, cpu=cpu, opt=opt)
        inputs = np.array([arguments(dice) for _ in range(TRIALS)], np.uint64)
        for name, outcome in compare(functions, compile_, inputs).items():
            yield outcome, f"; {compile_.keywords}\n{functions[name]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--stock", action="store_true")
    options, counts = parser.parse_args(), Counter[str]()
    for outcome, function in outcomes(options.count, options.seed, options.stock):
        counts[outcome.partition(":")[0]] += 1
        if outcome != "equal":
            print(f"; {outcome}\n{function}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return int(any(counts[kind] for kind in ("different", "refused", "faulted")))


if __name__ == "__main__":
    sys.exit(main())
