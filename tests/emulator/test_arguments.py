"""An argument keeps its value or is refused, and a view keeps its bounds."""

import pickle

import ml_dtypes
import numpy as np
import pytest
from launching import fault_of, ptx

from nvptx_isel import UsageError, compile_ir
from nvptx_isel.emulator import run


def keeper(type_):
    body = f"store {type_} %x, ptr %out ret void"
    source = f"define ptx_kernel void @k({{}} %none, ptr %out, {type_} %x) {{ {body} }}"
    return pickle.loads(pickle.dumps(compile_ir(source, "sm_90")))


@pytest.mark.parametrize(
    ("type_", "dtype", "value"),
    [
        ("float", np.float32, 2),
        ("float", np.float32, np.int32(2)),
        ("float", np.float32, float("inf")),
        ("float", np.float32, ml_dtypes.bfloat16(1.5)),
        ("double", np.float64, np.float32(0.5)),
        ("bfloat", ml_dtypes.bfloat16, 1.5),
        ("half", np.float16, 1.5),
        ("i32", np.int32, 256.0),
        ("i32", np.uint32, 2**32 - 1),
        ("i64", np.int64, -(2**63)),
        ("i1", np.bool_, True),
    ],
)
def test_a_scalar_keeps_its_value(type_, dtype, value):
    out = np.zeros(1, dtype)
    run(keeper(type_), [out, value])
    assert out[0] == value


@pytest.mark.parametrize(
    ("type_", "value"),
    [
        ("float", 1e300),
        ("float", 1e-300),
        ("double", 10**400),
        ("half", 70000),
        ("i32", 2.5),
        ("i32", float("nan")),
        ("i24", 2**24),
        ("i1", 2),
        ("double", np.array(2.5)),
        ("double", None),
        ("<2 x half>", 1.5),
    ],
)
def test_a_scalar_that_cannot_is_refused(type_, value):
    with pytest.raises(UsageError, match="argument 1"):
        run(keeper(type_), [np.zeros(8, np.uint8), value])


@pytest.mark.parametrize(
    ("use", "dtype", "value"), [("add.f32 r, r, r", np.float32, 2), ("add.s32 r, r, r", np.int32, 2.0)]
)
def test_the_use_of_a_parameter_of_bits_tells_its_type(use, dtype, value):
    text = ptx("ld.param.b32 r, [x];", f"{use}; st.b32 [out], r;").replace("out_)", "out_, .param .b32 x)")
    out = np.zeros(1, dtype)
    run(text, [out, value])
    assert out[0] == 4


def rows(pitch):
    """Thread (x, y) adds one to element x + y * pitch."""
    return ptx(
        f"mov.u32 r, %tid.y; mad.lo.u32 r, r, {pitch}, thread; mad.wide.u32 out, r, 4, out;",
        "ld.u32 r, [out]; add.u32 r, r, 1; st.u32 [out], r;",
    )


def test_a_view_works_with_its_own_pitch_and_with_no_other():
    base = np.zeros((3, 6), np.int32)
    run(rows(6), [base[:, :4]], block=(4, 3))
    assert "between the elements of a view" in fault_of(rows(4), [base[:, :4]], block=(4, 3)).message
    assert base.tolist() == [[1, 1, 1, 1, 0, 0]] * 3


@pytest.mark.parametrize("view", [lambda x: x.T, lambda x: x[:, ::-1], lambda x: x[::-1]])
def test_an_array_out_of_order_is_refused(view):
    with pytest.raises(UsageError, match="transposed or reversed"):
        run(rows(3), [view(np.zeros((2, 3), np.int32))])


def test_a_read_only_view_protects_only_what_no_other_argument_may_write():
    base = np.arange(8, dtype=np.int32)
    upper = base[2:]
    upper.flags.writeable = False
    store = "st.u32 [out + {}], 9;"
    run(ptx(store.format(12), pointers="out other"), [base[:4], upper])
    assert base[3] == 9
    assert "read-only" in fault_of(ptx(store.format(16), pointers="out other"), [base[:4], upper]).message
