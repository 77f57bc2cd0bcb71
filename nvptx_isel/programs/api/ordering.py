"""Streams, events and graphs."""

from dataclasses import dataclass

from ...emulator.runtime.streams import Queue
from ..context import Context
from ..errors import Code, CudaError
from ..streams import CudaEvent, Graph, Recording, Stream
from .table import Int32, UInt32, lacking, serves

_NO_TIMING = 2
_HIGHEST_PRIORITY = -5


@serves("cudaStreamCreate", flags=0, priority=0)
@serves("cudaStreamCreateWithFlags", "cuStreamCreate", priority=0)
@serves("cudaStreamCreateWithPriority", "cuStreamCreateWithPriority")
def _create_stream(context: Context, result: int, flags: UInt32, priority: Int32) -> None:
    context.give(result, context.streams.create(flags, min(0, max(_HIGHEST_PRIORITY, priority))))


@serves("cudaStreamDestroy", "cuStreamDestroy_v2")
def _destroy_stream(context: Context, stream: int) -> None:
    context.streams.destroy(context.take(stream, Stream))


@serves("cudaStreamGetFlags", "cuStreamGetFlags")
def _flags(context: Context, stream: int, result: int) -> None:
    context.client.put(result, "I", context.stream(stream).flags)


@serves("cudaStreamGetPriority", "cuStreamGetPriority")
def _priority(context: Context, stream: int, result: int) -> None:
    context.client.put(result, "i", context.stream(stream).priority)


@serves("cudaStreamGetId", "cuStreamGetId")
def _stream_id(context: Context, stream: int, result: int) -> None:
    context.client.put(result, "Q", context.stream(stream).queue.number)


@serves("cudaStreamGetDevice", "cuStreamGetDevice")
def _stream_device(context: Context, stream: int, result: int) -> None:
    context.stream(stream)
    context.client.put(result, "i", 0)


@serves("cudaStreamSetAttribute", "cuStreamSetAttribute")
def _set_attribute(context: Context, stream: int) -> None:
    """All that a stream has are hints."""
    context.stream(stream)


@serves("cudaStreamSynchronize", "cudaStreamQuery", "cuStreamSynchronize", "cuStreamQuery")
def _synchronise_stream(context: Context, stream: int) -> None:
    found = context.stream(stream)
    context.streams.refuse_during_capture(found)
    context.wait_for(context.streams.ordered_queue(found).record())


@serves("cudaLaunchHostFunc", "cuLaunchHostFunc", "cuLaunchHostFunc_v2", takes_status=False)
@serves("cudaStreamAddCallback", "cuStreamAddCallback", takes_status=True)
def _host_function(context: Context, stream: int, function: int, data: int, *, takes_status: bool) -> None:
    def run(queue: Queue) -> None:
        context.flush_output()
        context.client.run(function, *([stream, context.sticky_error, data] if takes_status else [data]))

    context.streams.submit(context.stream(stream), run)


# Events.


@serves("cudaEventCreate", flags=0)
@serves("cudaEventCreateWithFlags", "cuEventCreate")
def _create_event(context: Context, result: int, flags: UInt32) -> None:
    context.give(result, CudaEvent(flags))


@serves("cudaEventDestroy", "cuEventDestroy_v2")
def _destroy_event(context: Context, event: int) -> None:
    context.take(event, CudaEvent)


@serves("cudaEventRecord", "cuEventRecord", flags=0)
@serves("cudaEventRecordWithFlags", "cuEventRecordWithFlags")
def _record(context: Context, event: int, stream: int, flags: UInt32) -> None:
    if flags:
        raise lacking(context, "external events in a graph")
    context.streams.record(context.get(event, CudaEvent), context.stream(stream))


@serves("cudaStreamWaitEvent", "cuStreamWaitEvent")
def _wait_for_event(context: Context, stream: int, event: int) -> None:
    context.streams.wait(context.stream(stream), context.get(event, CudaEvent))


