"""A large module gives the same result in halves as it does whole."""

import pytest
from support import diagnose, kernel, store

from nvptx_isel import compile_ir
from nvptx_isel.llvm import halves

LOOPS = [
    "%slot = alloca [4 x i32]",
    "br label %outer\nouter:",
    "br label %inner\ninner:",
    "%i = load volatile i32, p1 %g",
    "%at = getelementptr i32, ptr %slot, i32 %i",
    "store volatile i32 %x, ptr %at",
    store(),
    "switch i32 %i, label %inner [ i32 1, label %outer i32 2, label %done ]\ndone:",
]


def many(*lines, last="", head=""):
    """120 functions, of which the last has one more line."""
    texts = [kernel(*lines, *[last] * (n == 119), head=head).replace("@k(", f"@k{n}(") for n in range(120)]
    return texts[0] + "".join(text[text.index("define ptx_kernel") :] for text in texts[1:])


def outcome(source):
    found = diagnose(source, function=compile_ir)
    return found or compile_ir(source, "sm_107f").ptx


@pytest.mark.parametrize(
    ("source", "is_joined"),
    [
        pytest.param(many(store()), True, id="straight"),
        pytest.param(many("store float f0x3FBB1234, p1 %g", store()), True, id="a constant like a label"),
        pytest.param(many(*LOOPS), True, id="labels and stack frames"),
        pytest.param(many(store("%s"), last=store()), False, id="a variable with one user"),
        pytest.param(many(store(), last="store ptr @k3, ptr %map"), False, id="a function that is named"),
        pytest.param(many("call void %map()"), False, id="indirect calls"),
        pytest.param(
            many('call void asm sideeffect "// $$L__B\\421_2", ""()'), False, id="text like a label"
        ),
        pytest.param(many(store(), last="%y = add i32 %x, %nothing"), False, id="an error"),
        pytest.param(many(store()).replace("@k100(", "@k1("), False, id="a name defined twice"),
    ],
)
def test_halves(source, is_joined, monkeypatch):
    whole = outcome(source)
    joined, join = [], halves.join
    monkeypatch.setattr(halves, "is_worthwhile", lambda source: True)
    monkeypatch.setattr(halves, "join", lambda *texts: joined.append(join(*texts)) or joined[-1])
    assert outcome(source) == whole
    assert any(joined) == is_joined
