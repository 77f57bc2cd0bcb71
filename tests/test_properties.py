"""Seeded properties of the whole pipeline."""

import re

from hypothesis import given
from hypothesis import strategies as st
from sketches import module, protocol_examples
from support import KERNELS, RUBIN, TESTS
from triggers import TRIGGERS

from nvptx_isel import CompileError, compile_ir, explain_ir, upgrade_ir
from nvptx_isel.compiler.backend.messages import describe_death
from nvptx_isel.compiler.backend.process import Reply

PATHS = [
    RUBIN,
    TESTS / "filecheck" / "upgrades.ll",
    *(path for path in KERNELS if path.stat().st_size < 6000),
]
FAULTY = [
    *(module(sketch) for pair in protocol_examples().values() for sketch in pair),
    *(trigger.source for trigger in TRIGGERS.values()),
]
TOKEN = re.compile(r'[%@!c]?"[^"]*"|;.*|/\*.*?\*/|[-+\w.$%@!#]+:?|\s+|.')
CRASH = re.compile(r"without a message|Assertion|UNREACHABLE|\w+Error\b")
GAPS = [" ", "\t", "\n", "\r\n  ", ' ; call @llvm.nvvm.cp.async.x("\n', " /* ) float 0.1 ; */ "]

modules = st.sampled_from([TOKEN.findall(path.read_text()) for path in PATHS])
dice = st.randoms(use_true_random=True)


def instructions(text):
    lines = (line.partition("//")[0].strip() for line in compile_ir(text, "sm_107a").ptx.splitlines())
    return [line for line in lines if line]


def respaced(tokens, random):
    def gap():
        return random.choice(GAPS) if random.random() < 0.3 else ""

    pieces = (token + gap() if token.isspace() or token in "(,)" else token for token in tokens)
    return "".join(gap() + piece if piece[0] in "(,)" else piece for piece in pieces)


@given(modules, dice)
def test_spaces_and_comments_change_no_instruction(tokens, random):
    assert instructions(respaced(tokens, random)) == instructions("".join(tokens))


def renamed(token, tokens, prefix):
    name = re.fullmatch(r"%([a-z][\w.]*)", token)
    is_label = name and f"{name[1]}:" in tokens
    return f'%"{prefix}{name[1]}"' if name and not is_label else token


@given(modules, st.text("ab ,;()[]{}@%/*.é", min_size=1, max_size=8))
def test_names_change_no_instruction(tokens, prefix):
    text = "".join(renamed(token, tokens, prefix) for token in tokens)
    assert instructions(text) == instructions("".join(tokens))


def findings(text):
    explained = explain_ir(text, "sm_90a")
    barriers = [(one.is_judged, len(one.barriers)) for one in explained.protocols]
    opcodes = [one.opcode for one in [*explained.selections, *explained.inline_asm]]
    return (
        sorted(one.code for one in explained.diagnostics),
        barriers,
        opcodes,
        sorted({one.kind for one in explained.workarounds}),
    )


@given(st.sampled_from(FAULTY), dice, st.text("ab ,;(%.", min_size=1, max_size=4))
def test_spaces_comments_and_names_change_no_finding(text, random, prefix):
    tokens = TOKEN.findall(text)
    assert findings(respaced([renamed(token, tokens, prefix) for token in tokens], random)) == findings(text)


@given(modules, dice)
def test_upgrading_twice_is_upgrading_once(tokens, random):
    once = upgrade_ir(respaced(tokens, random))
    assert upgrade_ir(once) == once
    assert instructions(once) == instructions("".join(tokens))


@given(modules, dice, st.text(max_size=3))
def test_a_mutant_gives_ptx_or_a_diagnostic(tokens, random, noise):
    mutant = list(tokens)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(mutant))
        mutant[at : at + random.randint(0, 2)] = [random.choice([noise, "", *random.sample(tokens, 4)])]
    try:
        assert "\n.target sm_107a" in compile_ir("".join(mutant), "sm_107a").ptx
    except CompileError as error:
        assert any(diagnostic.severity == "error" for diagnostic in error.diagnostics)
        assert not [d for d in error.diagnostics if is_a_crash(d)]


def is_a_crash(diagnostic):
    """LLVM also ends its process to refuse something, but then it says why."""
    return diagnostic.code == "limit" or (diagnostic.code == "llvm" and CRASH.search(diagnostic.message))


def test_a_crash_is_told_from_a_refusal():
    def described(text, stderr):
        return describe_death("k.ll", Reply("died", text, stderr), 1)

    assert is_a_crash(described("signal 11", ""))
    assert is_a_crash(described("signal 6", "x.cpp:1: f(): Assertion `a' failed."))
    assert is_a_crash(described("exit status 1", "Traceback (most recent call last):\nKeyError: 1"))
    assert not is_a_crash(described("exit status 1", "error: couldn't allocate input reg"))
