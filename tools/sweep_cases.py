"""The cases of sweep.py. Each is one line of IR that defines `@case`."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from nvptx_isel.ir.parse.values import parse_type
from nvptx_isel.ir.types import I1, I32, Type
from nvptx_isel.ir.values import Value, integer, zero
from nvptx_isel.tables.availability import best_target, working_targets
from nvptx_isel.tables.load import built_in
from nvptx_isel.tables.signatures import Slot


class Case(NamedTuple):
    name: str
    text: str
    declarations: tuple[str, ...] = ()
    cpu: str = ""
    is_math: bool = False
    """Whether it may need libdevice."""


def _types(text: str) -> list[Type]:
    return [parse_type(name.strip()) for name in text.split(",")]


INTEGERS = _types(
    "i1, i4, i8, i16, i24, i32, i43, i64, i96, i128, i256, <2 x i1>, <3 x i1>, <2 x i8>, <4 x i8>, <2 x i16>,"
    "<3 x i16>, <2 x i32>, <3 x i32>, <4 x i32>, <3 x i43>, <2 x i64>, <2 x i128>"
)
FLOATS = _types(
    "half, bfloat, float, double, fp128, x86_fp80, <2 x half>, <3 x half>, <2 x bfloat>, <2 x float>,"
    "<3 x float>, <4 x float>, <4 x half>, <2 x double>"
)
POINTERS = _types(", ".join(["ptr", *(f"ptr addrspace({n})" for n in (1, 2, 3, 4, 5, 6, 7, 9, 101))]))
AGGREGATES = [*_types("[3 x i8], <2 x ptr>"), parse_type("{ i8, double }"), parse_type("{ i1, i24, half }")]
EVERY = [*INTEGERS, *FLOATS, *POINTERS, *AGGREGATES]

# For each family of types, the instructions or intrinsics by their operands. T is the type.
_INTEGER_INTRINSICS = {
    "T": "ctpop bitreverse bswap ssa.copy",
    "T, i1 false": "abs ctlz cttz",
    "T, T": "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat expect clmul",
    "T, T, T": "fshl fshr",
    "T, T, i32 0": "smul.fix umul.fix smul.fix.sat umul.fix.sat sdiv.fix udiv.fix sdiv.fix.sat udiv.fix.sat",
}
_FLOAT_INTRINSICS = {
    "T": "sqrt fabs floor ceil trunc rint nearbyint round roundeven canonicalize arithmetic.fence "
    "exp exp2 exp10 log log2 log10 sin cos tan asin acos atan sinh cosh tanh",
    "T, T": "minnum maxnum minimum maximum minimumnum maximumnum copysign pow atan2",
    "T, T, T": "fma fmuladd",
}
_OPERATIONS = (
    "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat",
    "xchg fadd fsub fmax fmin fmaximum fminimum",
)
_PLAIN = [
    "call void @llvm.trap()",
    "call void @llvm.debugtrap()",
    "call void @llvm.ubsantrap(i8 1)",
    "call void @llvm.donothing()",
    "call void @llvm.sideeffect()",
    "call void @llvm.assume(i1 true)",
    "call void @llvm.prefetch.p0(ptr %p, i32 0, i32 3, i32 1)",
    "call void @llvm.clear_cache(ptr %p, ptr %p)",
    "call void @llvm.set.rounding(i32 1)",
    "call void @llvm.reset.fpenv()",
    "%s = call ptr @llvm.stacksave() call void @llvm.stackrestore(ptr %s)",
    "indirectbr ptr %p, [label %l] l:",
    "%n = load i32, ptr %p %s = alloca i8, i32 %n store ptr %s, ptr %p",
    "%s = alloca i8, addrspace(3) store ptr addrspace(3) %s, ptr %p",
    *(
        f"%r = call {type_} @llvm.{name} store {type_} %r, ptr %p"
        for type_, name in [
            ("i64", "readcyclecounter()"),
            ("i64", "readsteadycounter()"),
            ("i32", "get.rounding()"),
            ("i64", "get.fpenv.i64()"),
            ("ptr", "returnaddress(i32 0)"),
            ("ptr", "frameaddress.p0(i32 0)"),
            ("ptr", "addressofreturnaddress.p0()"),
            ("ptr", "thread.pointer.p0()"),
            ("i64", "vscale.i64()"),
            ("i64", "objectsize.i64.p0(ptr %p, i1 0, i1 0, i1 0)"),
            ("i1", "is.constant.p0(ptr %p)"),
            ("ptr", "ptrmask.p0.i64(ptr %p, i64 -4)"),
            ("ptr", "launder.invariant.group.p0(ptr %p)"),
        ]
    ),
]


def _case(returns: str, template: str, *inputs: Type, is_math: bool = False) -> Case:
    """`{0}` is the first input with its type, and `{0.text}` without. They come from memory."""
    values = [Value(type_, "local", f"%v{number}") for number, type_ in enumerate(inputs)]
    loads = "".join(f"{value.text} = load volatile {value.type}, ptr %p " for value in values)
    instruction = template.format(*values)
    body = instruction if returns == "void" else f"%r = {instruction} store {returns} %r, ptr %p"
    return Case(instruction, f"define void @case(ptr %p) {{ {loads}{body} ret void }}", is_math=is_math)


def _call(returns: str, name: str, operands: Sequence[Type | str], flags: str = "") -> Case:
    """An operand that is no type is passed as it is."""
    inputs = [one for one in operands if isinstance(one, Type)]
    numbers = iter(range(len(inputs)))
    listed = ", ".join(f"{{{next(numbers)}}}" if isinstance(one, Type) else one for one in operands)
    head = f"call {flags}{returns} @llvm.{name}".replace("{", "{{").replace("}", "}}")
    return _case(returns, f"{head}({listed})", *inputs, is_math=any(one.float_bits for one in inputs))


def _arithmetic() -> Iterator[Case]:
    for types, opcodes, compare in (
        (INTEGERS, "add sub mul sdiv udiv srem urem shl lshr ashr and or xor", "icmp slt"),
        (FLOATS, "fadd fsub fmul fdiv frem", "fcmp ult"),
    ):
        for type_ in types:
            yield from (_case(type_, f"{one} {{0}}, {{1.text}}", type_, type_) for one in opcodes.split())
            yield _case(type_.with_scalar(I1), f"{compare} {{0}}, {{1.text}}", type_, type_)
    yield from (_case(type_, "fneg {0}", type_) for type_ in FLOATS)
    for type_ in EVERY:
        yield _case(type_, "select {0}, {1}, {2}", I1, type_, type_)
        yield _case(type_, "freeze {0}", type_)
        if type_.lanes:
            yield _case(type_.scalar, "extractelement {0}, {1}", type_, I32)
            yield _case(type_, "insertelement {0}, {1}, {2}", type_, type_.scalar, I32)


def _casts() -> Iterator[Case]:
    for a, b in product([*INTEGERS, *FLOATS, *POINTERS], repeat=2):
        sizes = [(one.lanes or 1) * one.scalar.bits for one in (a, b)]
        opcodes = ["bitcast"] if a != b and sizes[0] == sizes[1] > 0 else []
        if a.lanes == b.lanes and a != b:
            kinds = "".join("i" if one.integer_bits else "f" if one.float_bits else "p" for one in (a, b))
            wider = (
                {"ii": "zext sext", "ff": "fpext"}
                if sizes[0] < sizes[1]
                else {"ii": "trunc", "ff": "fptrunc"}
            )
            others = {
                "if": "sitofp uitofp",
                "fi": "fptosi fptoui",
                "pi": "ptrtoint",
                "ip": "inttoptr",
                "pp": "addrspacecast",
            }
            opcodes += ((wider if sizes[0] != sizes[1] else {}) | others).get(kinds, "").split()
            for name in ["fptosi.sat", "fptoui.sat", "lround", "llrint"] if kinds == "fi" else ():
                if "sat" in name or b.integer_bits in (32, 64):
                    yield _call(b, f"{name}{b.suffix}{a.suffix}", [a])
        yield from (_case(b, f"{opcode} {{0}} to {b}", a) for opcode in opcodes)


def _intrinsics() -> Iterator[Case]:
    for types, table in (INTEGERS, _INTEGER_INTRINSICS), (FLOATS, _FLOAT_INTRINSICS):
        for type_, (operands, names) in product(types, table.items()):
            given = [type_ if one == "T" else one for one in operands.split(", ")]
            for name, flags in product(names.split(), ["", "fast "] if type_.float_bits else [""]):
                if name != "bswap" or type_.integer_bits % 16 == 0:
                    yield _call(type_, name + type_.suffix, given, flags)
    for type_ in INTEGERS:
        for name in ["sadd", "uadd", "ssub", "usub", "smul", "umul"]:
            yield _call(
                f"{{ {type_}, {type_.with_scalar(I1)} }}", f"{name}.with.overflow{type_.suffix}", [type_] * 2
            )
        order = type_.with_scalar(I32)
        yield from (
            _call(order, f"{name}{order.suffix}{type_.suffix}", [type_] * 2) for name in ("scmp", "ucmp")
        )
        for name in ["add", "mul", "and", "or", "xor", "smax", "umin"] if type_.lanes else ():
            yield _call(type_.scalar, f"vector.reduce.{name}{type_.suffix}", [type_])
    for type_ in FLOATS:
        for exponent in _types("i16, i32, i64"):
            lanes = type_.with_scalar(exponent)
            yield _call(type_, f"ldexp{type_.suffix}{lanes.suffix}", [type_, lanes])
            yield _call(f"{{ {type_}, {lanes} }}", f"frexp{type_.suffix}{lanes.suffix}", [type_])
            for power in exponent, f"{exponent} -5":
                yield _call(type_, f"powi{type_.suffix}{exponent.suffix}", [type_, power])
        for name in "modf", "sincos", "sincospi":
            yield _call(f"{{ {type_}, {type_} }}", name + type_.suffix, [type_])
        yield _call(type_.with_scalar(I1), f"is.fpclass{type_.suffix}", [type_, "i32 519"])
        strict = [type_, type_, 'metadata !"round.dynamic"', 'metadata !"fpexcept.strict"']
        for name in "fadd", "fsub", "fmul", "fdiv", "frem":
            yield _call(type_, f"experimental.constrained.{name}{type_.suffix}", strict)
        for name in ["fmax", "fmin", "fmaximum", "fadd", "fmul"] if type_.lanes else ():
            start = [type_.scalar] if name in ("fadd", "fmul") else []
            yield _call(type_.scalar, f"vector.reduce.{name}{type_.suffix}", [*start, type_])
    for type_ in (one for one in [*INTEGERS, *FLOATS] if one.lanes):
        mask, pointer = type_.with_scalar(I1), POINTERS[0]
        pointers = type_.with_scalar(pointer)
        yield _call(type_, f"vector.reverse{type_.suffix}", [type_])
        yield _call(type_, f"masked.load{type_.suffix}.p0", [pointer, mask, type_])
        yield _call("void", f"masked.store{type_.suffix}.p0", [type_, pointer, mask])
        yield _call(type_, f"masked.gather{type_.suffix}{pointers.suffix}", [pointers, mask, type_])
        yield _call(type_, f"masked.expandload{type_.suffix}", [pointer, mask, type_])


def _memory() -> Iterator[Case]:
    for pointer, type_ in product(POINTERS, EVERY):
        shown = type_.replace("{", "{{").replace("}", "}}")
        for flag in "", "volatile ":
            yield _case(type_, f"load {flag}{shown}, {{0}}", pointer)
            yield _case("void", f"store {flag}{{1}}, {{0}}", pointer, type_)
    for pointer, type_ in product(
        POINTERS,
        _types(
            "i8, i16, i32, i64, i128, i256, half, bfloat, float, double, fp128, ptr, <2 x half>, <4 x float>,"
            "<2 x i8>, <4 x i32>"
        ),
    ):
        size = (type_.lanes or 1) * (type_.scalar.bits or 64) // 8
        for order in "seq_cst", 'syncscope("block") monotonic':
            end = f"{order}, align {size}"
            yield _case(type_, f"load atomic {type_}, {{0}} {end}", pointer)
            yield _case("void", f"store atomic {{1}}, {{0}} {end}", pointer, type_)
            if not type_.float_bits and not type_.lanes:
                yield _case(
                    f"{{ {type_}, i1 }}",
                    f"cmpxchg {{0}}, {{1}}, {{2}} {order} monotonic",
                    pointer,
                    type_,
                    type_,
                )
        for operation in _OPERATIONS[bool(type_.float_bits)].split()[
            bool(type_.lanes) : 1 if type_ == "ptr" else None
        ]:
            yield _case(type_, f"atomicrmw {operation} {{0}}, {{1}} acq_rel", pointer, type_)
    yield _case("i64", "atomicrmw add {0}, i64 1 monotonic, align 4", POINTERS[0])
    for scope in "", "block", "cluster", "device", "singlethread", "agent":
        yield _case("void", f'fence syncscope("{scope}") acquire')
        yield _case("i32", f'atomicrmw add ptr %p, i32 1 syncscope("{scope}") acquire')
    for a, b in product(POINTERS, repeat=2):
        for name, length in product(["memcpy", "memmove"], [I32, "i32 24"]):
            yield _call("void", f"{name}{a.suffix}{b.suffix}.i32", [a, b, length, "i1 false"])
    for pointer in POINTERS:
        yield _call("void", f"memset{pointer.suffix}.i32", [pointer, "i8 1", I32, "i1 false"])
        yield _case(pointer, "getelementptr i32, {0}, {1}", pointer, I32)
        yield _case("i1", "icmp ult {0}, {1.text}", pointer, pointer)
        yield _case("void", f"call addrspace({pointer.space}) void {{0.text}}()", pointer)


def _symbols() -> Iterator[Case]:
    for type_ in EVERY:
        yield Case(f"parameter {type_}", f"define {type_} @case({type_} %a) {{ ret {type_} %a }}")
        store = f"store {type_} %a, ptr %p ret void"
        yield Case(
            f"kernel parameter {type_}", f"define ptx_kernel void @case({type_} %a, ptr %p) {{ {store} }}"
        )
        for name, callee in ("call", f"{type_} %p"), ("variadic call", f"{type_} (...) %p"):
            call = f"%r = call {callee}({type_} %a) ret {type_} %r"
            yield Case(f"{name} {type_}", f"define {type_} @case({type_} %a, ptr %p) {{ {call} }}")
        call = f"%r = call {type_} @case_callee({type_} %a) ret {type_} %r"
        caller = f"define {type_} @case({type_} %a) {{ {call} }}"
        yield Case(f"external call {type_}", f"{caller} declare {type_} @case_callee({type_})")
        callee = f"define internal {type_} @case_callee({type_} %a) noinline {{ ret {type_} %a }}"
        yield Case(f"direct call {type_}", f"{caller} {callee}")
        yield _case("void", f"%s = alloca {type_} store ptr %s, ptr %p".replace("{", "{{").replace("}", "}}"))
        one = integer(type_, 1) if type_.integer_bits else zero(type_)
        for pointer, value in product(POINTERS, dict.fromkeys([str(one), f"{type_} undef"])):
            text = f"@case = addrspace({pointer.space}) global {value}"
            yield Case(text, text)
    for words in (
        "thread_local",
        "weak",
        "common",
        "appending",
        "available_externally",
        "linkonce_odr",
        "private",
    ):
        text = f"@case = {words} addrspace(1) global [2 x i32] zeroinitializer"
        use = "define void @case_user() { store volatile i32 1, ptr addrspace(1) @case ret void }"
        yield Case(text, f"{text} {use}")


_USES_OF_A_PARAMETER = [
    "%q = freeze ptr %a %r = load i32, ptr %q",
    "%x = ptrtoaddr ptr %a to i64 %r = trunc i64 %x to i32",
    "%r = atomicrmw add ptr %a, i32 1 monotonic",
    "%r = load atomic i32, ptr %a acquire, align 4",
    "%x = cmpxchg ptr %a, i32 0, i32 1 monotonic monotonic %r = extractvalue { i32, i1 } %x, 0",
    "%x = atomicrmw xchg ptr %p, ptr %a monotonic %r = load i32, ptr %x",
    "%x = insertvalue { ptr } poison, ptr %a, 0 %q = extractvalue { ptr } %x, 0 %r = load i32, ptr %q",
    "%x = insertelement <2 x ptr> poison, ptr %a, i32 0 store <2 x ptr> %x, ptr %p %r = add i32 0, 0",
    "%x = getelementptr i32, ptr %a, <2 x i32> <i32 0, i32 1> store <2 x ptr> %x, ptr %p %r = add i32 0, 0",
    "%c = load i1, ptr %p %q = select i1 %c, ptr %a, ptr %p %r = load i32, ptr %q",
    "%q = call ptr @llvm.ptrmask.p0.i64(ptr %a, i64 -4) %r = load i32, ptr %q",
    "call void @llvm.memset.p0.i32(ptr %a, i8 1, i32 4, i1 false) %r = load i32, ptr %a",
    "call void @llvm.memmove.p0.p0.i32(ptr %p, ptr %a, i32 8, i1 false) %r = load i32, ptr %a",
    'call void @llvm.assume(i1 true) [ "align"(ptr %a, i64 4) ] %r = load i32, ptr %a',
    "%r = va_arg ptr %a, i32",
]


def _by_value() -> Iterator[Case]:
    for use, (kind, mark) in product(
        _USES_OF_A_PARAMETER, [("", ""), ("ptx_kernel", ""), ("ptx_kernel", '"nvvm.grid_constant"')]
    ):
        head = f"define {kind} void @case(ptr byval([4 x i32]) align 8 {mark} %a, ptr %p)"
        yield Case(f"byval {kind} {mark} {use}", f"{head} {{ {use} store i32 %r, ptr %p ret void }}")


def _unaligned_vectors() -> Iterator[Case]:
    for lanes, element, align in product(range(2, 10), ["i8", "i16", "half", "bfloat", "i32"], [1, 2, 4, 8]):
        type_ = f"<{lanes} x {element}>"
        text = f"%v = load {type_}, ptr %p, align {align} %r = freeze {type_} %v store {type_} %r, ptr %q"
        yield Case(text, f"define void @case(ptr %p, ptr %q) {{ {text} ret void }}", cpu="sm_100a")
    for bits, align in product(range(8, 136, 8), [1, 2, 4]):
        text = f"%v = load i{bits}, ptr %p, align {align} %r = freeze i{bits} %v store i{bits} %r, ptr %q"
        yield Case(text, f"define void @case(ptr %p, ptr %q) {{ {text} ret void }}", cpu="sm_100a")


def ordinary_cases() -> Iterator[Case]:
    yield from (Case(text, f"define void @case(ptr %p) {{ {text} ret void }}") for text in _PLAIN)
    for group in _arithmetic, _casts, _intrinsics, _memory, _symbols, _by_value, _unaligned_vectors:
        yield from group()


_NUMBERS = {"constant": 0, "symbol": 16, "offset": -1}


def _operand(slot: Slot, kind: str) -> str:
    """A pointer is a symbol, a symbol plus an offset, or null. Any other operand is a constant."""
    space = slot.type.space
    if space is None:
        return str(integer(slot.type, _NUMBERS[kind]) if slot.type.integer_bits else zero(slot.type))
    if kind == "constant" or space not in (0, 1, 3, 4, 7):
        return f"{slot.type} null"
    home = {0: 1, 7: 3}.get(space, space)
    symbol = (
        f"@symbol{home}"
        if home == space
        else f"addrspacecast (ptr addrspace({home}) @symbol{home} to {slot.type})"
    )
    return (
        f"{slot.type} {symbol}"
        if kind == "symbol"
        else f"{slot.type} getelementptr (i8, {slot.type} {symbol}, i32 128)"
    )


def form_cases() -> Iterator[Case]:
    model = built_in()
    symbols = tuple(f"@symbol{n} = addrspace({n}) global [4096 x i8] undef, align 128" for n in (1, 3, 4))
    for signature in model.signatures():
        for choice, kind in product(signature.domain(), _NUMBERS):
            form, immediates = (
                model.form(signature, choice),
                dict(zip(signature.immediates, choice, strict=True)),
            )
            target = best_target(working_targets(model, form.requires), model.targets["sm_107a"])
            operands = ", ".join(
                f"{slot.type} {immediates[i]}" if i in immediates else _operand(slot, kind)
                for i, slot in enumerate(signature.slots)
            )
            call = f"call {signature.returns} @{signature.name}({operands})"
            body = f"%r = {call} store {signature.returns} %r, ptr %p" if signature.results else call
            text = f"define ptx_kernel void @case(ptr %p) {{ {body} ret void }}"
            if target:
                yield Case(f"{signature.name} {choice} {kind}", text, symbols, target.name)
