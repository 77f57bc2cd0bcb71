"""Compile each LLVM instruction and generic intrinsic over each type and address space, and each form of the
tables with a symbol and with a constant for each operand. Assemble all that compiles.

    python tools/sweep.py [--only ordinary|forms] [--cpu SM] [--short-ptr] [--sample N] [--match TEXT]

A case is right if it assembles, or if `check_ir` refuses it on a line. The exit status is 1 if any is not.
"""

import argparse
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sweep_cases import Case, form_cases, ordinary_cases

from nvptx_isel import CompileError, check_ir, compile_ir

BATCH = 200


class Outcome(NamedTuple):
    case: Case
    verdict: str
    """`assembled`, `refused`, or what went wrong."""
    detail: str = ""


def module_of(cases: Sequence[Case]) -> str:
    """Case N stands on line N + 1."""
    lines = [case.text.replace("@case", f"@case{number}") for number, case in enumerate(cases)]
    return "\n".join([*lines, *dict.fromkeys(line for case in cases for line in case.declarations)])


def _refused(cases: Sequence[Case], cpu: str, short_ptr: bool) -> dict[int, str]:
    try:
        check_ir(module_of(cases), cpu, short_ptr=short_ptr, ignore="sync")
    except CompileError as error:
        errors = [one for one in error.diagnostics if one.severity == "error" and one.line]
        return {(one.line or 0) - 1: one.message for one in errors if (one.line or 0) <= len(cases)}
    return {}


def _built(cases: Sequence[Case], cpu: str, short_ptr: bool) -> Iterator[Outcome]:
    """A failure is narrowed down to its cases by splitting."""
    try:
        result = compile_ir(
            module_of(cases),
            cpu,
            short_ptr=short_ptr,
            ignore="sync",
            link="libdevice" if any(case.is_math for case in cases) else (),
        )
        result.assemble(["-c", "-O0"])
    except CompileError as error:
        first = next(one for one in error.diagnostics if one.severity == "error")
        if len(cases) > 1:
            step = max(1, len(cases) // 14)
            for start in range(0, len(cases), step):
                yield from _built(cases[start : start + step], cpu, short_ptr)
        elif first.code in ("syntax", "invalid-ir"):
            yield Outcome(cases[0], "no valid IR", first.message)
        else:
            yield Outcome(cases[0], f"FAULT: {first.code}", " ".join([first.message, *first.notes[:1]])[:200])
    else:
        yield from (Outcome(case, "assembled") for case in cases)


def outcomes(cases: Sequence[Case], cpu: str, short_ptr: bool = False) -> Iterator[Outcome]:
    """`cpu` is for the cases that name no target."""
    by_target = defaultdict(list)
    for case in cases:
        by_target[case.cpu or cpu].append(case)
    for target, its_cases in by_target.items():
        for start in range(0, len(its_cases), BATCH):
            batch = its_cases[start : start + BATCH]
            refused = _refused(batch, target, short_ptr)
            yield from (Outcome(batch[index], "refused", message) for index, message in refused.items())
            if rest := [case for index, case in enumerate(batch) if index not in refused]:
                yield from _built(rest, target, short_ptr)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=["ordinary", "forms"])
    parser.add_argument("--cpu", default="sm_90")
    parser.add_argument("--short-ptr", action="store_true")
    parser.add_argument("--sample", type=int)
    parser.add_argument("--match", default="")
    flags = parser.parse_args()
    cases = [
        *(ordinary_cases() if flags.only != "forms" else ()),
        *(form_cases() if flags.only != "ordinary" else ()),
    ]
    cases = [case for case in cases if flags.match in case.name]
    if flags.sample:
        cases = random.Random(0).sample(cases, flags.sample)
    counts = Counter[str]()
    for case, verdict, detail in outcomes(cases, flags.cpu, flags.short_ptr):
        counts[verdict] += 1
        if verdict not in ("assembled", "refused"):
            print(f"{case.name}: {verdict}: {detail}", flush=True)
    print(f"{len(cases)} cases: {', '.join(f'{count} {verdict}' for verdict, count in counts.most_common())}")
    return int(any(verdict.startswith("FAULT") for verdict in counts))


if __name__ == "__main__":
    sys.exit(main())
