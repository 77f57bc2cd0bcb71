"""Turn TOML rows into rules. Unknown keys and wrong types are errors."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod

from ..diagnostics import did_you_mean, listed
from ..limits import MAX_COUNT, MAX_FORMS
from .node import Node
from .rules import (
    HOLE,
    POINTER_TYPE,
    RESULT,
    TYPE,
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
    Via,
    fill,
    spelled,
)

_TYPE_OR_HOLES = rf"{TYPE}|[ -~]*\{{[\w*]+\}}[ -~]*"
_WORD = r"[A-Za-z_]\w*", "a name such as flag_ch"
_INTRINSIC = r"llvm\.([\w.]|\{\w+\})+", "a name such as llvm.nvvm.name.{axis}"
_IN_ORDER = "*"
"""Stands for the operands of a pattern that lists none, until its family is known."""
EFFECTS = "memory", "read", "pure", "convergent"
HAZARDS = (
    "misaligned",
    "tensor-map-space",
    "copy-size",
    "operand-range",
    "override-coordinate",
    "negative-coordinate",
    "multicast-mask",
    "barrier-layout",
    "slow-cluster-load",
    "slow-multicast",
)

Shared = Mapping[str, dict[str, Node]]
"""The top-level tables that a row can use, by section."""


def _type(node: Node) -> str:
    return node.text(_TYPE_OR_HOLES, 'a type that fits a register, such as "i32" or "ptr addrspace(3)"')


def _rows(node: Node, shared: dict[str, Node]) -> Iterator[Node]:
    """The rows of an array, in which a string stands for the rows of a shared array, or is a short row."""
    for item in node.items():
        if isinstance(item.value, str) and item.value in shared:
            yield from shared[item.value].items()
        else:
            yield item


def _product(node: Node, axes: Mapping[str, Sequence[str]]) -> Iterator[dict[str, str]]:
    if prod(map(len, axes.values())) > MAX_FORMS:
        raise node.error(f"has more than the limit of {MAX_FORMS} forms")
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def read_family(key: str, node: Node, shared: Shared, pattern: Pattern, group: str) -> Family:
    node.only("about", "name", "forms", "spell", "params", "returns", "legacy", "refuse", "types")
    name = node.get("name").text(*_INTRINSIC)
    forms: list[dict[str, str]] = []
    for row in _rows(node.get("forms", [{}]), shared["forms"]):
        if isinstance(row.value, str):
            row.pick(shared["forms"], "shared array of forms")
        forms += _product(row, {axis: values.facts() for axis, values in row.entries()})
        if len(forms) > MAX_FORMS:
            raise row.error(f"has more than the limit of {MAX_FORMS} forms")
    params = tuple(map(_read_param, _rows(node.get("params", []), shared["params"])))
    returns = node.get("returns", [])
    results = tuple(map(_read_result, [returns] if isinstance(returns.value, str) else returns.items()))
    if pattern.operands == _IN_ORDER:
        names = dict.fromkeys(param.name for param in [*results, *params] if not param.values)
        pattern = pattern._replace(operands=", ".join(names))
    return Family(
        key=key,
        about=node.get("about", key).text(),
        name=name,
        forms=tuple(forms),
        spell=_own_and_shared(node, shared, "spell"),
        params=params,
        returns=results,
        types=_own_and_shared(node, shared, "types"),
        legacy=tuple(_read_legacy(row, name) for row in node.get("legacy", []).items()),
        refuse=tuple(map(_read_refusal, node.get("refuse", []).items())),
        pattern=pattern,
        group=group,
        origin=node.origin,
    )


def _own_and_shared(node: Node, shared: Shared, section: str) -> Spelling:
    tables = {**shared[section], **dict(node.get(section, {}).entries())}
    return {key: table.mapping() for key, table in tables.items()}


def _read_result(node: Node) -> Param:
    """`float[4]` is four results."""
    if isinstance(node.value, dict):
        return _read_param(node.holding({"name": RESULT, **node.value}))
    counted = re.fullmatch(r"(.+)\[(.+)\]", node.text())
    if counted:
        return _read_param(node.holding({"name": RESULT, "type": counted[1], "count": counted[2]}))
    return Param(RESULT, (_type(node),), False, None, None, (), {}, node.origin)


def _read_param(node: Node) -> Param:
    if isinstance(node.value, str):
        short = re.fullmatch(r"(.+) (\w+)(?:\[(.+)\])?", node.value)
        if not short:
            raise node.error(f"{node.value!r} is neither a shared array of params nor a type and a name")
        row = {"type": short[1], "name": short[2]}
        node = node.holding({**row, "count": short[3]} if short[3] else row)
    keys = "name", "type", "overload", "count", "range", "labels", "when", "constant", "spread", "step"
    node.only(*keys, "within")
    overloaded = "overload" in node
    if overloaded and ("type" in node or "range" in node or not node.get("overload").items()):
        raise node.error("overload lists at least one type, and goes without type and range")
    types = tuple(map(_type, node.get("overload").items() if overloaded else [node.get("type")]))
    count = _read_count(node.get("count")) if "count" in node else None
    values = _read_range(node, types[0], count) if "range" in node else None
    labels = tuple(label.text(r"[\w:.]+", "a word") for label in node.get("labels", []).items())
    if labels and len(labels) != len(values or ()):
        raise node.get("labels").error("must have one label for each value of range")
    return Param(
        name=node.get("name").text(*_WORD),
        types=types,
        overloaded=overloaded,
        repeat=count,
        values=values,
        labels=labels,
        when=node.when(),
        origin=node.origin,
        is_constant=node.get("constant", False).expect(bool),
        is_spread=node.get("spread", False).expect(bool),
        within=_read_within(node) if "within" in node else None,
    )


def _read_count(node: Node) -> int | str:
    if type(node.value) is int and 0 <= node.expect(int) <= MAX_COUNT:
        return node.expect(int)
    form = r"\w+(\*\w+)*([-+]\d{1,3})?"
    return node.text(form, f'a number up to {MAX_COUNT} or an axis, as in "rank-1"')


def _read_range(node: Node, type_: str, count: int | str | None) -> range:
    ends = [end.expect(int) for end in node.get("range").items()]
    if len(ends) != 2 or not 0 <= ends[0] < ends[1] <= MAX_FORMS:
        raise node.get("range").error(f"must be [low, high] with 0 <= low < high <= {MAX_FORMS}")
    if count is not None or not re.fullmatch(r"i\d+", type_) or ends[1] > 2 ** max(1, int(type_[1:]) - 1):
        raise node.get("range").error("needs one integer operand that is wide enough")
    return range(ends[0], ends[1], _read_step(node))


def _read_within(node: Node) -> range:
    ends = [end.expect(int) for end in node.get("within").items()]
    if len(ends) != 2 or not 0 <= ends[0] < ends[1] <= 2**32 or "range" in node:
        raise node.get("within").error("must be [low, high] with 0 <= low < high <= 2^32, without range")
    return range(ends[0], ends[1], _read_step(node))


def _read_step(node: Node) -> int:
    step = node.get("step", 1)
    if step.expect(int) < 1:
        raise step.error("must be positive")
    return step.expect(int)


def _read_legacy(node: Node, family_name: str) -> Legacy:
    node.only("name", "missing", "cast", "native", "when", "respell", "was")
    respell = node.get("respell", False).expect(bool)
    native = respell or node.get("native", False).expect(bool)
    if "was" in node and (respell or not native):
        raise node.get("was").error("goes with native, and without respell")
    return Legacy(
        name=node.get("name", family_name).text(*_INTRINSIC),
        missing=node.get("missing", []).texts(),
        cast={name: old.text(POINTER_TYPE, "a pointer type") for name, old in node.get("cast", {}).entries()},
        native=native,
        respell=respell,
        was=node.get("was", {}).mapping(),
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
    holes = {*vary, "last"} if last else set(vary)
    if unknown := {*HOLE.findall(new), *HOLE.findall(old)} - holes:
        raise node.error(f"vary has no {min(unknown)}")
    arity, adds = node.get("arity").expect(int), node.get("adds", []).texts()
    if arity < (1 if last else 0):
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


def read_pattern(node: Node, shared: Shared, features: dict[str, Feature]) -> Pattern:
    keys = "opcode", "separator", "operands", "spell", "gate", "keep", "literal", "requires", "alternative"
    node.only(*keys, "effects", "via", "native", "new", "largest")
    gates = {**shared["gate"], **dict(node.get("gate", {}).entries())}
    requires = _rows(node.get("requires", []), shared["requires"])
    keep = [row.only("operand", "when") for row in node.get("keep", []).items()]
    via = [row.only("operand", "register", "when") for row in node.get("via", []).items()]
    operands = _IN_ORDER
    if "operands" in node:
        form = r"([\w\[\]{}, |]|'[ -&(-~]*')*"
        operands = node.get("operands").text(form, "names, commas, [] and {}")
    return Pattern(
        opcode=node.get("opcode").text(r"[ -~]+", "printable ASCII"),
        separator=node.get("separator", " \t").text(r"[ \t]+", "spaces or tabs"),
        operands=operands,
        spell=_own_and_shared(node, shared, "spell"),
        gate={operand: flag.text(*_WORD) for operand, flag in gates.items()},
        keep=tuple(Keep(row.get("operand").text(), row.when(), row.origin) for row in keep),
        literal=node.get("literal", []).texts(),
        largest=node.get("largest", {}).mapping(),
        requires=tuple(read_requirement(row, features) for row in requires),
        alternative=node.get("alternative", "").text(),
        effects=node.get("effects", EFFECTS[0]).text("|".join(EFFECTS), listed(EFFECTS, "or")),
        via=tuple(
            Via(
                row.get("operand").text(),
                row.get("register").text("b8|b128|address", "b8, b128 or address"),
                row.when(),
                row.origin,
            )
            for row in via
        ),
        native=node.get("native", False).expect(bool),
        new=tuple(row.holding({"when": row.value}).when() for row in node.get("new", []).items()),
        origin=node.origin,
    )


def read_requirement(node: Node, features: dict[str, Feature]) -> Requirement:
    """`sm80 7.4` is a feature and a version."""
    if isinstance(node.value, str):
        node = node.holding(dict(zip(["feature", "ptx"], node.value.split(" ", 1), strict=False)))
    node.only("feature", "what", "operand", "when", "ptx")
    when = node.when()
    operand = node.get("operand", next(iter(when), "")).text()
    feature = node.get("feature").pick(features, "feature")
    ptx = node.get("ptx").version() if "ptx" in node else 0
    return Requirement(feature, node.get("what", "").text(), operand, when, node.origin, ptx)


def read_hazard(node: Node, targets: dict[str, Target]) -> Hazard:
    node.only("check", "operands", "limit", "why", "except_on", "when")
    check = node.get("check").text()
    if check not in HAZARDS:
        raise node.get("check").error(f"there is no check {check!r}", did_you_mean(check, HAZARDS))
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
