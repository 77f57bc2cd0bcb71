"""Time the emulator beside Triton's interpreter. docs/performance.md has the method.

    python tools/benchmark_emulator.py [--runs N]

It needs the extra `triton`, and prints a Markdown table.
"""

import argparse
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from statistics import geometric_mean, median

from nvptx_isel.triton import emulate

LAUNCHES = {
    "add": "Add 2^20 floats",
    "softmax": "Softmax of 512 x 1024",
    "product": "Product of 512^3 float16",
}


def _launch(name: str, *args: int) -> float:
    seconds: float = getattr(import_module("benchmark_kernels"), name)(*args)
    return seconds


def _emulated(name: str, *args: int, ignore: tuple[str, ...] = ()) -> float:
    with emulate("sm_90a", ignore=ignore):
        return _launch(name, *args)


def _interpret() -> None:
    os.environ["TRITON_INTERPRET"] = "1"


def _row(work: str, runs: int, ours: Callable[[], float], other: Callable[[], float]) -> float:
    """They take turns, after one run that does not count."""
    pairs = [(ours(), other()) for _ in range(runs + 1)][1:]
    first, second = (median(times) for times in zip(*pairs, strict=True))
    print(f"| {work} | {first * 1000:.0f} ms | {second * 1000:.0f} ms | {first / second:.2f} |", flush=True)
    return float(first / second)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=7)
    runs = max(1, parser.parse_args().runs)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    spawn = multiprocessing.get_context("spawn")
    print("| Work | The emulator | The other | Ratio |\n|---|--:|--:|--:|")
    with ProcessPoolExecutor(1, spawn) as ours, ProcessPoolExecutor(1, spawn, _interpret) as theirs:

        def emulated(name: str, *args: int, ignore: tuple[str, ...] = ()) -> float:
            return ours.submit(_emulated, name, *args, ignore=ignore).result()

        def interpreted(name: str) -> float:
            return theirs.submit(_launch, name).result()

        ratios = [
            _row(
                f"{work}, against the interpreter", runs, partial(emulated, name), partial(interpreted, name)
            )
            for name, work in LAUNCHES.items()
        ]
        print(f"| The geometric mean of those | | | {geometric_mean(ratios):.2f} |")
        for name, work in LAUNCHES.items():
            unchecked = partial(emulated, name, ignore=("run",))
            _row(f"{work}, against `-Wno-run`", runs, partial(emulated, name), unchecked)
        _row(
            "Add ten times as many, against 2^20",
            runs,
            partial(emulated, "add", 10 << 20),
            partial(emulated, "add"),
        )


if __name__ == "__main__":
    main()
