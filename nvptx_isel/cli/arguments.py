"""Read the command line, which takes llc's flags and a C compiler's warning options."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from ..diagnostics import did_you_mean, usage_error
from ..ir.header import ONLY_64_BITS, usable_triple
from ..limits import DEFAULT_TIMEOUT
from ..options import WARNINGS, Options, make_options, read_version, read_warnings
from ..tables.load import load
from . import outputs

_WARNING_HELP = """\
warnings:
  -Werror, -Werror=CODE  treat all warnings, or one, as errors; -Wno-error[=CODE] undoes it
  -Wno-CODE, -w          turn one warning off, or all; -WCODE turns one on again

Long options take one dash or two. Exit status: 0 success, 1 the input has errors, 2 wrong usage.
"""


class Arguments(argparse.Namespace):
    files: list[str]
    mcpu: str | None
    mattr: list[str]
    mtriple: str | None
    march: str | None
    opt: int
    output: str | None
    nvptx_short_ptr: bool
    target_abi: str
    verify_machineinstrs: bool
    emit: str
    check: bool
    explain: bool
    listing: str | None
    describe: str | None
    targets: bool
    format: str
    align_shared: bool
    tables: list[str]
    ptxas: str | None
    jobs: int
    timeout: float
    warnings: list[str]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise usage_error(message, "nvptx-isel --help lists the options")

    def _print_message(self, message: str, file: object = None) -> None:
        """The help and the version are outputs like any other, so a closed pipe is silent."""
        outputs.write(outputs.STANDARD, message.encode())


def _parser() -> _Parser:
    parser = _Parser(
        prog="nvptx-isel",
        usage="nvptx-isel [FILE...] -mcpu SM [options]",
        description="Compile LLVM IR with NVIDIA TMA intrinsics to PTX.",
        epilog=_WARNING_HELP,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=80),
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="IR text or bitcode; - or none is standard input")
    add("-o", dest="output", metavar="PATH", help="the output file, or a directory for several inputs")
    add("--mcpu", metavar="SM", help='the target (default: the module\'s "target-cpu")')
    add(
        "--mattr", action="append", default=[], metavar="+ptxNN", help="the PTX version (default: the lowest)"
    )
    add("-O", dest="opt", type=int, default=2, metavar="LEVEL", help="-O0 to -O3 (default: -O2)")
    add("--nvptx-short-ptr", action="store_true", help="32-bit shared, constant and local pointers")
    add("--target-abi", choices=["shortptr", ""], default="", metavar="shortptr", help="the same")
    add("--mtriple", metavar="TRIPLE", help="overrides the module's triple; must be nvptx64")
    add("--march", metavar="nvptx64", help="the same")
    add("--verify-machineinstrs", action="store_true", help="have LLVM verify its machine code")
    add("--align-shared", action="store_true", help="raise shared globals to the alignment that copies need")
    add(
        "--tables", action="append", default=[], metavar="DIR", help="lay DIR's tables over the built-in ones"
    )
    add("--format", choices=["text", "json"], default="text", help="of diagnostics and of the four reports")
    add("--ptxas", metavar="PATH", help="the assembler for --emit cubin")
    add("-j", dest="jobs", type=int, default=1, metavar="N", help="compile N files at a time")
    add("--timeout", type=float, default=DEFAULT_TIMEOUT, metavar="S", help="seconds for LLVM or ptxas (60)")
    add("-W", dest="warnings", action="append", default=[], help=argparse.SUPPRESS)
    add("-w", dest="warnings", action="append_const", const="no-everything", help=argparse.SUPPRESS)
    add("--version", action="version", version=f"nvptx-isel {__version__}")
    add = parser.add_argument_group("what to produce").add_mutually_exclusive_group().add_argument
    add("--emit", choices=["ptx", "llvm", "inline-asm", "cubin"], default="ptx", help="(default: ptx)")
    add("--check", action="store_true", help="only report on the copies; run no LLVM")
    add("--explain", action="store_true", help="show how each call is selected")
    add("--list", dest="listing", nargs="?", const="*", metavar="GLOB", help="list the intrinsics")
    add("--describe", metavar="NAME", help="show one intrinsic's operands and instructions")
    add("--targets", action="store_true", help="show which target has which feature")
    return parser


def parse(argv: Sequence[str]) -> Arguments:
    parser = _parser()
    known = {name: action for name, action in parser._option_string_actions.items() if name.startswith("--")}
    cut = [*argv, "--"].index("--")
    words = []
    for word in argv[:cut]:
        name, _, value = ("--" + word.lstrip("-") if word.startswith("-") else word).partition("=")
        if name in known and known[name].nargs == 0 and value.lower() in ("true", "1", "false", "0"):
            words += [name] * (value.lower() in ("true", "1"))
        elif name in known:
            words.append("--" + word.lstrip("-"))
        else:
            words.append(word[1:] if re.fullmatch(r"--O=?\d|--o(=.*)?", word) else word)
    arguments, rest = parser.parse_known_intermixed_args(words, Arguments())
    for word in rest:
        advice = did_you_mean("--" + word.lstrip("-").partition("=")[0], known)
        raise usage_error(f"unknown option {word}", *advice, "nvptx-isel --help lists the options")
    arguments.files += argv[cut + 1 :]
    if arguments.jobs < 1:
        raise usage_error(f"-j takes a positive number, not {arguments.jobs}")
    return arguments


def wants_json(argv: Sequence[str]) -> bool:
    """For an error in a command line that could not be parsed."""
    return bool(re.search(r"\0--?format[=\0]json\0", "\0".join(["", *argv, ""])))


def read_options(arguments: Arguments) -> Options:
    model = load(arguments.tables)
    cpu, versions = arguments.mcpu, []
    for feature in filter(None, (feature.strip() for text in arguments.mattr for feature in text.split(","))):
        if feature.removeprefix("+").startswith("ptx"):
            versions.append(read_version(model, feature))
        elif feature.startswith("+sm_") and cpu in (None, feature[1:]):  # clang repeats its target there.
            cpu = feature[1:]
        else:
            raise usage_error(
                f"-mattr cannot take {feature!r}", "it sets the PTX version, as in -mattr=+ptx94"
            )
    as_errors, ignored = _read_warning_flags(arguments.warnings)
    options = make_options(
        model,
        cpu,
        max(versions, default=None),
        arguments.nvptx_short_ptr or bool(arguments.target_abi),
        arguments.opt,
        arguments.align_shared,
        as_errors,
        ignored,
        arguments.timeout,
    )
    triples = [_read_triple(text) for text in (arguments.march, arguments.mtriple) if text]
    return options._replace(
        triple=triples[-1] if triples else None, verify_machine=arguments.verify_machineinstrs
    )


def _read_triple(text: str) -> str:
    triple = usable_triple(text)
    if not triple:
        message = ONLY_64_BITS if text.partition("-")[0] == "nvptx" else f"{text} is not an NVPTX target"
        raise usage_error(message, "use nvptx64")
    return triple


def _read_warning_flags(flags: list[str]) -> tuple[set[str], set[str]]:
    """The warnings that are errors, and those that are off. A later flag wins, and so does a narrower one."""
    fatal: dict[str, bool] = {}
    ignored: set[str] = set()
    for flag in flags:
        name, is_on = flag.removeprefix("no-"), not flag.startswith("no-")
        if name == "error":
            fatal[""] = is_on
            continue
        everything = name in ("all", "extra", "everything")
        codes = WARNINGS if everything else read_warnings(name.removeprefix("error="))
        if name.startswith("error="):
            fatal |= dict.fromkeys(codes, is_on)
        if is_on and not everything:
            ignored -= codes
        elif not is_on and not name.startswith("error="):
            ignored |= codes
    return {code for code in WARNINGS if fatal.get(code, fatal.get(""))}, ignored
