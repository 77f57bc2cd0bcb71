"""When a run has gone on for too long."""

from ...limits import RUN_EFFORT
from ..base.faults import Fault
from .state import Launch

_ACCESS_EFFORT = 15
"""A checked access takes as long as this many more instructions."""


class Budget:
    """The user's counts instructions. The default counts effort since a cluster last ended, so that it stops
    a runaway loop of any kind in about the same time, and never stops a grid for being large.
    """

    def __init__(self, launch: Launch, max_instructions: int | None) -> None:
        self._launch = launch
        self._max_instructions = max_instructions
        self._ended = 0
        self._effort_at_the_last_end = 0

    def turn_end(self, turn: int) -> int:
        """The count of instructions at which a turn of some length must end."""
        end = self._launch.instructions + turn
        return min(end, self._max_instructions + 1) if self._max_instructions else end

    def check(self) -> None:
        launch = self._launch
        if self._max_instructions:
            if launch.instructions > self._max_instructions:
                limit = f"{self._max_instructions:,} instructions, summed over warps"
                raise _past_the_limit(f"the run is past its limit of {limit}", "raise")
            return
        accesses = launch.checker.time - launch.checker.launch_start
        effort = launch.instructions + launch.spent + _ACCESS_EFFORT * accesses
        if launch.ended != self._ended:
            self._ended = launch.ended
            self._effort_at_the_last_end = effort
        if effort - self._effort_at_the_last_end > RUN_EFFORT:
            raise _past_the_limit(f"no cluster has ended in the time of {RUN_EFFORT:,} instructions", "set")


def _past_the_limit(message: str, verb: str) -> Fault:
    return Fault("run-limit", message, help=[f"look for a loop that never ends, or {verb} max_instructions"])
