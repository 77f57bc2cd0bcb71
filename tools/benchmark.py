"""Time nvptx-isel beside llc 22, on inputs that both take. docs/performance.md has the method.

    python tools/benchmark.py [FOLDER] [--llc PATH] [--runs N] [--calls N]

FOLDER holds real modules whose first line is `; FLAGS: ...`; those named triton_*, gluon_* and
clang_* are timed. It prints a Markdown table. It needs Linux.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, count, cycle
from pathlib import Path
from statistics import median
from typing import NamedTuple

from flags_line import keywords_of
from shapes import SHAPES

from nvptx_isel import check_ir, compile_ir, lower_ir

KERNELS = Path(__file__).parent.parent / "tests" / "kernels"
ONE = KERNELS / "clang22_copy2d_O2.ll"
MANY = [
    ONE,
    KERNELS / "clang22_noinline_reduce.ll",
    KERNELS / "llvmlite_im2col_conv.ll",
    KERNELS / "mlir20_legacy_accumulate.ll",
    KERNELS / "mlir21_nvgpu_copy.ll",
]
FLAGS = ["-mcpu=sm_90a", "-mattr=+ptx80"]
TOOL = os.path.join(sysconfig.get_path("scripts"), "nvptx-isel")

_PARAMETERS = (
    "ptr addrspace(7) %dst, ptr addrspace(3) %tile, ptr addrspace(3) %bar, ptr %map, "
    "i32 %x, i16 %mask, i64 %hint"
)
_COPIES = [
    "g2s.tile.2d(ptr addrspace(7) %dst, ptr addrspace(3) %bar, ptr %map, i32 %x, i32 {n}, "
    "i16 %mask, i64 %hint, i1 {a}, i1 {b}, i32 0)",
    "s2g.tile.3d(ptr addrspace(3) %tile, ptr %map, i32 %x, i32 {n}, i32 %x, i64 %hint, i1 {a})",
    "g2s.im2col.3d(ptr addrspace(7) %dst, ptr addrspace(3) %bar, ptr %map, i32 %x, i32 %x, i32 {n}, "
    "i16 %mask, i16 %mask, i64 %hint, i1 {b}, i1 {a}, i32 0)",
    "reduce.add.tile.2d(ptr addrspace(3) %tile, ptr %map, i32 {n}, i32 %x, i64 %hint, i1 {b})",
    "prefetch.tile.2d(ptr %map, i32 %x, i32 {n}, i64 %hint, i1 {a})",
]

Command = Sequence[str | Path]


class Row(NamedTuple):
    work: str
    ours: str
    other: str
    figure: float
    unit: str = ""


def synthetic(functions: int, copies: int) -> str:
    """A module of straight-line functions, in LLVM 22's signatures."""
    calls = (_COPIES[n % len(_COPIES)].format(n=n, a=n % 2, b=n // 2 % 2) for n in range(copies))
    body = "".join(f"  call void @llvm.nvvm.cp.async.bulk.tensor.{call}\n" for call in calls)
    definitions = (f"define void @f{n}({_PARAMETERS}) {{\n{body}  ret void\n}}\n" for n in range(functions))
    return 'target triple = "nvptx64-nvidia-cuda"\n' + "".join(definitions)


def execute(command: Command, stdin: str = "") -> None:
    subprocess.run(command, input=stdin, text=True, stdout=subprocess.DEVNULL, check=True)


def timed(runs: int, first: Callable[[], object], second: Callable[[], object]) -> tuple[float, float]:
    """The median seconds of each. They take turns, after one run that does not count."""
    samples: tuple[list[float], list[float]] = [], []
    for _ in range(runs + 1):
        for work, times in zip((first, second), samples, strict=True):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    return median(samples[0][1:]), median(samples[1][1:])


def megabytes(pid: int, field: str) -> dict[int, float]:
    """A field of /proc/PID/status, for a process and each of its children."""
    found = {}
    with suppress(OSError, IndexError):  # It has just ended.
        found[pid] = int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) * 1024e-6
        for status in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                if f"\nPPid:\t{pid}\n" in status.read_text():
                    found |= megabytes(int(status.parent.name), field)
    return found


def peak_memory(command: Command) -> float:
    """The sum of the peaks of a command and its children."""
    peaks: dict[int, float] = {}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peaks |= megabytes(process.pid, "VmHWM")
    return sum(peaks.values())


def memory_growth(calls: int) -> Row:
    """The most that this process and its worker hold in many calls, against what they hold after 500."""
    sizes = []
    for n in range(1, calls + 501):
        compile_ir(f"{ONE.read_text()}@unique{n} = global i32 {n}\n", "sm_90a")
        if n % 500 == 0:
            sizes.append(sum(megabytes(os.getpid(), "VmRSS").values()))
    work = f"Most memory in {calls:,} library calls, against before"
    return Row(work, f"{max(sizes):.0f} MB", f"{sizes[0]:.0f} MB", max(sizes) / sizes[0])


def measure(llc: str, runs: int, calls: int, folder: Path) -> Iterator[Row]:
    def race(work: str, ours: Callable[[], object], other: Callable[[], object], runs: int) -> Row:
        a, b = timed(runs, ours, other)
        return Row(work, f"{a * 1000:.1f} ms", f"{b * 1000:.1f} ms", a / b)

    def written(name: str, text: str) -> Path:
        (folder / name).write_text(text)
        return folder / name

    def command(program: str, *words: str | Path) -> Callable[[], None]:
        return partial(execute, [program, *FLAGS, *words])

    def library(text: str) -> Callable[[], object]:
        return partial(compile_ir, text, cpu="sm_90a", ptx=80)

    growth = memory_growth(calls)  # First, while no large module has left its mark.
    one_llc = command(llc, ONE, "-o", "-")
    yield race("One warm `compile_ir` of a small clang kernel", library(ONE.read_text()), one_llc, 10 * runs)

    batch = [written(f"k{n}.ll", path.read_text()) for n, path in zip(range(200), cycle(MANY))]
    xargs = partial(execute, ["xargs", "-0", "-P2", "-n1", llc, *FLAGS], "\0".join(map(str, batch)))
    yield race("200 kernels, two at a time", command(TOOL, *batch, "-j2", "-o", folder / "out"), xargs, runs)

    large, small = written("large.ll", synthetic(1000, 10)), written("small.ll", synthetic(100, 10))
    large_llc = command(llc, large, "-o", "-")
    yield race("`--check` on 1,000 functions of 10 copies", command(TOOL, large, "--check"), large_llc, runs)
    yield race("Compiling that module", command(TOOL, large), large_llc, runs)
    yield race("One kernel from a cold start", command(TOOL, ONE), one_llc, 4 * runs)

    ours, other = peak_memory([TOOL, *FLAGS, large]), peak_memory([llc, *FLAGS, large, "-o", "-"])
    yield Row("Peak memory for that module", f"{ours:.0f} MB", f"{other:.0f} MB", ours, " MB")

    pairs = {
        "1,000 functions against 100": (large, small),
        "1,000 copies in one function against 100": [
            written(f"{n}.ll", synthetic(1, n)) for n in (1000, 100)
        ],
    }
    for work, (more, fewer) in pairs.items():
        yield race(f"{work}, command", command(TOOL, more), command(TOOL, fewer), runs)
        yield race(f"{work}, library", library(more.read_text()), library(fewer.read_text()), runs)
    yield growth


def bare_llvmlite(ir: str, cpu: str, features: str, short_ptr: bool) -> None:
    from llvmlite import binding

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.set_option("benchmark", f"--nvptx-short-ptr={int(short_ptr)}")
    with binding.create_context() as context, binding.parse_assembly(ir, context) as module:
        module.verify()
        binding.Target.from_triple(module.triple).create_target_machine(cpu, features).emit_assembly(module)


def one_real_module(llc: str, runs: int, text: str, folder: Path) -> tuple[float, float, float]:
    """Seconds for a warm `compile_ir`, and for llc and bare llvmlite on the lowered IR."""
    keywords = keywords_of(text)
    lowered, path = lower_ir(text, **keywords), folder / "lowered.ll"
    path.write_text(lowered.ir)
    flags = [
        f"-mcpu={lowered.llvm_cpu}",
        f"-mattr={lowered.llvm_features}",
        f"-fp-contract={keywords['fp_contract']}",
    ]
    flags.append(f"-nvptx-short-ptr={int(lowered.short_ptr)}")
    ours, other = timed(
        runs, partial(compile_ir, text, **keywords), partial(execute, [llc, *flags, path, "-o", "-"])
    )
    bare = partial(bare_llvmlite, lowered.ir, lowered.llvm_cpu, lowered.llvm_features, lowered.short_ptr)
    return ours, other, timed(runs // 2 + 1, bare, bare)[0]


def repeated(text: str, times: int) -> str:
    """A module whose first function runs its body many times over, with new names for each."""
    head, body, rest = re.split(r"(?s)(?<=\{\n)(.*?\n)(?=\}\n)", text[text.index("\ndefine ") :], maxsplit=1)
    parameters = set(re.findall(r"%[\w.]+", head))
    entry = f"{sum(name[1:].isdecimal() for name in parameters)}:\n"
    parts = []
    for n in range(times):

        def renamed(name: re.Match[str], n: int = n) -> str:
            is_kept = name[0] in parameters or name[0].startswith('"')
            return name[0] if is_kept else f"{name[1]}r{n}.{name[2]}"

        part = re.sub(r'"[^"]*"|(%|^(?=[-\w.]+:))([-\w.]+)', renamed, f"{entry}{body}", flags=re.M)
        part = part.replace("ret void", f"br label %r{n + 1}.{entry[:-2]}")
        parts.append(part)
    return f"{text[: text.index(head)]}{head}{''.join(parts)}r{times}.{entry}  ret void\n{rest}"


def measure_real(llc: str, runs: int, modules: Path, folder: Path) -> Iterator[Row]:
    """Each figure is the median over the modules of their ratios."""
    texts = {path.name: path.read_text("utf-8") for path in sorted(modules.glob("*.ll"))}
    with_tma = [
        text for name, text in texts.items() if name.startswith(("triton", "gluon")) and "async.bulk" in text
    ]
    from_clang = [
        text for name, text in texts.items() if name.startswith("clang") and not keywords_of(text)["link"]
    ]
    groups = [
        ("Triton or Gluon kernel with TMA", with_tma),
        ("clang kernel of the folder", from_clang),
    ]
    for kind, group in groups:
        times = [one_real_module(llc, runs, text, folder) for text in group]
        for work, column in (
            (f"One warm `compile_ir` of a {kind}", 1),
            ("The same, against bare llvmlite", 2),
        ):
            if ratios := [row[0] / row[column] for row in times]:
                ours, other = (f"{median(row[i] for row in times) * 1000:.1f} ms" for i in (0, column))
                yield Row(
                    f"{work} ({len(ratios)}: {min(ratios):.2f} to {max(ratios):.2f})",
                    ours,
                    other,
                    median(ratios),
                )
    if with_tma:
        largest = max(with_tma, key=len)
        more, fewer = (partial(check_ir, repeated(largest, n), **keywords_of(largest)) for n in (10, 1))
        a, b = timed(runs, more, fewer)
        yield Row(
            "`check_ir` on the largest, 10 times over against once",
            f"{a * 1000:.1f} ms",
            f"{b * 1000:.1f} ms",
            a / b,
        )


def measure_growth(runs: int) -> Iterator[Row]:
    for shape, size in SHAPES.items():
        more, fewer = (partial(_check_anew, shape, n, count()) for n in (10 * size, size))
        a, b = timed(runs, more, fewer)
        yield Row(
            f"`check_ir` on {shape.__doc__}, {10 * size:,} against {size:,}",
            f"{a * 1000:.1f} ms",
            f"{b * 1000:.1f} ms",
            a / b,
        )


def _check_anew(shape: Callable[[int], str], size: int, numbers: Iterator[int]) -> None:
    """Each run has other asm strings, so that none is answered from a cache."""
    check_ir(shape(size).replace('sideeffect "', f'sideeffect "/* {next(numbers)} */'), "sm_90a")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("modules", nargs="?", type=Path, metavar="FOLDER")
    parser.add_argument("--llc", default=shutil.which("llc-22") or shutil.which("llc"))
    parser.add_argument("--runs", type=int, default=9, help="timed runs of the longer rows (default: 9)")
    parser.add_argument("--calls", type=int, default=10_000, help="library calls for the last row")
    options = parser.parse_args()
    llc = options.llc and shutil.which(options.llc)
    if not llc or "LLVM version 22." not in subprocess.check_output([llc, "--version"], text=True):
        parser.error("llc 22 is needed: install Debian's llvm-22 or conda-forge's llvm-tools, or pass --llc")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    print("| Work | nvptx-isel | llc, or the base | Figure |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        real = measure_real(llc, options.runs, options.modules, Path(folder)) if options.modules else ()
        own = measure(llc, options.runs, options.calls, Path(folder))
        for work, ours, other, figure, unit in chain(own, real, measure_growth(options.runs)):
            print(f"| {work} | {ours} | {other} | {figure:.{0 if unit else 2}f}{unit} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
