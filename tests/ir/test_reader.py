"""IR as people and printers really write it."""

import pytest
from support import RUBIN, TENSOR, codes, copies, kernel, store

from nvptx_isel import compile_ir, upgrade_ir

NAME = f"{TENSOR}.s2g.tile.1d"
PLAIN = kernel(store(coordinate=16))


@pytest.mark.parametrize(
    "call",
    [
        f'notail call void @"{NAME}"([8 x [256 x i32]] addrspace(3)* @tile, i8* %map,'
        " i32 u0x10, i64 undef, i1 false) #0",
        f"tail call void @{NAME} (\n p3 nonnull align 128 @tile, ; a comment, with (\n"
        " ptr %map ,i32 16,\ti64 poison,i1 0\n)",
        f'call void (p3, ptr, i32, i64, i1) @{NAME}(p3 @"tile", /* a, b) */ ptr %"map",'
        " i32 range(i32 0, 99) 16, i64 0, i1 0)",
        f"call void @{NAME}(p3 getelementptr inbounds ([8 x i32], p3 @tile, i32 0, i32 0),"
        " ptr %map, i32 16, i64 0, i1 0)",
        f'call void @"llvm\\2E{NAME[5:]}"(p3 @tile, ptr %map, i32 16, i64 0, i1 zeroinitializer), !a !{{}}',
    ],
)
def test_other_ways_to_write_a_call(call):
    source = kernel(call) + "attributes #0 = { nounwind }"
    assert compile_ir(source, "sm_90").ptx == compile_ir(PLAIN, "sm_90").ptx


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"  ", b"\t").rstrip(),
        lambda text: b"; caf\xe9 in Latin-1\n" + text + b"; no final newline",
    ],
)
def test_files_as_they_are_saved(save):
    assert compile_ir(save(RUBIN.read_bytes()), "sm_107f").ptx == compile_ir(RUBIN, "sm_107f").ptx


def test_strings_and_comments_are_not_code():
    decoy = f"call void @{TENSOR}.reduce.add.tile.1d(float 1.0e-1, b8 flatten)"
    source = kernel(f"; {decoy}", f'call void asm sideeffect "// {decoy} ld.param.b32 %r9", ""()', store())
    assert upgrade_ir(source) == source
    ptx = compile_ir(source, "sm_107f").ptx
    assert f"\t// begin inline asm\n\t// {decoy} ld.param.b32 %r9\n\t// end inline asm\n" in ptx
    assert len(copies(ptx)) == 1


def test_names_that_look_like_registers_are_kept():
    source = kernel(store()).replace("@k(", "@r5(").replace("{\n", "{\nr7:\n")
    ptx = compile_ir(source, "sm_90").ptx
    assert ".entry r5(" in ptx
    assert copies(ptx) == copies(compile_ir(kernel(store()), "sm_90").ptx)


def test_a_file_cut_anywhere_is_an_error():
    start = PLAIN.index("define") + 1
    for end in range(start, len(PLAIN) - 2, 7):
        assert set(codes(PLAIN[:end], function=compile_ir)) <= {
            "syntax",
            "intrinsic-use",
            "unknown-intrinsic",
        }
        assert codes(PLAIN[:end], function=compile_ir)
