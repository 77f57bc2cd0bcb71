"""The operands of a tensor copy, found by matching the pattern tables in reverse, and the maps that they
name.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from ...ptx.operands import Operands
from ...tables.load import built_in
from ...tables.reverse import candidates, printed_operands
from ..base.arrays import Array
from ..base.faults import Fault, unsupported
from ..base.tensor_maps import MAP_BYTES, TILED_BYTES, Descriptor, read_descriptor
from ..checks.acts import Act, Proxy, Queue
from ..machine import access
from ..machine.code import SHARED_WINDOW
from ..machine.group import Group
from . import boxes
from .operands import each_lane
from .reader import Reader

_DEFAULTS = {"mbarrier::report::disabled": "", "multicast::cluster::16b": "multicast::cluster"}
"""Words that say what goes without saying."""
_MODES = {"im2col.w": "im2col::w", "im2col.w.128": "im2col::w::128"}
_TYPES = {
    "addr": "u64",
    "sizes": "u16",
    "strides": "u32",
    "upper_stride": "u16",
    "coords": "s32",
    "offsets": "u16",
    "w_halo": "u16",
    "w_offset": "u16",
}
_OVERRIDES = "addr", "sizes", "strides", "upper_stride"


def match(opcode: str, operands: Operands) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The facts of the form, and the text of each operand by the name of its parameter."""
    words = [_DEFAULTS.get(word, word) for word in opcode.split(".")]
    if "shared::cluster" not in words:
        words = [word for word in words if not word.startswith("cta_group")]
    model = built_in()
    for form in candidates(model, model.main, ".".join(filter(None, words))):
        printed = printed_operands(form)
        if printed.shape == operands.shape and not form.refusal:
            texts = defaultdict[str, list[str]](list)
            for hole, text in zip(printed.values, operands.values, strict=True):
                texts[form.signature.slots[int(hole[1:])].param.name].append(text)
            return form.facts, texts
    raise unsupported(f"{opcode} with these operands")


class Batch(NamedTuple):
    """Copies by some lanes through equal maps."""

    chosen: Array
    descriptor: Descriptor
    box: boxes.Box
    what: str


