"""Run LLVM-style tests by their RUN lines, with nvptx-isel in the place of llc and llvm-as.

    python tools/run_llvm_tests.py llvm-project/llvm/test/CodeGen/NVPTX --filter 'cp-async*'

No shell is involved. A RUN line with any program but llc, llvm-as, llvm-dis, FileCheck, not and
%ptxas-verify, or with a flag that nvptx-isel lacks, is reported as unsupported.
"""

from __future__ import annotations

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from nvptx_isel.backend.toolkit import find_ptxas

_TOOL = [sys.executable, "-P", "-m", "nvptx_isel", "-w"]
_CONDITIONAL = re.compile(r"%if\s+(.*?)\s*%\{(.*?)%\}(?:\s*%else\s*%\{(.*?)%\})?")
_LLC_DEFAULT_TARGET = "sm_75"
_TIMEOUT = 300


class Outcome(NamedTuple):
    status: str
    """PASS, FAIL or UNSUPPORTED."""
    line: str
    detail: str = ""


class Unsupported(Exception):
    pass


def run_lines(text: str) -> list[str]:
    """The RUN lines of a test, with their continuations joined."""
    lines = (line.strip() for line in re.findall(r"\bRUN:(.*)", text))
    return "\n".join(lines).replace("\\\n", " ").splitlines()


def _has(feature: str) -> bool:
    """Only lit's features about ptxas are known. CUDA 13 has no 32-bit code and nothing before sm_75."""
    if feature.startswith("!"):
        return not _has(feature[1:].strip())
    target = re.fullmatch(r"ptxas-sm_(\d+)[af]?", feature)
    is_dropped = feature == "ptxas-ptr32" or (target and int(target[1]) < 75)
    return feature.startswith("ptxas") and not is_dropped and bool(find_ptxas())


def _branch(conditional: re.Match[str]) -> str:
    alternatives = (part.split("&&") for part in conditional[1].split("||"))
    holds = any(all(_has(feature.strip()) for feature in features) for features in alternatives)
    return conditional[2] if holds else conditional[3] or ""


def _stages(line: str, test: Path, scratch: Path) -> Iterator[list[str]]:
    lexer = shlex.shlex(line.replace("2>&1", " %merge "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    places = {"%s": str(test), "%S": str(test.parent), "%p": str(test.parent), "%t": str(scratch / "t")}
    stage: list[str] = []
    for word in [*lexer, "|"]:
        if word == "|":
            yield stage
            stage = []
        elif word not in ("<", ">") and not word.strip("&|;<>()"):
            raise Unsupported(f"{word} needs a shell")
        else:
            stage.append(re.sub(r"%[sSpt]\b", lambda found: places[found[0]], word))


def _take(words: list[str], flag: str) -> str | None:
    """Remove a flag and its value."""
    if flag not in words[:-1]:
        return None
    at = words.index(flag)
    return [words.pop(at), words.pop(at)][1]


def _command(program: str, words: list[str]) -> list[str]:
    if program == "llc":
        has_target = any(word.lstrip("-").startswith("mcpu") for word in words)
        return [*_TOOL, *words, *([] if has_target else [f"-mcpu={_LLC_DEFAULT_TARGET}"])]
    if program in ("llvm-as", "llvm-dis"):  # Text stands in for bitcode, and upgrading twice is harmless.
        return [*_TOOL, "--emit=llvm", *(word for word in words if word.lstrip("-") != "disable-output")]
    if program == "FileCheck":
        path = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
        if checker := shutil.which("FileCheck") or shutil.which("filecheck", path=path):
            return [checker, *words]
        raise Unsupported("there is no FileCheck: pip install filecheck")
    if program == "%ptxas-verify" and (ptxas := find_ptxas()):
        return [ptxas, "-c", "-o", os.devnull, *words, "-"]
    raise Unsupported(f"{program} is not available")


def _run_stage(words: list[str], data: bytes, scratch: Path) -> tuple[bytes, str]:
    """What a stage prints, and what is wrong with it, if anything."""
    merges, must_fail = "%merge" in words, words[:1] == ["not"]
    words = [word for word in words[must_fail:] if word not in ("%merge", "--crash")]
    source, destination = _take(words, "<"), _take(words, ">") or _take(words, "-o")
    if not words:
        raise Unsupported("a stage has no program")
    if destination not in (None, "-", os.devnull) and (scratch / str(destination)).parent != scratch:
        raise Unsupported(f"{destination} is outside the test's scratch directory")
    command = _command(words[0], words[1:])
    data = Path(source).read_bytes() if source else data
    run = subprocess.run(command, input=data, capture_output=True, timeout=_TIMEOUT, cwd=scratch)
    said = run.stderr.decode(errors="replace")
    if command[: len(_TOOL)] == _TOOL and run.returncode == 2:
        raise Unsupported(said.partition("\n")[0])
    printed = run.stdout + run.stderr * merges
    if destination not in (None, "-"):
        (scratch / str(destination)).write_bytes(run.stdout)
        printed = run.stderr * merges
    is_wrong = bool(run.returncode) != must_fail
    return printed, f"{words[0]} exited with {run.returncode}\n{said}" if is_wrong else ""


def _run_line(line: str, test: Path, scratch: Path) -> Outcome:
    try:
        chosen = _CONDITIONAL.sub(_branch, line)
        if not chosen.strip():
            raise Unsupported("its condition does not hold")
        data = b""
        for stage in list(_stages(chosen, test, scratch)):
            data, problem = _run_stage(stage, data, scratch)
            if problem:
                return Outcome("FAIL", line, problem)
    except (Unsupported, ValueError) as reason:
        return Outcome("UNSUPPORTED", line, str(reason))
    except (OSError, subprocess.TimeoutExpired) as error:
        return Outcome("FAIL", line, str(error))
    return Outcome("PASS", line)


def run_test(test: Path) -> list[Outcome]:
    """One outcome for each RUN line."""
    lines = run_lines(test.read_text(encoding="utf-8-sig", errors="replace"))
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = [_run_line(line, test.absolute(), Path(scratch)) for line in lines]
    return outcomes or [Outcome("UNSUPPORTED", "", "there is no RUN line")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a test, or a directory of tests")
    parser.add_argument("--filter", default="*", metavar="GLOB", help="only tests whose file names match")
    parser.add_argument("-j", type=int, default=os.cpu_count() or 1, metavar="N", help="tests at a time")
    parser.add_argument("-v", action="store_true", help="say why a line is unsupported")
    options = parser.parse_args()
    for path in options.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")
    found = (
        test for path in options.paths for test in (sorted(path.rglob("*.ll")) if path.is_dir() else [path])
    )
    tests = [test for test in found if test.is_file() and test.match(options.filter)]
    totals: Counter[str] = Counter()
    with ThreadPoolExecutor(max(1, options.j)) as threads:
        for test, outcomes in zip(tests, threads.map(run_test, tests), strict=True):
            statuses = [outcome.status for outcome in outcomes]
            totals.update(statuses)
            print(f"{min(statuses)}: {test}")  # FAIL comes before PASS, and PASS before UNSUPPORTED.
            for status, line, detail in outcomes:
                if status == "FAIL" or (options.v and detail):
                    print("\n    ".join([f"  {status} RUN: {line}", *detail.splitlines()[:12]]))
    print(f"RUN lines: {totals['PASS']} passed, {totals['FAIL']} failed, {totals['UNSUPPORTED']} unsupported")
    return int(bool(totals["FAIL"]) or not totals["PASS"])


if __name__ == "__main__":
    sys.exit(main())
