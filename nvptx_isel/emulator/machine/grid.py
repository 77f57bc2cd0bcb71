"""Run a grid. Clusters run one after another, and more become resident only when one waits for others."""

from collections.abc import Callable

from ..base.faults import Fault
from .clusters import new_cluster
from .code import Polls
from .deadlock import deadlock
from .interpreter import Outcome, run_clusters
from .state import Cluster, Launch

_TURN = 1_000_000
"""Instructions between two looks at signals, the budget and the progress."""
_FIRST_SKIP = 64
_LAST_SKIP = 1 << 44


class Grid:
    def __init__(
        self,
        launch: Launch,
        most_resident: int,
        max_instructions: int,
        access_cost: int,
        between_turns: Callable[[], None],
    ) -> None:
        self._launch = launch
        self._most_resident = most_resident
        self._between_turns = between_turns
        self._skip = _FIRST_SKIP
        self._max_instructions = max_instructions
        self._access_cost = access_cost
        """How many instructions more each one that the checker hears of counts for."""

    def run(self) -> None:
        launch = self._launch
        resident = [new_cluster(launch)]
        while resident:
            news = launch.changes - launch.barrier_changes
            ended = launch.ended
            outcomes = [self._take_turn(cluster) for cluster in resident]
            resident = [
                one for one, outcome in zip(resident, outcomes, strict=True) if outcome != Outcome.DONE
            ]
            has_news = launch.changes - launch.barrier_changes != news
            is_stuck = not has_news and set(outcomes) == {Outcome.STUCK}
            is_waiting = launch.ended == ended and (is_stuck or Outcome.POLLING in outcomes)
            room = min(self._most_resident - len(resident), launch.clusters - launch.started, len(resident))
            if is_waiting and room > 0 and any(cluster.polls & Polls.GLOBAL for cluster in resident):
                resident += [new_cluster(launch) for _ in range(room)]
            elif is_stuck:
                self._let_time_pass(resident)
            elif has_news:
                self._skip = _FIRST_SKIP

    def _take_turn(self, cluster: Cluster) -> int:
        launch = self._launch
        launch.turn_end = min(launch.instructions + _TURN, self._max_instructions + 1, 1 << 62)
        outcome = run_clusters(cluster)
        accesses = launch.checker.time - launch.checker.launch_start
        if launch.instructions + self._access_cost * accesses > self._max_instructions:
            message = (
                f"the run is past its limit of {self._max_instructions:,} instructions, summed over warps"
            )
            raise Fault(
                "run-limit", message, help=["look for a loop that never ends, or raise max_instructions"]
            )
        self._between_turns()
        return outcome

    def _let_time_pass(self, resident: list[Cluster]) -> None:
        """No thread can go on, unless one waits for a clock."""
        launch = self._launch
        if self._skip > _LAST_SKIP or not any(cluster.polls & Polls.CLOCK for cluster in resident):
            raise deadlock(resident)
        launch.skipped_time += self._skip
        launch.changes += 1
        self._skip *= 2
