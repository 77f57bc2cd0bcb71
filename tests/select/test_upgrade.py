"""--emit llvm writes today's spelling of a call."""

from support import TENSOR, kernel

from nvptx_isel import upgrade_ir


def test_an_old_signature_under_todays_name_gets_its_operand():
    old = "call void @T.g2s.cta.tile.1d(p3 @tile, p3 @bar, ptr %map, i32 %x, i64 0, i1 0)"
    assert "/* validate_pattern=" in upgrade_ir(kernel(old))


def test_a_missing_suffix_is_added():
    call = (
        "call void @T.g2s.tile.1d(p7 %c, p3 @bar, ptr %map, i32 %x, i32 1, i64 0, i1 1, i1 0, i32 0, i32 0)"
    )
    assert f"@{TENSOR}.g2s.tile.1d.i32(" in upgrade_ir(kernel(call))


def test_a_cast_takes_no_name_that_the_module_has():
    old = "call void @T.g2s.tile.1d(p3 %s, p3 @bar, ptr %map, i32 %x, i16 0, i64 0, i1 0, i1 0)"
    assert "%cast.cast.0 = addrspacecast" in upgrade_ir(kernel("%cast.0 = add i32 %x, 1", old))
