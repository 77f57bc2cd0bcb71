"""Each workaround computes on the emulator what its IR computes on the host."""

import numpy as np
import pytest
from side_by_side import MOST_ROWS, on_emulator, on_host
from triggers import TRIGGERS

from nvptx_isel import compile_ir
from nvptx_isel.compiler.errata.kinds import KINDS_OF_THE_OPTIMISER
from nvptx_isel.emulator import run

FLOATS = [0.0, -0.0, 0.5, -1.0, 1.0, 2.5, -2.5, 1.001, 1e-6, 3e4]
INTEGERS = [0, 1, -1, 2, 28, 63, 64, 127, 2**31 - 1, 2**32 + 3, -(2**63)]
WIDTH, ARGUMENTS, RESULT = 512, 256, 384
"""A row starts with memory for the function. Each argument has 32 bytes."""


def floats(dtype, values=FLOATS):
    return [np.array(value, dtype).tobytes() for value in values]


def integers(values=INTEGERS, size=16):
    return [(value % (1 << 8 * size)).to_bytes(size, "little") for value in values]


BFLOATS = [one[2:] for one in floats("f4")]
VALUES = {"float": floats("f4"), "double": floats("f8"), "half": floats("f2"), "bfloat": BFLOATS}
VALUES |= {"i1": integers([0, 1]), "<3 x i43>": integers([2**128 + 5, 3**80], 17)}
VALUES |= {"i128": integers([*INTEGERS, 3**70, 2**100 + 2**76 + 1])}
INDEX = "i32", integers([0, 1, 3])

# For each kind: the type of its result, and its arguments. A pointer is written out, and a type stands for
# loaded values, which are given where only some are defined.
CALLS = {
    "atomic-order": ("i32", "ptr %row"),
    "stride": ("ptr", "ptr %row", INDEX),
    "offset": ("ptr", "ptr %middle", ("i8", integers([-100, -90, 127, 126]))),
    "zero-clamp": ("float", "float"),
    "shift-guard": ("i64", "i64", "i64"),
    "overlap": ("void", "ptr %row", "ptr %next"),
    "float-to-i1": ("i1", ("float", floats("f4", [0, 0.5, 1, 1.5]))),
    "i1-to-bf16": ("bfloat", "i1"),
    "shl-nsw": ("i64", ("i32", integers([0, -1]))),
    "bf16-ftz": ("i1", "bfloat", "bfloat"),
    "cluster-scope": ("void", "ptr %zero"),
    "singlethread": ("void",),
    "rounding": ("i32", "double"),
    "i128": ("float", "i128"),
    "empty-parameter": ("i32", "{} %empty", "i32", "[0 x i8] %none"),
    "short-byval": ("i32", "ptr byval({ i32, i32 }) align 8 %row"),
    "odd-store": ("void", "ptr %row", "<3 x i43>"),
    "odd-signature": ("<8 x i1>", "<8 x i8>"),
    "atomic-vector": ("<2 x i32>", "ptr %row"),
    "canonicalize": ("bfloat", "bfloat"),
    "packed-pair": ("<2 x i32>", "<2 x i32>"),
    "stack-atomic": ("i32", ("i32", integers([0]))),
    "frem": ("float", "float", ("float", floats("f4", [0.5, 1e-6, -2.5, 1.001]))),
    "powi": ("float", ("float", floats("f4", [0.5, -1, 1, 2.5, 1.001]))),
    "exponents": ("half", "half", ("i64", integers([0, 1, -1, 20, -30, 127]))),
    "zero-widened": ("double", "float"),
    "local-alloca": ("i32", INDEX),
    "denormal-input": ("float", ("float", floats("f4", [1e-40, -1e-45, 1]))),
    "stray-ftz": ("float", ("float", floats("f4", [1e-40, -1e-45, 1]))),
    "odd-load": ("<5 x i8>", "ptr %next"),
    "atomic-loop": ("i32", "ptr %row"),
}
# What makes a trigger defined, or lets the host take it.
EDITS = {
    "zero-widened": ("addrspace(3) null", "addrspace(1) @sink", "@sink = addrspace(1) global i1 0"),
    "local-alloca": ("  %r = load", "  store volatile i32 %i, ptr addrspace(5) %p\n  %r = load", ""),
}
GLOBALS = {
    "padded-vector": ("@g", "<3 x i8>", 1),
    "odd-global": ("@g", "i24", 0),
    "half-global": ("@g", "half", 0),
    "packed-global": ("@g", "i16", 0),
    "circular-global": ("@g", "i32", 2),
    "alias": ("@a", "i32", 0),
    "wide-float-global": ("@g", "i64", 1),
}
WORD = np.array([7], np.int32)
KERNELS = {
    "odd-parameter": ("ptx_kernel void @f(i24 %x", "ptx_kernel void @f(i24 %x, ptr %q", -2, 2**24 - 2),
    "byval-compare": ("", "", 5, 5),
    "byval-use": ("", "", 5, 5),
    "internal-kernel": ("", "", None, 0),
}
OWN_TESTS = "va-arg", "name", "short-signature"
NOT_RUN = {
    "narrow-address": "it is refused",
    "computed-handle": "the emulator has no surfaces",
    "event-mask": "it changes no value",
}


