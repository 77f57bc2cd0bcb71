"""Streams, events and captured graphs.

Work is done when it is issued, and these decide what counts as a race.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from ..emulator.runtime.gpu import Gpu
from ..emulator.runtime.streams import Event, Knowledge, Queue, learn
from .errors import Code, CudaError

NON_BLOCKING = 1
Action = Callable[[Queue], None]


@dataclass(eq=False)
class Stream:
    queue: Queue
    flags: int = 0
    priority: int = 0
    capture: "Graph | None" = None


@dataclass(eq=False)
class Graph:
    origin: Stream
    steps: list[tuple[Stream, Action]] = field(default_factory=list)
    nodes: int = 0
    is_invalid: bool = False
    followed: dict[Stream, set[int]] = field(default_factory=dict)
    """For each stream in the capture, the nodes that its next work comes after."""


@dataclass(eq=False)
class Recording:
    """One record of an event. One that is captured happens again at each launch of its graph."""

    capture: Graph | None = None
    followed: frozenset[int] = frozenset()
    event: Event = field(default_factory=lambda: Event({}))
    seconds: float = 0.0

    def happen(self, queue: Queue) -> None:
        self.event = queue.record()
        self.seconds = time.perf_counter()


@dataclass(eq=False)
class CudaEvent:
    flags: int
    last: Recording | None = None


class Streams:
    def __init__(self, gpu: Gpu) -> None:
        self.legacy = Stream(gpu.default_queue)
        self._gpu = gpu
        self._living: list[Stream] = []
        self._of_destroyed: Knowledge = {}
        self._branches: dict[tuple[Graph, Stream], Queue] = {}

    def create(self, flags: int = 0, priority: int = 0) -> Stream:
        self._living.append(Stream(self._gpu.new_queue(), flags, priority))
        return self._living[-1]

    def destroy(self, stream: Stream) -> None:
        """What it was given still comes before later work of the legacy stream."""
        if not stream.flags & NON_BLOCKING:
            learn(self._of_destroyed, stream.queue.known)
        self._living.remove(stream)

    def _blocking(self) -> list[Stream]:
        return [one for one in self._living if not one.flags & NON_BLOCKING]

    def ordered_queue(self, stream: Stream) -> Queue:
        """The legacy stream waits for every blocking stream, and each of those for it."""
        if stream is self.legacy:
            stream.queue.wait(Event(self._of_destroyed))
            for other in self._blocking():
                if other.capture:
                    other.capture.is_invalid = True
                    raise CudaError(Code.StreamCaptureImplicit, "the legacy stream is used during a capture")
                stream.queue.wait(other.queue.record())
        elif not stream.flags & NON_BLOCKING:
            stream.queue.wait(self.legacy.queue.record())
        return stream.queue

    def submit(self, stream: Stream, action: Action, is_node: bool = True) -> None:
        graph = stream.capture
        if not graph:
            action(self.ordered_queue(stream))
            return
        if graph.is_invalid:
            raise CudaError(Code.StreamCaptureInvalidated)
        graph.steps.append((stream, action))
        if is_node:
            graph.followed[stream].add(graph.nodes)
            graph.nodes += 1

    def refuse_during_capture(self, *streams: Stream) -> None:
        """With no argument, in any stream."""
        for stream in streams or self._living:
            if stream.capture:
                stream.capture.is_invalid = True
                raise CudaError(Code.StreamCaptureUnsupported, "the host waits during a capture")

    def record(self, event: CudaEvent, stream: Stream) -> None:
        graph = stream.capture
        event.last = Recording(graph, frozenset(graph.followed[stream])) if graph else Recording()
        self.submit(stream, event.last.happen, is_node=False)

    def wait(self, stream: Stream, event: CudaEvent) -> None:
        """A stream that waits for a captured event joins the capture."""
        recording = event.last
        if not recording:
            return
        graph = recording.capture
        if graph and graph.origin.capture is graph:
            stream.capture = graph
            graph.followed.setdefault(stream, set()).update(recording.followed)
        self.submit(stream, lambda queue: queue.wait(recording.event), is_node=False)

    def begin_capture(self, stream: Stream) -> None:
        if stream is self.legacy:
            raise CudaError(Code.StreamCaptureUnsupported, "the legacy stream cannot be captured")
        if stream.capture:
            raise CudaError(Code.IllegalState)
        stream.capture = Graph(stream, followed={stream: set()})

    def end_capture(self, stream: Stream) -> Graph:
        graph = stream.capture
        if not graph or graph.origin is not stream:
            raise CudaError(Code.IllegalState)
        for member in graph.followed:
            member.capture = None
        if graph.is_invalid:
            raise CudaError(Code.StreamCaptureInvalidated)
        if len(graph.followed[stream]) < graph.nodes:
            raise CudaError(
                Code.StreamCaptureUnjoined, "the capture has work that its stream does not wait for"
            )
        return graph

    def replay(self, graph: Graph, queue: Queue) -> None:
        for stream, action in graph.steps:
            if stream is not graph.origin and (graph, stream) not in self._branches:
                self._branches[graph, stream] = self._gpu.new_queue(
                    f"the graph's branch from {stream.queue.name}"
                )
            action(queue if stream is graph.origin else self._branches[graph, stream])
