"""The state spaces, and where each lies among generic addresses."""

from enum import IntEnum


class Space(IntEnum):
    GENERIC = 0
    GLOBAL = 1
    CONST = 2
    PARAM = 3
    LOCAL = 4
    SHARED_CTA = 5
    SHARED_CLUSTER = 6
    TENSOR = 7


CONSTANT_BANK = 0x1000_0000
PARAMETER_BANK = 0x5000_0000
"""Triton needs the addresses of constants and of a kernel's parameters to fit in 32 bits."""
CODE = 0x7000_0000
BANK_GAP = 0x1_0000
"""The bytes between two constants or parameters, so that no overrun of one lands in the next."""
FIRST_ALLOCATION = 1 << 48
"""Above every address of the host."""
ALLOCATION_SPAN = 1 << 36
SHARED_WINDOW = 1 << 56
LOCAL_WINDOW = SHARED_WINDOW + (1 << 32)
FIRST_SHARED = 1024
FIRST_LOCAL = 16
RANK_SHIFT = 24
"""A shared address has the rank of its CTA from this bit on."""
SHARED_OFFSET = (1 << RANK_SHIFT) - 1
LOW_WORD = 0xFFFFFFFF
