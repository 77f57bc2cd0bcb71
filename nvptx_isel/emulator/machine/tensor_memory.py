"""The tensor memory of each CTA: 128 lanes of columns of 32 bits."""

import numpy as np

from ..base.arrays import ALL, Array
from ..base.faults import Site
from ..base.store import RUBBISH, TWIN_RUBBISH, Data
from ..base.threads import Lanes
from ..checks.acts import Agent
from .access import Piece, lane_fault, read_piece, write_piece
from .wave import Wave

LANES = 128


class TensorMemory:
    def __init__(self, wave: Wave) -> None:
        self._wave = wave
        self.columns = wave.launch.chip.tensor_columns or 512
        self.store = wave.new_store("tensor", wave.roster.ctas * LANES * self.columns * 4, self._describe)
        self.is_allocated = np.zeros((wave.roster.ctas, self.columns), bool)
        self.has_relinquished = np.zeros(wave.roster.ctas, bool)
        self._allocated_at: dict[int, Site] = {}
        wave.on_exit.append(self._check_freed)

    def _describe(self, offset: int) -> str:
        row, column = divmod(offset // 4, self.columns)
        return (
            f"column {column} of lane {row % LANES} of tensor memory in "
            f"{self._wave.roster.cta_name(row // LANES)}"
        )

    def free_column(self, cta: int, count: int) -> int | None:
        starts = range(0, self.columns - count + 1, 32)
        return next(
            (start for start in starts if not self.is_allocated[cta, start : start + count].any()), None
        )

    def check_request(self, lane: int, cta: int, count: int, is_exclusive: bool) -> None:
        most = self.columns if is_exclusive else 512
        if not 32 <= count <= most or count % 32 or (count & count - 1 and not is_exclusive):
            kind = "a multiple of 32" if is_exclusive else "a power of two"
            message = f"this asks for {count} columns, and the count must be {kind} from 32 to {most}"
            raise lane_fault(self._wave, "run-bounds", message, lane)
        if self.has_relinquished[cta]:
            message = "this allocates tensor memory after the CTA has given up its right to"
            raise lane_fault(self._wave, "run-trap", message, lane)

    def allocate(self, cta: int, count: int, site: Site) -> int:
        start = self.free_column(cta, count)
        assert start is not None, "the gate waits for room"
        self.is_allocated[cta, start : start + count] = True
        self._allocated_at[cta] = site
        self._wave.launch.changes += 1
        return start

    def release(self, ctas: Array, starts: Array, counts: Array, agent: Agent) -> None:
        """Freed columns lose their values."""
        for position, (cta, start, count) in enumerate(
            zip(ctas, starts.tolist(), counts.tolist(), strict=True)
        ):
            if start % 32 or count % 32 or not 0 < count <= self.columns - start:
                message = (
                    f"this frees {count} columns at the address {start:#x}, which no allocation can have"
                )
                raise lane_fault(self._wave, "run-bounds", message, agent.lanes[position])
            rows, columns = np.arange(LANES)[None, :, None], np.arange(start, start + count, 4)[None, None]
            rubbish = [np.full((LANES * count // 4, 16), byte, np.uint8) for byte in (RUBBISH, TWIN_RUBBISH)]
            self.write(cta[None], rows, columns, 4, agent.at(slice(position, position + 1)), Data(*rubbish))
            self.is_allocated[cta, start : start + count] = False
        self._wave.launch.changes += 1

    def _check_freed(self, lanes: Lanes, site: Site) -> None:
        for cta in ((self._wave.alive_counts == 0) & self.is_allocated.any(axis=1)).nonzero()[0].tolist():
            line = self._wave.launch.places.name(self._allocated_at[cta])
            message = f"the CTA ends, and has not freed the tensor memory that {line} allocated"
            raise lane_fault(
                self._wave, "run-trap", message, lanes.ids[lanes.ctas == cta][0], help="run tcgen05.dealloc"
            )

    def runs(self, first_columns: Array, count: int) -> tuple[Array, int]:
        """Some neighbouring columns, as the starts of places and their width."""
        width = 1 if count % 4 or (first_columns % 4).any() else 4
        return first_columns + np.arange(0, count, width), width

    def offsets(self, ctas: Array, rows: Array, columns: Array, width: int, agent: Agent) -> Array:
        """`rows` and `columns` broadcast to three axes. The first is for `ctas` and for the agent."""
        ctas = ctas[:, None, None]
        is_inside = (columns + width <= self.columns) & self.is_allocated[
            ctas, np.minimum(columns, self.columns - 1)
        ]
        if not is_inside.all() or rows.max() >= LANES:
            is_wrong, rows, columns = np.broadcast_arrays(~is_inside | (rows >= LANES), rows, columns)
            first = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
            message = (
                f"this uses column {columns[first]} of lane {rows[first]} of tensor memory, "
                "which is not allocated"
            )
            note = (
                f"the CTA has {self.is_allocated[ctas[first[0], 0, 0]].sum()} "
                f"columns of {LANES} lanes allocated"
            )
            raise lane_fault(self._wave, "run-bounds", message, agent.lanes[first[0]], note)
        return ((ctas * LANES + rows) * (4 * self.columns) + 4 * columns).reshape(-1)

    def read(self, ctas: Array, rows: Array, columns: Array, width: int, agent: Agent) -> Data:
        """Each place has `width` columns, and starts at a multiple of that."""
        offsets = self.offsets(ctas, rows, columns, width, agent)
        piece = Piece(self.store, ALL, offsets)
        return read_piece(self._wave, piece, 4 * width, agent.repeated(len(offsets) // len(ctas)))

    def write(self, ctas: Array, rows: Array, columns: Array, width: int, agent: Agent, data: Data) -> None:
        offsets = self.offsets(ctas, rows, columns, width, agent)
        data = data.changed(lambda values: np.ascontiguousarray(values).view(np.uint8).reshape(-1, 4 * width))
        write_piece(
            self._wave,
            Piece(self.store, ALL, offsets),
            4 * width,
            agent.repeated(len(offsets) // len(ctas)),
            data,
        )
