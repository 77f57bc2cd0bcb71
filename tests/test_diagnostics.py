"""Whole diagnostics: at least one for every code."""

from pathlib import Path

import pytest
from launching import manual_examples
from sketches import protocol_examples
from support import TENSOR, diagnose, kernel, load, store

from nvptx_isel import CompileError, compile_ir
from nvptx_isel.diagnostics import CODES

BYVAL = "ptr byval([128 x i8]) align 64 %map, i32 %x"
CLUSTER_OF_2 = '"nvvm.cluster_dim"="2" '
CTA_LOAD = "call void @T.g2s.cta.tile.1d(p3 @tile, p3 @bar, ptr %map, i32 0, i64 0, i1 0, i32 0)"
GATHER = (
    "call void @T.g2s.tile.gather4.2d.i16(p7 %c, p3 @bar, ptr %map, i32 0, i32 1, i32 2, i32 3, i32 4,"
    " i16 0, i64 0, i1 0, i1 0, i32 0, i32 0)"
)
OUT_OF_BOUNDS = (
    "call void @llvm.nvvm.cp.async.bulk.global.to.shared.cta(p3 @tile, p3 @bar, p1 %g, i32 16, i32 0, i32 0,"
    " i64 0, i1 0, i1 1, i32 5)"
)
OLD_DEBUG_INFO = """!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
!1 = !DIFile(filename: "a", directory: "")
"""

CLASHING_FLAG = b'!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"a", i32 2}'
HINT = '!0 = !{i32 1, !1}\n!1 = !{!"nvvm.l1_eviction", !"last"}'

# A code, what is special about the case, the source, and the options.
CASES = [
    ("usage", "target", "", {"cpu": "sm_107z"}),
    ("usage", "version", "", {"ptx": 99}),
    ("io", "", Path("no/such/file.ll"), {}),
    ("bitcode", "", b"BC\xc0\xde" + bytes(12), {}),
    ("limit", "", "@g = global " + "[1 x " * 300, {}),
    ("syntax", "after a rewritten call", kernel(load(), "%y = add i32 %x, %missing"), {}),
    ("syntax", "in a dropped operand", kernel(load(mask="i16 %missing")), {}),
    ("syntax", "nul", kernel(store()) + "\0", {}),
    ("syntax", "string", kernel(store()) + '@g = global [4 x i8] c"open', {}),
    ("syntax", "literal", "@g = global half 1.0e9", {}),
    ("table", "", "", {"tables": "tables"}),
    ("triple", "", 'target triple = "nvptx-nvidia-cuda"', {}),
    ("no-target", "", kernel(load(cta_group=2)), {"cpu": None}),
    ("unknown-intrinsic", "misspelt", kernel(store().replace("s2g", "s2gg")), {}),
    ("unknown-intrinsic", "declared", kernel("call void @llvm.new()") + "declare void @llvm.new()", {}),
    ("intrinsic-use", "", kernel(f"store ptr @{TENSOR}.s2g.tile.1d, ptr %map"), {}),
    ("signature", "type", kernel(store().replace("i32 %x", "i16 %h")), {}),
    ("signature", "rank", kernel(store().replace("1d", "2d")), {}),
    ("not-constant", "", kernel(load(multicast="%b")), {}),
    ("immediate-range", "", kernel(load(validate=6)), {}),
    ("immediate-range", "constant", kernel("call void @llvm.nvvm.barrier.cta.sync.count(i32 0, i32 33)"), {}),
    ("no-such-form", "cg", kernel("call void @llvm.nvvm.cp.async.cg.shared.global.8(p3 %s, p1 %g)"), {}),
    ("no-such-form", "oob", kernel(OUT_OF_BOUNDS), {}),
    ("target-feature", "operand", kernel(load(cta_group=2)), {"cpu": "sm_100"}),
    ("target-feature", "cluster form", kernel(GATHER), {"cpu": "sm_120a"}),
    ("ptx-version", "call", kernel(CTA_LOAD), {"cpu": "sm_90", "ptx": 80}),
    ("ptx-version", "target", "", {"ptx": 90}),
    ("newer-ir", "type", kernel("%v = load b8, ptr %map"), {}),
    ("invalid-ir", "", kernel("%y = add i32 %z, 1", "%z = add i32 %x, 1"), {}),
    (
        "cannot-select",
        "",
        kernel("%r = call i32 @llvm.nvvm.atomic.add.gen.i.sys.i32.p0(ptr %map, i32 1)"),
        {"cpu": "sm_52"},
    ),
    ("llvm", "", kernel('call void asm sideeffect "", "y"(i32 %x)'), {}),
    ("link", "", '!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"a", i32 1}', {"link": [CLASHING_FLAG]}),
    (
        "needs-libdevice",
        "",
        kernel("%v = load float, p1 %g", "%r = call float @llvm.exp.f32(float %v)", "store float %r, p1 %g"),
        {},
    ),
    ("unsupported", "", "@g = global { i32, i32 } { i32 ptrtoint (ptr @g to i32), i32 7 }", {}),
    ("cache-hint", "", kernel("store i32 0, p3 %s, !mem.cache_hint !0") + HINT, {}),
    ("table-value", "", "", {"tables": "mistyped"}),
    ("ptxas", "", "", {}),
    ("misaligned", "", kernel("%p = getelementptr i8, p3 @tile, i32 48", store("%p")), {}),
    ("tensor-map-space", "", kernel(store(), parameters=BYVAL), {}),
    (
        "copy-size",
        "",
        kernel("call void @llvm.nvvm.cp.async.bulk.prefetch.L2(p1 %g, i32 100, i64 0, i1 0)"),
        {},
    ),
    (
        "operand-range",
        "",
        kernel("call void @llvm.nvvm.cp.async.ca.shared.global.4.s(p3 %s, p1 %g, i32 5)"),
        {},
    ),
    (
        "override-coordinate",
        "",
        kernel("call void @T.prefetch.tile.override.addr.dim.1d(ptr %map, p1 %g, i16 8, i32 3, i64 0, i1 0)"),
        {},
    ),
    ("negative-coordinate", "", kernel(store(coordinate=-1)), {}),
    ("multicast-mask", "", kernel(load("i16 5", multicast=1), attributes=CLUSTER_OF_2), {}),
    (
        "barrier-layout",
        "",
        kernel("call void @llvm.nvvm.mbarrier.init.p3(p3 @bar, i32 1, i32 0)", load(validate=1)),
        {},
    ),
    ("slow-cluster-load", "", kernel(load()), {"cpu": "sm_121"}),
    ("slow-multicast", "", kernel(load("i16 %h", multicast=1)), {"cpu": "sm_100"}),
    ("data-layout", "", 'target datalayout = "e-p3:32:32"', {"short_ptr": False}),
    (
        "unjudged",
        "",
        kernel("call void @other()", load(), head="declare void @other()\n"),
        {"warn": "unjudged", "ignore": ()},
    ),
    ("llvm-warning", "", OLD_DEBUG_INFO, {}),
    ("aligned-shared", "", kernel(store("@bar")), {"align_shared": True}),
]


