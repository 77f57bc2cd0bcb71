"""Intrinsics that only the NVVM IR specification has, as numba-cuda emits them. Each becomes LLVM's own."""

import re
from collections.abc import Callable

from ...diagnostics import CompileError, listed
from ...ir.emitter import Emitter, Names
from ...ir.instructions import Call
from ...ir.module import Module
from ...ir.source import Edit
from ...ir.types import FLOAT, I1, I32, VOID, FloatType, StructType, Type, VectorType
from ...ir.values import Value, zero
from ..analysis.calls import called_name

_PAIR = StructType([I32, I1])
_HALVES = VectorType(2, FloatType("half"))
_NVVM = "@llvm.nvvm."
_SHUFFLES = {0: "idx", 1: "up", 2: "down", 3: "bfly"}
_VOTES = {0: "all", 1: "any", 2: "uni", 3: "ballot"}
_MEMBARS = {0: "membar.gl", 1: "membar.cta", 2: "membar.sys", 4: "fence.sc.cluster"}
_CLUSTER_BARRIERS = {0: "arrive", 1: "wait", 16: "arrive.relaxed"}
_LAYOUTS = {0: "row", 1: "col"}
_PAIRS_OF_LAYOUTS = {0: "row.row", 1: "row.col", 2: "col.row", 3: "col.col"}
_ACCUMULATORS = {"f16": (_HALVES, 4), "f32": (FLOAT, 8)}
"""The type and the count of a fragment's registers."""


class _Translation:
    """Of one call."""

    def __init__(self, module: Module, call: Call, emit: Emitter) -> None:
        self.module = module
        self.call = call
        self.emit = emit

    def operands(self, *types: str) -> tuple[Value, ...]:
        """`ptr` stands for a pointer of any address space."""
        given = tuple("ptr" if one.type.space is not None else one.type for one in self.call.operands)
        if given != types:
            message = f"{called_name(self.call.callee)} takes ({', '.join(types)})"
            raise CompileError(self.module.report("signature", message, self.call.callee_span))
        return self.call.operands

    def choice(self, position: int, choices: dict[int, str]) -> str:
        number = self.call.operands[position].integer
        if number is not None and number in choices:
            return choices[number]
        code = "not-constant" if number is None else "immediate-range"
        message = f"this operand must be the constant {listed(map(str, choices), 'or')}"
        raise CompileError(self.module.report(code, message, self.call.argument_places()[position].whole))

    def by_mode(self, modes: dict[int, str], compute: Callable[[str], Value]) -> Value:
        """The mode is the second operand. All lanes give the same, so where it is unknown they run each."""
        mode = self.call.operands[1]
        if mode.integer is not None:
            return compute(self.choice(1, modes))
        result = zero(_PAIR)
        for number, name in modes.items():
            result = self.emit.select(self.emit.compare("eq", mode, number), compute(name), result)
        return result

    def fragment(self, callee: str, register: Type, count: int, *arguments: Value) -> Value:
        """The result of a `wmma` intrinsic, with a word in place of each pair of halves."""
        registers = self.emit.call(StructType([register] * count), callee, *arguments)
        members = [self.emit.define(register, f"extractvalue {registers}, {n}") for n in range(count)]
        return self.returned([self.emit.cast("bitcast", one, _word(register)) for one in members])

    def returned(self, members: list[Value]) -> Value:
        """As the call's own type, which may be a named struct."""
        wanted = StructType([member.type for member in members])
        if self.module.body_of(self.call.type) != wanted:
            message = f"{called_name(self.call.callee)} returns {wanted}"
            raise CompileError(self.module.report("signature", message, self.call.type_span))
        return self.emit.struct(self.call.type, members)

    def pair(self, pair: Value) -> Value:
        members = enumerate(_PAIR.members)
        return self.returned([self.emit.define(type_, f"extractvalue {pair}, {n}") for n, type_ in members])

    def do(self, callee: str, *arguments: Value) -> None:
        self.emit.do(f"call {VOID} {callee}({', '.join(map(str, arguments))})")

    def registers(self, words: list[Value], register: Type) -> list[Value]:
        return [self.emit.cast("bitcast", word, register) for word in words]


def _word(register: Type) -> Type:
    return I32 if register == _HALVES else register


def _shuffle(one: _Translation) -> Value:
    mask, _, *rest = one.operands(*[I32] * 5)

    def shuffle(mode: str) -> Value:
        return one.emit.call(_PAIR, f"{_NVVM}shfl.sync.{mode}.i32p", mask, *rest)

    return one.pair(one.by_mode(_SHUFFLES, shuffle))


