"""The tensor memory of each CTA: 128 lanes of columns of 32 bits."""

import numpy as np

from ..base.arrays import ALL, Array
from ..base.store import RUBBISH, TWIN_RUBBISH, Data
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

    def _describe(self, offset: int) -> str:
        row, column = divmod(offset // 4, self.columns)
        return f"column {column} of lane {row % LANES} of tensor memory in {self._wave.roster.cta_name(row // LANES)}"

    def free_column(self, cta: int, count: int) -> int | None:
        starts = range(0, self.columns - count + 1, 32)
        return next((start for start in starts if not self.is_allocated[cta, start : start + count].any()), None)

    def release(self, cta: int, start: int, count: int, agent: Agent) -> None:
        """Freed columns lose their values."""
        rows, columns = np.arange(LANES)[None, :, None], np.arange(start, start + count, 4)[None, None]
        rubbish = [np.full((LANES * count // 4, 16), byte, np.uint8) for byte in (RUBBISH, TWIN_RUBBISH)]
        self.write(np.array([cta]), rows, columns, 4, agent, Data(*rubbish))
        self.is_allocated[cta, start : start + count] = False

    def offsets(self, ctas: Array, rows: Array, columns: Array, width: int, agent: Agent) -> Array:
        """`rows` and `columns` broadcast to three axes, of which the first is for `ctas` and for the agent."""
        ctas = ctas[:, None, None]
        is_inside = (columns + width <= self.columns) & self.is_allocated[ctas, np.minimum(columns, self.columns - 1)]
        if not is_inside.all() or rows.max() >= LANES:
            is_wrong, rows, columns = np.broadcast_arrays(~is_inside | (rows >= LANES), rows, columns)
            first = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
            message = f"this uses column {columns[first]} of lane {rows[first]} of tensor memory, which is not allocated"
            note = f"the CTA has {self.is_allocated[ctas[first[0], 0, 0]].sum()} columns of {LANES} lanes allocated"
            raise lane_fault(self._wave, "run-bounds", message, agent.lanes[first[0]], note)
        offsets: Array = ((ctas * LANES + rows) * (4 * self.columns) + 4 * columns).reshape(-1)
        return offsets

    def read(self, ctas: Array, rows: Array, columns: Array, width: int, agent: Agent) -> Data:
        """Each place has `width` columns, and starts at a multiple of that."""
        offsets = self.offsets(ctas, rows, columns, width, agent)
        piece = Piece(self.store, ALL, offsets)
        return read_piece(self._wave, piece, 4 * width, agent.repeated(len(offsets) // len(ctas)))

    def write(self, ctas: Array, rows: Array, columns: Array, width: int, agent: Agent, data: Data) -> None:
        offsets = self.offsets(ctas, rows, columns, width, agent)
        data = data.changed(lambda values: np.ascontiguousarray(values).view(np.uint8).reshape(-1, 4 * width))
        write_piece(self._wave, Piece(self.store, ALL, offsets), 4 * width, agent.repeated(len(offsets) // len(ctas)), data)
