"""The builder for llvmlite.ir."""

from types import SimpleNamespace

import hopper_tile_copy
import pytest
from llvmlite import ir
from support import TENSOR, assemble, copies, needs_ptxas

from nvptx_isel import UsageError, compile_ir
from nvptx_isel.builder import Override, TensorCopies, inline_ptx

I1, I8, I16, I32, I64 = map(ir.IntType, (1, 8, 16, 32, 64))
PARAMETERS = {
    "s": ir.PointerType(I32, 3),
    "g": ir.PointerType(I8, 1),
    "map": ir.PointerType(),
    "x": I32,
    "h": I16,
    "l": I64,
    "f": ir.FloatType(),
    "d": ir.DoubleType(),
}


@pytest.fixture
def f():
    """An open function, with its parameters by name."""
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), PARAMETERS.values()), "f")
    builder = ir.IRBuilder(function.append_basic_block())
    return SimpleNamespace(builder=builder, **dict(zip(PARAMETERS, function.args, strict=True)))


def compiled(f, **options):
    f.builder.ret_void()
    return compile_ir(f.builder.module, "sm_107f", **options)


LOAD = "cp.async.bulk.tensor.{}.mbarrier::complete_tx::bytes{}".format
USES = {
    LOAD("2d.shared::cluster.global.tile", ""): lambda c, f: c.load(f.s, f.s, f.map, [f.x, -1]),
    LOAD("1d.shared::cluster.global.tile", ".cta_group::2.multicast::cluster.L2::cache_hint"): lambda c, f: (
        c.load(f.s, f.s, f.g, [0], multicast_mask=0xFFFF, cache_hint=f.l, cta_group=2)
    ),
    LOAD("2d.shared::cluster.global.tile::gather4", ".multicast::cluster::32b"): lambda c, f: c.load(
        f.s, f.s, f.map, range(5), mode="tile_gather4", multicast_mask=I32(-1)
    ),
    LOAD("3d.shared::cta.global.im2col::w", ".mbarrier::report::validity::per_element::ff"): lambda c, f: (
        c.load(
            f.s,
            f.s,
            f.map,
            [f.x] * 3,
            mode="im2col.w",
            im2col_offsets=[f.h, 1],
            cta_only=True,
            validate_pattern="per_element::ff",
        )
    ),
    LOAD("1d.shared::cluster.global.tile", ".override::global_address.override::global_dim"): lambda c, f: (
        c.load(f.s, f.s, f.map, [0], override=Override(f.g, sizes=[f.h]))
    ),
    "cp.async.bulk.tensor.2d.global.shared::cta.tile.bulk_group"
    ".override::global_address.override::global_dim_stride": (
        lambda c, f: c.store(f.s, f.map, [0, 0], override=Override(f.g, [8, 8], [f.x], upper_stride=f.h))
    ),
    "cp.reduce.async.bulk.tensor.3d.global.shared::cta.max.im2col_no_offs.bulk_group.L2::cache_hint": (
        lambda c, f: c.reduce(f.s, f.map, [f.x] * 3, "max", mode="im2col", cache_hint=0)
    ),
    "cp.async.bulk.prefetch.tensor.4d.L2.global.im2col": (
        lambda c, f: c.prefetch(f.map, [f.x] * 4, mode="im2col", im2col_offsets=[1, 2])
    ),
    "cp.async.bulk.prefetch.tensor.1d.L2.global.tile.override::global_address.L2::evict_last": (
        lambda c, f: c.prefetch(f.map, [f.x], evict_priority="evict_last", override=Override(f.g))
    ),
}


@needs_ptxas
@pytest.mark.parametrize("opcode", USES)
@pytest.mark.parametrize(("inline", "short_ptr"), [(False, False), (True, False), (True, True)])
def test_named_operands_pick_the_instruction(opcode, inline, short_ptr, f, tmp_path):
    USES[opcode](TensorCopies(f.builder, inline=inline, short_ptr=short_ptr), f)
    result = compiled(f, short_ptr=short_ptr)
    assert [copy.split()[0] for copy in copies(result.ptx)] == [opcode]
    assert len(result.selections) == (not inline)
    assemble(result.ptx, tmp_path)


@needs_ptxas
@pytest.mark.parametrize("rank", [1, 2, 3, 4, 5])
def test_inline_copies_of_constants_assemble(rank, f, tmp_path):
    """ptxas takes no literal for some operands, such as the upper stride."""
    c = TensorCopies(f.builder, inline=True)
    common = {"cache_hint": -1, "override": Override(f.g, [8] * rank, [64] * (rank - 1))}
    c.load(f.s, f.s, f.map, [0] * rank, multicast_mask=-1, **common)
    c.load(f.s, f.s, f.map, [0] * rank, cta_only=True, **common)
    c.store(f.s, f.map, [0] * rank, **common)
    c.reduce(f.s, f.map, [0] * rank, "add", **common)
    c.prefetch(f.map, [0] * rank, **common)
    ptx = compiled(f).ptx
    assert len(copies(ptx)) == 5
    assemble(ptx, tmp_path)


