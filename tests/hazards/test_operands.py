"""Warnings speak of what the IR shows, and of nothing else."""

import re

import pytest
from support import codes, diagnose, kernel, load, store

from nvptx_isel import CompileError, check_ir, compile_ir

TYPES = """\
%stage = type { [256 x i32], i64, [30 x i32], [256 x i32] }
%odd = type { i64, [256 x i32] }
@loose = internal addrspace(3) global [4096 x i8] undef, align 16
@bare = internal addrspace(3) global [64 x i32] undef
@dynamic = external addrspace(3) global [0 x i8], align 1024
@maps = addrspace(4) global [4 x [128 x i8]] zeroinitializer, align 64
"""


def loop(step):
    return [
        "br label %loop\nloop:",
        "%p = phi p3 [ @tile, %0 ], [ %next, %loop ]",
        f"%next = getelementptr i8, p3 %p, i32 {step}",
        "br i1 %b, label %loop, label %done\ndone:",
    ]


@pytest.mark.parametrize(
    ("is_wrong", "lines"),
    [
        (False, ["%p = getelementptr [8 x [256 x i32]], p3 @tile, i32 0, i32 %x"]),
        (False, ["%p = getelementptr inbounds nuw i32, p3 @tile, i32 %x"]),
        (True, ["%p = getelementptr [8 x [256 x i32]], p3 @tile, i32 0, i32 %x, i32 8"]),
        (True, ["%p = getelementptr [24 x i32], p3 @tile, i32 %x"]),
        (False, ["%p = getelementptr %stage, p3 @dynamic, i32 %x, i32 3"]),
        (True, ["%p = getelementptr %stage, p3 @dynamic, i32 1, i32 2"]),
        (True, ["%p = getelementptr %odd, p3 @dynamic, i32 0, i32 1"]),
        (False, ["%a = getelementptr i8, p3 @tile, i32 64", "%p = getelementptr i32, p3 %a, i32 16"]),
        (False, ["%i = shl i32 %x, 10", "%p = getelementptr i8, p3 @tile, i32 %i"]),
        (
            True,
            ["%i = shl i32 %x, 10", "%j = or disjoint i32 %i, 32", "%p = getelementptr i8, p3 @tile, i32 %j"],
        ),
        (False, ["%a = getelementptr i8, p3 @tile, i32 %x", "%p = getelementptr i8, p3 %a, i32 8"]),
        (True, ["%a = addrspacecast p3 @loose to ptr", "%p = addrspacecast ptr %a to p3"]),
        (True, ["%p = select i1 %b, p3 @tile, p3 @loose"]),
        (False, ["%p = select i1 %b, p3 @tile, p3 %s"]),
        (True, ["%p = getelementptr i8, p3 @bare, i32 0"]),
        (False, ["%p = getelementptr i8, p3 %s, i32 64"]),
        (False, ["%p = load p3, ptr %map"]),
        (
            False,
            [
                "%i = ptrtoint p3 @loose to i64",
                "%j = add i64 %i, 127",
                "%k = and i64 %j, -128",
                "%p = inttoptr i64 %k to p3",
            ],
        ),
        (False, loop(1024)),
        (True, loop(96)),
    ],
)
def test_following_a_shared_address(is_wrong, lines):
    assert codes(kernel(*lines, store("%p"), head=TYPES), function=compile_ir) == ["misaligned"] * is_wrong