def compare(kind, source, lines, rows):
    trigger, body = TRIGGERS[kind], "".join(f"  {line}\n" for line in lines)
    text = f"{source}\ndefine void @each(ptr %row, ptr addrspace(3) %shared) {{\n{body}  ret void\n}}\n"
    # The host's LLVM has no atomic load of a vector either.
    wanted = on_host(text.replace("load atomic <", "load <").replace("%p monotonic,", "%p,"), rows)
    for opt in 0, 2:
        options = {"short_ptr": trigger.short_ptr, "opt": opt, "optimize": kind in KINDS_OF_THE_OPTIMISER}
        assert np.array_equal(
            on_emulator(text, rows, lambda ir, o=options: compile_ir(ir, trigger.cpu, **o).ptx), wanted
        )


def some_rows():
    rows = np.random.default_rng(0).integers(0, 256, (MOST_ROWS, WIDTH), np.uint8)
    rows[:, 240:] = 0
    return rows


def at(name, offset):
    return f"%{name} = getelementptr i8, ptr %row, i32 {offset}"


def test_every_kind_is_accounted_for():
    assert sorted([*CALLS, *GLOBALS, *KERNELS, *OWN_TESTS, *NOT_RUN]) == sorted(TRIGGERS)


@pytest.mark.parametrize("kind", CALLS)
def test_a_function(kind):
    (returns, *arguments), (old, new, more) = CALLS[kind], EDITS.get(kind, ("", "", ""))
    rows, dice, passed = some_rows(), np.random.default_rng(1), []
    lines = [at("next", 8), at("middle", 128), at("zero", 240), at("result", RESULT)]
    for n, argument in enumerate(arguments):
        if "%" in argument:
            passed.append(argument.replace("%empty", "zeroinitializer").replace("%none", "zeroinitializer"))
            continue
        type_, values = (
            (argument, VALUES.get(argument, integers())) if isinstance(argument, str) else argument
        )
        for row in rows:
            value = values[dice.integers(len(values))]
            row[ARGUMENTS + 32 * n :][: len(value)] = list(value)
        lines += [at(f"at{n}", ARGUMENTS + 32 * n), f"%a{n} = load {type_}, ptr %at{n}"]
        passed.append(f"{type_} %a{n}")
    lines.append(f"{'%r = ' * (returns != 'void')}call {returns} @f({', '.join(passed)})")
    if returns == "ptr":
        lines += ["%x = ptrtoint ptr %r to i64", "%y = ptrtoint ptr %row to i64", "%d = sub i64 %x, %y"]
    if returns != "void":
        lines.append("store i64 %d, ptr %result" if returns == "ptr" else f"store {returns} %r, ptr %result")
    source = TRIGGERS[kind].source.replace(old, new) + more
    compare(kind, source, lines, rows[:1] if "sink" in more else rows)


@pytest.mark.parametrize("kind", GLOBALS)
def test_a_global(kind):
    name, type_, index = GLOBALS[kind]
    lines = [
        f"%at = getelementptr {type_}, ptr addrspace(1) {name}, i32 {index}",
        f"%value = load volatile {type_}, ptr addrspace(1) %at",
        f"store {type_} %value, ptr %row",
    ]
    compare(kind, TRIGGERS[kind].source, lines, some_rows())


@pytest.mark.parametrize("kind", KERNELS)
def test_a_kernel(kind):
    """The host has no kernels."""
    old, new, value, wanted = KERNELS[kind]
    source, out = TRIGGERS[kind].source.replace(old, new), WORD.copy()
    if old:
        source = source.replace("  ret void", "  %w = zext i24 %x to i32\n  store i32 %w, ptr %q\n  ret void")
    run(compile_ir(source, "sm_90"), [out] if value is None else [value, out])
    assert out[0] == wanted


