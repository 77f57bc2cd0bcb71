"""Write the pages of docs/reference/ from the tables and the code.

python tools/generate_reference.py
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from emulator_forms import Judge, forms_of, statement

from nvptx_isel import list_targets
from nvptx_isel.diagnostics import CODES, listed
from nvptx_isel.emulator.checks.practices import PRACTICES
from nvptx_isel.emulator.instructions.table import DECODERS
from nvptx_isel.programs.api import ENTRIES
from nvptx_isel.programs.api.table import is_of_runtime
from nvptx_isel.tables.forms import Form
from nvptx_isel.tables.load import built_in
from nvptx_isel.tables.model import Group, Model
from nvptx_isel.tables.rules import HOLE, Family, Param, Requirement, When, fill, holds, version_text

FOLDER = Path(__file__).parent.parent / "docs" / "reference"
_NOTICE = "<!-- Written by tools/generate_reference.py. Change the tables or the code, then run it. -->"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---" for _ in header], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def _when(when: When) -> str:
    return " and ".join(f"`{key}` is {listed(values, 'or')}" for key, values in when.items())


def _parameter(param: Param) -> list[str]:
    values = f"an immediate: {param.choices()}" if param.values else ""
    count = f"{param.repeat} of them" if param.repeat else ""
    values = "a constant" if param.is_constant else values
    return [f"`{param.name}`", _code(param.types), values or count, _when(param.when)]


def _need(row: Requirement) -> str:
    return f"`{row.feature.name}`, from PTX {version_text(row.ptx)}" if row.ptx else f"`{row.feature.name}`"


def _family(model: Model, family: Family) -> Iterator[str]:
    pattern = family.pattern
    every = (
        s for form in range(len(family.forms)) for s in model.group_of(family).signatures_of(family, form)
    )
    signatures = [signature for signature in every if not signature.refusal(signature.facts)]
    forms = [model.form(signature, choice) for signature in signatures for choice in signature.domain()]
    yield f"## {family.about[0].upper()}{family.about[1:]}" if " " in family.about else f"## {family.about}"
    yield f"Table key `{family.key}`. Signatures: {len(signatures)}. Forms: {len(forms)}."
    yield f"```\n{family.name}\n{pattern.opcode} {pattern.operands};\n```"
    params = (param for param in family.params if any(holds(param.when, axes) for axes in family.forms))
    if rows_of_params := list(map(_parameter, params)):
        yield _table(["Operand", "Type", "Values", "Present when"], rows_of_params)
    holes = {
        hole: dict.fromkeys(form.words.get(hole, "") for form in forms)
        for hole in HOLE.findall(pattern.opcode)
    }
    if holes:
        rows = (
            [f"`{{{hole}}}`", _code(filter(None, words)) + (" or nothing" if "" in words else "")]
            for hole, words in holes.items()
        )
        yield _table(["In the opcode", "Stands for"], rows)
    if pattern.requires:
        yield _table(
            ["Needs", "When"], ([_need(row), _when(row.when) or "always"] for row in pattern.requires)
        )
    for refusal in family.refuse:
        values = {key: listed(values, "or") for key, values in refusal.when.items()}
        yield f"Refused when {_when(refusal.when)}: {fill(refusal.why, values)}."
    names = "\n".join(dict.fromkeys(signature.name for signature in signatures))
    yield f"<details><summary>Names</summary>\n\n```\n{names}\n```\n\n</details>"


def _intrinsics(model: Model) -> Iterator[str]:
    yield "# Intrinsics"
    yield (
        "Each section of these pages is a family: the pattern of its names, the pattern of its "
        "instructions, and its "
        "operands in call order. `nvptx-isel --describe NAME` shows one signature with its forms. "
        "[Targets](targets.md) says where each feature is available."
    )
    rows = (
        [
            f"[{name}](intrinsics/{name}.md)",
            listed(list(dict.fromkeys(f.about for f in group.families.values()))[:4]),
        ]
        for name, group in _groups(model).items()
    )
    yield _table(["Page", "Starts with"], rows)


def _groups(model: Model) -> dict[str, Group]:
    return {"copies": model.main, **{name: model.group(name) for name in model.index.files}}


def _group(name: str, group: Group, model: Model) -> Iterator[str]:
    yield f"# Intrinsics: {name}"
    for family in group.families.values():
        yield from _family(model, family)


def _targets(model: Model) -> Iterator[str]:
    yield "# Targets"
    yield (
        "Each target takes PTX from the version beside it, and has a feature from that or from the "
        "version in brackets."
    )
    targets = list_targets()
    yield ", ".join(f"`{target.name}` {target.ptx_version}" for target in targets) + "."

    def having(feature: str) -> str:
        found = ((target, target.features.get(feature)) for target in targets)
        return ", ".join(t.name if v == t.ptx_version else f"{t.name} ({v})" for t, v in found if v)

    yield _table(
        ["Feature", "Covers", "Targets"],
        ([f"`{name}`", f.about, having(name)] for name, f in model.features.items()),
    )


def _diagnostics(model: Model) -> Iterator[str]:
    yield "# Diagnostic codes"
    yield "A code keeps its meaning in every later release; the wording of a message may change."
    yield _table(["Code", "Severity", "Meaning"], ([f"`{code}`", *about] for code, about in CODES.items()))
    yield "## The rules behind the warnings"
    yield (
        "[Hazards](../hazards.md) says how they are checked. [The copy protocol](../protocol.md) has "
        "the other rules."
    )
    rows = (
        [
            f"`{row.check}`",
            _code(row.operands),
            _when(row.when),
            fill(row.why, {str(row.limit): f"`{row.limit}`"}),
        ]
        for row in model.hazards
    )
    yield _table(["Code", "Operands", "When", "Rule"], rows)


def _shown(form: Form) -> str:
    """A `mov` says nothing without its special register."""
    return (
        " ".join(statement(form, lambda slot: "d").split()) if form.opcode.startswith("mov") else form.opcode
    )


def _emulator(model: Model) -> Iterator[str]:
    judge, whole, others, forms = Judge(), list[str](), list[list[str]](), 0
    for family in (one for group in _groups(model).values() for one in group.families.values()):
        verdicts = [(_shown(form), judge.refusal(form)) for form in forms_of(model, family)]
        refused = [opcode for opcode, refusal in verdicts if refusal]
        forms += len(verdicts) - len(refused)
        if refused:
            share = f"{len(verdicts) - len(refused)} of {len(verdicts)}"
            others.append([f"`{family.key}`", family.about, share, f"`{min(refused, key=len)}`"])
        else:
            whole.append(family.key)
    yield "# What the emulator runs"
    yield f"{forms:,} forms of the [tables](intrinsics.md) run."
    yield "Any other instruction is `run-unsupported` when a thread reaches it."
    yield f"## The {len(others)} families that do not run in full"
    yield _table(["Family", "What it is", "Forms that run", "One that does not"], others)
    yield f"## The {len(whole)} families that do"
    yield _code(whole) + "."
    yield "## Instructions"
    yield "An opcode that runs starts with one of these. Textures and `multimem` are not among them."
    yield _code(sorted(DECODERS)) + "."


def _practices(model: Model) -> Iterator[str]:
    rows = [[row.about, row.shipped_by, row.level, f"`{row.rule}`", row.edge] for row in PRACTICES.values()]
    yield "# Practices"
    yield (
        "The ISA forbids these or leaves them open, and working kernels do them. "
        "[Checks](../checks.md) has the levels."
    )
    yield _table(["Practice", "Seen in", "Level", "Rule", "Still an error if"], rows)


def _cuda(model: Model) -> Iterator[str]:
    names = sorted(name for name in ENTRIES if not name.startswith("__"))
    yield "# The entry points of CUDA that run"
    yield (
        "Each also has its form for a default stream per thread. A call of any other ends the program, "
        "and names it."
    )
    yield "## The runtime"
    yield _code([name for name in names if is_of_runtime(name)]) + "."
    yield "## The driver"
    yield _code([name for name in names if not is_of_runtime(name)]) + "."
    yield "`cuGetExportTable` always refuses."


def pages() -> dict[Path, str]:
    writers: dict[str, Callable[[Model], Iterator[str]]] = {
        "intrinsics.md": _intrinsics,
        "targets.md": _targets,
        "diagnostics.md": _diagnostics,
        "emulator.md": _emulator,
        "practices.md": _practices,
        "cuda.md": _cuda,
        **{
            f"intrinsics/{name}.md": partial(_group, name, group)
            for name, group in _groups(built_in()).items()
        },
    }
    return {
        FOLDER / name: "\n\n".join([_NOTICE, *write(built_in())]) + "\n" for name, write in writers.items()
    }


if __name__ == "__main__":
    (FOLDER / "intrinsics").mkdir(parents=True, exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
