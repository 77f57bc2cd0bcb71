"""The parser keeps every character, agrees with LLVM, and refuses what is no IR."""

import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st
from llvmlite import binding as llvm
from support import KERNELS, ROOT, diagnose, kernel, run, store

from nvptx_isel import check_ir, compile_ir, lower_ir, upgrade_ir
from nvptx_isel.ir.instructions import Call
from nvptx_isel.ir.layout import Layout, target_layout
from nvptx_isel.ir.module import parse
from nvptx_isel.ir.parse.items import ItemParser
from nvptx_isel.ir.source import Source
from nvptx_isel.limits import MAX_NESTING

SUITES = ROOT.parent / "shared" / "conformance"


def parsed(text):
    return parse(Source(text, "k.ll"))


def test_printing_gives_the_text_back():
    """With the conformance suites too, where they are present."""
    paths = [path for folder in (ROOT / "tests", ROOT / "docs", SUITES) for path in folder.rglob("*.ll")]
    texts = {path: path.read_bytes().decode() for path in paths if path.parent.name != "errors"}
    assert len(texts) > 10
    for path, text in texts.items():
        module = parsed(text)
        assert module.printed().text == text, path
        assert not any(function.body.has_opaque for function in module.functions), path


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)
def test_it_finds_the_instructions_that_llvm_finds(path):
    theirs = llvm.parse_assembly(lower_ir(path, "sm_107a").ir)
    ours = parsed(str(theirs))
    for function in ours.functions:
        blocks = list(theirs.get_function(function.name[1:]).blocks)
        assert len(function.body.blocks) == len(blocks)
        opcodes = [one.opcode for block in blocks for one in block.instructions]
        assert [one.opcode for one in function.body.instructions() if one.opcode[0] != "#"] == opcodes


scalars = st.sampled_from(
    ["i1", "i8", "i24", "i64", "i96", "i256", "half", "double", "ptr", "ptr addrspace(3)"]
)
types = st.recursive(
    scalars | st.builds("<{} x {}>".format, st.integers(1, 9), scalars),
    lambda inner: (
        st.builds("[{} x {}]".format, st.integers(0, 5), inner)
        | st.builds(
            str.format,
            st.sampled_from(["{{ {} }}", "<{{ {} }}>"]),
            st.lists(inner, max_size=4).map(", ".join),
        )
    ),
)


@given(types, st.booleans())
def test_a_type_has_the_size_that_llvm_gives_it(type_, short_ptr):
    text = f"@g = external global {type_}"
    module, data = parsed(text), llvm.create_target_data(target_layout(short_ptr))
    theirs = llvm.parse_assembly(text).get_global_variable("g").global_value_type
    assert Layout(module, target_layout(short_ptr)).size(module.variables["@g"].type) == data.get_abi_size(
        theirs
    )


@pytest.mark.parametrize("flags", [["--check"], ["--emit=llvm"], []])
@pytest.mark.parametrize(
    "text", ["hello", ".version 9.4\n", kernel(store())[:-3], kernel(store()).split("\n", 1)[1]]
)
def test_text_that_is_no_ir_or_is_cut_short_is_an_error(text, flags):
    result = run("-mcpu=sm_90", *flags, stdin=text)
    assert (result.returncode, result.stdout) == (1, "")
    assert "[syntax]" in result.stderr


def test_an_unknown_instruction_is_left_to_llvm():
    assert [(d.code, d.line) for d in diagnose(kernel("%r = frobnicate i32 %x", store()))] == [("syntax", 4)]


@pytest.mark.parametrize("function", [check_ir, compile_ir])
def test_nesting_holds_to_its_limit_and_no_further(function):
    def nested(depth):
        type_, value = "i24", "i24 1"
        for _ in range(depth):
            type_ = f"{{ {type_} }}"
            value = f"{type_} {{ {value} }}"
        return f"@g = addrspace(1) global {value}"

    assert diagnose(nested(MAX_NESTING - 1), function=function) == ()
    assert [d.code for d in diagnose(nested(MAX_NESTING + 1), function=function)] == ["limit"]


def test_an_upgrade_changes_only_what_it_must():
    old = "call void @T.reduce.add.tile.1d(p3 align 128 @tile, ; map\r\n ptr %map, i32 0, /*no*/ i64 0, i1 0)"
    text = kernel(old, head='@s = constant [1 x i8] c"\r"\r\n')
    new = upgrade_ir(text)
    assert (
        new.replace("reduce.tile", "reduce.add.tile").replace(" /* red_op=add */ i32 0,", "") == text != new
    )


def test_only_the_parsers_have_patterns_for_code():
    """The others match names, tables, flags and the messages of tools."""
    in_the_compiler = [
        *("backend/messages", "backend/ptxas", "generate/failures", "generate/recover", "generate/culprits"),
        *("select/header", "select/match", "select/names", "select/nvvm_ir"),
        *("reports/catalog", "options", "errata/name"),
    ]
    allowed = {
        *(f"compiler/{name}" for name in in_the_compiler),
        *("builder/choose", "builder/inline", "validate/names", "validate/operand_types"),
        *("flags/arguments", "diagnostics/switches", "regex"),
        *("emulator/runtime/formatting", "emulator/instructions/arithmetic/video"),
    }
    package, users = ROOT / "nvptx_isel", set()
    for path in package.rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text()))
        imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
        if any(name.name in ("re", "regex") for node in imports for name in node.names):
            users.add(str(path.relative_to(package).with_suffix("")))
    assert {
        name for name in users if not name.startswith(("ir/", "ptx/", "tables/", "cli/", "testing/"))
    } <= allowed


def test_a_use_in_the_first_item_is_found_once():
    module = parse(Source("@a = global ptr @b\n@b = global i8 0\n", "k.ll"))
    assert [name for name, _ in module.uses(["@b"])] == ["@b"]


def test_a_malformed_line_that_is_read_late_is_an_error_too():
    source = kernel("%a = add i32 %x, 1 %stray", "store ptr @llvm.nvvm.cp.async.bulk.commit.group, ptr %map")
    assert [one.code for one in diagnose(source)] == ["syntax"]


def _fields(instruction):
    names = [
        "name",
        "opcode",
        "flags",
        "type",
        "operands",
        "labels",
        "attachments",
        "start",
        "at",
        "flags_end",
        "operands_end",
        "end",
    ]
    if isinstance(instruction, Call):
        names += [
            "callee",
            "asm",
            "arguments",
            "type_start",
            "type_end",
            "callee_start",
            "callee_end",
            "opening",
            "attributes_end",
        ]
    return {name: getattr(instruction, name) for name in names}


def _contents(body):
    """Plain records of debug information are not kept."""
    instructions = (one for one in body.instructions() if not one.opcode.startswith("#dbg_"))
    return [(body.blocks[body.block_number(one)].name, _fields(one)) for one in instructions]


def test_plain_lines_read_as_they_do_token_by_token():
    """A parser that lists the uses of names takes no short cut."""
    paths = [*KERNELS, *(ROOT / "docs").rglob("*.ll"), *(SUITES / "front-ends").glob("*.ll")]
    for path in paths:
        module = parsed(path.read_text())
        for quick in [*module.functions, *module.declarations]:
            parser = ItemParser(quick.span.source, quick.span.start)
            parser.uses = []
            slow = parser.function()
            assert (quick.name, quick.name_span, quick.span) == (slow.name, slow.name_span, slow.span)
            assert _contents(module.read(quick).body) == _contents(slow.body), path
