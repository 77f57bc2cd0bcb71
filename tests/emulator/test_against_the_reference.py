"""The race checker agrees with the reference on generated kernels. tools/fuzz.py runs more of them."""

import pytest
from generated_kernels import check_agreement, judged_kernel, judged_streams

BATCH = 100


@pytest.mark.parametrize("first", range(0, 600, BATCH))
@pytest.mark.parametrize("judged", [judged_kernel, judged_streams])
def test_the_checker_agrees(judged, first):
    verdicts = [judged(seed) for seed in range(first, first + BATCH)]
    for expected, reported in verdicts:
        check_agreement(expected, reported)
    assert 15 < sum(bool(expected) for expected, _ in verdicts) < 85
