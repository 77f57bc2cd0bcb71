"""Read the command line, which takes llc's flags and a C compiler's warning options."""

import argparse
import os
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from ..compiler.options import Options, read_version
from ..compiler.select.header import ONLY_64_BITS, usable_triple
from ..diagnostics import did_you_mean, usage_error
from ..diagnostics.switches import WARNINGS, read_warnings
from ..limits import MAX_TABLE_BYTES
from ..regex import regex
from ..tables.load import Tables, model_of
from . import table

_HELP = "nvptx-isel --help lists the options"
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_MOST_FILES_OF_WORDS = 100
_QUOTED_OR_COMMENT = regex(r"""(?P<quoted>'[^']*'|"(?:[^"\\]|\\.)*"|\\.#?)|(?<!\S)#[^\n]*""", re.S)


class Arguments(argparse.Namespace):
    """It also has each field of `Options` that a flag sets as it is."""

    files: list[str]
    option_files: list[str]
    mcpu: str | None
    mattr: list[str]
    mtriple: str | None
    march: str | None
    output: str | None
    short_ptr: bool | None
    target_abi: str
    emit: str
    check: bool
    explain: bool
    listing: str | None
    describe: str | None
    targets: bool
    format: str
    tables: list[str]
    ptxas: str | None
    jobs: int
    warnings: list[str]
    help: bool
    version: bool
    link: list[str]
    ptxas_options: list[str]
    filetype: str | None
    MD: bool
    MF: str | None
    upgrade: bool
    test: bool
    update_checks: bool
    run: str | None
    emulate: str | None
    seed: int | None
    timeline: str | None


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise usage_error(message, _HELP)


def _parser() -> _Parser:
    parser = _Parser(
        prog="nvptx-isel",
        usage="nvptx-isel [FILE...] -mcpu SM [options]",
        description="Compile LLVM IR with NVIDIA TMA intrinsics to PTX.",
        epilog=table.EPILOGUE,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=80),
        allow_abbrev=False,
        add_help=False,
    )
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="IR text or bitcode; - or none is standard input")
    add("-h", dest="help", action="store_true", help=argparse.SUPPRESS)
    add("-W", dest="warnings", action="append", default=[], help=argparse.SUPPRESS)
    add("-w", dest="warnings", action="append_const", const="no-everything", help=argparse.SUPPRESS)
    groups = [
        (parser.add_argument, table.GENERAL),
        (parser.add_argument_group("as in llc").add_argument, table.OF_LLC),
        (
            parser.add_argument_group("what to produce").add_mutually_exclusive_group().add_argument,
            table.OUTPUTS,
        ),
    ]
    for add_to_group, rows in groups:
        for name, about, settings in rows:
            add_to_group(name, help=about, **settings)
    return parser


def help_text() -> str:
    return _parser().format_help()


def expand_files(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """The words with each `@FILE` replaced by those in the file, and the files that were read.

    As in llc, it is a word if there is no such file.
    """
    words, files, waiting = list[str](), list[str](), list(reversed(argv))
    while waiting:
        word = waiting.pop()
        if word == "--" and any(one.lstrip("-").startswith("emulate") for one in words):
            return [*words, word, *reversed(waiting)], files  # These are the program's own.
        if not word.startswith("@") or not os.path.exists(word[1:]):
            words.append(word)
            continue
        files.append(word[1:])
        if len(files) > _MOST_FILES_OF_WORDS:
            raise usage_error(
                f"there are more than {_MOST_FILES_OF_WORDS} files of options; does {word} name itself?"
            )
        waiting += reversed(_words_in(word[1:]))
    return words, files


def _words_in(path: str) -> list[str]:
    """As in a shell, a `#` starts a comment only at the start of a word. shlex would cut `k#1.ll` in two."""
    import shlex

    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_TABLE_BYTES + 1)
        if len(text) > MAX_TABLE_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_TABLE_BYTES >> 20} MiB")
        return shlex.split(_QUOTED_OR_COMMENT.sub(lambda found: found["quoted"] or "", text))
    except (OSError, ValueError) as error:
        raise usage_error(f"cannot read the options in {path}: {error}") from None


def parse(argv: Sequence[str]) -> Arguments:
    cut = [*argv, "--"].index("--")
    words, switched = [], {}
    rest = iter(argv[:cut])
    for word in rest:
        name, equals, value = ("--" + word.lstrip("-") if word.startswith("-") else word).partition("=")
        settings = table.LONG.get(name)
        if settings is None:
            words.append(word[1:] if re.fullmatch(r"--O=?\d|--o(=.*)?", word) else word)
        elif settings.get("action") == "store_true" and (not equals or value.lower() in _TRUTHS):
            switched[name] = _TRUTHS.get(value.lower(), True)
            if switched[name]:
                words.append(name)
        elif name == "--Xptxas" and not equals:  # Its value looks like an option.
            words.append(f"{name}={next(rest, '')}")
        else:
            words.append(name + equals + value)
    arguments, unknown = _parser().parse_known_intermixed_args(words, Arguments())
    for word in unknown:
        advice = did_you_mean("--" + word.lstrip("-").partition("=")[0], table.LONG)
        raise usage_error(f"unknown option {word}", *advice, _HELP)
    for name, is_on in switched.items():
        setattr(arguments, table.LONG[name].get("dest", name[2:].replace("-", "_")), is_on)
    if arguments.emulate is not None:
        _check_program(arguments, argv[cut + 1 :])
    arguments.files += argv[cut + 1 :]
    if arguments.jobs < 1:
        raise usage_error(f"-j takes a positive number, not {arguments.jobs}")
    _check_mode(arguments)
    _check_run(arguments)
    if arguments.mcpu == "help" or "help" in arguments.mattr:
        arguments.mcpu, arguments.mattr, arguments.files, arguments.targets = None, [], [], True
    return arguments


