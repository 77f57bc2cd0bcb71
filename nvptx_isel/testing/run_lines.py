"""Read the RUN lines of a test as pipes of programs. No shell is involved."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..compiler.backend.toolkit import find_ptxas

_RUN = re.compile(r"\bRUN:(.*)")
_CONDITIONAL = re.compile(r"%if\s([^%]*)%\{((?:[^%]|%(?!\}))*+)%\}(?:\s*%else\s*%\{((?:[^%]|%(?!\}))*+)%\})?")
_MERGE = "%merge"


class Skipped(Exception):
    """A line that cannot run here. The argument says why."""


class Stage(NamedTuple):
    program: str
    words: list[str]
    must_fail: bool
    source: str | None
    """What stands after `<`."""
    destination: str | None
    """What stands after `>`."""
    merges: bool
    """Whether `2>&1` sends its errors with its output."""


def run_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each with its number, and with its continuations joined."""
    first, parts = 0, list[str]()
    for number, line in enumerate(text.split("\n"), 1):
        if found := _RUN.search(line):
            first, command = first or number, found[1].strip()
            parts.append(command.removesuffix("\\").strip())
            if not command.endswith("\\"):
                yield first, " ".join(parts)
                first, parts = 0, []
    if parts:
        yield first, " ".join(parts)


def stages(line: str, test: Path, home: Path, scratch: Path) -> list[Stage]:
    """The three paths are for `%s`, `%S` and `%t`."""
    chosen = _CONDITIONAL.sub(_branch, line).replace("2>&1", f" {_MERGE} ")
    if not chosen.strip():
        raise Skipped("its condition does not hold")
    lexer = shlex.shlex(chosen, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError as error:
        raise Skipped(str(error).lower()) from None
    places = {"%s": str(test), "%S": str(home), "%p": str(home), "%t": str(scratch / "t")}
    found, current = list[Stage](), list[str]()
    for previous, word in zip(["", *words], [*words, "|"], strict=True):
        if word == "|":
            found.append(_stage(current))
            current = []
        elif (previous, word) == ("2", ">") or (
            word not in ("<", ">") and word and not word.strip("&|;<>()")
        ):
            raise Skipped(f"{'2>' if word == '>' else word} needs a shell")
        else:
            current.append(re.sub(r"%[sSpt](?![a-z])", lambda place: places[place[0]], word))
    return found


def _stage(words: list[str]) -> Stage:
    must_fail, merges = words[:1] == ["not"], _MERGE in words
    words = [word for word in words[must_fail:] if word not in (_MERGE, "--crash")]
    source, destination = _take(words, "<"), _take(words, ">")
    if not words:
        raise Skipped("a part of the pipe has no program")
    return Stage(words[0], words[1:], must_fail, source, destination, merges)


def _take(words: list[str], mark: str) -> str | None:
    """Remove a redirection, and give its file."""
    if mark not in words[:-1]:
        return None
    at = words.index(mark)
    file = words[at + 1]
    del words[at : at + 2]
    return file


def _branch(conditional: re.Match[str]) -> str:
    alternatives = (part.split("&&") for part in conditional[1].split("||"))
    holds = any(all(map(_has, features)) for features in alternatives)
    return conditional[2] if holds else conditional[3] or ""


def _has(feature: str) -> bool:
    """Only lit's features about ptxas are known. CUDA 13 has no 32-bit code and nothing before sm_75."""
    name = feature.strip(" !")
    target = re.fullmatch(r"ptxas-sm_(\d{1,4})[af]?", name)
    is_dropped = name == "ptxas-ptr32" or (target and int(target[1]) < 75)
    has = name.startswith("ptxas") and not is_dropped and bool(find_ptxas())
    return has != feature.strip().startswith("!")


def check_written(path: str | None, scratch: Path) -> None:
    if path not in (None, "-", os.devnull) and Path(os.path.normpath(scratch / str(path))).parent != scratch:
        raise Skipped(f"it would write {path}, and a test may write only to %t")
