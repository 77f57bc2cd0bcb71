"""Finding PTX in fatbins, whole or damaged."""

import struct
from contextlib import suppress

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from nvptx_isel.programs.elf import MAGIC
from nvptx_isel.programs.images import FATBIN_MAGIC, NoPtx, binary_size, ptx_for

FLAGS = {"": 0, "a": 0x100000, "f": 0x200000}


def fatbin(*targets):
    """The PTX of each entry is its target."""
    body = b""
    for target in targets:
        packed = zstandard.compress(target.encode())
        number = target[3:].rstrip("af")
        flags = 0x8000 | FLAGS[target[3 + len(number) :]]
        body += struct.pack(
            "<H2xIQI8xI8xQ8xQ", 1, 64, len(packed), len(packed), int(number), flags, len(target)
        )
        body += packed
    return FATBIN_MAGIC + struct.pack("<HHQ", 1, 16, len(body)) + body


@given(st.permutations(["sm_80", "sm_90", "sm_90a", "sm_100f", "sm_100a"]))
def test_the_closest_ptx_is_chosen_in_any_order(targets):
    image = fatbin(*targets)
    chosen = [ptx_for(image, device) for device in ("sm_86", "sm_90a", "sm_100a", "sm_103a", "sm_120a")]
    assert chosen == ["sm_80", "sm_90a", "sm_100a", "sm_100f", "sm_90"]
    assert binary_size(lambda start, size: image[start : start + size]) == len(image)
    with pytest.raises(NoPtx):
        ptx_for(image, "sm_75")


@given(
    st.sampled_from([fatbin("sm_80", "sm_90a"), MAGIC + bytes(200)]),
    st.integers(6, 150),
    st.binary(max_size=9),
)
def test_a_damaged_image_gives_text_or_a_refusal(image, position, damage):
    with suppress(NoPtx):
        assert isinstance(ptx_for(image[:position] + damage + image[position + 8 :], "sm_90a"), str)
