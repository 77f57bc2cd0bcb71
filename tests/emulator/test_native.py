"""The subset of Python that is compiled means what it means in Python."""

import os
import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from launching import ptx

from nvptx_isel.emulator import run

WORDS = st.integers(-(2**63), 2**63 - 1)
OPERATIONS = {
    "add.s64": lambda a, b: a + b,
    "mul.hi.s64": lambda a, b: a * b >> 64,
    "mul.hi.u64": lambda a, b: (a % 2**64) * (b % 2**64) >> 64,
    "div.u64": lambda a, b: (a % 2**64) // (b % 2**64),
    "rem.s64": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    "min.s64": min,
}


@given(st.sampled_from(list(OPERATIONS)), WORDS, WORDS.filter(bool))
def test_words_wrap_and_divide_as_pythons_integers_say(opcode, a, b):
    values = np.array([a, b], np.int64)
    run(ptx(f"ld.global.v2.b64 {{d1, d2}}, [out]; {opcode} d, d1, d2; st.global.b64 [out], d;"), [values])
    assert int(values[0]) % 2**64 == OPERATIONS[opcode](a, b) % 2**64


def test_processes_that_fill_the_cache_at_once_do_not_harm_it(tmp_path):
    script = f"from nvptx_isel.emulator import run; print(run({ptx('ret;')!r}, [None]).instructions)"
    environment = {**os.environ, "NVPTX_ISEL_CACHE": str(tmp_path)}

    def start():
        pipe = subprocess.PIPE
        return subprocess.Popen(
            [sys.executable, "-c", script], env=environment, stdout=pipe, stderr=pipe, text=True
        )

    first, second = (process.communicate() for process in [start(), start()])
    assert first[0] == second[0] != "" and "compiling" in first[1] + second[1]
    assert start().communicate() == (first[0], "")
