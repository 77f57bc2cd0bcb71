"""The meaning of the race checker, as plainly as it can be written.

It keeps every access, and compares all pairs.

A clock is a dictionary from an agent to the number of its last access that is known. An agent is a thread,
which is a pair of a CTA and an index, or one asynchronous copy.
"""

from collections import defaultdict
from itertools import combinations, count
from typing import NamedTuple


class Knowledge(NamedTuple):
    done: dict
    fenced: dict
    """What a proxy fence has covered."""


NOTHING = Knowledge({}, {})


def _joined_clocks(clocks):
    result = {}
    for clock in clocks:
        for agent, time in clock.items():
            result[agent] = max(result.get(agent, 0), time)
    return result


def joined(*many):
    return Knowledge(_joined_clocks(one.done for one in many), _joined_clocks(one.fenced for one in many))


class Access(NamedTuple):
    line: int
    agent: object
    time: int
    known: Knowledge
    writes: bool
    scope: str
    """Of a strong access."""
    is_bulk: bool


def are_morally_strong(first_scope, first_thread, second_scope, second_thread):
    if not first_scope or not second_scope:
        return False
    return first_thread[0] == second_thread[0] or "cta" not in (first_scope, second_scope)


class Checker:
    """It is told of the steps of a kernel in one order in which they could run."""

    def __init__(self):
        self.known = defaultdict(lambda: NOTHING)
        self._accesses = defaultdict(list)
        self._times = count(1)

    def access(self, line, agent, word, writes, scope="", is_bulk=False):
        time = next(self._times)
        self._accesses[word].append(Access(line, agent, time, self.known[agent], writes, scope, is_bulk))
        self.acquire(agent, Knowledge({agent: time}, {}))

    def acquire(self, agent, knowledge):
        self.known[agent] = joined(self.known[agent], knowledge)

    def release(self, agents):
        return joined(*(self.known[agent] for agent in agents))

    def barrier(self, threads):
        passed = self.release(threads)
        for thread in threads:
            self.acquire(thread, passed)

    def proxy_fence(self, thread):
        self.acquire(thread, Knowledge({}, self.known[thread].done))

    def start_copy(self, thread):
        """Gives its agent. A thread acquires from that to wait for it."""
        copy = ("copy", next(self._times))
        self.known[copy] = self.known[thread]
        return copy

    def faults(self):
        """Each as the set of its lines."""
        found = set()
        for accesses in self._accesses.values():
            for first, second in combinations(accesses, 2):
                between = (one for one in accesses if first.time < one.time < second.time)
                is_overwritten = any(one.writes and not _race(first, one) for one in between)
                if _race(first, second) or (_lacks_a_proxy_fence(first, second) and not is_overwritten):
                    found.add(frozenset([first.line, second.line]))
        return found


def _race(first, second):
    is_ordered = second.known.done.get(first.agent, 0) >= first.time
    is_atomic = are_morally_strong(first.scope, first.agent, second.scope, second.agent)
    return (first.writes or second.writes) and not is_ordered and not is_atomic


def _lacks_a_proxy_fence(first, second):
    needs_one = first.writes and not first.is_bulk and second.is_bulk and not second.writes
    return needs_one and second.known.fenced.get(first.agent, 0) < first.time