class TensorOperands:
    def __init__(
        self, reader: Reader, facts: dict[str, str], texts: dict[str, list[str]], is_store: bool
    ) -> None:
        self._mode, self._rank = _MODES.get(facts["mode"], facts["mode"]), int(facts["rank"])
        self._is_store = is_store
        self._map = reader.address_in(texts["tmap"][0], "generic", is_written=is_store)
        self._act = Act(reader.site, Queue.MAP, Proxy.ASYNC)
        self._sources = {
            name: [reader.source(text, type_) for text in texts[name]] for name, type_ in _TYPES.items()
        }
        for text in texts["addr"] if is_store else ():
            reader.address_in(text, "global", is_written=True)

    def batches(self, group: Group) -> Iterator[Batch]:
        values = {name: [each_lane(group, one) for one in sources] for name, sources in self._sources.items()}
        settings = [column.tolist() for name in (*_OVERRIDES, "w_halo") for column in values[name]]
        alike = defaultdict[tuple[object, ...], list[int]](list)
        maps = self._read_maps(group)
        for position, key in enumerate(zip(maps, *settings, strict=True)):
            alike[key].append(position)
        for positions in alike.values():
            index = np.array(positions)
            chosen = {name: [column[index] for column in columns] for name, columns in values.items()}
            try:
                descriptor = _overridden(self._fitting(read_descriptor(maps[positions[0]])), chosen)
                batch = Batch(index, descriptor, *self._box(group, descriptor, chosen))
            except Fault as fault:
                lane = group.wave.roster.lane_name(int(group.lanes.ids[index[0]]))
                raise Fault(fault.code, fault.message, f"in {lane}", *fault.notes, help=fault.help) from None
            yield batch

    def _read_maps(self, group: Group) -> list[bytes]:
        wave, addresses = group.wave, self._map.of(group)
        if addresses.max() >= SHARED_WINDOW:
            message = "a tensor map must be a parameter, or in constant or global memory"
            raise access.lane_fault(wave, "run-tensor-map", message, group.lanes.ids[addresses.argmax()])
        access.check_alignment(wave, addresses, 64, group.lanes.ids, "a tensor map")
        agent = wave.checker.agent(self._act, group.lanes)
        size = TILED_BYTES if self._mode.startswith("tile") else MAP_BYTES
        raw = access.load(
            group, "global", addresses[:, None] + np.arange(0, size, 16), 16, agent
        ).values.tobytes()
        return [raw[start : start + size] for start in range(0, len(raw), size)]

    def _fitting(self, descriptor: Descriptor | None) -> Descriptor:
        if not descriptor or not (descriptor.address or self._sources["addr"]):
            advice = "pass a TensorMap for this parameter"
            raise Fault(
                "run-tensor-map", "the bytes that this takes as a tensor map are not one", help=[advice]
            )
        mode, rank, length = self._mode, len(descriptor.sizes), boxes.row_bytes(descriptor)
        if rank != self._rank:
            raise Fault("run-tensor-map", f"this copy has rank {self._rank}, and its map has rank {rank}")
        if descriptor.mode != ("tile" if mode.startswith("tile") else mode):
            raise Fault(
                "run-tensor-map", f"this copy has the mode {mode}, and its map is made for {descriptor.mode}"
            )
        if mode.startswith("tile.") and descriptor.box[1] != 1:
            message = f"a copy of four rows needs a box of one row, and the map's has {descriptor.box[1]}"
            raise Fault("run-tensor-map", message)
        if descriptor.interleave and mode != "tile":
            raise unsupported(f"an interleaved tensor in the mode {mode}")
        if not length or length % descriptor.element.payload:
            raise Fault(
                "run-tensor-map", f"a row of the map's box has {length} bytes, which is no multiple of 16"
            )
        if (
            descriptor.swizzle
            and not descriptor.interleave
            and boxes.row_pitch(descriptor) > descriptor.swizzle
        ):
            message = (
                f"a row of the map's box has {length} bytes, more than its swizzle of {descriptor.swizzle}"
            )
            raise Fault("run-tensor-map", message)
        return descriptor

    def _box(
        self, group: Group, descriptor: Descriptor, values: dict[str, list[Array]]
    ) -> tuple[boxes.Box, str]:
        coordinates, extents = np.array(values["coords"]), boxes.counts(descriptor)
        self._check_start(descriptor, coordinates)
        halo = int(values["w_halo"][0][0]) if values["w_halo"] else 0
        numbers = boxes.pixel_numbers(self._mode, descriptor.pixels, halo)
        if self._mode != "tile":
            extents = [extents[0], 4 if self._mode.startswith("tile.") else len(numbers)]
        what = f"a box of {' x '.join(map(str, extents[::-1]))} {descriptor.element.name}"
        if not 0 < prod(extents[1:]) * boxes.row_pitch(descriptor) <= group.wave.shared_end:
            raise Fault("run-bounds", f"this copies {what}, which does not fit in the CTA's shared memory")
        if self._mode == "tile":
            rows = boxes.tile_rows(descriptor, coordinates)
        elif self._mode.startswith("tile."):
            rows = boxes.four_rows(coordinates)
        else:
            rows = boxes.pixel_rows(
                descriptor, self._mode, coordinates, values["offsets"] + values["w_offset"], numbers
            )
        return boxes.cut(descriptor, coordinates[0], rows), what

    def _check_start(self, descriptor: Descriptor, coordinates: Array) -> None:
        if (is_odd := coordinates[0] * descriptor.element_bits % 128 != 0).any():
            column = f"{coordinates[0][is_odd][0]} of {descriptor.element.name}"
            message = (
                f"a box must start at a multiple of 16 bytes in its row, and this starts at element {column}"
            )
            raise Fault("run-misaligned", message)
        if self._is_store and self._mode == "tile" and coordinates.min() < 0:
            raise Fault(
                "run-bounds", f"a store's coordinates cannot be negative, and one is {coordinates.min()}"
            )
        for axis in boxes.walked_axes(descriptor, self._mode) if self._mode.startswith("im2col") else ():
            (first, last), starts = boxes.bounding_box(descriptor, axis), coordinates[axis]
            is_outside = (starts > last) | (starts < first) & (self._mode == "im2col") | (first > last)
            if is_outside.any():
                message = f"the copy starts at {'WHD'[axis - 1]} = {starts[is_outside][0]}"
                raise Fault("run-bounds", f"{message}, outside the map's bounding box from {first} to {last}")


def _overridden(descriptor: Descriptor, values: dict[str, list[Array]]) -> Descriptor:
    address, sizes, strides, nibbles = ([int(column[0]) for column in values[name]] for name in _OVERRIDES)
    if address:
        descriptor = replace(descriptor, address=address[0])
    if descriptor.address % 16:
        raise Fault(
            "run-misaligned", f"a tensor must be aligned to 16 bytes, and is at {descriptor.address:#x}"
        )
    if sizes:
        descriptor = replace(descriptor, sizes=tuple(size + 1 for size in sizes))
    if strides:
        whole = (lower + ((nibbles[0] >> 4 * axis & 15) << 32) << 4 for axis, lower in enumerate(strides))
        descriptor = replace(descriptor, strides=tuple(whole))
    return descriptor
