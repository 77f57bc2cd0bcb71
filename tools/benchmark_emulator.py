"""Time the emulator. docs/performance.md has the method.

    python tools/benchmark_emulator.py [--runs N] [--base FOLDER]

It needs the extras `triton` and `cubin`, a C compiler and Oclgrind, and prints a Markdown table. FOLDER has
another release of the package, as `pip install --no-deps --target FOLDER` leaves it.
"""

import argparse
import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from statistics import geometric_mean, median

LAUNCHES = {
    "add": "Add 2^20 floats",
    "softmax": "Softmax of 512 x 1024",
    "product": "Product of 512^3 float16",
}
_AGAINST_THE_BASE = {
    "Attention of 1,024 x 8 heads on sm_100a": ("sm_100a", "attention"),
    "Product of 2048^3 float16": ("sm_90a", "product", 2048),
    "That product on normal inputs": ("sm_90a", "product", 2048, True),
    "The first launch of a small kernel": ("sm_90a", "first_launch"),
}


def _launch(target: str, name: str, *args: int) -> float:
    """With no target, it is interpreted."""
    kernel: Callable[..., float] = getattr(import_module("benchmark_kernels"), name)
    if not target:
        return kernel(*args)
    with import_module("nvptx_isel.triton").emulate(target):
        return kernel(*args)


def _start(base: str, is_interpreted: bool) -> None:
    sys.path.insert(0, base)
    os.environ["TRITON_INTERPRET"] = str(int(is_interpreted))


def _worker(base: str = "", is_interpreted: bool = False) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), partial(_start, base, is_interpreted))


def _timer(worker: ProcessPoolExecutor, *launch: object) -> Callable[[], float]:
    return lambda: worker.submit(_launch, *launch).result()  # type: ignore[arg-type]


def _print(work: str, ours: float, other: float) -> float:
    ratio = ours / other
    print(f"| {work} | {ours * 1000:,.1f} ms | {other * 1000:,.1f} ms | {ratio:.3g} |", flush=True)
    return ratio


def _row(work: str, runs: int, ours: Callable[[], float], other: Callable[[], float]) -> float:
    """They take turns, after one run that does not count."""
    pairs = [(ours(), other()) for _ in range(runs + 1)][1:]
    first, second = (median(times) for times in zip(*pairs, strict=True))
    return _print(work, first, second)


def _cuda_rows() -> None:
    times = list(import_module("benchmark_cuda").times())
    ratios = [_print(f"CUDA C, {one.name}, against Oclgrind", one.emulator, one.oclgrind) for one in times]
    print(f"| The geometric mean of those | | | {geometric_mean(ratios):.3f} |")
    for one in times:
        _print(f"CUDA C, {one.name}, against loops in C", one.emulator, one.c)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--base", metavar="FOLDER")
    options = parser.parse_args()
    runs = max(1, options.runs)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print("| Work | The emulator | The other | Ratio |\n|---|--:|--:|--:|")
    with _worker() as ours, _worker(is_interpreted=True) as interpreter, _worker(options.base or "") as base:
        ratios = [
            _row(
                f"{work}, against the interpreter",
                runs,
                _timer(ours, "sm_90a", name),
                _timer(interpreter, "", name),
            )
            for name, work in LAUNCHES.items()
        ]
        print(f"| The geometric mean of those | | | {geometric_mean(ratios):.3f} |")
        normal = "product", 512, True
        _row(
            "That product on normal inputs",
            runs,
            _timer(ours, "sm_90a", *normal),
            _timer(interpreter, "", *normal),
        )
        larger = _timer(ours, "sm_90a", "add", 10 << 20)
        _row("Add ten times as many, against 2^20", runs, larger, _timer(ours, "sm_90a", "add"))
        for work, launch in _AGAINST_THE_BASE.items() if options.base else ():
            _row(f"{work}, against the base", runs, _timer(ours, *launch), _timer(base, *launch))
    _cuda_rows()


if __name__ == "__main__":
    main()