def _vote(one: _Translation) -> Value:
    mask, _, predicate = one.operands(I32, I32, I1)

    def vote(mode: str) -> Value:
        answer = one.emit.call(I32 if mode == "ballot" else I1, f"{_NVVM}vote.{mode}.sync", mask, predicate)
        return one.emit.struct(_PAIR, [answer, zero(I1)] if mode == "ballot" else [zero(I32), answer])

    return one.pair(one.by_mode(_VOTES, vote))


def _match_all(one: _Translation, type_: str) -> Value:
    return one.pair(one.emit.call(_PAIR, f"{_NVVM}match.all.sync.{type_}p", *one.operands(I32, type_)))


def _membar(one: _Translation) -> None:
    one.operands(I32)
    one.do(_NVVM + one.choice(0, _MEMBARS))


def _cluster_barrier(one: _Translation) -> None:
    one.operands(I32)
    one.do(f"{_NVVM}barrier.cluster.{one.choice(0, _CLUSTER_BARRIERS)}")


def _load(one: _Translation, shape: str, part: str, accumulator: str | None) -> Value:
    pointer, stride, _ = one.operands("ptr", I32, I32)
    register, count = _ACCUMULATORS[accumulator] if accumulator else (_HALVES, 8)
    name = f"wmma.{shape}.load.{part[0]}.{one.choice(2, _LAYOUTS)}.stride.{accumulator or 'f16'}"
    return one.fragment(_NVVM + name + pointer.type.suffix, register, count, pointer, stride)


def _store(one: _Translation, shape: str, accumulator: str) -> None:
    register, count = _ACCUMULATORS[accumulator]
    pointer, stride, _, *words = one.operands("ptr", I32, I32, *[_word(register)] * count)
    name = f"wmma.{shape}.store.d.{one.choice(2, _LAYOUTS)}.stride.{accumulator}"
    one.do(_NVVM + name + pointer.type.suffix, pointer, *one.registers(words, register), stride)


def _multiply(one: _Translation, shape: str, d_type: str, c_type: str) -> Value:
    register, count = _ACCUMULATORS[c_type]
    _, _, *words = one.operands(*[I32] * 18, *[_word(register)] * count)
    one.choice(1, {0: "no saturation"})
    name = f"wmma.{shape}.mma.{one.choice(0, _PAIRS_OF_LAYOUTS)}.{d_type}.{c_type}"
    registers = [*one.registers(words[:16], _HALVES), *one.registers(words[16:], register)]
    return one.fragment(_NVVM + name, *_ACCUMULATORS[d_type], *registers)


_MATRIX = r"hmma\.(m16n16k16|m32n8k16|m8n32k16)"
_TRANSLATORS: dict[str, Callable[..., Value | None]] = {
    r"shfl\.sync\.i32": _shuffle,
    r"vote\.sync": _vote,
    r"match\.all\.sync\.(i32|i64)": _match_all,
    r"membar": _membar,
    r"cluster\.barrier": _cluster_barrier,
    rf"{_MATRIX}\.ld\.(a|b|c\.(f16|f32))(?:\.p\w+)?": _load,
    rf"{_MATRIX}\.st\.c\.(f16|f32)(?:\.p\w+)?": _store,
    rf"{_MATRIX}\.mma\.(f16|f32)\.(f16|f32)": _multiply,
}
"""By what follows `llvm.nvvm.`. Each is given the groups of its pattern."""
_STEMS = tuple(
    _NVVM + stem for stem in ("shfl.sync.i32", "vote.sync", "match.all", "membar", "cluster.", "hmma.")
)


def without_nvvm_ir(module: Module) -> Module:
    """Raises `CompileError` for a call that the specification does not allow."""
    names = Names(module, "nvvm")
    edits: list[Edit] = []
    translated = set()
    for _, call in module.calls(*_STEMS):
        for pattern, translate in _TRANSLATORS.items():
            if found := re.fullmatch(pattern, call.callee.removeprefix(_NVVM)):
                emit = Emitter(names)
                edits.append(
                    emit.in_place_of(call, translate(_Translation(module, call, emit), *found.groups()))
                )
                translated.add(call.callee)
    edits += (function.span.replaced("") for function in module.declarations if function.name in translated)
    return module.edited(edits)
