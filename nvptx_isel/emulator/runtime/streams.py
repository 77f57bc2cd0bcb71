"""Order between launches. Each is run when it is issued, so streams decide only what counts as a race."""

from dataclasses import dataclass, field

Knowledge = dict[int, int]
"""For each stream's number, the time up to which its work is known to be done."""


def learn(known: Knowledge, more: Knowledge) -> None:
    for stream, time in more.items():
        known[stream] = max(known.get(stream, 0), time)


@dataclass(frozen=True)
class Event:
    """What a stream had been given when it was recorded."""

    known: Knowledge


@dataclass(eq=False)
class Queue:
    """The order of one stream."""

    number: int
    name: str
    known: Knowledge = field(default_factory=dict)
    """What its next launch comes after."""
    known_early: Knowledge = field(default_factory=dict)
    """What a dependent launch comes after, before its `griddepcontrol.wait`."""

    def record(self) -> Event:
        return Event(dict(self.known))

    def wait(self, event: Event) -> None:
        learn(self.known, event.known)
        learn(self.known_early, event.known)
