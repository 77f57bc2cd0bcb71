"""Turn TOML rows into rules. Unknown keys and wrong types are errors."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod

from ..diagnostics import CODES, did_you_mean
from ..limits import MAX_COUNT, MAX_FORMS
from .node import Node
from .rules import (
    HOLE,
    Family,
    Feature,
    Hazard,
    Keep,
    Legacy,
    Param,
    Pattern,
    Refusal,
    Requirement,
    Respelling,
    Spelling,
    Target,
    TargetSet,
    Trailing,
    fill,
    spelled,
)

_TYPE = r"i(1|16|32|64|128)|half|bfloat|float|double|<2 x (half|bfloat|i16)>|ptr( addrspace\([1-9]\d{0,2}\))?"
_POINTER = r"ptr( addrspace\([1-9]\d{0,2}\))?"
_WORD = r"[A-Za-z_]\w*", "a name such as flag_ch"
_INTRINSIC = r"llvm\.([\w.]|\{\w+\})+", "a name such as llvm.nvvm.name.{axis}"
_NOT_HAZARDS = "data-layout", "llvm-warning"


def _type(node: Node) -> str:
    return node.text(_TYPE, 'a type that fits a register, such as "i32" or "ptr addrspace(3)"')


def _rows(node: Node, shared: dict[str, Node], what: str) -> Iterator[Node]:
    """The rows of an array, in which a string stands for the rows of a shared array."""
    for item in node.items():
        yield from item.pick(shared, what).items() if isinstance(item.value, str) else [item]


def _product(node: Node, axes: Mapping[str, Sequence[str]]) -> Iterator[dict[str, str]]:
    if prod(map(len, axes.values())) > MAX_FORMS:
        raise node.error(f"has more than the limit of {MAX_FORMS} forms")
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def read_spelling(tables: Mapping[str, Node]) -> dict[str, dict[str, str]]:
    return {key: table.mapping() for key, table in tables.items()}


def read_family(key: str, node: Node, shared: Mapping[str, dict[str, Node]], spell: Spelling) -> Family:
    node.only("about", "name", "forms", "spell", "params", "returns", "legacy", "refuse")
    name = node.get("name").text(*_INTRINSIC)
    forms: list[dict[str, str]] = []
    for row in _rows(node.get("forms", [{}]), shared["forms"], "shared array of forms"):
        forms += _product(row, {axis: values.facts() for axis, values in row.entries()})
        if len(forms) > MAX_FORMS:
            raise row.error(f"has more than the limit of {MAX_FORMS} forms")
    params = _rows(node.get("params", []), shared["params"], "shared array of params")
    returns = node.get("returns", [])
    return Family(
        key=key,
        about=node.get("about", key).text(),
        name=name,
        forms=tuple(forms),
        spell={**spell, **read_spelling(dict(node.get("spell", {}).entries()))},
        params=tuple(map(_read_param, params)),
        returns=tuple(map(_type, [returns] if isinstance(returns.value, str) else returns.items())),
        legacy=tuple(_read_legacy(row, name) for row in node.get("legacy", []).items()),
        refuse=tuple(map(_read_refusal, node.get("refuse", []).items())),
        origin=node.origin,
    )


def _read_param(node: Node) -> Param:
    node.only("name", "type", "overload", "count", "range", "labels", "when")
    overloaded = "overload" in node
    if overloaded and ("type" in node or "range" in node or not node.get("overload").items()):
        raise node.error("overload lists at least one type, and goes without type and range")
    types = tuple(map(_type, node.get("overload").items() if overloaded else [node.get("type")]))
    count: int | str | None = None
    if "count" in node:
        given = node.get("count")
        is_number = type(given.value) is int and 0 <= given.expect(int) <= MAX_COUNT
        expected = f'a number up to {MAX_COUNT} or an axis, as in "rank-1"'
        count = given.expect(int) if is_number else given.text(r"[A-Za-z_]\w*([-+]\d{1,3})?", expected)
    values = None
    if "range" in node:
        ends = [end.expect(int) for end in node.get("range").items()]
        if len(ends) != 2 or not 0 <= ends[0] < ends[1] <= MAX_FORMS:
            raise node.get("range").error(f"must be [low, high] with 0 <= low < high <= {MAX_FORMS}")
        if count is not None or types[0][0] != "i" or ends[1] > 2 ** max(1, int(types[0][1:]) - 1):
            raise node.get("range").error("needs one integer operand that is wide enough")
        values = range(*ends)
    labels = tuple(label.text(r"[\w:.]+", "a word") for label in node.get("labels", []).items())
    if labels and len(labels) != len(values or ()):
        raise node.get("labels").error("must have one label for each value of range")
    return Param(
        node.get("name").text(*_WORD), types, overloaded, count, values, labels, node.when(), node.origin
    )


def _read_legacy(node: Node, family_name: str) -> Legacy:
    node.only("name", "missing", "cast", "native", "when")
    return Legacy(
        name=node.get("name", family_name).text(*_INTRINSIC),
        missing=node.get("missing", []).texts(),
        cast={name: old.text(_POINTER, "a pointer type") for name, old in node.get("cast", {}).entries()},
        native=node.get("native", False).expect(bool),
        when=node.when(),
        origin=node.origin,
    )


def _read_refusal(node: Node) -> Refusal:
    node.only("when", "why", "help")
    return Refusal(node.get("why").text(), node.get("help", "").text(), node.when(), node.origin)


def read_respelling(node: Node) -> Iterator[tuple[str, Respelling]]:
    node.only("new", "old", "vary", "arity", "adds", "last")
    new = node.get("new").text(*_INTRINSIC)
    old = node.get("old", new).text(*_INTRINSIC)
    vary = {
        key: values.mapping() if isinstance(values.value, dict) else {text: text for text in values.texts()}
        for key, values in node.get("vary", {}).entries()
    }
    last = None
    if "last" in node:
        row = node.get("last").only("name", "type", "values")
        last = Trailing(row.get("name").text(*_WORD), _type(row.get("type")), row.get("values").facts())
    if unknown := {*HOLE.findall(new), *HOLE.findall(old)} - {*vary, *["last"] * bool(last)}:
        raise node.error(f"vary has no {min(unknown)}")
    arity, adds = node.get("arity").expect(int), node.get("adds", []).texts()
    if arity < bool(last):
        raise node.get("arity").error("is too small")
    for facts in _product(node, {key: list(values) for key, values in vary.items()}):
        name = fill(new, facts)
        old_name = fill(old, {**spelled(facts, vary), "last": "{last}"})
        yield name, Respelling(old_name, arity + sum(text in name for text in adds), last)


def read_target(name: str, node: Node) -> Target:
    node.only("ptx", "compile_as")
    parts = re.fullmatch(r"sm_(\d{2,4})([af]?)", name, re.A)
    if not parts:
        raise node.error("a target's name looks like sm_90, sm_100a or sm_100f")
    stand_in = node.get("compile_as", name).text(r"sm_\d+[af]?", "a target that LLVM 22 knows")
    return Target(name, int(parts[1]), parts[2], node.get("ptx").version(), stand_in)


def _read_target_set(node: Node, targets: dict[str, Target]) -> TargetSet:
    node.only("min_sm", "max_sm", "family", "targets", "ptx")
    return TargetSet(
        min_sm=node.get("min_sm", 0).expect(int),
        max_sm=node.get("max_sm", 9999).expect(int),
        family=tuple(item.expect(int) for item in node.get("family", []).items()),
        targets=tuple(item.pick(targets, "target").name for item in node.get("targets", []).items()),
        ptx=node.get("ptx").version() if "ptx" in node else 0,
    )


def read_feature(name: str, node: Node, targets: dict[str, Target]) -> Feature:
    node.only("about", "on")
    rows = tuple(_read_target_set(row, targets) for row in node.get("on").items())
    if not any(row.has(target) for row in rows for target in targets.values()):
        raise node.get("on").error("matches no target")
    return Feature(name, node.get("about", name).text(), rows)


def read_pattern(
    node: Node, shared: Mapping[str, dict[str, Node]], spell: Spelling, features: dict[str, Feature]
) -> Pattern:
    node.only(
        "opcode", "separator", "operands", "spell", "gate", "keep", "literal", "requires", "alternative"
    )
    gates = {**shared["gate"], **dict(node.get("gate", {}).entries())}
    requires = _rows(node.get("requires", []), shared["requires"], "shared array of requirements")
    keep = [row.only("operand", "when") for row in node.get("keep", []).items()]
    return Pattern(
        opcode=node.get("opcode").text(r"[ -~]+", "printable ASCII"),
        separator=node.get("separator", " ").text(r"[ \t]+", "spaces or tabs"),
        operands=node.get("operands", "").text(r"[\w\[\]{}, ]*", "names, commas, [] and {}"),
        spell={**spell, **read_spelling(dict(node.get("spell", {}).entries()))},
        gate={operand: flag.text(*_WORD) for operand, flag in gates.items()},
        keep=tuple(Keep(row.get("operand").text(), row.when(), row.origin) for row in keep),
        literal=node.get("literal", []).texts(),
        requires=tuple(_read_requirement(row, features) for row in requires),
        alternative=node.get("alternative", "").text(),
        origin=node.origin,
    )


def _read_requirement(node: Node, features: dict[str, Feature]) -> Requirement:
    node.only("feature", "what", "operand", "when")
    when = node.when()
    operand = node.get("operand", next(iter(when), "")).text()
    feature = node.get("feature").pick(features, "feature")
    return Requirement(feature, node.get("what", "").text(), operand, when, node.origin)


def read_hazard(node: Node, targets: dict[str, Target]) -> Hazard:
    node.only("check", "operands", "limit", "why", "except_on", "when")
    checks = [
        code for code, (severity, _) in CODES.items() if severity == "warning" and code not in _NOT_HAZARDS
    ]
    check = node.get("check").text()
    if check not in checks:
        raise node.get("check").error(f"there is no check {check!r}", did_you_mean(check, checks))
    limit = node.get("limit", None if check in ("misaligned", "copy-size", "operand-range") else 1)
    if (
        check == "misaligned"
        and isinstance(limit.value, int)
        and limit.value not in [1 << n for n in range(31)]
    ):
        raise limit.error("must be a power of two")
    if type(limit.value) is int and limit.expect(int) < 1:
        raise limit.error("must be positive")
    return Hazard(
        check=check,
        operands=node.get("operands").texts(),
        limit=limit.expect(int) if type(limit.value) is int else limit.text(*_WORD),
        why=node.get("why").text(),
        except_on=tuple(_read_target_set(row, targets) for row in node.get("except_on", []).items()),
        when=node.when(),
        origin=node.origin,
    )
