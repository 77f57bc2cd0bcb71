"""Tensor copies against NumPy's slices and plain loops."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from launching import loaded, stored

from nvptx_isel.emulator import KernelFault, TensorMap


def ramp(shape, dtype):
    return (np.arange(np.prod(shape)) % 250 + 1).astype(dtype).reshape(shape)


def listed(numbers):
    """In PTX's order."""
    return "{" + ", ".join(map(str, numbers[::-1])) + "}"


def load(start, mode="tile", more="", rank=None, words="", space="cta", overrides=""):
    opcode = f"cp.async.bulk.tensor.{rank or len(start)}d.shared::{space}.global.{mode}"
    return (
        f"{opcode}.mbarrier::complete_tx::bytes{words} [tile], [map, {overrides}{listed(start)}], "
        f"[bar]{more};"
    )


def store(start, mode="tile", operation="", rank=None):
    opcode = f"cp{operation and '.reduce'}.async.bulk.tensor.{rank or len(start)}d.global.shared::cta"
    return f"{opcode}{operation and '.'}{operation}.{mode}.bulk_group [map, {listed(start)}], [tile];"


def laid_out(box, swizzle):
    """The bytes in shared memory: each 128 have their chunks of 16 permuted by their own number."""
    rows = np.ascontiguousarray(box).reshape(-1, box.shape[-1]).view(np.uint8)
    data = np.pad(rows, ((0, 0), (0, max(0, swizzle - rows.shape[1])))).reshape(-1)
    lines = np.pad(data, (0, -len(data) % 128)).reshape(-1, 8, 16)
    return np.array([line[np.arange(8) ^ n % max(1, swizzle // 16)] for n, line in enumerate(lines)]).reshape(
        -1
    )


@st.composite
def tiles(draw, least):
    dtype, rank = np.dtype(draw(st.sampled_from(["u1", "f2", "i4", "f8"]))), draw(st.integers(1, 5))
    each, swizzle = 16 // dtype.itemsize, draw(st.sampled_from([0, 32, 64, 128]))

    def outer(low, high):
        return [draw(st.integers(low, high)) for _ in range(rank - 1)]

    array = ramp([*outer(1, 4), 4 * each], dtype)[..., : draw(st.integers(1, 4 * each))]
    box = [*outer(1, 4), each * draw(st.integers(1, swizzle // 16 or 3))]
    return array, box, swizzle, [*outer(least, 3), each * draw(st.integers(least // 2, 3))], [*outer(1, 3), 1]


def window(array, box, start, steps):
    """A copy of the array with a margin of zeros, the place of the array in it, and that of the box."""
    margins = [6] * (array.ndim - 1) + [200]
    wide = np.pad(array, [(margin, margin) for margin in margins])
    places = zip(margins, start, box, steps, strict=True)
    part = tuple(
        slice(margin + first, margin + first + extent, step) for margin, first, extent, step in places
    )
    return wide, tuple(slice(margin, -margin) for margin in margins), part


@given(tiles(-2))
def test_a_load_is_a_slice(case):
    array, box, swizzle, start, steps = case
    wide, _, part = window(array, box, start, steps)
    wanted, tensor_map = (
        laid_out(wide[part], swizzle),
        TensorMap(array, box, swizzle=swizzle, element_strides=steps),
    )
    got, _ = loaded(load(start), tensor_map, wide[part].nbytes, room=len(wanted))
    assert np.array_equal(got[0], wanted)


@given(tiles(0))
def test_a_store_is_an_assignment_to_a_slice(case):
    array, box, swizzle, start, steps = case
    wide, inner, part = window(array, box, start, steps)
    beyond = array.base.reshape(*array.shape[:-1], -1)[..., array.shape[-1] :]
    wide[part], before = 251 - ramp(wide[part].shape, array.dtype), beyond.copy()
    stored(
        store(start),
        TensorMap(array, box, swizzle=swizzle, element_strides=steps),
        laid_out(wide[part], swizzle),
    )
    assert np.array_equal(array, wide[inner])
    padding = -array.shape[-1] % (16 // array.itemsize)
    assert np.array_equal(beyond[..., padding:], before[..., padding:])


@pytest.mark.parametrize("rows", [lambda base: base[:, :6], lambda base: base[:, :6].copy()[:1]])
def test_a_store_writes_the_whole_chunk_that_a_row_ends_in_where_the_host_owns_it(rows):
    base, data = np.zeros((2, 16), np.int32), np.arange(1, 33, dtype=np.int32).reshape(2, 16)
    array = rows(base)
    stored(store([0, 0]), TensorMap(array, (2, 16)), data)
    assert np.array_equal(array, data[: len(array), :6])
    assert np.array_equal(base, data * (np.arange(16) < 8) * np.shares_memory(array, base))


def walk(array, start, lower, upper, steps, count):
    """The pixels that a filter's corner visits."""
    position, spatial = list(start[:-1]), len(lower)
    for _ in range(count):
        yield tuple(position)
        for axis in range(array.ndim - 2, array.ndim - 2 - spatial, -1):
            position[axis] += steps[axis]
            if position[axis] < array.shape[axis] + upper[axis - array.ndim + 1]:
                break
            position[axis] = lower[axis - array.ndim + 1]
        else:
            position[0] += 1


def pixel(array, position):
    is_inside = all(0 <= one < size for one, size in zip(position, array.shape, strict=False))
    return array[tuple(position)] if is_inside else np.zeros(array.shape[-1], array.dtype)


@given(st.data(), st.integers(1, 3), st.integers(1, 40))
def test_im2col_walks_the_bounding_box(data, spatial, pixels):
    def each(low, high):
        return [data.draw(st.integers(low, high)) for _ in range(spatial)]

    array, lower, upper = ramp([2, *each(3, 5), 4], "f4"), each(-2, 0), each(-1, 1)
    steps, offsets = [1, *each(1, 2), 1], each(0, 2)
    start = [data.draw(st.integers(0, 1)), *np.add(lower, each(0, 1)), 0]
    tensor_map = TensorMap.im2col(array, pixels, 4, lower=lower, upper=upper, element_strides=steps)
    wanted = [
        pixel(array, np.add(at, [0, *offsets])) for at in walk(array, start, lower, upper, steps, pixels)
    ]
    got, _ = loaded(load(start, "im2col", f", {listed(offsets)}"), tensor_map, 16 * pixels)
    assert np.array_equal(got[0].view("f4"), np.concatenate(wanted))


@pytest.mark.parametrize("mode", ["w", "w128"])
@pytest.mark.parametrize("halo", [0, 2])
def test_the_wide_modes_walk_along_w_alone_and_add_a_halo(mode, halo):
    array, start = ramp([20, 3, 9, 16], "f4"), [0, 1, 2, 0]
    tensor_map = TensorMap.im2col(array, 20, 16, lower=[-1], upper=[-1], mode=mode, swizzle=64)
    path = [pixel(array, np.add(at, [0, 0, 1])) for at in walk(array, start, [-1], [-1], [1] * 4, 140)]
    rows = (
        path[: 20 + halo]
        if mode == "w"
        else [row for n in range(0, 128, 32) for row in path[n : n + 32 + halo]]
    )
    wanted, word = laid_out(np.array(rows), 64), "im2col::w" if mode == "w" else "im2col::w::128"
    assert np.array_equal(
        loaded(load(start, word, f", {{{halo}, 1}}"), tensor_map, len(wanted))[0][0], wanted
    )


def test_an_im2col_store_undoes_a_load():
    array, rows = np.zeros((2, 3, 4, 4), "f4"), ramp((14, 4), "f4")
    stored(
        store([0, 1, 2, 0], "im2col_no_offs"),
        TensorMap.im2col(array, 14, 4, lower=(0, 0), upper=(0, 0)),
        rows,
    )
    assert np.array_equal(array.reshape(24, 4), np.pad(rows, ((6, 4), (0, 0))))


def test_four_rows_are_gathered_and_scattered():
    array, target = ramp((6, 16), "f4"), np.zeros((6, 16), "f4")
    got, _ = loaded(load([0, 9, 2, 5, 8], "tile::gather4", rank=2), TensorMap(array, (1, 8)), 128)
    assert np.array_equal(
        got.view("f4").reshape(4, 8), [array[5, 8:], array[2, 8:], np.zeros(8), array[0, 8:]]
    )
    stored(store([0, 9, 2, 5, 8], "tile::scatter4", rank=2), TensorMap(target, (1, 8)), got)
    assert np.array_equal(target, array * np.isin(np.arange(6), [0, 2, 5])[:, None] * (np.arange(16) >= 8))


@pytest.mark.parametrize(
    ("operation", "dtype", "wanted"),
    [
        *(("add", dtype, np.add) for dtype in ["u4", "i4", "u8", "f2", ml_dtypes.bfloat16, "f4", "f8"]),
        *(("min", dtype, np.minimum) for dtype in ["u4", "i4", "i8", "f2"]),
        *(("max", dtype, np.maximum) for dtype in ["u8", "i4", ml_dtypes.bfloat16]),
        ("inc", "u4", lambda old, limit: np.where(old >= limit, 0, old + 1)),
        ("dec", "u4", lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1)),
        ("and", "u4", np.bitwise_and),
        ("or", "u8", np.bitwise_or),
        ("xor", "i4", np.bitwise_xor),
    ],
)
def test_a_reduction(operation, dtype, wanted):
    old, new = np.random.default_rng(0).integers(-4, 9, (2, 4, 16)).astype(dtype)
    array = old.copy()
    stored(store([0, 0], operation=operation), TensorMap(array, (4, 16)), new)
    assert np.array_equal(array, wanted(old, new))


def test_a_reduction_refuses_elements_that_it_does_not_take():
    with pytest.raises(KernelFault, match=r"\.min does not take the map's elements, of float32"):
        stored(store([0], operation="min"), TensorMap(np.zeros(4, "f4"), [4]), np.zeros(4, "f4"))


def test_what_is_outside_can_be_nan_and_tf32_is_rounded():
    array = np.array([1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-10], "f4")
    got, _ = loaded(load([0]), TensorMap(array, [4], oob_fill="nan", element_type="tf32"), 16)
    assert np.array_equal(got[0].view("f4"), [1, 1 + 2**-9, 1 + 2**-10, np.nan], equal_nan=True)


@pytest.mark.parametrize("interleave", [16, 32])
def test_an_interleaved_tensor_counts_in_slices(interleave):
    array, swizzle = ramp((2, 3, 6, interleave // 2), "f2"), 32 * (interleave == 32)
    tensor_map = TensorMap(
        array, (1, 2, 4), interleave=interleave, swizzle=swizzle, element_strides=(1, 1, 2)
    )
    wanted = laid_out(array[1:, 1:, 1:5:2], swizzle)
    assert np.array_equal(loaded(load([1, 1, 1]), tensor_map, 4 * interleave, room=128)[0][0], wanted)


@pytest.mark.parametrize(("element_type", "payload"), [("b4x16", 16), ("b4x16_p64", 8), ("b6x16_p32", 12)])
def test_narrow_elements_get_their_padding(element_type, payload):
    array = ramp((2, 64 if payload != 12 else 96), "u1")
    wanted = np.pad(array.reshape(-1, payload), ((0, 0), (0, 16 - payload)))
    got, _ = loaded(
        load([0, 0]), TensorMap(array, (2, 128), element_type=element_type), array.size, room=wanted.size
    )
    assert np.array_equal(got[0], wanted.reshape(-1))


@pytest.mark.parametrize(("atom", "size"), [("32B", 32), ("64B", 64)])
def test_a_wider_atom_moves_as_one(atom, size):
    array, count = ramp((8, 128), "u1"), 128 // size
    wanted = [row.reshape(count, size)[np.arange(count) ^ n % count] for n, row in enumerate(array)]
    got, _ = loaded(load([0, 0]), TensorMap(array, (8, 128), swizzle=128, swizzle_atom=atom), 1024)
    assert np.array_equal(got[0], np.ravel(wanted))


def test_a_mask_of_32_bits_reaches_beyond_16_ctas():
    array = ramp([4], "f4")
    copy = load([0], more=f", {2**20 - 1}", words=".multicast::cluster::32b", space="cluster")
    assert (loaded(copy, TensorMap(array, [4]), 16, ctas=20)[0].view("f4") == array).all()


def test_overrides_replace_the_address_the_sizes_and_the_strides():
    other = ramp((5, 16), "f4")
    words, operands = ".override::global_address.override::global_dim_stride", "other0, {5, 1}, {8}, 0, "
    copy = load([0, 0], words=words, overrides=operands)
    got, _ = loaded(copy, TensorMap(np.zeros((4, 8), "f4"), (3, 8)), 96, others=[other])
    assert np.array_equal(got.view("f4").reshape(3, 8), np.pad(other[:4:2, :6], ((0, 1), (0, 2))))


@pytest.mark.parametrize(
    ("check", "byte", "value", "reports"),
    [
        ("per_16bytes::80000000", 19, 0x80, True),
        ("per_16bytes::80000000", 23, 0x80, False),
        ("per_16bytes::8000", 17, 0x80, True),
        ("per_16bytes::80", 16, 0x80, True),
        ("per_16bytes::8", 16, 0x38, True),
        ("per_element::ff", 29, 0xFF, True),
        ("per_element::ff", 29, 0xFE, False),
    ],
)
def test_a_copy_reports_the_pattern_that_it_looks_for(check, byte, value, reports):
    array = np.zeros(32, "u1")
    array[byte] = value
    assert (
        loaded(load([0], words=f".mbarrier::report::validity::{check}"), TensorMap(array, [32]), 32)[1]
        == reports
    )
