"""Write the pages of docs/reference/ from the tables and the code.

python tools/generate_reference.py
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from nvptx_isel import list_targets
from nvptx_isel.diagnostics import CODES, listed
from nvptx_isel.tables.load import built_in
from nvptx_isel.tables.model import Model
from nvptx_isel.tables.rules import HOLE, Family, Param, When, fill, holds

FOLDER = Path(__file__).parent.parent / "docs" / "reference"
_NOTICE = "<!-- Written by tools/generate_reference.py. Change the tables or the code, then run it. -->"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def _when(when: When) -> str:
    return " and ".join(f"`{key}` is {listed(values, 'or')}" for key, values in when.items())


def _parameter(param: Param) -> list[str]:
    values = f"an immediate: {param.choices()}" if param.values else ""
    count = f"{param.repeat} of them" if param.repeat else ""
    return [f"`{param.name}`", _code(param.types), values or count, _when(param.when)]


def _family(model: Model, family: Family) -> Iterator[str]:
    pattern = model.patterns[family.key]
    signatures = [signature for signature in model.signatures() if signature.family is family]
    forms = [model.form(signature, choice) for signature in signatures for choice in signature.domain()]
    yield f"## {family.about[0].upper()}{family.about[1:]}" if " " in family.about else f"## {family.about}"
    yield f"Table key `{family.key}`. Signatures: {len(signatures)}. Forms: {len(forms)}."
    yield f"```\n{family.name}\n{pattern.opcode} {pattern.operands};\n```"
    params = (param for param in family.params if any(holds(param.when, axes) for axes in family.forms))
    yield _table(["Operand", "Type", "Values", "Present when"], map(_parameter, params))
    holes = {
        hole: dict.fromkeys(form.words.get(hole, "") for form in forms)
        for hole in HOLE.findall(pattern.opcode)
    }
    if holes:
        rows = (
            [f"`{{{hole}}}`", _code(filter(None, words)) + " or nothing" * ("" in words)]
            for hole, words in holes.items()
        )
        yield _table(["In the opcode", "Stands for"], rows)
    yield _table(
        ["Needs", "When"],
        ([f"`{row.feature.name}`", _when(row.when) or "always"] for row in pattern.requires),
    )
    for refusal in family.refuse:
        values = {key: listed(values, "or") for key, values in refusal.when.items()}
        yield f"Refused when {_when(refusal.when)}: {fill(refusal.why, values)}."
    names = "\n".join(signature.name for signature in signatures)
    yield f"<details><summary>Names</summary>\n\n```\n{names}\n```\n\n</details>"


def _intrinsics(model: Model) -> Iterator[str]:
    yield "# Intrinsics"
    yield (
        "Each section is a family: the pattern of its names, the pattern of its instructions, and its "
        "operands in call order. `nvptx-isel --describe NAME` shows one signature with its forms. "
        "[Targets](targets.md) says where each feature is available."
    )
    for family in model.families.values():
        yield from _family(model, family)


def _targets(model: Model) -> Iterator[str]:
    yield "# Targets"
    yield (
        "The PTX column is the lowest version that the target takes. Every other cell is the lowest "
        "version at which the target has the feature."
    )
    rows = (
        [f"`{target.name}`", target.ptx_version, *(target.features.get(name, "-") for name in model.features)]
        for target in list_targets()
    )
    yield _table(["Target", "PTX", *model.features], rows)
    yield _table(
        ["Feature", "Covers"], ([f"`{name}`", feature.about] for name, feature in model.features.items())
    )


def _diagnostics(model: Model) -> Iterator[str]:
    yield "# Diagnostic codes"
    yield "A code keeps its meaning in every later release; the wording of a message may change."
    yield _table(["Code", "Severity", "Meaning"], ([f"`{code}`", *about] for code, about in CODES.items()))
    yield "## The rules behind the warnings"
    yield "[Hazards](../hazards.md) says how they are checked."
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


def pages() -> dict[Path, str]:
    writers = {"intrinsics.md": _intrinsics, "targets.md": _targets, "diagnostics.md": _diagnostics}
    return {
        FOLDER / name: "\n\n".join([_NOTICE, *write(built_in())]) + "\n" for name, write in writers.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
