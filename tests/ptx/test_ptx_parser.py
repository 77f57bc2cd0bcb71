"""The parser of PTX, on whole modules and on inline asm."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import KERNELS, options_of

from nvptx_isel import compile_ir
from nvptx_isel.ptx.asm import Asm, Origin
from nvptx_isel.ptx.module import Module

STATEMENTS = [
    ("", "mov.b64", ["%rd1", ",", "{", "%r1", ",", "%r2", "}"]),
    ("p", "ld.shared::cta.v2.b32", ["{", "$0", ",", "${1}", "}", ",", "[", "$2", "+", "0x10", "]"]),
    ("$3", "bra.uni", ["DONE${:uid}"]),
    ("", "elect.sync", ["_", "|", "p", ",", "-1"]),
    ("", "ret", []),
]
gaps = st.sampled_from(["", " ", "\n\t", " // a; {\n", " /* ; } */ "])
between = st.sampled_from(["", "{ .reg .pred p, q<2>; ", "} ", "L1: ", ".loc 1 2 3\n", '.pragma "a;b"; '])


@given(st.lists(st.sampled_from(STATEMENTS), max_size=8), st.data())
def test_spacing_comments_and_directives_change_no_statement(statements, data):
    text = ""
    for guard, opcode, tokens in statements:
        spaced = "".join(token + data.draw(gaps) for token in tokens)
        text += f"{data.draw(between)}{f'@!{guard} ' if guard else ''}{opcode} {spaced};{data.draw(gaps)}"
    found = [(one.guard, one.opcode, "".join(one.text.split())) for one in Asm(text, "").statements]
    assert found == [(guard, opcode, "".join(tokens)) for guard, opcode, tokens in statements]


@given(
    st.lists(st.sampled_from([*'{}[]();:,@!$%"/*=\n 0a', ".entry ", ".func ", ".shared .b8 ", "bra "])).map(
        "".join
    )
)
def test_any_text_is_read_and_positions_lie_in_it(text):
    bodies = [Asm(text, "").body, *(function.body for function in Module(text).functions.values())]
    assert all(0 <= one.start <= one.end <= len(text) for body in bodies for one in body.statements)


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)
def test_every_instruction_of_a_kernel_is_read_and_every_branch_has_its_label(path):
    module = Module(compile_ir(path, **options_of(path)).ptx)
    statements = [(each.body, one) for each in module.functions.values() for one in each.body.statements]
    assert statements
    for body, one in statements:
        assert one.opcode and module.text.startswith(one.words[0], one.start)
        assert one.words[0] != "bra" or None not in body.targets(one)


@pytest.mark.parametrize(
    ("template", "origin"),
    [
        ("cvta.to.shared.u64 a, $1; cvt.u32.u64 b, a; use [b+8];", Origin(1, 8)),
        ("mapa.shared::cluster.u32 b, $1, $2; use [b+8];", Origin(1, 8, is_mapped=True)),
        ("@p mov.u32 b, $1; use [b+8];", None),
        ("add.u32 b, $1, 4; use [b+8];", None),
    ],
)
def test_an_address_is_followed_through_copies_alone(template, origin):
    asm = Asm(template, "=r,l,r")
    assert asm.origin("b+8", len(asm.statements) - 1) == origin


def test_loops_and_skips_come_from_the_labels():
    asm = Asm("a; TOP: @p bra END; b; bra TOP; END: c;", "")
    assert [asm.is_in_loop(index) for index in range(5)] == [False, True, True, True, False]
    assert [asm.may_be_skipped(index) for index in range(5)] == [False, False, True, True, False]
