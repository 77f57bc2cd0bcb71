"""The default budget, made small."""

import numpy as np
import pytest
from launching import fault_of, ptx

from nvptx_isel.emulator import run

EFFORT = 2_000_000


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    monkeypatch.setattr("nvptx_isel.emulator.machine.budget.RUN_EFFORT", EFFORT)


def counting_to(laps, body=""):
    return ptx(f"mov.u32 r, 0; lap: add.u32 r, r, 1; {body} setp.ne.u32 p, r, {laps}; @p bra lap;")


def test_a_large_grid_is_not_a_runaway_loop():
    assert run(counting_to(10_000), [None], 500).instructions > 5 * EFFORT


def test_one_cluster_with_as_much_to_do_is():
    found = fault_of(counting_to(5_000_000), [None])
    assert (found.code, "no cluster has ended" in found.message) == ("run-limit", True)


def test_a_given_budget_replaces_the_default_and_counts_the_whole_run():
    assert run(counting_to(5_000_000), [None], max_instructions=10 * EFFORT).instructions > 5 * EFFORT
    assert fault_of(counting_to(10_000), [None], 500, max_instructions=EFFORT).code == "run-limit"


def test_slow_instructions_use_it_up_sooner():
    out = np.zeros(1, np.uint32)
    assert fault_of(counting_to(-1, "red.global.add.u32 [out], 1;"), [out], block=32).code == "run-limit"
    assert 0 < out[0] < EFFORT // 4