def test_a_list_of_arguments_is_read_in_order():
    """Each target has its own kind of list."""
    caller = """define internal i64 @g(i32 %n, ...) noinline {
      %list = alloca ptr
      call void @llvm.va_start.p0(ptr %list)
      %first = va_arg ptr %list, i32
      %second = call i64 @f(ptr %list)
      ret i64 %second
    }
    define ptx_kernel void @k(ptr %out) {
      %r = call i64 (i32, ...) @g(i32 2, i32 1, i64 123456789012)
      store i64 %r, ptr %out
      ret void
    }"""
    out = np.zeros(1, np.int64)
    run(compile_ir(TRIGGERS["va-arg"].source + caller, "sm_90"), [out])
    assert out[0] == 123456789012


def test_a_renamed_function_is_still_the_one_that_is_called():
    source = TRIGGERS["name"].source.replace("declare i32 @c.d()", "define i32 @c.d() noinline { ret i32 9 }")
    compare("name", source, ["%r = call i32 @f()", "store i32 %r, ptr %row"], some_rows())


@pytest.mark.parametrize("callee", ["@f", "%pointer"])
def test_a_short_pointer_comes_back_from_a_call(callee):
    lines = [
        "%slot = alloca ptr",
        "store volatile ptr @f, ptr %slot",
        "%pointer = load volatile ptr, ptr %slot",
        f"%r = call ptr addrspace(3) {callee}(ptr addrspace(3) %shared)",
        "store i32 7, ptr addrspace(3) %r",
        "%second = getelementptr i32, ptr addrspace(3) %shared, i32 1",
        "%seven = load i32, ptr addrspace(3) %second",
        "store i32 %seven, ptr %row",
    ]
    compare("short-signature", TRIGGERS["short-signature"].source, lines, some_rows())


@pytest.mark.parametrize("callee", ["@f", "%pointer"])
@pytest.mark.parametrize("lanes, bits", [(2, 1), (3, 1), (16, 1), (4, 4), (3, 9), (3, 43)])
def test_odd_lanes_pass_through_a_call_with_their_neighbours(callee, lanes, bits):
    odd, wide = f"<{lanes} x i{bits}>", f"<{lanes} x i64>"
    source = f"""
        %both = type {{ {odd}, i8 }}
        define noundef %both @f({odd} noundef, %both, ptr byval(%both) %copy) noinline {{
          %inner = extractvalue %both %1, 0
          %sum = add {odd} %0, %inner
          %at = getelementptr %both, ptr %copy, i32 0, i32 1
          %last = load i8, ptr %at
          %tag = extractvalue %both %1, 1
          %mixed = xor i8 %tag, %last
          %first = insertvalue %both %1, {odd} %sum, 0
          %r = insertvalue %both %first, i8 %mixed, 1
          ret %both %r
        }}
    """
    lines = [
        "%slot = alloca ptr",
        "store volatile ptr @f, ptr %slot",
        "%pointer = load volatile ptr, ptr %slot",
        at("second", 128),
        f"%x = load {wide}, ptr %row, align 8",
        f"%y = load {wide}, ptr %second, align 8",
        f"%a = trunc {wide} %x to {odd}",
        f"%b = trunc {wide} %y to {odd}",
        f"%both = insertvalue %both {{ {odd} poison, i8 77 }}, {odd} %b, 0",
        "%copy = alloca %both",
        "store %both %both, ptr %copy",
        "%at = getelementptr %both, ptr %copy, i32 0, i32 1",
        "store i8 5, ptr %at",
        f"%r = call noundef %both {callee}({odd} noundef %a, %both %both, ptr byval(%both) %copy)",
        "%lanes = extractvalue %both %r, 0",
        "%tag = extractvalue %both %r, 1",
        f"%z = zext {odd} %lanes to {wide}",
        f"store {wide} %z, ptr %row, align 8",
        "store i8 %tag, ptr %second",
    ]
    compare("odd-signature", source, lines, some_rows())


def test_a_kernel_takes_a_vector_of_bits_as_memory_holds_it():
    source = """define ptx_kernel void @k(<16 x i1> %bits, ptr %out) {
      %bytes = zext <16 x i1> %bits to <16 x i8>
      store <16 x i8> %bytes, ptr %out, align 1
      ret void
    }"""
    out = np.zeros(16, np.uint8)
    run(compile_ir(source, "sm_90"), [b"\x05\x80", out])
    assert np.flatnonzero(out).tolist() == [0, 2, 15]