def _recording(context: Context, event: int) -> Recording | None:
    last = context.get(event, CudaEvent).last
    if last and last.capture:
        raise CudaError(Code.CapturedEvent)
    return last


@serves("cudaEventSynchronize", "cudaEventQuery", "cuEventSynchronize", "cuEventQuery")
def _synchronise_event(context: Context, event: int) -> None:
    if recording := _recording(context, event):
        context.wait_for(recording.event)


@serves("cudaEventElapsedTime", "cuEventElapsedTime_v2")
def _elapsed(context: Context, result: int, start: int, end: int) -> None:
    """It is the emulator's time, which predicts no GPU's."""
    first = _recording(context, start)
    last = _recording(context, end)
    if not first or not last or any(context.get(one, CudaEvent).flags & _NO_TIMING for one in (start, end)):
        raise CudaError(Code.InvalidResourceHandle)
    context.client.put(result, "f", 1000 * (last.seconds - first.seconds))


# Graphs.


@dataclass(eq=False)
class _Executable:
    graph: Graph


@serves("cudaStreamBeginCapture", "cuStreamBeginCapture_v2")
def _begin_capture(context: Context, stream: int) -> None:
    context.streams.begin_capture(context.stream(stream))


@serves("cudaStreamEndCapture", "cuStreamEndCapture")
def _end_capture(context: Context, stream: int, result: int) -> None:
    context.client.put(result, "Q", 0)
    context.give(result, context.streams.end_capture(context.stream(stream)))


@serves("cudaStreamIsCapturing", "cuStreamIsCapturing", number=0, graph=0, dependencies=0)
@serves("cudaStreamGetCaptureInfo", "cuStreamGetCaptureInfo_v3")
def _capture_status(
    context: Context, stream: int, status: int, number: int, graph: int, dependencies: int
) -> None:
    capture = context.stream(stream).capture
    context.client.put(status, "i", 1 + capture.is_invalid if capture else 0)
    if capture and dependencies:
        raise lacking(context, "the nodes of a graph")
    for result in (number, graph) if capture else ():
        context.client.put_if_wanted(result, "Q", context.handle(capture))


@serves("cudaThreadExchangeStreamCaptureMode", "cuThreadExchangeStreamCaptureMode")
def _capture_mode(context: Context, mode: int) -> None:
    """Every mode refuses the same calls here."""
    context.client.put(mode, "i", 0)


@serves("cudaGraphInstantiate", "cudaGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags")
def _instantiate(context: Context, result: int, graph: int) -> None:
    context.give(result, _Executable(context.get(graph, Graph)))


@serves("cudaGraphExecUpdate", "cuGraphExecUpdate_v2")
def _update(context: Context, executable: int, graph: int, result: int) -> None:
    context.get(executable, _Executable).graph = context.get(graph, Graph)
    context.client.put(result, "i2Q", 0, 0, 0)


@serves("cudaGraphGetNodes", "cuGraphGetNodes")
def _count_nodes(context: Context, graph: int, nodes: int, count: int) -> None:
    if nodes:
        raise lacking(context, "the nodes of a graph")
    context.client.put(count, "Q", context.get(graph, Graph).nodes)


@serves("cudaGraphUpload", "cuGraphUpload")
def _upload(context: Context, executable: int) -> None:
    context.get(executable, _Executable)


@serves("cudaGraphLaunch", "cuGraphLaunch")
def _launch_graph(context: Context, executable: int, stream: int) -> None:
    graph = context.get(executable, _Executable).graph
    context.streams.submit(context.stream(stream), lambda queue: context.streams.replay(graph, queue))


@serves("cudaGraphDestroy", "cuGraphDestroy")
def _destroy_graph(context: Context, graph: int) -> None:
    context.take(graph, Graph)


@serves("cudaGraphExecDestroy", "cuGraphExecDestroy")
def _destroy_executable(context: Context, executable: int) -> None:
    context.take(executable, _Executable)
