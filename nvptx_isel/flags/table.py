"""The flags of the command, as a table."""

from typing import Any

from ..limits import DEFAULT_TIMEOUT

Flag = tuple[str, str, dict[str, Any]]
"""Its name, its help, and the rest of what argparse is told."""

_SWITCH = {"action": "store_true"}


def _repeated(metavar: str) -> dict[str, Any]:
    return {"action": "append", "default": [], "metavar": metavar}


GENERAL: list[Flag] = [
    ("--help", "show this help", _SWITCH),
    ("--version", "show the version", _SWITCH),
    ("-o", "the output file, or a directory for several inputs", {"dest": "output", "metavar": "PATH"}),
    ("--mcpu", "the target (default: the module's, or sm_75); help lists them", {"metavar": "SM"}),
    ("--mattr", "the PTX version (default: the lowest that works)", _repeated("+ptxNN")),
    ("-O", "-O0 to -O3 (default: -O2)", {"dest": "opt", "type": int, "default": 2, "metavar": "LEVEL"}),
    ("--optimize", "run LLVM's IR optimiser first", _SWITCH),
    ("--link", "link and inline what is used of a file, or of libdevice", _repeated("FILE")),
    ("--align-shared", "only note that a shared global is raised to the alignment that it needs", _SWITCH),
    ("--tables", "lay DIR's tables over the built-in ones", _repeated("DIR")),
    ("--format", "of diagnostics and of the four reports", {"choices": ["text", "json"], "default": "text"}),
    ("--ptxas", "the assembler for --emit cubin", {"metavar": "PATH"}),
    ("--Xptxas", "an option for that assembler", {**_repeated("OPTION"), "dest": "ptxas_options"}),
    ("--MD", "write the files that were read beside the output, for make and ninja", _SWITCH),
    ("--MF", "the same, to this file", {"metavar": "PATH"}),
    ("--upgrade", "rewrite the older calls of files and folders in place; --check shows how", _SWITCH),
    ("--seed", "chooses the schedule of a run", {"type": int, "metavar": "N"}),
    ("--timeline", "write a trace of a run's last launch for Perfetto", {"metavar": "FILE"}),
    ("-j", "compile N files at a time", {"dest": "jobs", "type": int, "default": 1, "metavar": "N"}),
    (
        "--timeout",
        "seconds for LLVM or ptxas (60)",
        {"type": float, "default": DEFAULT_TIMEOUT, "metavar": "S"},
    ),
]

OF_LLC: list[Flag] = [
    (
        "--nvptx-short-ptr",
        "32-bit shared, constant and local pointers (default: as the data layout says)",
        {**_SWITCH, "default": None, "dest": "short_ptr"},
    ),
    ("--target-abi", "the same", {"choices": ["shortptr", ""], "default": "", "metavar": "shortptr"}),
    ("--mtriple", "overrides the module's triple; must be nvptx64", {"metavar": "TRIPLE"}),
    ("--march", "the same", {"metavar": "nvptx64"}),
    ("--fp-contract", "fast, on or off: when to fuse (default: on)", {"default": "on", "metavar": "WHEN"}),
    (
        "--nvptx-fma-level",
        "0 never fuses, 1 does, 2 does eagerly",
        {"type": int, "metavar": "N", "dest": "fma_level"},
    ),
    (
        "--nvptx-prec-divf32",
        "0 approximate, 1 full range, 2 IEEE, 3 IEEE without ftz",
        {"type": int, "metavar": "N", "dest": "prec_divf32"},
    ),
    ("--nvptx-prec-sqrtf32", "=0 approximate, =1 IEEE", {**_SWITCH, "default": None, "dest": "prec_sqrtf32"}),
    ("--denormal-fp-math-f32", "preserve-sign flushes denormals; ieee keeps them", {"metavar": "MODE"}),
    ("--denormal-fp-math", "the same for every type", {"metavar": "MODE"}),
    (
        "--nvptx-allow-ftz-atomics",
        "=0 keeps denormals in atomic sums of floats, by a loop",
        {**_SWITCH, "default": True, "dest": "allow_ftz_atomics"},
    ),
    ("--asm-verbose", "=0 leaves out the comments", {**_SWITCH, "default": True}),
    ("--filetype", "null compiles and writes nothing; see --emit", {"choices": ["asm", "null"]}),
    (
        "--relocation-model",
        "accepted; PTX is the same for all",
        {"choices": ["static", "pic", "dynamic-no-pic", "ropi", "rwpi", "ropi-rwpi"], "metavar": "MODEL"},
    ),
    ("--verify-machineinstrs", "have LLVM verify its machine code", _SWITCH),
]

OUTPUTS: list[Flag] = [
    ("--emit", "(default: ptx)", {"choices": ["ptx", "llvm", "inline-asm", "cubin"], "default": "ptx"}),
    ("--check", "only report errors and warnings; generate no code", _SWITCH),
    ("--run", "run a kernel on the CPU; FILE may be a .ptx", {"metavar": "LAUNCH.toml"}),
    ("--emulate", "run a CUDA program on the CPU: --emulate SM -- PROGRAM ARGS", {"metavar": "SM"}),
    ("--explain", "show what was selected, read and worked around", _SWITCH),
    ("--list", "list the intrinsics", {"dest": "listing", "nargs": "?", "const": "*", "metavar": "GLOB"}),
    ("--describe", "show an intrinsic, by its name or by a PTX instruction", {"metavar": "NAME"}),
    ("--test", "run the RUN lines of files and folders", _SWITCH),
    ("--update-checks", "write the CHECK lines of files and folders from today's output", _SWITCH),
    ("--targets", "show which target has which feature", _SWITCH),
]

LONG = {name: settings for name, _, settings in [*GENERAL, *OF_LLC, *OUTPUTS] if name.startswith("--")}

EPILOGUE = """\
warnings:
  -Werror, -Werror=CODE  treat all warnings, or one, as errors; -Wno-error[=CODE] undoes it
  -Wno-CODE, -w          turn one warning off, or all; -WCODE turns one on again
  -Wno-sync              turn off every warning whose code starts with sync-
  -Wunjudged             warn of each kernel that the sync- rules skip
  -Wno-run-race, -Wno-run  turn off one check of a run, or all that it can do without
  -Wno-run-race:FILE:LINE  turn it off for one line
  -Wrun-strict           warn of what only common practice orders in a run

Long options take one dash or two. @FILE stands for the words in a file.
Exit status: 0 success, 1 the input has errors or the run a fault, 2 wrong usage.
"""