def _check_mode(arguments: Arguments) -> None:
    """The modes that work on files where they are have no other output."""
    modes = {
        "--upgrade": arguments.upgrade,
        "--test": arguments.test,
        "--update-checks": arguments.update_checks,
    }
    others = {
        "-o": arguments.output,
        "-MD": arguments.MD or arguments.MF,
        "--emit": arguments.emit != "ptx",
        "a report": arguments.explain or arguments.targets or arguments.listing or arguments.describe,
    }
    for mode in (name for name, is_on in modes.items() if is_on):
        for other in (name for name, is_on in (modes | others).items() if is_on and name != mode):
            raise usage_error(f"{mode} does not go with {other}")
        if not arguments.files or "-" in arguments.files:
            raise usage_error(f"{mode} takes the names of files or folders")


def _check_program(arguments: Arguments, command: Sequence[str]) -> None:
    if arguments.files or not command:
        raise usage_error(
            "--emulate takes a program after --", "as in: nvptx-isel --emulate sm_90a -- ./program"
        )
    if arguments.output or arguments.mcpu or arguments.MD or arguments.MF or arguments.upgrade:
        raise usage_error("--emulate does not go with -o, -mcpu, -MD or --upgrade")


def _check_run(arguments: Arguments) -> None:
    is_run = arguments.run is not None or arguments.emulate is not None
    if not is_run and (arguments.seed is not None or arguments.timeline is not None):
        raise usage_error("--seed and --timeline go with --run or --emulate")
    if arguments.run is not None and (arguments.output or arguments.MD or arguments.MF or arguments.upgrade):
        raise usage_error("--run does not go with -o, -MD or --upgrade", "the launch file says what to save")
    if (arguments.seed or 0) < 0:
        raise usage_error(f"--seed takes a number of at least 0, not {arguments.seed}")
    if arguments.run is not None and len(arguments.files) > 1:
        raise usage_error("--run takes one module")


def wants_json(argv: Sequence[str]) -> bool:
    """For an error in a command line that could not be parsed."""
    own = argv[: [*argv, "--"].index("--")]
    return bool(re.search(r"\0--?format[=\0]json\0", "\0".join(["", *own, ""])))


def read_options(arguments: Arguments) -> Options:
    tables = Tables(*arguments.tables)
    model = model_of(tables)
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
    triples = [_read_triple(text) for text in (arguments.march, arguments.mtriple) if text]
    given: dict[str, Any] = vars(arguments) | {
        "cpu": cpu,
        "ptx": max(versions, default=None),
        "short_ptr": True if arguments.target_abi else arguments.short_ptr,
        "tables": tables,
        "triple": triples[-1] if triples else None,
        **_read_warning_flags(arguments.warnings),
    }
    return Options(**{name: given[name] for name in Options._fields})


def also_read(arguments: Arguments, options: Options) -> list[str]:
    """The files that the command reads beside its inputs."""
    if not arguments.link and arguments.emit != "cubin":
        return [*arguments.option_files, *options.model.files]
    from ..compiler.backend.toolkit import find_libdevice, find_ptxas

    libraries = [find_libdevice() if name == "libdevice" else name for name in arguments.link]
    assembler = (arguments.ptxas or find_ptxas()) if arguments.emit == "cubin" else None
    files = [*arguments.option_files, *libraries, *options.model.files, assembler]
    return [file for file in files if file]


def _read_triple(text: str) -> str:
    triple = usable_triple(text)
    if not triple:
        message = ONLY_64_BITS if text.partition("-")[0] == "nvptx" else f"{text} is not an NVPTX target"
        raise usage_error(message, "use nvptx64")
    return triple


def _read_warning_flags(given: list[str]) -> dict[str, set[str]]:
    """The options `werror`, `ignore` and `warn`. A later flag wins, and so does a narrower one."""
    fatal: dict[str, bool] = {}
    ignored, named = set[str](), set[str]()
    for flag in given:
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
            named |= codes
        elif not is_on and not name.startswith("error="):
            ignored |= codes
    errors = {code for code in WARNINGS if fatal.get(code, fatal.get(""))}
    return {"werror": errors, "ignore": ignored, "warn": named}