@pytest.mark.parametrize(
    ("code", "source", "options"),
    [pytest.param(c, s, o, id=f"{c} {about}".strip()) for c, about, s, o in CASES],
)
def test_the_whole_text(code, source, options, snapshot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tables/patterns").mkdir(parents=True)
    Path("tables/patterns/mine.toml").write_text('version = 1\n[pattern.s2g]\nopcod = "x"\n')

    Path("mistyped/patterns").mkdir(parents=True)
    Path("mistyped/patterns/mine.toml").write_text(
        'version = 1\n[requires]\nwide_mask = [{ feature = "rubin", when.mc = ["i23"] }]'
    )

    def build(source, cpu, **options):
        result = compile_ir(source, cpu, **options)
        return result.cubin("./no-such-ptxas") if code == "ptxas" else result

    (diagnostic,) = diagnose(source, function=build, **options)
    assert (diagnostic.code, diagnostic.severity) == (code, CODES[code][0])
    assert str(diagnostic) == snapshot


def test_every_code_has_a_case():
    """The protocol's are in test_docs.py, ptxas's in reports/, and the others beside their features."""
    elsewhere = {
        *protocol_examples(),
        *manual_examples(),
        "run-mismatch",
        "run-autotune",
        "invalid-ptx",
        "atomic-denormals",
        "ptxas-warning",
        "ptxas-log",
        "test",
    }
    assert {code for code, *_ in CASES} == set(CODES) - elsewhere


def test_every_bad_call_is_reported_once_and_gets_no_warning():
    bad_and_misaligned = load(cta_group=2, barrier="getelementptr (i8, p3 @bar, i32 4)")
    found = diagnose(
        kernel(load(validate=9), bad_and_misaligned, store(coordinate=-1), load("i8 0")), "sm_90a"
    )
    wanted = ["immediate-range", "target-feature", "negative-coordinate", "signature"]
    assert [(d.line, d.code) for d in found] == list(enumerate(wanted, 4))


@pytest.mark.parametrize("lead", ["", "\t\t", "/* 説明 */ ", "/* " + "x" * 5000 + " */"])
def test_the_column_and_the_carets_are_on_the_operand(lead):
    source = kernel(lead + load(cta_group=3))
    (found,) = diagnose(source)
    assert source.splitlines()[found.line - 1][found.column - 1 :].startswith("i32 3")
    assert found.excerpt[found.underline.index("^") :].startswith("i32 3")
    assert (found.underline.count("^"), found.operand) == (5, "cta_group")
    assert len(found.excerpt) < 75


def test_control_characters_never_reach_the_terminal():
    with pytest.raises(CompileError) as raised:
        compile_ir("\x1b[2J nonsense", "sm_90", filename="a\nerror: b")
    assert "\x1b" not in str(raised.value)
    assert "\nerror" not in str(raised.value)
