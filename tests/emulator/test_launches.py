"""Arguments, shapes and tensor maps: what a launch takes, and what a GPU would refuse."""

import random
import re

import blackwell_product
import hopper_product
import numpy as np
import pytest
from any_launch import launch_anyhow
from hypothesis import given
from hypothesis import strategies as st
from launching import fault_of, ptx
from support import KERNELS

from nvptx_isel import UsageError, compile_ir
from nvptx_isel.emulator import TensorMap, run

X = np.zeros((8, 64), np.float32)
COPY = ptx("ld.global.b32 r, [source]; st.global.b32 [out], r;", pointers="out source")


def echoed(declaration, size, value):
    moves = (f"ld.param.b8 h, [value + {n}]; st.global.b8 [out + {n}], h;" for n in range(size))
    out = np.zeros(size, np.uint8)
    run(ptx(*moves).replace("out_) {", f"out_, .param {declaration}) {{"), [out, value])
    return out.tobytes()


@pytest.mark.parametrize(
    ("declaration", "value", "wanted"),
    [
        (".u8 value", True, np.uint8(1)),
        (".b32 value", -2, np.int32(-2)),
        (".b32 value", np.int64(2**32 - 1), np.int32(-1)),
        (".b32 value", 0.5, np.float32(0.5)),
        (".f32 value", 3, np.float32(3)),
        (".f64 value", np.float32(0.25), np.float64(0.25)),
        (".b8 value[2]", 1.5, np.float16(1.5)),
        (".u64 value", None, np.int64(0)),
        (".b8 value[3]", b"abc", np.array([97, 98, 99], np.uint8)),
        (".b8 value[6]", np.array([(1, 2)], "i4, i2")[0], np.array([1, 0, 2], np.int16)),
    ],
)
def test_a_value_takes_the_width_of_its_parameter(declaration, value, wanted):
    assert echoed(declaration, wanted.nbytes, value) == wanted.tobytes()


@pytest.mark.parametrize(
    ("value", "complaint"), [(2**32, "does not fit"), (X, "a pointer of 8 bytes"), ("1", "is a str")]
)
def test_a_value_that_does_not_fit_is_refused(value, complaint):
    with pytest.raises(UsageError, match=complaint):
        echoed(".b32 value", 4, value)


def test_views_of_one_array_share_their_memory_and_others_keep_their_bounds():
    data = np.arange(8, dtype=np.int32)
    program = ptx(
        "st.global.b32 [out + 8], 9; ld.global.b32 r, [source]; st.global.b32 [out], r;",
        pointers="out source",
    )
    run(program, [data[1:4], data[3:]])
    assert data.tolist() == [0, 9, 2, 9, 4, 5, 6, 7]
    assert fault_of(program, [data[:2], data[2:]]).code == "run-bounds"


def test_a_read_only_array_is_never_written():
    frozen = np.frombuffer(b"abcd", np.int32)
    assert "read-only" in fault_of(COPY, [frozen, np.zeros(1, np.int32)]).message
    assert frozen.tobytes() == b"abcd"


@pytest.mark.parametrize(
    ("directive", "keywords", "complaint"),
    [
        ("", {"block": (64, 32)}, "at most 1024 threads"),
        ("", {"grid": 0}, "grid's x"),
        ("", {"grid": 3, "cluster": 2}, "whole clusters"),
        ("", {"grid": 32, "cluster": 32}, "at most 16 CTAs"),
        ("", {"shared": 227 << 10}, "bytes of shared memory"),
        ("", {"seed": -1}, "seed"),
        (".reqntid 64", {"block": 32}, "requires a block of 64"),
        (".maxntid 64", {"block": 96}, "at most 64 threads"),
        (".reqnctapercluster 2", {"grid": 4, "cluster": 4}, "requires a cluster of 2"),
        (".explicitcluster", {}, "with a cluster"),
    ],
)
def test_a_launch_that_a_gpu_would_refuse(directive, keywords, complaint):
    with pytest.raises(UsageError, match=complaint):
        run(ptx(target="sm_90a").replace("out_) {", f"out_) {directive} {{"), [None], **keywords)


@pytest.mark.parametrize(
    ("array", "box", "fields", "rule"),
    [
        (X, (8,), {}, "box must have 2 numbers"),
        (X, (257, 4), {}, "from 1 to 256"),
        (X, (8, 6), {}, "multiple of 16 bytes"),
        (X, (8, 64), {"swizzle": 128}, "more than the swizzle"),
        (X, (8, 4), {"swizle": 32}, "did you mean swizzle"),
        (X, (8, 4), {"element_strides": (9, 1)}, "from 1 to 8"),
        (X, (8, 4), {"element_type": "float16"}, "do not fit"),
        (X, (8, 4), {"swizzle_atom": "32B"}, "needs a swizzle of 128"),
        (X.view(np.int32), (8, 4), {"oob_fill": "nan"}, "only floats"),
        (X.T, (8, 4), {}, "must be adjacent"),
        (np.zeros((4, 6), np.float32), (4, 4), {}, "one is 24"),
        (np.zeros([2] * 5 + [4], np.float32), [1] * 5 + [4], {}, "rank"),
    ],
)
def test_a_map_that_the_driver_would_refuse(array, box, fields, rule):
    with pytest.raises(UsageError, match=rule):
        TensorMap(array, box, **fields)


@pytest.fixture(scope="module")
def programs():
    modules = [(hopper_product.build(), "sm_90a"), (blackwell_product.build("sm_100a"), "sm_100a")]
    modules += [(path, "sm_107a") for path in KERNELS if path.name.startswith("clang")]
    return [re.findall(r"[-\w%$:]+|\s+|.", compile_ir(*module).ptx) for module in modules]


@given(st.integers())
def test_damaged_ptx_ends_in_a_fault_or_a_refusal_and_stays_in_its_arrays(programs, seed):
    dice = random.Random(seed)
    tokens = list(dice.choice(programs))
    for _ in range(dice.choice([1, 3, 9])):
        tokens[dice.randrange(len(tokens))] = dice.choice([dice.choice(tokens), "", "-1", "4294967296", "_"])
    launch_anyhow("".join(tokens), seed % 4)
