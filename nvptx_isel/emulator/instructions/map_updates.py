"""`tensormap.replace` and `tensormap.cp_fenceproxy`."""

import numpy as np

from ..base.arrays import Array
from ..base.store import Data
from ..base.tensor_maps import ATOMS, ELEMENTS, INTERLEAVES, MAP_BYTES, SWIZZLES, Bits
from ..checks.acts import SCOPES, Act, Plane
from ..machine import access
from ..machine.group import Group
from .operands import each_lane
from .reader import Decoder, Reader, malformed
from .warps import aligned_words, whole_warps

# For each word: the field of the map, and the least and the greatest value.
_FIELDS = {
    "global_address": ("address", -(1 << 63), 1 << 63),
    "rank": ("rank", 0, 4),
    "box_dim": ("box", 1, 256),
    "global_dim": ("size", 0, 1 << 32),
    "global_stride": ("stride", 0, (1 << 40) - 1),
    "element_stride": ("step", 1, 8),
    "elemtype": ("type", 0, len(ELEMENTS) - 1),
    "interleave_layout": ("interleave", 0, len(INTERLEAVES) - 1),
    "swizzle_mode": ("swizzle", 0, len(SWIZZLES) - 1),
    "swizzle_atomicity": ("atom", 0, len(ATOMS) - 1),
    "fill_mode": ("nan", 0, 1),
    "alloc_large": ("large", 1, 1),
}
_AXES = {"box": 5, "size": 5, "stride": 4, "step": 5}
_WORDS = np.arange(0, MAP_BYTES, 16)


def _replaced(raw: bytes, field: str, value: int, axis: int) -> bytes:
    bits = Bits(raw)
    if field == "stride":
        bits.put_stride(value, axis)
    elif field == "type":
        bits.put_element(value)
    elif field == "swizzle":
        bits.put_swizzle(value)
    else:
        bits.put(field, value + (field == "rank"), axis)
    return bytes(bits)


def _replace(reader: Reader) -> None:
    reader.need("tile")
    reader.need("b1024")
    word, space, type_ = (
        reader.need(*_FIELDS),
        reader.space("global", "shared::cta"),
        reader.take("b32", "b64"),
    )
    field, least, most = _FIELDS[word]
    count = reader.count(1 if field == "large" else 2 + (field in _AXES))
    address, act = reader.address(0, space, is_written=True), Act(reader.site)
    axis = reader.number(1) if field in _AXES else 0
    if not 0 <= axis < _AXES.get(field, 1):
        raise malformed(f"a tensor map has no .{word} of dimension {axis}")
    source = reader.source(reader.text(count - 1) if count > 1 else "1", type_ or "b32")

    def run(group: Group) -> None:
        wave, values, starts = group.wave, each_lane(group, source), address.of(group)
        is_wrong = (values < least) | (values > most) | (values % 16 != 0) & (field == "stride")
        if is_wrong.any():
            multiple = ", in steps of 16" if field == "stride" else ""
            message = (
                f"a tensor map's .{word} is from {least} to {most}{multiple}, "
                f"and is given {values[is_wrong][0]}"
            )
            raise access.lane_fault(wave, "run-tensor-map", message, group.lanes.ids[is_wrong.argmax()])

        def replace(rows: Array) -> Array:
            maps = zip(rows.reshape(-1, MAP_BYTES), values.tolist(), strict=True)
            return np.frombuffer(
                b"".join(_replaced(one.tobytes(), field, value, axis) for one, value in maps), np.uint8
            )

        agent, addresses = wave.checker.agent(act, group.lanes), starts[:, None] + _WORDS
        data = access.load(group, space, addresses, 16, agent, address.pointer.origin)
        access.store(group, space, addresses, 16, agent, data.changed(replace), address.pointer.origin)

    reader.emit(run)


def _publish(reader: Reader) -> None:
    aligned_words(reader)
    for word in "global", "shared::cta", "tensormap::generic", "release":
        reader.need(word)
    reader.need(*SCOPES)
    if reader.count(3) and reader.number(2) != MAP_BYTES:
        raise malformed(f"a tensor map has {MAP_BYTES} bytes")
    target, source = reader.address(0, "global", is_written=True), reader.address(1, "shared::cta")
    act = Act(reader.site, is_collective=True)

    def run(group: Group) -> None:
        checker, firsts = group.wave.checker, group.lanes.starts
        agent = checker.agent(act, group.lanes.at(firsts))
        data = access.load(
            group, source.space, source.of(group)[firsts, None] + _WORDS, 16, agent, source.pointer.origin
        )
        # The bits that no field uses may never have been written.
        access.store(group, "global", target.of(group)[firsts, None] + _WORDS, 16, agent, Data(data.values))
        checker.proxy_fence(group.lanes, (Plane.MAP_RELEASED,))

    reader.emit(run, gate=whole_warps)


DECODERS: dict[str, Decoder] = {"tensormap.replace": _replace, "tensormap.cp_fenceproxy": _publish}
