"""`-MD` and `-MF`: the files that an output was made from, as a rule for make and ninja."""

import os
import re

from ..diagnostics import usage_error
from ..files import STANDARD
from ..flags.arguments import Arguments


def plan(arguments: Arguments, destinations: list[str]) -> list[str]:
    """The file for each output's rule. There are none unless they are asked for."""
    if not arguments.MD and not arguments.MF:
        return []
    if {"", STANDARD} & {*destinations}:
        raise usage_error("-MD and -MF need an output file to name", "pass -o FILE")
    if arguments.MF and len(destinations) > 1:
        raise usage_error("-MF takes one input", "-MD writes a file beside each output")
    rules = [arguments.MF or f"{os.path.splitext(path)[0]}.d" for path in destinations]
    for clash in {*map(os.path.realpath, rules)} & {*map(os.path.realpath, destinations)}:
        raise usage_error(f"{clash} would be both the output and its rule", "choose another -MF")
    return rules


def rule(target: str, read: list[str]) -> bytes:
    sources = (_escaped(path) for path in dict.fromkeys(read) if path != STANDARD)
    return os.fsencode(" ".join([f"{_escaped(target)}:", *sources]) + "\n")


def _escaped(path: str) -> str:
    return re.sub(r"(\\*)([ \t#:])", r"\1\1\\\2", path).replace("$", "$$")
