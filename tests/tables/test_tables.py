"""The built-in tables are proved, and users' tables are laid over them."""

import re
import shutil

import pytest
from support import EXAMPLES, ROOT, TESTS, assemble, codes, copies, kernel, needs_ptxas, run, store

from nvptx_isel import CompileError, Tables, UsageError, check_ir, compile_ir, list_intrinsics
from nvptx_isel.tables.load import built_in
from nvptx_isel.tables.prove import prove

FAMILY = '[intrinsic.mine]\nname = "llvm.nvvm.mine"\nparams = [{ name = "a", type = "i32" }]\n'
PATTERN = '[pattern.mine]\nopcode = "nanosleep.u32"\noperands = "a"\n'
MISTYPED = '[requires]\nwide_mask = [{ feature = "rubin", when.mc = ["i23"] }]'
FLAG = FAMILY.replace("}]", '}, { name = "f", type = "i32", range = [0, 2] }]')


@pytest.fixture
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(intrinsics="", patterns=""):
        for kind, text in ("intrinsics", intrinsics), ("patterns", patterns):
            (tmp_path / "mine" / kind).mkdir(parents=True)
            (tmp_path / "mine" / kind / "a.toml").write_text(
                text if "version" in text else f"version = 1\n{text}"
            )
        return Tables("mine")

    return write


def test_the_built_in_tables_by_enumeration():
    model = built_in()
    prove(model)
    tensor = [signature for signature in model.main.signatures() if ".tensor." in signature.name]
    assert len({s.name.removesuffix(".i16").removesuffix(".i32") for s in tensor}) == 231
    assert (len(tensor), sum(len(list(signature.domain())) for signature in tensor)) == (261, 5765)


def test_the_how_to_gives_llvm_24s_text():
    result = run(EXAMPLES / "transpose.ll", "-mcpu=sm_90", "--tables", EXAMPLES / "tables")
    assert result.stdout == (TESTS / "reference" / "transpose.ptx").read_text()
    (selection,) = compile_ir(EXAMPLES / "transpose.ll", "sm_90", tables=EXAMPLES / "tables").selections
    assert str(EXAMPLES) in selection.rows[0], "a user's family wins over the built-in one"
    assert codes(EXAMPLES / "transpose.ll", "sm_72", tables=EXAMPLES / "tables") == ["target-feature"]


@needs_ptxas
def test_the_how_to_assembles(tmp_path):
    ptx = compile_ir(EXAMPLES / "transpose.ll", "sm_75", tables=EXAMPLES / "tables").ptx
    assert ".version 7.8" in ptx
    assemble(ptx, tmp_path)


def test_format_1_still_opens():
    """A directory as the first release read it. It must never be edited."""
    source = kernel(
        "%r = call { i32, i1 } @llvm.demo.pick.wide.i64(p3 %s, i64 8, i32 %x, i32 %x, i1 1, i32 2)"
    )
    result = compile_ir(source, "sm_130a", tables=TESTS / "tables_v1")
    (selection,) = result.selections
    assert (
        selection.instruction
        == "demo.pick.b64.last.x2 result[0], result[1], [from], extra, {lanes[0], lanes[1]};"
    )
    assert (result.ptx_version, [d.code for d in result.diagnostics]) == ("9.6", ["copy-size"])


def test_format_2_still_opens():
    """It must never be edited either."""
    source = kernel(
        "%r = call <2 x float> @llvm.demo.scale.x2.f32(<2 x float> splat (float 1.0), i8 3, i32 40, i32 16)",
        "store <2 x float> %r, p1 %g",
    )
    result = compile_ir(source, "sm_100a", tables=TESTS / "tables_v2")
    assert re.search(
        r"cvt.u8.u16 %by_in, %rs1;\s+demo.scale.x2.f32 \t\{%r2, %r3\}, \{%r1, %r1\}, %by_in, 40, 16, _;",
        result.ptx,
    )
    assert result.ptx_version == "9.1"


@pytest.mark.parametrize(
    "row",
    [
        '[[hazard]]\ncheck = "copy-size"\noperands = ["mc"]\nwhy = "x"\nlimit = 16\nwhen.mc = ["i23"]',
        MISTYPED,
    ],
)
def test_a_value_that_no_call_has_is_an_error_and_in_format_1_a_warning(row, tables, tmp_path):
    (warning,) = check_ir(kernel(), "sm_90", tables=tables(patterns=row)).diagnostics
    assert (warning.code, warning.file, "i23" in warning.message, "when.mc" in str(warning)) == (
        "table-value",
        "mine/patterns/a.toml",
        True,
        True,
    )
    (tmp_path / "mine/patterns/a.toml").write_text(f"version = 2\n{row}")
    if "hazard" in row:
        with pytest.raises(CompileError, match="i23"):
            Tables("mine")


def test_replacing_a_pattern_touches_nothing_else(tables):
    operands = "tmap, addr, sizes, strides, upper_stride, coords, src, ch"
    mine = tables(patterns=f'[pattern.s2g]\nopcode = "cp.async.$mine\\"{{rank}}"\noperands = "[{operands}]"')
    assert copies(compile_ir(kernel(store()), "sm_75", tables=mine).ptx)[0].startswith('cp.async.$mine"1 [')
    assert codes(kernel(store()), "sm_75") == ["target-feature"]


def test_a_copy_of_the_built_in_tables_saved_on_windows(tmp_path):
    for kind in "intrinsics", "patterns":
        for path in shutil.copytree(ROOT / kind, tmp_path / kind).glob("*.toml"):
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n").rstrip())
    assert list_intrinsics(tables=tmp_path) == list_intrinsics()
    assert codes(kernel(store(coordinate=-1)), tables=tmp_path) == ["negative-coordinate"]


def test_a_directory_without_tables(tmp_path):
    with pytest.raises(UsageError, match="has no table files"):
        Tables(tmp_path)


@pytest.mark.parametrize(
    ("intrinsics", "patterns"),
    [
        pytest.param("version = 3", "", id="a later format"),
        pytest.param("[intrinsic", "", id="not TOML"),
        pytest.param(FAMILY, "", id="no pattern"),
        pytest.param("", PATTERN, id="no family"),
        pytest.param(FAMILY.replace("i32", "i7"), PATTERN, id="type"),
        pytest.param(FAMILY + "returns = 3", PATTERN, id="kind of value"),
        pytest.param(FAMILY + 'returns = "i32"', PATTERN, id="no result"),
        pytest.param(FAMILY, PATTERN.replace('"a"', '"aa"'), id="operand"),
        pytest.param(FAMILY, PATTERN.replace('"a"', '"[a"'), id="brackets"),
        pytest.param(FAMILY, PATTERN + 'requires = [{ feature = "rubn" }]', id="feature"),
        pytest.param(FLAG, PATTERN.replace("u32", "{f}") + 'spell.f = { 0 = "" }', id="spelling"),
        pytest.param(FLAG, PATTERN + 'requires = [{ feature = "tma", when.f = [2] }]', id="unreached row"),
        pytest.param(FAMILY + "forms = [{ n = [1, 2] }]", PATTERN, id="overlap"),
        pytest.param(
            FLAG.replace("[0, 2]", "[0, 50000]") + "forms = [{ n = [1, 2] }]", PATTERN, id="too many"
        ),
    ],
)
def test_a_broken_table_names_its_file_and_key(intrinsics, patterns, tables, snapshot):
    with pytest.raises(CompileError) as raised:
        tables(intrinsics, patterns)
    assert str(raised.value) == snapshot
