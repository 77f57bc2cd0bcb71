"""Run a grid. Clusters run one after another, and more become resident only when one waits for others."""

from collections.abc import Callable

from .budget import Budget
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
        self, launch: Launch, most_resident: int, budget: Budget, between_turns: Callable[[], None]
    ) -> None:
        self._launch = launch
        self._most_resident = most_resident
        self._between_turns = between_turns
        self._skip = _FIRST_SKIP
        self._budget = budget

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
        self._launch.turn_end = self._budget.turn_end(_TURN)
        outcome = run_clusters(cluster)
        self._budget.check()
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
