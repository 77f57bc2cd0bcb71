"""All that CUDA keeps for one process."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple, TypeVar

from ..diagnostics import about_file
from ..diagnostics.record import Diagnostic
from ..emulator.machine.chips import chip_of
from ..emulator.runtime.gpu import Gpu
from ..emulator.runtime.settings import Settings
from ..emulator.runtime.streams import Event
from ..emulator.summary import News
from .client import Client
from .errors import Code, CudaError
from .kernels import Library
from .memory import Memory
from .streams import Stream, Streams

Kind = TypeVar("Kind")
_FIRST_HANDLE = 0x7E57 << 48
"""No handle is also the address of a function."""
_LEGACY = 1
_PER_THREAD = 2


class Call(NamedTuple):
    """The one that is being served."""

    name: str
    thread: int
    caller: int
    has_default_stream_per_thread: bool


class Context:
    def __init__(
        self, client: Client, program: str, target: str, settings: Settings, tell: Callable[[News], None]
    ) -> None:
        self.client = client
        self.program = program
        self.target = target
        self.chip = chip_of(target)
        self.settings = settings
        self.tell = tell
        self.call = Call("", 0, 0, False)
        self.gpu = Gpu()
        self.memory = Memory(client, self.gpu.memory)
        self.streams = Streams(self.gpu)
        self.registered: dict[int, Library] = {}
        """By the addresses of their wrappers."""
        self.last_errors: dict[int, Code] = {}
        """By thread."""
        self.sticky_error = Code.Success
        """After a kernel has failed, as on a GPU, nothing more can be done."""
        self.limits: dict[int, int] = {}
        self.strings: dict[str, int] = {}
        self.output = ""
        """What kernels have printed since the host last waited."""
        self.is_interrupted = False
        self._objects: dict[int, object] = {}
        self._handles: dict[object, int] = {}
        self._next_handle = _FIRST_HANDLE
        self._thread_streams = defaultdict[int, Stream](self.streams.create)

    # Handles.

    def handle(self, thing: object) -> int:
        if thing not in self._handles:
            self._next_handle += 16
            self._handles[thing] = self._next_handle
            self._objects[self._next_handle] = thing
        return self._handles[thing]

    def give(self, address: int, thing: object) -> None:
        self.client.put(address, "Q", self.handle(thing))

    def find(self, handle: int, kind: type[Kind]) -> Kind | None:
        found = self._objects.get(handle)
        return found if isinstance(found, kind) else None

    def get(self, handle: int, kind: type[Kind]) -> Kind:
        found = self.find(handle, kind)
        if found is None:
            raise CudaError(Code.InvalidResourceHandle)
        return found

    def take(self, handle: int, kind: type[Kind]) -> Kind:
        """The handle is no longer valid."""
        found = self.get(handle, kind)
        del self._objects[handle], self._handles[found]
        return found

    def stream(self, handle: int) -> Stream:
        if handle == _PER_THREAD or (not handle and self.call.has_default_stream_per_thread):
            return self._thread_streams[self.call.thread]
        if handle in (0, _LEGACY):
            return self.streams.legacy
        is_of_torch = handle < _FIRST_HANDLE and self.client.symbol("emulated_find")
        if is_of_torch:  # Its streams are all in one order.
            return self.streams.legacy
        return self.get(handle, Stream)

    def constant_string(self, text: str) -> int:
        if text not in self.strings:
            self.strings[text] = self.client.keep(text.encode() + b"\0")
        return self.strings[text]

    # Waiting.

    def wait_for(self, event: Event | None) -> None:
        """On the host. None stands for all work."""
        if event:
            self.gpu.wait_for(event)
        else:
            self.gpu.synchronise()
        self.flush_output()

    def flush_output(self) -> None:
        if self.output:
            self.client.print(self.output)
        self.output = ""

    # Reports.

    def report(self, diagnostics: Iterable[Diagnostic]) -> None:
        found = tuple(diagnostics)
        if found:
            self.tell(News(diagnostics=found))

    def complain(self, code: str, message: str, *notes: str, is_warning: bool = False) -> None:
        diagnostic = about_file(self.program, code, message, notes=filter(None, notes))
        self.report([replace(diagnostic, severity="warning") if is_warning else diagnostic])
