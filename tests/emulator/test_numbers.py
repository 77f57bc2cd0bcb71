"""Rounding against exact fractions, `printf` against the C library, and random functions against the host."""

import ctypes
import math
from fractions import Fraction

import numpy as np
import pytest
from differential import outcomes
from hypothesis import assume, given
from hypothesis import strategies as st
from launching import fault_of, ptx

from nvptx_isel import compile_ir
from nvptx_isel.emulator import run
from nvptx_isel.emulator.runtime.formatting import formatted
from nvptx_isel.ptx.constants import constant

# The bits after the point, and the least and the greatest exponent.
FORMATS = {"f16": (10, -14, 15), "f32": (23, -126, 127), "f64": (52, -1022, 1023)}
DTYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64}
ROUNDINGS = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}
EXACT = {
    "add": lambda a, b, c: a + b,
    "mul": lambda a, b, c: a * b,
    "div": lambda a, b, c: a / b,
    "fma": lambda a, b, c: a * b + c,
}


def rounded(exact, type_, mode):
    fraction, least, greatest = FORMATS[type_]
    exponent = abs(exact).numerator.bit_length() - exact.denominator.bit_length()
    exponent -= Fraction(2) ** exponent > abs(exact)
    step = Fraction(2) ** (max(exponent, least) - fraction)
    value, largest = ROUNDINGS[mode](exact / step) * step, (2 - Fraction(1, 2**fraction)) * 2**greatest
    if abs(value) <= largest:
        return float(value)
    is_held = mode == "rz" or mode == ("rm" if value > 0 else "rp")
    return (float(largest) if is_held else math.inf) * (1 if value > 0 else -1)


def computed(opcode, type_, values, result_type=None):
    result_type, registers = result_type or type_, {"f16": "h", "f32": "r", "f64": "d"}
    names = [f"{registers[type_]}{n}" for n in range(len(values))]
    loads = (
        f"ld.global.b{type_[1:]} {name}, [given + {n * int(type_[1:]) // 8}];" for n, name in enumerate(names)
    )
    result, out = registers[result_type], np.zeros(1, DTYPES[result_type])
    lines = (
        *loads,
        f"{opcode} {result}, {', '.join(names)};",
        f"st.global.b{result_type[1:]} [out], {result};",
    )
    run(ptx(*lines, pointers="out given"), [out, np.array(values, DTYPES[type_])])
    return out[0]


def finite(type_):
    return st.floats(width=int(type_[1:]), allow_nan=False, allow_infinity=False)


@pytest.mark.parametrize("type_", ["f32", "f64"])
@pytest.mark.parametrize("operation", EXACT)
@given(data=st.data(), mode=st.sampled_from(list(ROUNDINGS)))
def test_arithmetic_is_rounded_once(type_, operation, data, mode):
    values = [data.draw(finite(type_)) for _ in range(3)]
    assume(operation != "div" or values[1])
    got = computed(f"{operation}.{mode}.{type_}", type_, values[: 2 + (operation == "fma")])
    assert got == rounded(EXACT[operation](*map(Fraction, values)), type_, mode)


@pytest.mark.parametrize(("wide", "narrow"), [("f64", "f32"), ("f64", "f16"), ("f32", "f16")])
@given(data=st.data(), mode=st.sampled_from(list(ROUNDINGS)))
def test_a_conversion_is_rounded_once(wide, narrow, data, mode):
    value = data.draw(st.one_of(finite(wide), st.floats(-1e5, 1e5, width=32)))
    assert computed(f"cvt.{mode}.{narrow}.{wide}", wide, [value], narrow) == rounded(
        Fraction(value), narrow, mode
    )


@pytest.mark.parametrize(
    ("opcode", "values", "wanted"),
    [
        ("add.f32", [2**-130, 2**-130], 2**-129),
        ("add.ftz.f32", [2**-127, 2**-127], 0),
        ("mul.ftz.f32", [-(2**-100), 2**-40], -0.0),
        ("add.sat.f32", [0.75, 0.75], 1),
        ("add.sat.f32", [math.nan, 1], 0),
        ("add.rm.f32", [1, -1], -0.0),
        ("min.f32", [math.nan, 2], 2),
        ("min.f32", [0.0, -0.0], -0.0),
    ],
)
def test_flushing_saturation_and_zeros(opcode, values, wanted):
    assert computed(opcode, "f32", values).tobytes() == np.float32(wanted).tobytes()


def test_random_functions_give_the_bits_that_they_give_on_the_host():
    found = list(outcomes(150, seed=1))
    assert len(found) == 150
    assert [one for one in found if one[0] != "equal"] == []


def test_that_comparison_fails_for_llvm_alone():
    assert any(outcome.startswith("different") for outcome, _ in outcomes(50, seed=1, is_stock=True))


