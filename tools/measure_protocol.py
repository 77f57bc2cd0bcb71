"""Measure how much of real kernels the protocol rules see.

    python tools/measure_protocol.py FOLDER [--verbose]

FOLDER holds modules whose first line is `; FLAGS: ...`, with one instruction on each line. Two
figures are printed: the share of bulk and tensor copies that are read as an intrinsic, and the
share of mutants that get a `sync-` warning. A mutant is a module with such copies, less all of its
instructions of one step. The exit status is 1 if a figure is below its limit, or if a module that
was not changed gets such a warning.
"""

from __future__ import annotations

import argparse
import re
import sys
from collections import Counter
from pathlib import Path

from flags_line import keywords_of

from nvptx_isel import check_ir, explain_ir

READ_LIMIT, CAUGHT_LIMIT = 0.95, 0.80
COPY = re.compile(r"cp\.(?:reduce\.)?async\.bulk\.(?!commit|wait)")

# The opcodes of each step. An intrinsic's name has a dot for an underscore.
STEPS = {
    "init": r"mbarrier\.init",
    "expect": r"mbarrier\.(?:arrive\.)?expect[._]tx",
    "wait": r"mbarrier\.(?:try|test)[._]wait",
    "proxy fence": r"fence\.proxy\.async",
    "commit": r"cp\.async\.bulk\.commit[._]group",
    "group wait": r"cp\.async\.bulk\.wait[._]group",
}
_CALL = re.compile(
    r'(\s*%[-\w.$"]+ = )?\s*(?:tail )?call (?:noundef |zeroext )*(\{[^}]*\}|\S+) (?:asm|@llvm\.nvvm\.)'
)


def without(text: str, step: str) -> str:
    """A call that has a result becomes a true one, so that a loop round a wait ends at once."""

    def removed(line: str) -> str:
        call = _CALL.match(line)
        if not call or not re.search(STEPS[step], line):
            return line
        value = "1" if call[2].startswith("i") else "zeroinitializer"
        return f"{call[1]}freeze {call[2]} {value}" if call[1] else ""

    return "\n".join(map(removed, text.split("\n")))


def sync_codes(text: str) -> list[str]:
    return [d.code for d in check_ir(text, **keywords_of(text)).diagnostics if d.code.startswith("sync-")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--verbose", action="store_true", help="name what is not read or not caught")
    options = parser.parse_args()
    counts: Counter[object] = Counter()
    for path in sorted(options.folder.glob("*.ll")):
        text = path.read_text("utf-8")
        explained = explain_ir(text, **keywords_of(text))
        in_asm = [statement for statement in explained.inline_asm if COPY.match(statement.opcode)]
        unread = [statement.opcode for statement in in_asm if not statement.intrinsic]
        copies = len(in_asm) + sum(bool(COPY.match(call.opcode)) for call in explained.selections)
        counts.update(
            copies=copies, read=copies - len(unread), alarms=len(sync_codes(text)), modules=bool(copies)
        )
        missed = []
        for step in STEPS if copies else ():
            if (mutant := without(text, step)) != text:
                is_caught = bool(sync_codes(mutant))
                counts.update({(step, "all"): 1, (step, "caught"): is_caught, "all": 1, "caught": is_caught})
                missed += [] if is_caught else [step]
        if options.verbose and (unread or missed):
            print(f"{path.name}: not read: {sorted(set(unread))}; not caught: {missed}", file=sys.stderr)
    if not counts["all"]:
        parser.error(f"{options.folder} has no module with a bulk or tensor copy")
    read, caught = counts["read"] / counts["copies"], counts["caught"] / counts["all"]
    print(f"{counts['modules']} modules have copies; {counts['alarms']} warnings before any change")
    print(f"{counts['read']} of {counts['copies']} copies are read as an intrinsic ({read:.0%})\n")
    print("| Step removed | Mutants | Warned |\n|---|--:|--:|")
    for step in STEPS:
        print(f"| {step} | {counts[step, 'all']} | {counts[step, 'caught']} |")
    print(f"| all | {counts['all']} | {counts['caught']} ({caught:.0%}) |")
    return int(read < READ_LIMIT or caught < CAUGHT_LIMIT or bool(counts["alarms"]))


if __name__ == "__main__":
    sys.exit(main())
