"""Small helpers over NumPy and over sizes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
"""By their bytes."""


def aligned(number: int, alignment: int) -> int:
    return number + -number % alignment
