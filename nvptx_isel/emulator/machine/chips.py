"""What the GPUs of each target have."""

from typing import NamedTuple

from ..base.addresses import FIRST_SHARED
from ..base.arrays import aligned
from ..base.threads import WARP

MOST_THREADS = 2048
MOST_CTAS = 32
REGISTERS = 65536
"""On one multiprocessor."""
MOST_CTA_THREADS = 1024
DEFAULT_SHARED = 48 << 10
"""What a CTA may have before its kernel is allowed more."""
L2_BYTES = 50 << 20
DEVICE_BYTES = 80 << 30


class Chip(NamedTuple):
    shared: int
    """The most bytes for one CTA."""
    multiprocessors: int
    cluster: int = 1
    tensor_columns: int = 0

    @property
    def multiprocessor_shared(self) -> int:
        """With what is reserved for one CTA."""
        return self.shared + FIRST_SHARED


# The counts of multiprocessors are those of a common GPU of each kind. Rubin's count, its shared memory and
# its largest cluster are assumed.
_CHIPS = {
    0: Chip(48 << 10, 40),
    70: Chip(96 << 10, 80),
    75: Chip(64 << 10, 40),
    80: Chip(163 << 10, 108),
    86: Chip(99 << 10, 82),
    87: Chip(163 << 10, 16),
    88: Chip(99 << 10, 128),
    90: Chip(227 << 10, 132, 16),
    100: Chip(227 << 10, 148, 16, 512),
    107: Chip(327 << 10, 224, 32, 576),
    110: Chip(227 << 10, 20, 16, 512),
    120: Chip(99 << 10, 170, 8),
}


def generation(target: str) -> int:
    """90 for `sm_90a`, and 0 for what is no target."""
    digits = target.removeprefix("sm_").rstrip("af")
    return int(digits) if digits.isascii() and digits.isdecimal() and len(digits) <= 3 else 0


def chip_of(target: str) -> Chip:
    return _CHIPS[max(number for number in _CHIPS if number <= generation(target))]


def resident_ctas(chip: Chip, threads: int, shared: int) -> int:
    """On one multiprocessor. Only ptxas knows the registers of a kernel, so they set no limit here."""
    return min(
        MOST_CTAS,
        MOST_THREADS // aligned(threads, WARP),
        chip.multiprocessor_shared // (shared + FIRST_SHARED),
    )