def test_each_value_lands_in_its_place(f):
    override = Override(f.g, sizes=[3, 4], strides=[5], upper_stride=6)
    TensorCopies(f.builder).load(
        f.s, f.s, f.map, [1, 2], multicast_mask=7, cache_hint=8, cta_group=1, override=override
    )
    (selection,) = compiled(f).selections
    assert [f"{a.name}={a.value}" for a in selection.arguments[4:]] == [
        *["sizes[0]=3", "sizes[1]=4", "strides[0]=5", "upper_stride=6", "coords[0]=1", "coords[1]=2"],
        *["mc=7", "ch=8", "flag_mc=true", "flag_ch=true", "cta_group=1", "validate_pattern=0"],
    ]


def test_a_declaration_of_the_front_ends_own_is_reused(f):
    types = [ir.PointerType(I8, 3), ir.PointerType(I8), I32, I64, I1]
    ir.Function(f.builder.module, ir.FunctionType(ir.VoidType(), types), f"{TENSOR}.s2g.tile.1d")
    for _ in range(2):
        TensorCopies(f.builder).store(f.s, f.map, [0])
    assert len(copies(compiled(f).ptx)) == 2


MISUSES = {
    "rank": lambda c, f: c.store(f.s, f.map, [0] * 6),
    "one coordinate": lambda c, f: c.store(f.s, f.map, f.x),
    "coordinate type": lambda c, f: c.store(f.s, f.map, [0, f.l]),
    "coordinate size": lambda c, f: c.store(f.s, f.map, [1 << 32]),
    "mode": lambda c, f: c.store(f.s, f.map, [0] * 5, mode="tile.gather4"),
    "address space": lambda c, f: c.load(f.g, f.s, f.map, [0]),
    "offsets in tile mode": lambda c, f: c.prefetch(f.map, [0] * 3, im2col_offsets=[0]),
    "no offsets": lambda c, f: c.prefetch(f.map, [0] * 4, mode="im2col"),
    "mask for one CTA": lambda c, f: c.load(f.s, f.s, f.map, [0], cta_only=True, multicast_mask=1),
    "group for one CTA": lambda c, f: c.load(f.s, f.s, f.map, [0], cta_only=True, cta_group=1),
    "mask type": lambda c, f: c.load(f.s, f.s, f.map, [0], multicast_mask=f.l),
    "immediate": lambda c, f: c.load(f.s, f.s, f.map, [0], cta_group=f.x),
    "op": lambda c, f: c.reduce(f.s, f.map, [0], "mul"),
    "hint and priority": lambda c, f: c.prefetch(f.map, [0], cache_hint=1, evict_priority=1),
    "strides": lambda c, f: c.store(f.s, f.map, [0, 0], override=Override(f.g, sizes=[1, 1])),
    "target": lambda c, f: c.load(f.s, f.s, f.map, [0], multicast_mask=f.x),
    "placeholder": lambda c, f: inline_ptx(f.builder, "{$r1}", read=[f.x]),
    "no register": lambda c, f: inline_ptx(f.builder, "", write=[I8]),
    "value for a type": lambda c, f: inline_ptx(f.builder, "", write=[f.x]),
}


@pytest.mark.parametrize("misuse", MISUSES)
def test_misuse_is_reported_at_once_and_emits_nothing(misuse, f, snapshot):
    before = str(f.builder.module)
    with pytest.raises(UsageError) as raised:
        MISUSES[misuse](TensorCopies(f.builder, cpu="sm_100a"), f)
    assert str(raised.value) == snapshot
    assert str(f.builder.module) == before


@needs_ptxas
def test_inline_ptx_derives_constraints_and_returns_results(f, tmp_path):
    template = "cvt.u64.u16 {$w0}, {$r0}; add.s32 {$rw0}, {$rw0}, {$r1}; cvt.rn.f32.f64 {$rw1}, {$r2};"
    results = inline_ptx(f.builder, template, read=[f.h, -7, f.d], write=[I64], read_write=[f.x, f.f])
    assert [result.type for result in results] == [I64, I32, ir.FloatType()]
    assert '"=&l,=&r,=&f,h,n,d,1,2,~{memory}"' in str(f.builder.module)
    assert inline_ptx(f.builder, "st.global.u32 [{$r0}], {$r1};", read=[f.g, results[1]]) == ()
    ptx = compiled(f).ptx
    total = ptx.partition("add.s32 ")[2].partition(",")[0]
    assert f"add.s32 {total}, {total}, -7;" in ptx
    assert f"], {total};" in ptx
    assemble(ptx, tmp_path)


def test_a_template_is_text(f):
    text = '{ $L1: // "$0" ${x} \\41 %r1 | é\n}'
    inline_ptx(f.builder, text)
    assert text in compiled(f).ptx


def test_pure_code_can_be_removed(f):
    inline_ptx(f.builder, "mov.u32 {$w0}, %laneid;", write=[I32], pure=True)
    inline_ptx(f.builder, "mov.u32 {$w0}, %clock;", write=[I32])
    ptx = compiled(f).ptx
    assert ("%laneid" in ptx, "%clock" in ptx) == (False, True)


@needs_ptxas
def test_the_hopper_example(tmp_path):
    result = compile_ir(hopper_tile_copy.build(), "sm_90a", werror=True)
    assert (result.kernels, len(copies(result.ptx))) == (("tile_copy",), 2)
    assemble(result.ptx, tmp_path)