@pytest.mark.parametrize(
    ("parameter", "lines", "wanted"),
    [
        ('ptr byval([128 x i8]) align 64 "nvvm.grid_constant" %m', [], None),
        ("ptr readonly captures(none) byval([128 x i8]) align 64 %m", [], None),
        ("ptr readonly byval([128 x i8]) align 64 %m", [], "tensor-map-space"),
        ('ptr byval([128 x i8]) align 16 "nvvm.grid_constant" %m', [], "misaligned"),
        ("ptr align 8 %m", [], None),
        ("i1 %b", ["%m = alloca [128 x i8], align 64"], "tensor-map-space"),
        ("i1 %b", ["%m = addrspacecast p3 @tile to ptr"], "tensor-map-space"),
        ("i1 %b", ["%m = getelementptr [128 x i8], ptr addrspacecast (p4 @maps to ptr), i32 %x"], None),
        ("i1 %b", ["%m = getelementptr i8, ptr addrspacecast (p4 @maps to ptr), i32 32"], "misaligned"),
    ],
)
def test_where_a_tensor_map_is(parameter, lines, wanted):
    source = kernel(*lines, store(tmap="%m"), head=TYPES, parameters=f"{parameter}, i32 %x")
    assert codes(source, function=compile_ir) == [wanted] * bool(wanted)


def test_an_annotation_makes_a_map_constant_in_its_own_kernel_only():
    first = kernel(store(), parameters="ptr byval([128 x i8]) align 64 %map, i32 %x")
    second = first[first.index("define") :].replace("@k", "@other")
    notes = '!nvvm.annotations = !{!0}\n!0 = !{ptr @k, !"grid_constant", !1}\n!1 = !{i32 1}\n'
    assert [(d.code, d.line) for d in diagnose(first + second + notes)] == [("tensor-map-space", 8)]


def test_one_name_means_another_value_in_another_function():
    first = kernel("%p = getelementptr i8, p3 @tile, i32 128", store("%p"))
    second = first[first.index("define") :].replace("@k", "@other").replace("i32 128", "i32 4")
    assert [d.line for d in diagnose(first + second)] == [10]


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        ("prefetch.im2col.w.3d(ptr %map, i32 0, i32 0, i32 0, i16 {}, i16 0", 511),
        ("prefetch.im2col.w.128.3d(ptr %map, i32 0, i32 0, i32 0, i16 {}, i16 0", 31),
        ("prefetch.im2col.w.3d(ptr %map, i32 0, i32 0, i32 0, i16 0, i16 {}", 31),
        ("prefetch.im2col.4d(ptr %map, i32 0, i32 0, i32 0, i32 0, i16 0, i16 {}", 255),
        ("prefetch.im2col.5d(ptr %map, i32 0, i32 0, i32 0, i32 0, i32 0, i16 {}, i16 0, i16 0", 31),
        ("prefetch.tile.override.addr.dim.1d(ptr %map, p1 %g, i16 {}, i32 0", 255),
    ],
)
def test_the_edge_of_a_range(call, limit):
    found = [
        codes(kernel(f"call void @T.{call.format(n)}, i64 0, i1 0)")) for n in (limit, limit + 1, -1, "%h")
    ]
    assert found == [[], ["operand-range"], ["operand-range"], []]


@pytest.mark.parametrize(
    ("mask", "multicast", "is_wrong"), [(15, 1, False), (16, 1, True), (0, 1, True), (16, 0, False)]
)
def test_masks_in_a_cluster_of_four(mask, multicast, is_wrong):
    source = (
        kernel(load(f"i16 {mask}", multicast), attributes="#0 ")
        + 'attributes #0 = { "nvvm.cluster_dim"="2,2,1" }'
    )
    assert codes(source) == ["multicast-mask"] * is_wrong


@pytest.mark.parametrize(
    ("set_up", "is_wrong"),
    [
        (["init.p3(p3 @bar, i32 1, i32 1)"], False),
        (["init.shared(p3 @bar, i32 1)"], True),
        ([], False),
        (["init.p3(p3 getelementptr (i64, p3 @bar, i32 1), i32 1, i32 0)"], False),
        (
            [
                "init.p3(p3 @bar, i32 1, i32 0)",
                "init.p3(p3 getelementptr (i64, p3 @bar, i32 1), i32 1, i32 1)",
            ],
            True,
        ),
    ],
)
def test_the_layout_of_the_barrier_that_is_used(set_up, is_wrong):
    source = kernel(*(f"call void @llvm.nvvm.mbarrier.{call}" for call in set_up), load(validate=5))
    assert codes(source) == ["barrier-layout"] * is_wrong


