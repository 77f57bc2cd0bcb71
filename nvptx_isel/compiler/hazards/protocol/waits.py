"""Tell a wait that holds its thread up from a single poll that the code goes past either way."""

from collections import defaultdict
from functools import cached_property

from .flow import Block
from .kernel import Kernel
from .steps import Step

_MOST_VALUES = 64
"""That are followed from a wait's answer."""


class Waits:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._flow = kernel.flow
        self._branches: dict[Step, list[Block]] = {}

    def blocks(self, wait: Step) -> bool:
        """It is tried again and again, or it is a first try that can lead to such a wait."""
        if self._repeats(wait):
            return True
        retried = self._repeated[self._kernel.address(wait, "barrier").value]
        return bool(self._decided_by(wait) and retried & self._flow.ahead_of(wait))

    def retries(self, wait: Step) -> set[Block]:
        """The headers of the loops that its answer ends."""
        return {
            header
            for block in self._decided_by(wait)
            for header in block.loops
            if any(header not in other.loops for other in block.successors)
        }

    def _repeats(self, wait: Step) -> bool:
        if wait.is_in_asm_loop:
            return True
        loops = self._flow.block_of(wait).loops
        goes_back = any(other in loops for block in self._decided_by(wait) for other in block.successors)
        return goes_back or bool(self.retries(wait))

    @cached_property
    def _repeated(self) -> dict[object, int]:
        """The waits that are tried again, by their address."""
        found: dict[object, int] = defaultdict(int)
        for wait in filter(self._repeats, self._flow.each(self._kernel.of("wait"))):
            found[self._kernel.address(wait, "barrier").value] |= wait.bit
        return found

    def _decided_by(self, wait: Step) -> list[Block]:
        """The blocks that branch on its answer."""
        if wait not in self._branches:
            self._branches[wait] = found = []
            names = [wait.instruction.name] if wait.instruction.name else []
            for name in names:  # The list grows meanwhile.
                for user in self._kernel.frame.body.users(name):
                    if user.opcode in ("br", "switch"):
                        found.append(self._flow.home(user))
                    elif user.name and user.name not in names and len(names) < _MOST_VALUES:
                        names.append(user.name)
        return self._branches[wait]