@given(
    st.sets(st.sampled_from("-+ #0")),
    st.sampled_from(["", "1", "12"]),
    st.sampled_from(["", ".0", ".3", ".20"]),
    st.sampled_from(["d", "u", "x", "X", "o", "lld", "llx", "hhd", "f", "e", "g", "G"]),
    st.one_of(st.integers(-(2**31), 2**31 - 1), st.sampled_from([0, 1, -1])),
)
def test_printf_formats_as_the_c_library_does(flags, width, precision, kind, number):
    template, buffer = (
        f"<%{''.join(sorted(flags))}{width}{precision}{kind}%%".encode(),
        ctypes.create_string_buffer(200),
    )
    value = ctypes.c_double(number / 7) if kind in "fegG" else ctypes.c_longlong(number)
    ctypes.CDLL(None).snprintf(buffer, 200, template, value)
    assert formatted(template, lambda size: bytes(value)[:size], bytes) == buffer.value


EXPRESSIONS = st.recursive(
    st.integers(0, 99).map(str),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from(["+", "-", "*", "&", "^"]), inner).map("".join),
        inner.map("(~{})".format),
    ),
    max_leaves=6,
)


@given(EXPRESSIONS)
def test_a_constant_expression_has_the_value_that_python_gives_it(text):
    assert constant(text) == eval(text)


def test_a_kernel_prints_recurses_and_fails_an_assertion():
    source = """
    @format = private constant [9 x i8] c"%d! = %d\\00"
    @text = private constant [6 x i8] c"n < 5\\00"
    declare i32 @vprintf(ptr, ptr)
    declare void @__assertfail(ptr, ptr, i32, ptr, i64)
    define internal i32 @factorial(i32 %n) noinline {
      %is_last = icmp eq i32 %n, 0
      br i1 %is_last, label %one, label %more
    one:
      ret i32 1
    more:
      %m = sub i32 %n, 1
      %rest = call i32 @factorial(i32 %m)
      %all = mul i32 %rest, %n
      ret i32 %all
    }
    define ptx_kernel void @k(i32 %n) {
      %list = alloca [2 x i32]
      %second = getelementptr i32, ptr %list, i32 1
      %value = call i32 @factorial(i32 %n)
      store i32 %n, ptr %list
      store i32 %value, ptr %second
      call i32 @vprintf(ptr @format, ptr %list)
      %is_small = icmp slt i32 %n, 5
      br i1 %is_small, label %done, label %fail
    fail:
      call void @__assertfail(ptr @text, ptr @text, i32 7, ptr @text, i64 1)
      unreachable
    done:
      ret void
    }"""
    result = compile_ir(source, "sm_80")
    assert run(result, [4]).output == "4! = 24"
    found = fault_of(result, [5])
    assert (found.code, found.line, "n < 5" in found.message) == ("run-trap", 27, True)
    assert fault_of(result, [-1]).code == "run-limit"


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        ("sub.cc.u32 r, 5, 5; addc.u32 r, 100, 0;", 101),
        ("sub.cc.u32 r, 4, 5; addc.u32 r, 100, 0;", 100),
        ("add.cc.u32 r, 0, 0; subc.u32 r, 100, 0;", 99),
        ("sub.cc.u32 r, 4, 5; subc.u32 r, 100, 0;", 99),
        ("cvt.rp.satfinite.ue8m0x2.f32 h, -3.0, 0fFF800000; cvt.u32.u16 r, h;", 129 << 8 | 254),
        ("mul.rn.ftz.f32 r, 0f3F7FFFFF, 0f00800000;", 0),
        ("mul.rn.ftz.f32 r, 0f3F7FFFFE, 0f00800001;", 0x00800000),
        ("mul.rp.ftz.f32 r, 0fBF7FFFFF, 0f00800000;", 0x80000000),
    ],
)
def test_carries_scales_and_the_smallest_normal(lines, wanted):
    out = np.zeros(1, np.uint32)
    run(ptx(lines, "st.u32 [out], r;"), [out])
    assert out[0] == wanted


def test_ex2_gives_the_nearest_value():
    random = np.random.default_rng(0)
    edges = [
        0.0,
        -0.0,
        127.99999,
        128.0,
        -126.0,
        -149.0,
        -149.5,
        -150.0,
        1e30,
        -1e30,
        np.inf,
        -np.inf,
        np.nan,
    ]
    values = np.concatenate([edges, random.uniform(-160, 130, 500), random.normal(size=511)]).astype(
        np.float32
    )
    with np.errstate(over="ignore"):
        wanted = np.exp2(values.astype(np.float64)).astype(np.float32)
    lines = "mad.wide.u32 out, thread, 4, out; ld.global.b32 r, [out]; ex2.approx.f32 r, r;"
    run(ptx(lines, "st.global.b32 [out], r;"), [values], block=1024)
    np.testing.assert_array_equal(values, wanted)