def test_only_rubin_scatters_to_negative_coordinates():
    source = kernel(
        "call void @T.s2g.tile.scatter4.2d(p3 %s, ptr %map, i32 0, i32 -1, i32 0, i32 0, i32 0, i64 0, i1 0)"
    )
    assert [codes(source, cpu) for cpu in ("sm_100a", "sm_107a")] == [["negative-coordinate"], []]


def test_align_shared_fixes_what_it_can():
    source = kernel(store("@loose"), store("@bare"), store("getelementptr (i8, p3 @tile, i32 4)"), head=TYPES)
    result = compile_ir(source, "sm_90a", align_shared=True, ignore="sync")
    assert [d.code for d in result.diagnostics] == ["aligned-shared", "aligned-shared", "misaligned"]
    assert ".align 128 .b8 loose[4096]" in result.ptx
    assert ".align 128 .b8 bare[256]" in result.ptx


def test_warnings_can_be_errors_or_off():
    source = kernel(store("@bar", coordinate=-1))
    assert codes(source, ignore=["misaligned", "sync"]) == ["negative-coordinate"]
    with pytest.raises(CompileError) as raised:
        check_ir(source, "sm_90", werror=["misaligned"], ignore="sync")
    assert [d.severity for d in raised.value.diagnostics] == ["error", "warning"]


BULK = "call void @llvm.nvvm.cp.async.bulk.shared.cta.to.global(p1 %g, p3 {}, i32 16, i64 0, i1 0)"


@pytest.mark.parametrize(
    ("align", "call"),
    [
        (128, store("{}")),
        (16, BULK),
        (8, "call void @llvm.nvvm.cp.async.ca.shared.global.8(p3 {}, p1 %g)"),
        (8, load(barrier="{}")),
        (8, "call void @llvm.nvvm.mbarrier.init.p3(p3 {}, i32 1, i32 0)"),
        (16, "call void @T.prefetch.tile.override.addr.1d(ptr %map, p1 {}, i32 0, i64 0, i1 0)"),
        (64, store(tmap="{}")),
    ],
)
def test_each_rule_of_alignment_fires_at_half_its_limit(align, call):
    pointer = re.search(r"(p\d|ptr) \{\}", call)[1]
    space = "addrspace(3)" if pointer == "p3" else "addrspace(1)"
    base = "addrspacecast (p1 @base to ptr)" if pointer == "ptr" else "@base"
    head = f"@base = {space} global [512 x i8] undef, align 128\n"
    for offset, wanted in (align, []), (align // 2, ["misaligned"]):
        assert (
            codes(
                kernel(f"%p = getelementptr i8, {pointer} {base}, i32 {offset}", call.format("%p"), head=head)
            )
            == wanted
        )


@pytest.mark.parametrize(
    ("operation", "warns"),
    [
        ("xor i32 %even, 2", False),
        ("or i32 %even, 6", False),
        ("urem i32 %even, 6", False),
        ("lshr i32 %four, 1", False),
        ("mul i32 %even, %x", False),
        ("xor i32 %odd, 1", False),
        ("and i32 %x, 6", False),
        ("xor i32 %even, 1", True),
        ("or i32 %even, 3", True),
        ("urem i32 %odd, 4", True),
        ("urem i32 %even, 3", True),
    ],
)
def test_the_low_bits_of_a_stage_are_followed(operation, warns):
    source = kernel(
        "%even = shl i32 %x, 1 %four = shl i32 %x, 2 %odd = add i32 %even, 1",
        f"%row = {operation}",
        "%p = getelementptr [64 x i8], p3 @tile, i32 %row",
        store("%p"),
    )
    assert codes(source) == (["misaligned"] if warns else [])


def test_a_dynamic_array_is_aligned_if_no_static_variable_precedes_it():
    head = "@dynamic = external addrspace(3) global [0 x i8], align 16\n"
    assert codes(kernel(store("@dynamic"), head=head)) == []
    assert codes(kernel(store("@dynamic"), "store i8 0, p3 @bar", head=head)) == ["misaligned"]
